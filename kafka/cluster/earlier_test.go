package cluster_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
)

func wantUnsupported(t *testing.T, err error, words string) {
	t.Helper()
	if !cluster.Unsupported(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func readTopic(t *testing.T, client *cluster.Client, name string) kafka.Topic {
	t.Helper()
	state, err := client.Read(t.Context(), kafka.Scope{Topics: []string{name}})
	if err != nil {
		t.Fatal(err)
	}
	return state.Topics[name]
}

func TestAReadTellsWhatAReleaseLacks(t *testing.T) {
	t.Parallel()
	for versions, want := range map[*kversion.Versions]kafka.Lacks{
		kversion.V2_0_0(): {Zstd: true, MaxCompactionLag: true, TopicIDs: true, UserACLs: true},
		kversion.V2_1_0(): {MaxCompactionLag: true, TopicIDs: true, UserACLs: true},
		kversion.V2_3_0(): {TopicIDs: true, UserACLs: true},
		kversion.V2_8_0(): {UserACLs: true},
		kversion.V3_3_0(): {},
	} {
		_, client := surveyedFake(t, kfake.MaxVersions(versions), kfake.SeedTopics(1, "a"))
		if state, err := client.Read(t.Context(), kafka.Scope{ACLs: true}); err != nil || state.Lacks != want {
			t.Errorf("%s: got %+v, %v", versions.VersionGuess(), state, err)
		}
	}
	_, client := surveyedFake(t, kfake.MaxVersions(kversion.V1_1_0()))
	if _, err := client.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "older than Kafka 2.0") {
		t.Errorf("Kafka 1.1 gives %v", err)
	}
}

func TestOtherOverridesAreKeptBeforeKafka23(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.MaxVersions(kversion.V2_2_0()))
	before := map[string]string{"retention.ms": "1000", "segment.ms": "2000", "cleanup.policy": "compact"}
	if err := fake.CreateTopic("a", 1, before); err != nil {
		t.Fatal(err)
	}
	writes := []cluster.TopicWrite{{Name: "a", Set: map[string]string{"retention.ms": "5000"}, Remove: []string{"segment.ms"}}, {Name: "absent"}}
	for _, c := range []struct {
		mode cluster.Mode
		want map[string]string
	}{{cluster.ValidateOnly, before}, {cluster.Write, map[string]string{"retention.ms": "5000", "cleanup.policy": "compact"}}} {
		errs := client.AlterConfigs(t.Context(), writes, c.mode)
		if got := readTopic(t, client, "a").Overrides; errs[0] != nil || !cluster.Refused(errs[1]) || !maps.Equal(got, c.want) {
			t.Errorf("got %v and %v, want %v", errs, got, c.want)
		}
	}

	sent := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AlterConfigs}, Observe: true, Count: -1})
	fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		hidden := kmsg.DescribeConfigsResponseResourceConfig{Name: "vendor.key", IsSensitive: true, Source: kmsg.ConfigSourceDynamicTopicConfig}
		response.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: "a", Configs: []kmsg.DescribeConfigsResponseResourceConfig{hidden}}}
		return response, nil, true
	})
	if wantUnsupported(t, client.AlterConfigs(t.Context(), writes[:1], cluster.Write)[0], "vendor.key"); sent.Hits() > 0 {
		t.Error("a write went out without the hidden value")
	}
}

func TestTheShapeIsFilledInBeforeKafka24(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.MaxVersions(kversion.V2_3_0()), kfake.BrokerConfigs(map[string]string{"num.partitions": "7", "default.replication.factor": "2"}))
	if err := errors.Join(client.CreateTopics(t.Context(), []cluster.TopicWrite{{Name: "a"}, {Name: "b", Partitions: 3}}, cluster.Write)...); err != nil {
		t.Fatal(err)
	}
	if a, b := readTopic(t, client, "a"), readTopic(t, client, "b"); a.Partitions != 7 || a.ReplicationFactor != 2 || b.Partitions != 3 || b.ReplicationFactor != 2 {
		t.Errorf("got %+v and %+v", a, b)
	}
	fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: kerr.ClusterAuthorizationFailed.Code}}
		return response, nil, true
	})
	errs := client.CreateTopics(t.Context(), []cluster.TopicWrite{{Name: "c", Partitions: 1}, {Name: "d", Partitions: 1, ReplicationFactor: 1}}, cluster.Write)
	if wantUnsupported(t, errs[0], "Kafka 2.4"); errs[1] != nil || fake.TopicInfo("c") != nil || fake.TopicInfo("d") == nil {
		t.Errorf("got %v", errs)
	}
}

func TestAReplicaOutOfSyncMayBeAMoveBeforeKafka24(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.MaxVersions(kversion.V2_3_0()), kfake.SeedTopics(1, "behind", "whole"))
	wantMoveSuspected(t, fake, client)
	_, err := client.Layout(t.Context(), []string{"whole"}, false)
	wantUnsupported(t, err, "Kafka 2.4")
}

func TestAReplicaOutOfSyncMayBeAMoveToALoginThatMayNotAsk(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.SeedTopics(1, "behind", "whole"))
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListPartitionReassignments}, Err: kerr.ClusterAuthorizationFailed, TopLevel: true, Count: -1})
	wantMoveSuspected(t, fake, client)
}

// wantMoveSuspected gives the topic "behind" a replica that is out of sync.
func wantMoveSuspected(t *testing.T, fake *kfake.Cluster, client *cluster.Client) {
	t.Helper()
	answer, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), plainClient(t, fake))
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range answer.Topics {
		if *topic.Topic == "behind" {
			topic.Partitions[0].Replicas, topic.Partitions[0].ISR = []int32{0, 1}, []int32{0}
		}
	}
	fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return answer, nil, true
	})
	if state, err := client.Read(t.Context(), kafka.Scope{}); err != nil || !state.Topics["behind"].MayBeReassigning || state.Topics["whole"].MayBeReassigning {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestAllGroupsAreKnownToBeSeenBeforeKafka24(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.MaxVersions(kversion.V2_3_0()), kfake.SeedTopics(1, "a"))
	scope := kafka.FactScope{Readers: []kafka.Topic{{Name: "a"}}}
	if unseen := client.Facts(t.Context(), scope).Unseen; unseen != "" {
		t.Errorf("some groups may be unseen, since %s", unseen)
	}
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeACLs}, Err: kerr.ClusterAuthorizationFailed, TopLevel: true})
	if unseen := client.Facts(t.Context(), scope).Unseen; !strings.Contains(unseen, "may not describe the cluster") {
		t.Errorf("a login that is refused gets %q", unseen)
	}
}

func plainClient(t *testing.T, fake *kfake.Cluster) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}
