package streams

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// allow gives the limited login prefixed ACLs.
func allow(t *testing.T, c *kafkatest.Cluster, acls *kadm.ACLBuilder) {
	acls.ResourcePatternType(kadm.ACLPatternPrefixed).Allow("User:" + kafkatest.Limited)
	created := must(c.Admin.CreateACLs(t.Context(), acls))
	for _, result := range created {
		if result.Err != nil {
			t.Fatal(result.Err)
		}
	}
	kafkatest.Await(t, func() error {
		if found := must(c.Admin.DescribeACLs(t.Context(), acls.AllowHosts())); len(found[0].Described) == 0 {
			return fmt.Errorf("the ACLs aren't listed: %v", found)
		}
		return nil
	})
}

func allowReadingTheSource(t *testing.T, source, destination *kafkatest.Cluster, prefix string) {
	allow(t, source, kadm.NewACLs().Topics(prefix).Operations(kadm.OpRead, kadm.OpDescribeConfigs))
	allow(t, source, kadm.NewACLs().Groups(kafka.DefaultGroupID(destination.ID, prefix)).Operations(kadm.OpRead))
}

// onKafka has logins with only the ACLs that docs/mirroring.md asks for, on clusters that create no topic by themselves.
func onKafka(t *testing.T) (w *world, source, destination *kafkatest.Cluster, prefix string) {
	source, destination = kafkatest.Pair(t)
	t.Parallel()
	prefix = kafkatest.Prefix()
	allowReadingTheSource(t, source, destination, prefix)
	allow(t, destination, kadm.NewACLs().Topics(prefix).Operations(kadm.OpWrite, kadm.OpDescribeConfigs, kadm.OpCreate, kadm.OpAlter, kadm.OpAlterConfigs))
	a, b := newSide(t, source.Properties(kafkatest.Admin)), newSide(t, destination.Properties(kafkatest.Admin))
	a.properties, b.properties = source.Properties(kafkatest.Limited), destination.Properties(kafkatest.Limited)
	return newWorld(t, a, b), source, destination, prefix
}

// These are the faults that Brooklin and MirrorMaker 2 have had in making topics: none appear, or they
// have other partitions and default configs, or records don't keep their partition.
func TestOnKafkaCopiesAreShapedLikeTheirSources(t *testing.T) {
	w, source, destination, prefix := onKafka(t)
	state, later := prefix+"state", prefix+"later"
	source.CreateTopic(t, kafkatest.Topic{Name: state, Partitions: 3, Replicas: []int32{1, 2}, Configs: map[string]string{
		"cleanup.policy": "compact", "delete.retention.ms": "123456", "min.insync.replicas": "2", "unclean.leader.election.enable": "true",
		"leader.replication.throttled.replicas": "*", "message.timestamp.after.max.ms": "999999999999",
	}})
	producer := source.Producer(t, map[string]string{"max.request.size": "9000000", "compression.type": "none"})
	tomorrow := time.Now().Add(24 * time.Hour).UnixMilli()
	producer.Send(t, state, kafkatest.Record{Partition: 2, Key: []byte("k"), Value: []byte("from the future"), Timestamp: tomorrow})
	w.apply("b", fmt.Sprintf("streams: [{name: %ss, source: a, pattern: '%[1]s.*'}]", prefix))
	w.b.comesToHave(state, 0, 0, 1)

	must(source.Admin.UpdatePartitions(w.ctx, 5, state))
	source.CreateTopic(t, kafkatest.Topic{Name: later, Partitions: 2, Configs: map[string]string{"message.timestamp.type": "LogAppendTime", "retention.ms": "7200000"}})
	w.a.comesToHave(state, 0, 0, 1, 0, 0)
	w.a.write(state, 4, 2)
	w.a.write(later, 1, 3)
	w.b.comesToHave(state, 0, 0, 1, 0, 2)
	w.b.comesToHave(later, 0, 3)

	// A larger record needs the raised limit. The shorter retention is the source's own affair.
	source.Configure(t, later, "retention.ms", "3600000")
	source.Configure(t, later, "max.message.bytes", "6000000")
	w.until(prefix+"s", func(kafka.StreamStatus) bool {
		configs := must(source.Admin.DescribeTopicConfigs(w.ctx, later))
		return strings.Contains(fmt.Sprint(values(configs[0])), "max.message.bytes:6000000")
	})
	large := bytes.Repeat([]byte("large"), 1_000_000)
	producer.Send(t, later, kafkatest.Record{Partition: 0, Value: large})
	w.b.comesToHave(later, 1, 3)

	topics := destination.Brokers[0].Topics(t, prefix)
	for name, want := range map[string]map[string]string{
		state: {
			"cleanup.policy": "compact", "delete.retention.ms": "123456", "retention.ms": "604800000", "message.timestamp.after.max.ms": strconv.Itoa(math.MaxInt64),
			"unclean.leader.election.enable": "", "leader.replication.throttled.replicas": "",
		},
		later: {"cleanup.policy": "delete", "retention.ms": "7200000", "max.message.bytes": "6000000", "message.timestamp.type": "CreateTime"},
	} {
		for config, value := range want {
			if topics[name].Configs[config] != value {
				t.Errorf("%s of %s is %q, want %q", config, name, topics[name].Configs[config], value)
			}
		}
	}
	if got := topics[state]; got.Partitions != 5 || got.ReplicationFactor != 1 || got.Configs["min.insync.replicas"] == "2" || topics[later].Partitions != 2 {
		t.Errorf("Kafka's tool says %+v", topics)
	}
	if copied := destination.Read(t, state)[2][0]; copied.Timestamp != tomorrow || !bytes.Equal(destination.Read(t, later)[0][0].Value, large) {
		t.Errorf("the Java consumer reads %+v, or another large record", copied)
	}
	w.wantAudited("topic.create", store.OutcomeOK, "create topic "+state, "create topic "+later)
	w.wantAudited("topic.add-partitions", store.OutcomeOK, "add partitions to topic "+state)
	if altered := w.audited("topic.alter", store.OutcomeOK); !strings.HasPrefix(altered[len(altered)-1], "alter topic "+later) {
		t.Errorf("the log has %q", altered)
	}
}

func values(configs kadm.ResourceConfig) map[string]string {
	all := map[string]string{}
	for _, config := range configs.Configs {
		all[config.Key] = config.MaybeValue()
	}
	return all
}

func TestOnKafkaFromLatestThroughEveryOrder(t *testing.T) {
	w, source, _, prefix := onKafka(t)
	name, from, to := prefix+"s", prefix+"orders", prefix+"renamed"
	order := Order{Stream: name}
	source.CreateTopic(t, kafkatest.Topic{Name: from, Partitions: 2})
	w.a.write(from, 0, 10)
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, topics: [%s], rename: %s, start: latest}]", name, from, to))
	w.a.write(from, 0, 1)
	w.a.write(from, 1, 2)
	w.b.comesToHave(to, 1, 2)
	group := w.caughtUp(name, 2).GroupID

	w.check(w.Pause(w.ctx, w.admin, order))
	w.a.write(from, 0, 7)
	w.restart()
	w.until(name, func(s kafka.StreamStatus) bool { return s.State == kafka.StreamPaused && s.Now.Lag == 7 })
	described := source.Brokers[0].Run(t, kafkatest.GroupsTool, "--describe", "--group", group)
	if !regexp.MustCompile(from + ` +0 +11 +18 +7 `).MatchString(described) {
		t.Errorf("Kafka's tool doesn't show a lag of 7:\n%s", described)
	}

	w.check(w.Stop(w.ctx, w.admin, order))
	w.a.write(from, 1, 1)
	w.restart()
	w.until(name, func(s kafka.StreamStatus) bool { return s.State == kafka.StreamStopped && s.Now.Lag == 8 })
	w.b.comesToHave(to, 1, 2)

	// With its group gone, "latest" must not quietly be taken to mean the old start, or now.
	must(source.Admin.DeleteGroup(w.ctx, group))
	w.check(w.Resume(w.ctx, w.admin, order))
	w.until(name, func(s kafka.StreamStatus) bool { return s.Counts[kafka.PartitionHalted] == 2 })
	w.reset(name, kafka.FromEnd, at(from, 0))
	w.reset(name, kafka.FromOldest, at(from, 1))
	w.caughtUp(name, 2)
	w.b.comesToHave(to, 1, 5)

	w.apply("b", fmt.Sprintf("streams: [{name: %s, disabled: true}]", name))
	kafkatest.Await(t, func() error {
		if members := must(source.Admin.DescribeGroups(w.ctx, group))[group].Members; len(members) > 0 || len(w.allRunners()) > 0 {
			return fmt.Errorf("the deleted stream still runs, with the members %v", members)
		}
		return nil
	})
	w.b.comesToHave(to, 1, 5)
}

func TestOnKafkaACopyThatMayNotBeCreatedSaysSo(t *testing.T) {
	w, source, destination, prefix := onKafka(t)
	name, topic := prefix+"s", prefix+"secret"
	deny := kadm.NewACLs().Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral).Deny("User:" + kafkatest.Limited).Operations(kadm.OpCreate)
	must(destination.Admin.CreateACLs(w.ctx, deny))
	w.apply("b", fmt.Sprintf("streams: [{name: %s, source: a, pattern: '%s.*'}]", name, prefix))
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	w.becomes(name, kafka.StreamHalted, "TOPIC_AUTHORIZATION_FAILED")
	must(destination.Admin.DeleteACLs(w.ctx, deny.DenyHosts()))
	w.caughtUp(name, 1)
	w.wantAudited("topic.create", store.OutcomeFailed, "create topic "+topic)
}
