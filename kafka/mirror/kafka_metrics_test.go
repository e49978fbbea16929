package mirror_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/metrics"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

// instance is an engine with its /metrics, as a process has them. These tests are here to share the engine's brokers.
type instance struct {
	*rig
	engine  *mirror.Engine
	handler http.Handler
}

func (r *rig) instance(role metrics.Role) instance {
	engine := mirror.NewEngine(r.Options)
	return instance{r, engine, metrics.New(engine, role, config.Metrics{}, slog.New(slog.DiscardHandler)).Handler()}
}

func (i instance) run() *mirror.Worker {
	job := mirror.Job{Stream: i.Stream, Source: kafkatest.Settings(i.t, i.Source), Destination: kafkatest.Settings(i.t, i.Destination)}
	worker := must(i.engine.Start(job, i.Orders))
	i.t.Cleanup(func() { _ = stop(worker) })
	return worker
}

// series has values by name and labels, as a scrape spells them.
type series map[string]float64

// sumOf is what sum without (instance) gives.
func sumOf(instances ...instance) series {
	sums := series{}
	for _, i := range instances {
		answer := httptest.NewRecorder()
		i.handler.ServeHTTP(answer, httptest.NewRequestWithContext(i.t.Context(), http.MethodGet, "/metrics", nil))
		for line := range strings.Lines(answer.Body.String()) {
			if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
				sums[name] += must(strconv.ParseFloat(value, 64))
			}
		}
	}
	return sums
}

// positive stands for any value above 0.
const positive = -1

func awaitSeries(want series, instances ...instance) {
	instances[0].t.Helper()
	kafkatest.Await(instances[0].t, func() (err error) {
		sums := sumOf(instances...)
		for name, value := range want {
			if got, exposed := sums[name]; !exposed || value == positive && got <= 0 || value != positive && got != value {
				err = errors.Join(err, fmt.Errorf("%s is %v (exposed: %t), want %v", name, got, exposed, value))
			}
		}
		return err
	})
}

func (r *rig) task(metric string) string {
	return fmt.Sprintf(`brooklin_KafkaMirrorMakerConnectorTask_%s{connector="east",task=%q}`, metric, r.Stream.Name)
}

func (r *rig) consumer(metric string) string {
	return fmt.Sprintf("kafka_consumer_%s{clientid=%q}", metric, r.Stream.Name)
}

func written(metric, topic string) string {
	return fmt.Sprintf("brooklin_KafkaTransportProvider_%s{topic=%q}", metric, topic)
}

const (
	tasksOfEast    = `brooklin_numDatastreamTasks{connector="east"}`
	restartsOfEast = `brooklin_KafkaMirrorMakerConnector_numTaskRestarts{connector="east"}`
	allProduced    = `brooklin_EventProducer_totalEventsProduced{connector="aggregate"}`
)

func TestOnKafkaBrooklinsSeriesCountKnownRecords(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.Stream.Source = "east"
		orders, clicks := r.prefix+"orders", r.prefix+"clicks"
		// The dump tool reads partition 0, so the copies have no other.
		for _, topic := range []string{orders, clicks} {
			r.source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
			r.destination.CreateTopic(t, kafkatest.Topic{Name: copyOf(topic), Partitions: 1})
			r.Orders.Routes = append(r.Orders.Routes, kafka.Route{Source: topic, Destination: copyOf(topic)})
		}
		console := r.instance(metrics.Console)
		r.source.Producer(t, map[string]string{"compression.type": "gzip"}).Fill(t, orders, kafkatest.Load{Records: 700, Size: 500, Partitions: 1})
		r.write(clicks, 30)
		worker := console.run()
		r.catchUp(orders, clicks)

		stored := map[string]float64{}
		for topic, batches := range r.destination.Batches(t, copyOf(orders), copyOf(clicks)) {
			for _, batch := range batches {
				stored[topic] += float64(batch.Size)
			}
		}
		bytes := stored[copyOf(orders)] + stored[copyOf(clicks)]
		awaitSeries(series{
			r.task("numTopics"): 2, r.task("numPartitions"): 2, r.task("stuckPartitions"): 0, r.task("errorrate_FiveMinuteRate"): 0,
			r.task("eventsProcessedRate"): 730, r.task("eventsByteProcessedRate"): bytes, r.task("numPolls_FiveMinuteRate"): positive,
			written("eventWriteRate", copyOf(orders)): 700, written("eventWriteRate", copyOf(clicks)): 30, written("eventWriteRate", "aggregate"): 730,
			written("eventByteWriteRate", copyOf(orders)): stored[copyOf(orders)], written("eventByteWriteRate", "aggregate"): bytes,
			`brooklin_EventProducer_eventProduceRate{connector="east"}`: 730, allProduced: 730, tasksOfEast: 1, restartsOfEast: 0,
			r.consumer("connection_count"): positive, r.consumer("request_rate"): positive, r.consumer("response_rate"): positive,
			r.consumer("incoming_byte_rate"): positive, r.consumer("outgoing_byte_rate"): positive,
			r.consumer("consumer_metadata_request_rate"): positive, r.consumer("failed_authentication_rate"): 0,
		}, console)
		if received := console.engine.Activity().Streams[0].BytesReceived; float64(received) < bytes/2 {
			t.Errorf("%d bytes came from the source, and %v are stored", received, bytes)
		}

		if err := stop(worker); err != nil {
			t.Fatal(err)
		}
		awaitSeries(series{r.task("numPartitions"): 0, r.task("numTopics"): 0, tasksOfEast: 0, r.task("eventsProcessedRate"): 730, allProduced: 730}, console)
		r.write(clicks, 5)
		console.run()
		awaitSeries(series{r.task("eventsProcessedRate"): 735, written("eventWriteRate", copyOf(clicks)): 35, allProduced: 735, tasksOfEast: 1}, console)
	})
}

func TestOnKafkaBrooklinsSeriesAddUpOverInstances(t *testing.T) {
	t.Parallel()
	r := newRig(t, kafka.ByIdentity)
	r.Stream.Source, r.Options.SessionTimeout = "east", 10*time.Second
	topic := r.route(kafkatest.Topic{Name: "orders", Partitions: 4}, map[string]string{"cleanup.policy": "compact"})
	console, worker := r.instance(metrics.Console), r.instance(metrics.Worker)
	r.worker = console.run()
	awaitSeries(series{r.task("numPartitions"): 4, r.task("rebalanceRate"): positive, "brooklin_numRebalances_FiveMinuteRate": positive}, console)
	r.control(kafka.StreamControl{Mode: kafka.ModeRunning, Paused: []kafka.TopicPartition{{Topic: topic, Partition: 3}}})
	awaitSeries(series{r.task("numPartitions"): 4, r.task("stuckPartitions"): 0}, console)
	r.resume()

	// A cooperative hand-over takes two rounds, and the member that was there first leads both.
	before := sumOf(console)[r.task("rebalanceRate")]
	worker.run()
	awaitSeries(series{r.task("numPartitions"): 2, r.task("numTopics"): 1, "brooklin_isleader": 0, "brooklin_numRebalances_FiveMinuteRate": 0}, worker)
	awaitSeries(series{r.task("numPartitions"): 2, "brooklin_isleader": 1}, console)
	if after := sumOf(console)[r.task("rebalanceRate")]; after < before+1 {
		t.Errorf("the console had %v assignments before the worker joined, and has %v", before, after)
	}
	r.write(topic, 25)
	awaitSeries(series{r.task("eventsProcessedRate"): 50, allProduced: 50}, worker)
	awaitSeries(series{r.task("eventsProcessedRate"): 100, allProduced: 100, written("eventWriteRate", copyOf(topic)): 100, tasksOfEast: 2}, console, worker)

	// A compacted topic refuses a record with no key, which is then queued but never acknowledged.
	r.send(topic, kafkatest.Record{Partition: 1, Value: []byte("no key")})
	stuck := `brooklin_KafkaConnectorTask_stuckPartitions{connector="east",task="aggregate"}`
	awaitSeries(series{r.task("stuckPartitions"): 1, stuck: 1, r.task("errorrate_FiveMinuteRate"): positive, allProduced: 100}, console, worker)
	if queued := sumOf(console, worker)[written("eventWriteRate", copyOf(topic))]; queued <= 100 {
		t.Errorf("%v records were queued", queued)
	}
	r.destination.Configure(t, copyOf(topic), "cleanup.policy", "delete")
	awaitSeries(series{stuck: 0, allProduced: 101, restartsOfEast: 0}, console, worker)

	r.expelOneMember()
	awaitSeries(series{restartsOfEast: 1, r.task("numPartitions"): 4}, console, worker)
}

// expelOneMember does what the coordinator does when a session runs out.
func (r *rig) expelOneMember() {
	r.t.Helper()
	r.awaitMembers(2)
	group := must(r.source.Admin.DescribeGroups(r.t.Context(), r.Stream.GroupID))[r.Stream.GroupID]
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.Members = r.Stream.GroupID, []kmsg.LeaveGroupRequestMember{{MemberID: group.Members[0].MemberID}}
	if err := kerr.ErrorForCode(must(request.RequestWith(r.t.Context(), r.source.Client(r.t))).ErrorCode); err != nil {
		r.t.Fatal(err)
	}
}

func TestOnKafkaAWrongPasswordShowsAsFailedAuthentication(t *testing.T) {
	t.Parallel()
	r := newRig(t, kafka.ByIdentity)
	r.Stream.Source, r.Orders.Routes = "east", []kafka.Route{{Source: r.prefix + "orders", Destination: r.prefix + "copy"}}
	r.Source["sasl.jaas.config"] = strings.Replace(r.Source["sasl.jaas.config"], kafkatest.Password(kafkatest.Admin), "wrong", 1)
	console := r.instance(metrics.Console)
	console.run()
	awaitSeries(series{
		r.consumer("failed_authentication_rate"): positive, r.consumer("connection_count"): 0,
		r.task("errorrate_FiveMinuteRate"): positive, r.task("numPartitions"): 0,
	}, console)
}
