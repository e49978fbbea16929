package kafkatest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
)

// The logins of the profiles that have SASL.
const (
	// Admin is the super user. It logs in with PLAIN.
	Admin = "admin"
	// Limited logs in with PLAIN, and has only the ACLs that a test gives it.
	Limited = "limited"
	// Scram is a super user that logs in with either SCRAM mechanism.
	Scram = "scram"
)

// Password is a login's password.
func Password(user string) string {
	return user + "-secret"
}

// Broker is a running broker.
type Broker struct {
	Address   string
	ClusterID string
	// These are set in the Encrypted profile.
	Authority, Server, Client Identity
	listeners                 map[Listener]string

	profile   Profile
	classpath string
	// fullSpeed is for benchmarks, where a slow broker would flatter the ratios.
	fullSpeed bool
	dir       string
	process   *Process
	// controller is the address of its controller's listener, and extra are further lines of its server.properties.
	controller, extra string
	// release is set for an earlier one, and zooKeeper unless that runs in KRaft mode.
	release   Release
	zooKeeper *zooKeeper
}

// Properties are the client properties of a login. The NoAuthorizer profile has no logins.
func (b *Broker) Properties(user string) map[string]string {
	properties := map[string]string{"bootstrap.servers": b.Address}
	if b.profile == NoAuthorizer {
		return properties
	}
	mechanism, module := conn.Plain, "plain.PlainLoginModule"
	if user == Scram {
		mechanism, module = conn.ScramSHA512, "scram.ScramLoginModule"
	}
	properties["security.protocol"] = "SASL_PLAINTEXT"
	properties["sasl.mechanism"] = mechanism
	properties["sasl.jaas.config"] = fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q;", module, user, Password(user))
	return properties
}

// FreeAddress is a loopback address that nothing listened on a moment ago.
func FreeAddress() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// start tries again if the broker exits, since another test may have taken its port.
func start(wanted Broker) (broker *Broker, err error) {
	for range 3 {
		broker = new(wanted)
		if err = broker.start(); err == nil {
			return broker, nil
		}
		broker.stop()
	}
	return nil, err
}

func (b *Broker) start() (err error) {
	if b.dir, err = os.MkdirTemp("", "kafkatest-"); err != nil {
		return err
	}
	if err := b.writeConfiguration(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	if b.profile == Encrypted {
		if err := b.writeStores(ctx); err != nil {
			return err
		}
	}
	if b.zooKeeper != nil {
		return b.startOnZooKeeper(ctx)
	}
	b.ClusterID = newClusterID()
	if err := b.format(ctx); err != nil {
		return err
	}
	return b.launch(ctx)
}

func newClusterID() string {
	// An id that starts with a dash would be taken for a flag.
	id := [16]byte{1}
	_, _ = rand.Read(id[1:])
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func (b *Broker) format(ctx context.Context) error {
	format := b.java(ctx, "kafka.tools.StorageTool", "format", "--cluster-id", b.ClusterID, "--config", "server.properties")
	for _, mechanism := range []string{conn.ScramSHA256, conn.ScramSHA512} {
		format.Args = append(format.Args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, Scram, Password(Scram)))
	}
	if output, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting storage: %w\n%s", err, output)
	}
	return nil
}

func (b *Broker) java(ctx context.Context, class string, args ...string) *exec.Cmd {
	options := []string{
		"-Xmx768m", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dlog4j2.configurationFile=log4j2.properties", "-Dfile.encoding=UTF-8", "-cp", b.classpath, class,
	}
	if b.release != "" {
		options = append([]string{"-Dlog4j.configuration=file:log4j.properties"}, options...)
	}
	if !b.fullSpeed {
		// The JVM starts much sooner without its optimizing compiler, and without verifying Kafka's classes.
		options = append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"}, options...)
	}
	if !b.fullSpeed && b.hasArchive() {
		// The JVM would warn of an unsuitable archive in the tool's output.
		options = append([]string{"-XX:SharedArchiveFile=" + b.archive(), "-Xlog:disable"}, options...)
	}
	command := exec.CommandContext(ctx, "java", append(options, args...)...)
	command.Dir = b.dir
	return command
}

// launch returns when the broker answers. The broker outlives ctx.
func (b *Broker) launch(ctx context.Context) (err error) {
	b.process, err = spawn(b.java(context.WithoutCancel(ctx), "kafka.Kafka", "server.properties"), b.File("broker.log"))
	if err != nil {
		return err
	}
	if err := b.awaitReady(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, b.process.Output())
	}
	b.writeArchive(ctx)
	return nil
}

func (b *Broker) awaitReady(ctx context.Context) error {
	settings, err := conn.FromProperties(b.Properties(Admin))
	if err != nil {
		return err
	}
	client, err := cluster.Open(settings)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		state, err := client.Probe(ctx)
		if err == nil {
			// On ZooKeeper the broker makes up the id.
			b.ClusterID = state.ClusterID
			return nil
		}
		select {
		case <-b.process.Exited:
			return errors.New("the broker exited")
		case <-ctx.Done():
			return err
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (b *Broker) stop() {
	if b.process != nil {
		b.process.Kill()
	}
	if b.zooKeeper != nil && b.zooKeeper.process != nil {
		b.zooKeeper.process.Kill()
	}
	_ = os.RemoveAll(b.dir)
}
