package datastream

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Selection is some partitions of a source.
type Selection struct {
	// Partitions are sorted, and each is there once.
	Partitions []kafka.TopicPartition
	// Whole are the topics that were given "*", and Topics are all that were named. Both are sorted.
	Whole, Topics []string
}

// Has reports whether a partition is selected.
func (s Selection) Has(partition kafka.TopicPartition) bool {
	_, listed := slices.BinarySearchFunc(s.Partitions, partition, kafka.TopicPartition.Compare)
	_, whole := slices.BinarySearch(s.Whole, partition.Topic)
	return listed || whole
}

// ParseSelection reads the sourcePartitions of an action, such as {"orders": "1,2"}.
func ParseSelection(lists map[string]string) (Selection, error) {
	split := make(map[string][]string, len(lists))
	for topic, list := range lists {
		split[topic] = strings.Split(list, ",")
	}
	return selection(split)
}

// ParsePaused reads the value of KeyPaused, such as {"orders":["1","2"]}.
func ParsePaused(text string) (Selection, error) {
	var lists map[string][]string
	if strings.TrimSpace(text) == "" {
		return Selection{}, nil
	}
	if err := DecodeJSON([]byte(text), &lists); err != nil {
		return Selection{}, err
	}
	return selection(lists)
}

func selection(lists map[string][]string) (Selection, error) {
	var s Selection
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		topic := strings.TrimSpace(key)
		if err := kafka.CheckTopicName(topic); err != nil {
			return Selection{}, fmt.Errorf("%s is not a topic's name: %w", usertext.Quote(key), err)
		}
		s.Topics = append(s.Topics, topic)
		for _, item := range lists[key] {
			item = strings.TrimSpace(item)
			switch number, err := strconv.ParseInt(item, 10, 32); {
			case item == "":
			case item == "*":
				s.Whole = append(s.Whole, topic)
			case err != nil:
				return Selection{}, fmt.Errorf(`%s is not a partition of %s; give numbers with commas between them, or "*"`, usertext.Quote(item), topic)
			default:
				s.Partitions = append(s.Partitions, kafka.TopicPartition{Topic: topic, Partition: int32(number)})
			}
		}
	}
	slices.SortFunc(s.Partitions, kafka.TopicPartition.Compare)
	slices.Sort(s.Whole)
	slices.Sort(s.Topics)
	return Selection{Partitions: slices.Compact(s.Partitions), Whole: slices.Compact(s.Whole), Topics: slices.Compact(s.Topics)}, nil
}

// FormatPaused writes the value of KeyPaused.
func FormatPaused(partitions []kafka.TopicPartition) string {
	return Selection{Partitions: slices.SortedFunc(slices.Values(partitions), kafka.TopicPartition.Compare)}.Format()
}

// Format writes what ParsePaused reads.
func (s Selection) Format() string {
	lists := map[string][]string{}
	for _, p := range s.Partitions {
		lists[p.Topic] = append(lists[p.Topic], strconv.Itoa(int(p.Partition)))
	}
	for _, topic := range s.Whole {
		lists[topic] = []string{"*"}
	}
	text, _ := json.Marshal(lists) // Strings always encode.
	return string(text)
}
