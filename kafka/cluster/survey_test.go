package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
)

// toolSizes has the size of each of a topic's logs, by "topic-partition", and the path of their directory.
func toolSizes(t *testing.T, broker *kafkatest.Broker, topic string) (sizes map[string]int64, path string) {
	t.Helper()
	var told struct {
		Brokers []struct {
			LogDirs []struct {
				LogDir     string
				Partitions []struct {
					Partition string
					Size      int64
				}
			}
		}
	}
	output := broker.RunWarm(t, "org.apache.kafka.tools.LogDirsCommand", "--describe", "--topic-list", topic)
	_, object, _ := strings.Cut(output, "{")
	if err := json.Unmarshal([]byte("{"+object), &told); err != nil {
		t.Fatal(err)
	}
	sizes, dir := map[string]int64{}, told.Brokers[0].LogDirs[0]
	for _, log := range dir.Partitions {
		sizes[log.Partition] = log.Size
	}
	return sizes, dir.LogDir
}

// wantConfigs compares with what kafka-configs prints for --all.
func wantConfigs(t *testing.T, configs kafka.Fact[[]kafka.ConfigEntry], printed string) {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^  (\S+?)=(.*) sensitive=(\w+) synonyms=\{(\w*)`).FindAllStringSubmatch(printed, -1)
	if len(lines) < 20 || len(lines) != len(configs.Value) {
		t.Fatalf("read %d configs (%s), where Kafka's tool prints %d", len(configs.Value), configs.Why, len(lines))
	}
	sources := map[string]kafka.ConfigSource{"DYNAMIC_TOPIC_CONFIG": kafka.SetOnTopic, "DYNAMIC_DEFAULT_BROKER_CONFIG": kafka.SetOnCluster, "STATIC_BROKER_CONFIG": kafka.SetInFile, "DEFAULT_CONFIG": kafka.BuiltIn}
	for _, line := range lines {
		config, value := configs.Value[slices.IndexFunc(configs.Value, func(c kafka.ConfigEntry) bool { return c.Name == line[1] })], "null"
		if config.Value != nil {
			value = *config.Value
		}
		if source, told := sources[line[4]]; value != line[2] || fmt.Sprint(config.Sensitive) != line[3] || told && config.Source != source {
			t.Errorf("read %+v with %q, where Kafka's tool prints %s", config, value, line[0])
		}
	}
}

func TestOnKafkaASurveyAndATopicAgreeWithKafkasTools(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	name, client := kafkatest.Prefix()+"orders", kafkatest.Open(t, broker.Properties(kafkatest.Admin))
	broker.RunWarm(t, kafkatest.TopicsTool, "--create", "--topic", name, "--partitions", "8", "--config", "retention.ms=86400000")
	broker.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--topic", name, "--add-config", "cleanup.policy=[]")
	if err := broker.Java(t, broker.Properties(kafkatest.Admin)).Produce(name, slices.Repeat([]string{strings.Repeat("x", 9000)}, 30)...); err != nil {
		t.Fatal(err)
	}
	client.PageBy(3)
	var topic kafka.TopicDetail
	kafkatest.Await(t, func() (err error) {
		if topic, err = client.DescribeTopic(t.Context(), name); err == nil && (!topic.Bytes.Known || topic.Records() != kafka.Known[int64](30)) {
			return fmt.Errorf("it has %+v bytes and %+v records", topic.Bytes, topic.Records())
		}
		return err
	})
	placements := broker.Placements(t, name)
	sizes, path := toolSizes(t, broker, name)
	if len(topic.Placed) != 8 || len(placements) != 8 || !topic.TellsEligible || topic.MinInSync != kafka.Known(1) ||
		!strings.Contains(broker.RunWarm(t, kafkatest.TopicsTool, "--describe", "--topic", name), "TopicId: "+topic.ID+"\t") {
		t.Fatalf("read %+v", topic)
	}
	var total int64
	for i, p := range topic.Placed {
		size := sizes[fmt.Sprint(name, "-", i)]
		if total += size; fmt.Sprint(p.Number, p.Leader, p.Replicas, p.InSync) != fmt.Sprint(i, placements[i].Leader, placements[i].Replicas, placements[i].InSync) || topic.Logs[i].Bytes != kafka.Known(size) {
			t.Errorf("read %+v of %+v bytes, where Kafka's tools have %+v of %d", p, topic.Logs[i].Bytes, placements[i], size)
		}
	}
	wantConfigs(t, topic.Configs, broker.RunWarm(t, kafkatest.ConfigsTool, "--describe", "--all", "--topic", name))
	if policy := topic.Configs.Value[0]; policy.Name != kafka.CleanupPolicy || *policy.Value != "" || policy.Source != kafka.SetOnTopic {
		t.Errorf("the blank policy is %+v", policy)
	}
	wantConfigs(t, client.BrokerConfigs(t.Context(), 1), broker.RunWarm(t, kafkatest.ConfigsTool, "--describe", "--all", "--broker", "1"))

	survey, err := client.Survey(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	listed, dir := survey.Topic(name), survey.Brokers[0].Dirs.Value[0]
	if total < 270_000 || listed.Bytes != kafka.Known(total) || topic.Bytes != listed.Bytes || listed.ID != topic.ID || listed.Health != (kafka.Health{Partitions: 8}) {
		t.Errorf("listed %+v, where Kafka's tool has %d bytes", listed, total)
	}
	if _, told := dir.Full(); !told || dir.Path != path || dir.Bytes < total || survey.Controller != kafka.Known(1) || survey.Brokers[0].Address != broker.Address {
		t.Errorf("read %+v under controller %+v", survey.Brokers, survey.Controller)
	}
	for range 2 {
		if _, err := client.DescribeTopic(t.Context(), name+"-not"); !errors.Is(err, cluster.ErrNoSuchTopic) {
			t.Errorf("a missing topic gives %v", err)
		}
	}
}

func TestOnKafkaWhatALoginMayNotSurveyIsUnknown(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	prefix := kafkatest.Prefix()
	broker.RunWarm(t, kafkatest.TopicsTool, "--create", "--topic", prefix+"seen")
	broker.RunWarm(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:"+kafkatest.Limited, "--operation", "describe", "--topic", prefix+"seen")
	client := kafkatest.Open(t, broker.Properties(kafkatest.Limited))
	var survey *kafka.Survey
	kafkatest.Await(t, func() (err error) {
		if survey, err = client.Survey(t.Context()); err == nil && survey.Topic(prefix+"seen") == nil {
			return errors.New("the topic isn't listed")
		}
		return err
	})
	const denied = "the login User:limited may not describe the cluster"
	if b := survey.Brokers[0]; b.Silent || b.Dirs.Why != denied || survey.Controller.Why != denied || survey.Topic(prefix+"seen").Bytes.Why != denied {
		t.Errorf("read %+v", survey)
	}
	topic, err := client.DescribeTopic(t.Context(), prefix+"seen")
	if err != nil || len(topic.Placed) != 1 || topic.Bytes.Known || !strings.Contains(topic.Configs.Why, "describeconfigs") {
		t.Errorf("read %+v: %v", topic, err)
	}
	if _, err := client.DescribeTopic(t.Context(), prefix+"other"); !errors.Is(err, cluster.ErrTopicDenied) {
		t.Errorf("a topic that the login may not describe gives %v", err)
	}
}

func surveyedFake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, *cluster.Client) {
	t.Helper()
	fake, err := kfake.NewCluster(append(options, kfake.NumBrokers(2))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return fake, kafkatest.Open(t, map[string]string{"bootstrap.servers": fake.ListenAddrs()[0]})
}

func TestATopicIsReadWholeFromNewAndOldBrokers(t *testing.T) {
	t.Parallel()
	for pages, versions := range map[int]*kversion.Versions{3: kversion.Stable(), 0: kversion.V3_0_0()} {
		fake, client := surveyedFake(t, kfake.MaxVersions(versions), kfake.SeedTopics(4500, "wide"))
		calls := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeTopicPartitions}, Observe: true, Count: -1})
		topic, err := client.DescribeTopic(t.Context(), "wide")
		if err != nil || len(topic.Placed) != 4500 || topic.Placed[4499].Number != 4499 || topic.TellsEligible != (pages > 0) || calls.Hits() != pages || !topic.Records().Known {
			t.Errorf("read %d partitions in %d pages, want %d: %v", len(topic.Placed), calls.Hits(), pages, err)
		}
		if _, err := client.DescribeTopic(t.Context(), "nothing"); !errors.Is(err, cluster.ErrNoSuchTopic) {
			t.Errorf("a missing topic gives %v", err)
		}
	}
}

func TestACursorThatStandsStillEndsThePaging(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.SeedTopics(3, "a"))
	fake.ControlKey(kmsg.DescribeTopicPartitions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeTopicPartitionsResponse)
		response.Topics = []kmsg.DescribeTopicPartitionsResponseTopic{{Topic: new("a"), Partitions: make([]kmsg.DescribeTopicPartitionsResponseTopicPartition, 1)}}
		response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: "a", Partition: 1}
		return response, nil, true
	})
	if topic, err := client.PlaceTopic(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "cursor doesn't move on") {
		t.Errorf("read %+v: %v", topic, err)
	}
}

func TestAFailedDiskHasNoSize(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.SeedTopics(1, "a"))
	fake.ControlKey(kmsg.DescribeLogDirs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeLogDirsResponse)
		response.Dirs = []kmsg.DescribeLogDirsResponseDir{{Dir: "/data", ErrorCode: kerr.KafkaStorageError.Code, TotalBytes: -1, UsableBytes: -1}}
		return response, nil, true
	})
	survey, err := client.Survey(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if bytes, _ := survey.Summarize(nil).Bytes(); bytes.Known || survey.Topic("a").Bytes.Known || survey.Brokers[0].Dirs.Value[0].Problem != "KAFKA_STORAGE_ERROR" {
		t.Errorf("read %+v", survey)
	}
}

func TestABrokerThatLacksLogDirsIsNotSilent(t *testing.T) {
	t.Parallel()
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.DescribeLogDirs.Int16(), -1)
	_, client := surveyedFake(t, kfake.MaxVersions(versions), kfake.SeedTopics(1, "a"))
	survey, err := client.Survey(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if broker := survey.Brokers[0]; broker.Silent || broker.Dirs.Why != "the broker lacks DescribeLogDirs" || survey.Topic("a").Bytes.Known {
		t.Errorf("read %+v", survey)
	}
}
