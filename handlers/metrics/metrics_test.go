package metrics

import (
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bench is a reporter on an activity and a clock that the test sets.
type bench struct {
	*Reporter
	t *testing.T
	mirror.Activity
	now time.Time
}

func newBench(t *testing.T, settings config.Metrics) *bench {
	b := &bench{t: t, now: time.Unix(1700000000, 0)}
	b.Reporter = newReporter(func() mirror.Activity { return b.Activity }, Console, settings, slog.New(slog.DiscardHandler), b.now)
	return b
}

func (b *bench) after(stretch time.Duration) reading {
	b.now = b.now.Add(stretch)
	return b.read(b.now)
}

// scrape goes through a registry, which refuses a series that comes twice.
func (b *bench) scrape(stretch time.Duration) map[string]float64 {
	return gather(b.t, b.after(stretch).collect)
}

func gather(t *testing.T, collect unlisted) map[string]float64 {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(collect)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetName() + "=" + label.GetValue()
			}
			values[name] = metric.GetUntyped().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return values
}

func want(t *testing.T, got, values map[string]float64) {
	t.Helper()
	for name, value := range values {
		if is, exposed := got[name]; !exposed || math.Abs(is-value) > math.Abs(value)/1000 {
			t.Errorf("%s is %v (exposed: %t), want %v", name, is, exposed, value)
		}
	}
}

func running(source, name string, records int64) mirror.StreamActivity {
	traffic := kafka.Traffic{Records: records, Bytes: 10 * records}
	return mirror.StreamActivity{Name: name, Source: source, Totals: mirror.Totals{Read: traffic, Acknowledged: traffic}, Load: mirror.Load{Workers: 1, Topics: 1, Partitions: 3}}
}

func TestNamesAndLabelsAreThoseOfTheExportersRules(t *testing.T) {
	b := newBench(t, config.Metrics{})
	b.Streams, b.Topics = []mirror.StreamActivity{running("c", "s", 1)}, map[string]kafka.Traffic{"t": {}}
	names := []string{
		"brooklin_isleader", "brooklin_numRebalances_FiveMinuteRate", "brooklin_numDatastreamTasks connector=c",
		"brooklin_KafkaMirrorMakerConnectorTask_eventsProcessedRate connector=c task=s",
		"brooklin_KafkaMirrorMakerConnectorTask_eventsProcessedRate connector=c task=aggregate",
	}
	for _, class := range []string{"brooklin_KafkaConnector", "brooklin_KafkaMirrorMakerConnector"} {
		names = append(names, class+"_numTaskRestarts connector=c", class+"Task_numPolls_FiveMinuteRate connector=c task=s")
		for _, metric := range []string{"numTopics", "numPartitions", "stuckPartitions", "errorrate_FiveMinuteRate", "rebalanceRate", "eventsByteProcessedRate"} {
			names = append(names, class+"Task_"+metric+" connector=c task=s", class+"Task_"+metric+" connector=c task=aggregate")
		}
	}
	for _, metric := range []string{"eventProduceRate", "totalEventsProduced"} {
		names = append(names, "brooklin_EventProducer_"+metric+" connector=c", "brooklin_EventProducer_"+metric+" connector=aggregate")
	}
	for _, metric := range []string{"eventWriteRate", "eventByteWriteRate"} {
		names = append(names, "brooklin_KafkaTransportProvider_"+metric+" topic=t", "brooklin_KafkaTransportProvider_"+metric+" topic=aggregate")
	}
	for _, metric := range []string{
		"connection_count", "consumer_metadata_request_rate", "failed_authentication_rate", "incoming_byte_rate",
		"network_io_rate", "outgoing_byte_rate", "request_rate", "response_rate",
	} {
		names = append(names, "kafka_consumer_"+metric+" clientid=s")
	}
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(b.scrape(time.Second))), func(name string) bool { return strings.HasPrefix(name, "java_") })
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), got); diff != "" {
		t.Error(diff)
	}
}

const task = "brooklin_KafkaMirrorMakerConnectorTask_"

func TestWhatIsNamedAggregateStaysApartFromTheSum(t *testing.T) {
	b := newBench(t, config.Metrics{})
	// The same stream also ran from another source a moment ago.
	b.Streams = []mirror.StreamActivity{running("east", "aggregate", 1), running("east", "s", 10), running("aggregate", "aggregate", 100)}
	b.Topics = map[string]kafka.Traffic{"aggregate": {Records: 101}, "t": {Records: 10}}
	want(t, b.scrape(time.Second), map[string]float64{
		task + "eventsProcessedRate connector=east task=aggregate~":       1,
		task + "eventsProcessedRate connector=east task=aggregate":        11,
		task + "numPartitions connector=east task=aggregate":              6,
		"brooklin_EventProducer_totalEventsProduced connector=aggregate~": 100,
		"brooklin_EventProducer_totalEventsProduced connector=aggregate":  111,
		"brooklin_KafkaTransportProvider_eventWriteRate topic=aggregate~": 101,
		"brooklin_KafkaTransportProvider_eventWriteRate topic=aggregate":  111,
		"brooklin_numDatastreamTasks connector=east":                      2,
	})
}

func TestSumsKeepWhatFormerStreamsDid(t *testing.T) {
	b := newBench(t, config.Metrics{NoTopics: true})
	b.Streams, b.Topics = []mirror.StreamActivity{running("east", "s", 7)}, map[string]kafka.Traffic{"t": {Records: 7}}
	if _, exposed := b.scrape(time.Second)["brooklin_KafkaTransportProvider_eventWriteRate topic=t"]; exposed {
		t.Error("a topic has a series, though that is turned off")
	}
	b.Activity = mirror.Activity{Former: map[string]mirror.Totals{"east": b.Streams[0].Totals}}
	want(t, b.scrape(time.Hour), map[string]float64{
		task + "eventsByteProcessedRate connector=east task=aggregate": 70, "brooklin_numDatastreamTasks connector=east": 0,
		"brooklin_KafkaTransportProvider_eventWriteRate topic=aggregate": 7, "brooklin_EventProducer_eventProduceRate connector=east": 7,
	})
	for name := range b.meters.last {
		if name.values[1] == "s" || len(b.windows.last) > 0 {
			t.Fatalf("the rates of a former stream are kept: %v", name)
		}
	}
}

func TestRatesAreTrueHoweverOftenTheyAreRead(t *testing.T) {
	for _, step := range []time.Duration{time.Second, 5 * time.Second, 30 * time.Second} {
		b := newBench(t, config.Metrics{})
		b.Streams = []mirror.StreamActivity{running("c", "s", 0)}
		stream, seconds := &b.Streams[0], int64(step.Seconds())
		work := func(span time.Duration, rate int64) (last reading) {
			for range span / step {
				stream.Errors, stream.Fetches, stream.Rounds = stream.Errors+rate*seconds, stream.Fetches+2*rate*seconds, stream.Rounds+3*rate*seconds
				stream.Requests, stream.Responses = stream.Requests+4*rate*seconds, stream.Responses+5*rate*seconds
				last = b.after(step)
			}
			return last
		}
		const errors, polls = task + "errorrate_FiveMinuteRate connector=c task=s", task + "numPolls_FiveMinuteRate connector=c task=s"
		want(t, gather(t, work(time.Minute, 1).collect), map[string]float64{
			errors: 1, polls: 2, "brooklin_numRebalances_FiveMinuteRate": 3,
			"kafka_consumer_request_rate clientid=s": 4, "kafka_consumer_network_io_rate clientid=s": 9,
		})
		// Of the 20 minutes in all, the first 5 are busy. The errors fade over 15 minutes, and the polls over 5.
		work(4*time.Minute, 1)
		stream.LostAt = b.now
		want(t, gather(t, work(4*time.Minute, 0).collect), map[string]float64{"brooklin_KafkaConnector_numTaskRestarts connector=c": 1})
		want(t, gather(t, work(11*time.Minute, 0).collect), map[string]float64{
			errors: (math.Exp(-1) - math.Exp(-4.0/3)) / (1 - math.Exp(-4.0/3)), polls: 2 * (math.Exp(-3) - math.Exp(-4)) / (1 - math.Exp(-4)),
			"kafka_consumer_request_rate clientid=s": 0, "brooklin_KafkaConnector_numTaskRestarts connector=c": 0,
		})
	}
}

func TestAProcessWithNoEngineStillAnswers(t *testing.T) {
	for role, leader := range map[Role]string{Console: "1", Worker: "0"} {
		answer := httptest.NewRecorder()
		New(nil, role, config.Metrics{}, slog.Default()).Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		if body := answer.Body.String(); !strings.Contains(body, "\nbrooklin_isleader "+leader+"\n") || !strings.Contains(body, "\njava_lang_OperatingSystem_AvailableProcessors ") {
			t.Errorf("role %d answers %d: %s", role, answer.Code, body)
		}
	}
}

func TestTheMachineAsLinuxShowsIt(t *testing.T) {
	m, now := machine{root: t.TempDir()}, time.Unix(1700000000, 0)
	put := func(name, text string) {
		path := filepath.Join(m.root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatalf("%s can't be written", name)
		}
	}
	read := func() map[string]float64 {
		now = now.Add(10 * time.Second)
		return gather(t, reading{others: m.read(now)}.collect)
	}
	const system = "java_lang_OperatingSystem_"
	bare := read()
	if len(bare) != 1 {
		t.Errorf("without /proc there are %v", bare)
	}
	spend := func(busy, idle, own int) {
		put("proc/stat", "cpu  "+strconv.Itoa(busy)+" 0 0 "+strconv.Itoa(idle)+" 0 0 0 0 0 0\n")
		put("proc/7/stat", "7 (kastellan) S 0 0 0 0 0 0 0 0 0 0 "+strconv.Itoa(own)+strings.Repeat(" 0", 38)+"\n")
	}
	spend(100, 100, 100)
	put("proc/meminfo", "MemTotal: 4000 kB\nMemFree: 1000 kB\n")
	put("proc/7/fd/0", "")
	put("proc/7/fd/1", "")
	put("sys/fs/cgroup/memory.max", "max\n")
	put("sys/fs/cgroup/memory.current", "600\n")
	if err := os.Symlink("7", filepath.Join(m.root, "proc/self")); err != nil {
		t.Fatal(err)
	}
	first := read()
	want(t, first, map[string]float64{system + "TotalPhysicalMemorySize": 4000 << 10, system + "FreePhysicalMemorySize": 1000 << 10, system + "OpenFileDescriptorCount": 2})
	if _, exposed := first[system+"SystemCpuLoad"]; exposed {
		t.Error("there is a load after one reading")
	}
	spend(400, 200, 600)
	put("sys/fs/cgroup/memory.max", "1000\n")
	want(t, read(), map[string]float64{
		system + "TotalPhysicalMemorySize": 1000, system + "FreePhysicalMemorySize": 400,
		system + "SystemCpuLoad": 0.75, system + "ProcessCpuLoad": 0.5 / bare[system+"AvailableProcessors"],
	})
}
