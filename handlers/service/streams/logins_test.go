package streams

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// newLogin gives the properties of a new user, who has these ACLs and no others.
func newLogin(t *testing.T, c *kafkatest.Cluster, user string, acls ...*kadm.ACLBuilder) map[string]string {
	for _, acl := range acls {
		if result := must(c.Admin.CreateACLs(t.Context(), acl.ResourcePatternType(kadm.ACLPatternPrefixed).Allow("User:"+user)))[0]; result.Err != nil {
			t.Fatal(result.Err)
		}
	}
	credential := kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: "sesame"}
	if err := must(c.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{credential})).Error(); err != nil {
		t.Fatal(err)
	}
	properties := map[string]string{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-512", "sasl.username": user, "sasl.password": "sesame"}
	// A broker that knows the password has the ACLs too, which came before it.
	for _, broker := range c.Brokers {
		properties["bootstrap.servers"] = broker.Address
		client := kafkatest.Open(t, properties)
		kafkatest.Await(t, func() error {
			_, err := client.Probe(t.Context())
			return err
		})
	}
	return properties
}

func TestOnKafkaOneLoginOnlyReadsAndAnotherOnlyWrites(t *testing.T) {
	source, destination := kafkatest.Pair(t)
	t.Parallel()
	prefix := kafkatest.Prefix()
	// The console's login can't see the first at all. Of the second it sees the configs, which the read login may not.
	name, hidden, seen := prefix+"s", prefix+"hidden", prefix+"seen"
	on := func(topics string, operations ...kadm.ACLOperation) *kadm.ACLBuilder {
		return kadm.NewACLs().Topics(topics).Operations(operations...)
	}
	a, b := newSide(t, source.Properties(kafkatest.Admin)), newSide(t, destination.Properties(kafkatest.Admin))
	a.properties = newLogin(t, source, prefix+"console", on(seen, kadm.OpDescribe, kadm.OpDescribeConfigs))
	a.reading = new(kafkatest.Settings(t, newLogin(t, source, prefix+"reader",
		on(prefix, kadm.OpRead), on(hidden, kadm.OpDescribeConfigs), kadm.NewACLs().Groups(prefix).Operations(kadm.OpRead))))
	b.properties = newLogin(t, destination, prefix+"console", on(prefix, kadm.OpCreate, kadm.OpAlter, kadm.OpAlterConfigs))
	b.writing = new(kafkatest.Settings(t, newLogin(t, destination, prefix+"writer", on(prefix, kadm.OpWrite))))
	for _, topic := range []string{hidden, seen} {
		source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1, Configs: map[string]string{"retention.ms": "7200000"}})
		a.write(topic, 0, 5)
	}

	w := newWorld(t, a, b)
	text := fmt.Sprintf("streams: [{name: %s, source: a, pattern: '%s.*', start: latest, group-id: %[2]sgroup}]", name, prefix)
	findings := must(w.changes.Preview(w.ctx, w.admin, specs.Draft{Name: "draft", Text: text, Base: specs.NoBase}, "b")).Plan.Findings
	if len(findings.Of(kafka.Note)) != len(findings) || !strings.Contains(fmt.Sprint(findings), "which is now 10 records") {
		t.Errorf("the plan says %v", findings)
	}
	w.apply("b", text)
	a.write(hidden, 0, 2)
	a.write(seen, 0, 3)
	b.comesToHave(hidden, 2)
	b.comesToHave(seen, 3)
	for _, configs := range must(destination.Admin.DescribeTopicConfigs(w.ctx, hidden, seen)) {
		if got := values(configs)["retention.ms"]; got != "7200000" {
			t.Errorf("the retention of %s is %s", configs.Name, got)
		}
	}

	w.caughtUp(name, 2)
	w.check(w.Stop(w.ctx, w.admin, Order{Stream: name}))
	a.write(hidden, 0, 7)
	w.until(name, func(s kafka.StreamStatus) bool { return s.State == kafka.StreamStopped && s.Now.Lag == 7 })
	if login := must(w.clusters.Overview(w.ctx, w.admin, "b")).Cluster.Logins[0]; login.Status != kafka.Connected || login.Principal != "User:"+prefix+"writer" {
		t.Errorf("the write login is %+v", login)
	}

	a.reading.Password = "wrong"
	w.restart()
	kafkatest.Await(t, func() error {
		if c := must(w.clusters.Overview(w.ctx, w.admin, "a")).Cluster; c.Problem != "" || c.Logins[0].Status != kafka.WrongPassword {
			return fmt.Errorf("the cluster is %+v", c)
		}
		return nil
	})
}

func TestALoginThatLeadsToAnotherClusterIsNotUsed(t *testing.T) {
	w, other := fakeWorld(t), fakeSide(t)
	for _, s := range []*side{w.a, other} {
		s.create(1, "orders")
	}
	w.apply("b", "streams: [{name: s, source: a, topics: [orders]}]")
	w.caughtUp("s", 1)
	astray := new(kafkatest.Settings(t, other.properties))
	other.write("orders", 0, 9)

	w.a.reading = astray
	w.restart()
	w.until("s", func(s kafka.StreamStatus) bool {
		return strings.Contains(s.Problem, "the read login of cluster a can't be used: it leads to cluster")
	})
	draft := specs.Draft{Name: "draft", Text: "streams: [{name: t, source: a, topics: [orders], prefix: x}]", Base: specs.NoBase}
	if refusals := must(w.changes.Preview(w.ctx, w.admin, draft, "b")).Plan.Findings.Of(kafka.Error); !strings.Contains(fmt.Sprint(refusals), "the read login of cluster a") {
		t.Errorf("the plan has the errors %v", refusals)
	}

	w.a.reading, w.b.writing = nil, astray
	w.restart()
	w.a.write("orders", 0, 1)
	kafkatest.Await(t, func() error {
		if c := must(w.clusters.Overview(w.ctx, w.admin, "b")).Cluster; c.Status != kafka.Connected || c.Logins[0].Status != kafka.OtherCluster {
			return errors.New("the cluster's page doesn't blame the write login alone")
		}
		return nil
	})
	w.until("s", func(s kafka.StreamStatus) bool { return strings.Contains(s.Problem, "the write login of cluster b") })
	if !slices.Equal(other.ends("orders"), []int64{9}) || !slices.Equal(w.b.ends("orders"), []int64{0}) {
		t.Errorf("the other cluster has %v, and the destination %v", other.ends("orders"), w.b.ends("orders"))
	}
}
