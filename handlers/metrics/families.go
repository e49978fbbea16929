package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka/mirror"
)

// kind is the type of one of Brooklin's metrics, which decides the columns of its file.
type kind int

const (
	gauge kind = iota
	counter
	// The exporter's rules take one attribute of a meter.
	meterCount
	meterFiveMinutes
	meterFifteenMinutes
)

// family is one of Brooklin's metrics.
type family struct {
	series *prometheus.Desc
	labels int
	// file is its name inside Brooklin, with %s for each label.
	file string
	kind kind
}

func newFamily(series, file string, kind kind, help string, labels ...string) *family {
	return &family{prometheus.NewDesc("brooklin_"+series, help, labels, nil), len(labels), file, kind}
}

var (
	isLeader = newFamily("isleader", "Coordinator.isLeader", gauge, "1 on the console, and 0 on a worker.")
	rounds   = newFamily("numRebalances_FiveMinuteRate", "Coordinator.numRebalances", meterFiveMinutes,
		"Assignments a second that this process computed as the leader of a stream's group, as a 5-minute moving average.")
	tasks = newFamily("numDatastreamTasks", "%s.numDatastreamTasks", gauge, "Streams that this process runs now.", "connector")

	produced = []*family{
		newFamily("EventProducer_eventProduceRate", "EventProducer.%s.eventProduceRate", meterCount, "Total of records that were acknowledged.", "connector"),
		newFamily("EventProducer_totalEventsProduced", "EventProducer.%s.totalEventsProduced", counter, "Total of records that were acknowledged.", "connector"),
	}
	recordsWritten = newFamily("KafkaTransportProvider_eventWriteRate", "KafkaTransportProvider.%s.eventWriteRate", meterCount,
		"Total of records queued for a topic of a destination.", "topic")
	bytesWritten = newFamily("KafkaTransportProvider_eventByteWriteRate", "KafkaTransportProvider.%s.eventByteWriteRate", meterCount,
		"Total of bytes queued for a topic of a destination, compressed as they are sent.", "topic")

	restarts = []*family{restartsOf(mirrorConnector), restartsOf(plainConnector)}
	perTask  = append(taskFamiliesOf(mirrorConnector), taskFamiliesOf(plainConnector)...)
)

// Brooklin has two connectors for Kafka. A stream does the work of either, so it is reported under both names.
const (
	mirrorConnector = "KafkaMirrorMakerConnector"
	plainConnector  = "KafkaConnector"
)

func restartsOf(class string) *family {
	return newFamily(class+"_numTaskRestarts", "%s."+class+".numTaskRestarts", gauge,
		"Streams that lost their place in their group here, and started over, in the last 5 minutes.", "connector")
}

// taskFamily has a series for each stream.
type taskFamily struct {
	*family
	// aggregated is set if it also has the sum for each connector.
	aggregated bool
	of         func(mirror.StreamActivity) int64
}

func taskFamiliesOf(class string) []taskFamily {
	type stream = mirror.StreamActivity
	task := func(series, metric string, kind kind, help string) *family {
		return newFamily(class+"Task_"+series, "%s."+class+"Task.%s."+metric, kind, help, "connector", "task")
	}
	families := []taskFamily{
		{task("numTopics", "numTopics", gauge, "Source topics of which this process has partitions."),
			true, func(s stream) int64 { return int64(s.Topics) }},
		{task("numPartitions", "numPartitions", gauge, "Source partitions that this process has, paused ones included."),
			true, func(s stream) int64 { return int64(s.Partitions) }},
		{task("stuckPartitions", "stuckPartitions", gauge, "Those of its partitions that are halted, or wait for a fault to pass."),
			true, func(s stream) int64 { return int64(s.Stuck) }},
		{task("errorrate_FiveMinuteRate", "errorRate", meterFifteenMinutes, "Errors a second, as a 15-minute moving average, despite the name."),
			true, func(s stream) int64 { return s.Errors }},
		{task("numPolls_FiveMinuteRate", "numPolls", meterFiveMinutes, "Fetches a second, empty ones included, as a 5-minute moving average."),
			false, func(s stream) int64 { return s.Fetches }},
		{task("rebalanceRate", "rebalanceRate", meterCount, "Total of assignments that the stream's group gave this process."),
			true, func(s stream) int64 { return s.Assignments }},
		{task("eventsByteProcessedRate", "eventsByteProcessedRate", meterCount, "Total of bytes that were acknowledged, compressed as they were sent."),
			true, func(s stream) int64 { return s.Acknowledged.Bytes }},
	}
	if class == mirrorConnector {
		families = append(families, taskFamily{task("eventsProcessedRate", "eventsProcessedRate", meterCount, "Total of records read from the source."),
			true, func(s stream) int64 { return s.Read.Records }})
	}
	return families
}
