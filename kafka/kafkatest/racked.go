package kafkatest

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// ReassignTool is behind kafka-reassign-partitions.sh.
const ReassignTool Tool = "org.apache.kafka.tools.reassign.ReassignPartitionsCommand"

// A throttle lets one fetch through before it counts, so fetches are small. No broker is killed here, so none is soon taken for dead.
const rackedProperties = `
broker.rack=%s
replica.fetch.max.bytes=32768
replica.fetch.response.max.bytes=32768
replica.fetch.backoff.ms=100
replica.fetch.wait.max.ms=100
replication.quota.window.num=2
num.network.threads=2
`

// Racks has the rack of each broker of the Racked cluster.
var Racks = map[int]string{1: "east", 2: "east", 3: "west"}

// Racked is the package's cluster of three Secured brokers, started at its first use. It has no proxy.
func Racked(tb testing.TB) *Cluster {
	tb.Helper()
	needBrokers(tb)
	shared.Lock()
	defer shared.Unlock()
	if shared.racked == nil {
		if shared.java == nil {
			shared.java = &javaClients{classpath: classpath(tb)}
		}
		c := &Cluster{java: shared.java, racked: true}
		if err := c.start(false); err != nil {
			tb.Fatalf("starting Kafka: %v", err)
		}
		shared.racked = c
	}
	return shared.racked
}

// Placement is a partition as Kafka's topic tool prints it.
type Placement struct {
	Leader           int
	Replicas, InSync []int
}

var partitionLine = regexp.MustCompile(`Partition: \d+\tLeader: (\w+)\tReplicas: ([\d,]*)\tIsr: ([\d,]*)`)

// Placements are a topic's partitions in order, according to Kafka's topic tool.
func (b *Broker) Placements(tb testing.TB, topic string) (all []Placement) {
	tb.Helper()
	numbers := func(list string) (ids []int) {
		for word := range strings.SplitSeq(list, ",") {
			id, _ := strconv.Atoi(word)
			ids = append(ids, id)
		}
		return ids
	}
	for _, match := range partitionLine.FindAllStringSubmatch(b.RunWarm(tb, TopicsTool, "--describe", "--topic", topic), -1) {
		all = append(all, Placement{numbers(match[1])[0], numbers(match[2]), numbers(match[3])})
	}
	return all
}
