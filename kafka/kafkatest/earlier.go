package kafkatest

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

//go:embed earlier.pom.xml
var earlierPom []byte

// Release is one of Apache Kafka 2 or 3, such as 2.0.1. The empty one is that of pom.xml.
type Release string

// LastWithZooKeeper is also where every earlier broker's ZooKeeper server comes from.
const LastWithZooKeeper Release = "3.9.2"

// Before reports whether the release is older than major.minor.
func (r Release) Before(major, minor int) bool {
	var own [2]int
	_, err := fmt.Sscanf(string(r), "%d.%d", &own[0], &own[1])
	return err == nil && slices.Compare(own[:], []int{major, minor}) < 0
}

func (r Release) jars(tb testing.TB) string {
	tb.Helper()
	return jarsOf(tb, bytes.ReplaceAll(earlierPom, []byte("@RELEASE@"), []byte(r)))
}

const (
	zooKeeperProperties = `
dataDir=zookeeper
clientPortAddress=%s
clientPort=%s
admin.enableServer=false
forceSync=no
`
	// These follow the lines of a Secured broker, from which those for KRaft are left out.
	onZooKeeperProperties = `
broker.id=1
zookeeper.connect=%s
zookeeper.connection.timeout.ms=120000
zookeeper.session.timeout.ms=60000
listeners=CLIENT://%s
authorizer.class.name=%s
group.min.session.timeout.ms=500
`
	earlierLogging = `
log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.Target=System.err
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
`
)

// OnZooKeeper starts one broker of an earlier release for this test alone, with a ZooKeeper server of its own and further lines
// in its server.properties. It has the PLAIN logins of Secured, and that release's authorizer, tools and Java clients.
func OnZooKeeper(tb testing.TB, release Release, properties string) *Cluster {
	tb.Helper()
	needBrokers(tb)
	wanted := Broker{profile: Secured, release: release, classpath: release.jars(tb), extra: properties}
	wanted.zooKeeper = &zooKeeper{classpath: LastWithZooKeeper.jars(tb)}
	if release.Before(2, 4) {
		// These come with ZooKeeper's client 3.4, which resolves no address from Java 14 on.
		client := expand(filepath.Join(filepath.Dir(wanted.zooKeeper.classpath), "zookeeper-*.jar"))
		wanted.classpath = client + string(os.PathListSeparator) + wanted.classpath
	}
	broker, err := start(wanted)
	if err != nil {
		tb.Fatalf("starting Kafka %s: %v", release, err)
	}
	tb.Cleanup(broker.stop)
	c := &Cluster{ID: broker.ClusterID, Brokers: []*Broker{broker}, java: release.clients(tb)}
	c.client = c.Client(tb)
	c.Admin = kadm.NewClient(c.client)
	return c
}

// PrivateOf is Private for an earlier release, in KRaft mode.
func PrivateOf(tb testing.TB, release Release, properties string) *Broker {
	tb.Helper()
	needBrokers(tb)
	broker, err := start(Broker{profile: Secured, release: release, classpath: release.jars(tb), extra: privateProperties + properties})
	if err != nil {
		tb.Fatalf("starting Kafka %s: %v", release, err)
	}
	tb.Cleanup(broker.stop)
	return broker
}

// clients runs Clients.java on the release's kafka-clients, since those of Kafka 4 refuse brokers before 2.1.
// Only its producers and readers link against that.
func (r Release) clients(tb testing.TB) *javaClients {
	tb.Helper()
	java := &javaClients{classpath: classpath(tb)}
	libraries := slices.DeleteFunc(filepath.SplitList(expand(java.classpath)), func(jar string) bool {
		return strings.HasPrefix(filepath.Base(jar), "kafka")
	})
	own := expand(filepath.Join(filepath.Dir(r.jars(tb)), "kafka-clients-*.jar"))
	java.runsOn = strings.Join(append(libraries, own), string(os.PathListSeparator))
	tb.Cleanup(java.stop)
	return java
}

type zooKeeper struct {
	classpath, address string
	process            *Process
}

// startOnZooKeeper doesn't wait for ZooKeeper, since the broker does.
func (b *Broker) startOnZooKeeper(ctx context.Context) (err error) {
	z := b.zooKeeper
	if z.address, err = FreeAddress(); err != nil {
		return err
	}
	host, port, _ := strings.Cut(z.address, ":")
	authorizer := "kafka.security.authorizer.AclAuthorizer"
	if b.release.Before(2, 4) {
		authorizer = "kafka.security.auth.SimpleAclAuthorizer"
	}
	lines := slices.DeleteFunc(strings.Split(b.serverProperties(b.controller), "\n"), func(line string) bool {
		key, _, _ := strings.Cut(line, "=")
		return key == "process.roles" || key == "node.id" || strings.Contains(key, "controller")
	})
	server := strings.Join(lines, "\n") + fmt.Sprintf(onZooKeeperProperties, z.address, b.Address, authorizer) + b.extra
	if err := errors.Join(b.writeFiles(server), os.WriteFile(b.File("zoo.cfg"), fmt.Appendf(nil, zooKeeperProperties, host, port), 0o600)); err != nil {
		return err
	}
	runner := Broker{release: LastWithZooKeeper, classpath: z.classpath, dir: b.dir}
	command := runner.java(context.WithoutCancel(ctx), "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg")
	command.Args = slices.Insert(command.Args, 1, "-Dzookeeper.jmx.log4j.disable=true", "-XX:+DisableAttachMechanism")
	if z.process, err = spawn(command, b.File("zookeeper.log")); err != nil {
		return err
	}
	return b.launch(ctx)
}

// earlierTool gives a tool's class in the broker's release, and the arguments that connect it.
// Before Kafka 3 most tools go to ZooKeeper, and so are a witness that doesn't depend on the broker's API.
func (b *Broker) earlierTool(tool Tool) (class string, connection []string) {
	class, connection = string(tool), b.asAdmin(nil)
	if tool == ACLsTool || b.release.Before(3, 7) || tool == GroupsTool && b.release.Before(3, 8) {
		class = "kafka.admin" + class[strings.LastIndex(class, "."):]
	}
	switch {
	case !b.release.Before(3, 0), tool == GroupsTool:
	case tool == ACLsTool:
		connection = []string{"--authorizer-properties", "zookeeper.connect=" + b.zooKeeper.address, "zookeeper.session.timeout.ms=60000"}
	default:
		connection = []string{"--zookeeper", b.zooKeeper.address}
	}
	return class, connection
}
