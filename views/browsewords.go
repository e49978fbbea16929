package views

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// BrokerURL is the page of a broker.
func BrokerURL(cluster string, id int) string {
	return BrokersURL(cluster) + "/" + strconv.Itoa(id)
}

func topicSearchURL(cluster string, pairs ...string) string {
	return address("/clusters/"+cluster+"/topics", url.Values{}, pairs...)
}

func surveyRefreshURL(cluster string) string {
	return ClusterURL(cluster) + "/refresh"
}

func diskWords(bytes int64) string {
	return humanize.IBytes(uint64(max(bytes, 0)))
}

func percentWords(share float64) string {
	return fmt.Sprintf("%.0f%%", 100*share)
}

func conditionLabel(condition kafka.Condition) (string, tone) {
	switch condition {
	case kafka.Offline:
		return "Offline", bad
	case kafka.UnderMinimum:
		return "Under min ISR", bad
	case kafka.UnderReplicated:
		return "Under-replicated", caution
	default:
		return "Healthy", good
	}
}

func topicHealthLabel(health kafka.Health) (string, tone) {
	worst, count := health.Worst()
	label, t := conditionLabel(worst)
	if count > 0 {
		label = usertext.Number(count) + " " + strings.ToLower(label[:1]) + label[1:]
	}
	return label, t
}

func brokerLabel(broker kafka.SurveyedBroker) (string, tone) {
	switch {
	case broker.Gone:
		return "Down", bad
	case broker.Silent:
		return "No answer", caution
	case broker.Dirs.Known && !broker.Bytes().Known:
		return "Disk failed", bad
	}
	return "Up", good
}

func brokersUp(summary kafka.Summary) (up int) {
	for _, broker := range summary.Brokers {
		if !broker.Gone {
			up++
		}
	}
	return up
}

func replicationWords(topic kafka.Topic) string {
	if topic.MostReplicas > topic.ReplicationFactor {
		return fmt.Sprintf("%d–%d", topic.ReplicationFactor, topic.MostReplicas)
	}
	return strconv.Itoa(topic.ReplicationFactor)
}

func brokerIDWords(ids []int32) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.Itoa(int(id))
	}
	return strings.Join(words, ", ")
}

func configSourceWords(source kafka.ConfigSource) string {
	switch source {
	case kafka.SetOnTopic:
		return "this topic"
	case kafka.SetOnBroker:
		return "the broker, at run time"
	case kafka.SetOnCluster:
		return "all brokers, at run time"
	case kafka.SetInFile:
		return "the broker's file"
	case kafka.BuiltIn:
		return "Kafka's default"
	default:
		return "not told"
	}
}

// configMeaning is readable, which also knows the units of a broker's configs, and what a blank cleanup.policy does.
func configMeaning(name, value string) string {
	if value == "" && strings.HasSuffix(name, kafka.CleanupPolicy) {
		return "blank: nothing is deleted or compacted"
	}
	for suffix, millis := range map[string]int64{".hours": 3_600_000, ".minutes": 60_000, ".seconds": 1000} {
		if number, err := strconv.ParseInt(value, 10, 32); err == nil && number > 0 && strings.HasSuffix(name, suffix) {
			return usertext.Duration(number * millis)
		}
	}
	return readable(strings.TrimPrefix(name, "log."), value)
}
