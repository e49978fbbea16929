package mirror_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// beforeAnOutage makes topics that the loss of broker 2 will hurt in each way. It is here since these tests already pay for
// killing a broker. The function that it gives compares the console's view of the outage with that of Kafka's topic tool.
func beforeAnOutage(t *testing.T, c *kafkatest.Cluster) func() {
	t.Helper()
	prefix := kafkatest.Prefix()
	wanted := map[kafka.Condition]kafkatest.Topic{
		kafka.Healthy:         {Replicas: []int32{1}},
		kafka.UnderReplicated: {Replicas: []int32{2, 1}, Configs: map[string]string{kafka.MinInsyncReplicas: "1"}},
		kafka.UnderMinimum:    {Replicas: []int32{1, 2}, Configs: map[string]string{kafka.MinInsyncReplicas: "2"}},
		kafka.Offline:         {Replicas: []int32{2}},
	}
	for condition, topic := range wanted {
		topic.Name, topic.Partitions = prefix+string(condition), 2
		c.CreateTopic(t, topic)
	}
	client := kafkatest.Open(t, c.Properties(kafkatest.Admin))
	return func() {
		t.Helper()
		var survey *kafka.Survey
		kafkatest.Await(t, func() (err error) {
			if survey, err = client.Survey(t.Context()); err == nil && (!survey.Brokers[1].Gone || !survey.Brokers[0].Dirs.Known) {
				return fmt.Errorf("the brokers are %+v", survey.Brokers)
			}
			return err
		})
		for condition := range wanted {
			topic := survey.Topic(prefix + string(condition))
			if worst, _ := topic.Health.Worst(); worst != condition || topic.Bytes.Known == (condition == kafka.Offline) {
				t.Errorf("%s is %s, and of size %+v", topic.Name, worst, topic.Bytes)
			}
		}
		describe := func(topics string, options ...string) string {
			return c.Brokers[0].RunWarm(t, kafkatest.TopicsTool, append([]string{"--describe", "--topic", topics}, options...)...)
		}
		listed := func(option string) int { return strings.Count(describe(prefix+".*", option), "Partition: ") }
		told := kafka.Health{Partitions: 8, UnderReplicated: listed("--under-replicated-partitions"), UnderMinimum: listed("--under-min-isr-partitions"), Offline: listed("--unavailable-partitions")}
		summary := survey.Summarize(func(topic string) bool { return strings.HasPrefix(topic, prefix) })
		if down := summary.Brokers[1]; summary.Health != told || told.Offline != 2 || down.Replicas != 6 || down.Leaders != 0 {
			t.Errorf("counted %+v and %+v, where Kafka's tool has %+v", summary.Health, down, told)
		}
		for _, name := range []string{prefix + string(kafka.UnderMinimum), prefix + string(kafka.Offline)} {
			var topic kafka.TopicDetail
			// The proxy takes connections for the dead broker and drops them, which a client doesn't try again.
			kafkatest.Await(t, func() (err error) {
				topic, err = client.DescribeTopic(t.Context(), name)
				return err
			})
			p, line := topic.Placed[0], regexp.MustCompile(`Elr: (\S*)\tLastKnownElr: (\S*)`).FindStringSubmatch(describe(name))
			if !slices.Equal(p.Eligible, []int32{2}) || line[1] != "2" || strings.Trim(fmt.Sprint(p.LastKnown), "[]") != line[2] || topic.Records().Known == (p.Leader == kafka.NoLeader) {
				t.Errorf("%s has %+v and %+v records, where Kafka's tool has %q", name, p, topic.Records(), line[0])
			}
		}
	}
}
