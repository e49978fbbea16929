package mirror_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

var (
	scale    = flag.Float64("scale", 1, "multiplies the benchmarks' backlogs and durations")
	heap     = flag.String("heap", "2g", "MirrorMaker 2's heap")
	alone    = flag.Bool("alone", false, "leave MirrorMaker 2 out of the benchmarks")
	bare     = flag.Bool("bare", false, "benchmark the engine in a process of its own, in place of kastellan serve")
	profiles = flag.String("profiles", "", "a folder for a CPU profile of the engine in each case; implies -bare")
)

// bench is the clusters and the built binary that a benchmark's cases share.
type bench struct {
	source, destination *kafkatest.Cluster
	binary              string
}

func newBench(b *testing.B) *bench {
	b.Helper()
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		b.Skip("the benchmark reads CPU time and memory from Linux's /proc")
	}
	var bench bench
	if bench.source, bench.destination = kafkatest.Pair(b); !*bare && *profiles == "" {
		bench.binary = filepath.Join(b.TempDir(), "kastellan")
		run(b, "", "go", "build", "-o", bench.binary, "kastellan")
	}
	return &bench
}

func run(b *testing.B, input, program string, args ...string) string {
	b.Helper()
	var problems bytes.Buffer
	command := exec.CommandContext(b.Context(), program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &problems
	output, err := command.Output()
	if err != nil {
		b.Fatalf("%s %s: %v\n%s", program, args, err, &problems)
	}
	return strings.TrimSpace(string(output))
}

// errand is what a mirror is asked to do: copy one topic under its own name, to a topic that exists.
type errand struct {
	topic        string
	partitions   int
	partitioning kafka.Partitioning
	// group is to be carried over, or empty.
	group string
	// codec and linger are for MirrorMaker 2's producer.
	codec  string
	linger time.Duration
}

// contender is a mirror under test.
type contender struct {
	name  string
	start func(*testing.B, errand) *kafkatest.Process
}

const ours, theirs = "kastellan", "MirrorMaker 2"

// contenders take turns to go first.
func (bench *bench) contenders(round int) []contender {
	both := []contender{{ours, bench.startKastellan}, {theirs, bench.startMirrorMaker}}
	if *alone {
		return both[:1]
	}
	return []contender{both[round%2], both[1-round%2]}
}

func (bench *bench) startMirrorMaker(b *testing.B, e errand) *kafkatest.Process {
	return kafkatest.MirrorMaker{
		Source: bench.source, Destination: bench.destination,
		Topic: e.topic, Codec: e.codec, ByKey: e.partitioning == kafka.ByKey, Linger: e.linger, Heap: *heap,
	}.Start(b)
}

func (bench *bench) startKastellan(b *testing.B, e errand) *kafkatest.Process {
	name := kafkatest.Prefix() + "stream"
	if bench.binary != "" {
		return bench.serve(b, fmt.Sprintf("streams: [{name: %s, source: source, topics: [%s], partitioning: %s, groups: [%s]}]", name, e.topic, e.partitioning, e.group))
	}
	var variant string
	a := assignment{
		Stream: kafka.Stream{Name: name, SourceID: bench.source.ID, DestinationID: bench.destination.ID, Partitioning: e.partitioning, GroupID: name},
		Source: bench.source.Properties(kafkatest.Admin), Destination: bench.destination.Properties(kafkatest.Admin),
	}
	a.Orders.Routes, a.Orders.Control.Mode = []kafka.Route{{Source: e.topic, Destination: e.topic}}, kafka.ModeRunning
	if e.group != "" {
		// No console does this, or reads the ledger.
		bench.destination.CreateTopic(b, kafkatest.Topic{Name: kafka.LedgerTopic, Partitions: 1})
		a.Stream.Groups, variant = []string{e.group}, "-carrying"
	}
	if *profiles != "" {
		a.Profile = filepath.Join(*profiles, strings.ReplaceAll(b.Name(), "/", "-")+variant+".pprof")
	}
	return a.spawn(b)
}

// serve starts a new console, and applies a spec to the destination through its API.
func (bench *bench) serve(b *testing.B, spec string) *kafkatest.Process {
	b.Helper()
	config, address := filepath.Join(b.TempDir(), "kastellan.yaml"), must(kafkatest.FreeAddress())
	text := fmt.Sprintf("listen: %s\nclusters: [{name: source, approvals: 0, properties_file: %q}, {name: destination, approvals: 0, properties_file: %q}]",
		address, bench.source.Brokers[0].PropertiesFile(), bench.destination.Brokers[0].PropertiesFile())
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	run(b, "correct horse\n", bench.binary, "user", "add", "ops", "--role", "admin", "--password-stdin", "--config", config)
	token := run(b, "", bench.binary, "token", "create", "ops", "--config", config)
	process := kafkatest.Spawn(b, exec.CommandContext(b.Context(), bench.binary, "serve", "--config", config))
	call := func(method, path, body string) (answer []byte) {
		kafkatest.Await(b, func() error {
			request := must(http.NewRequestWithContext(b.Context(), method, "http://"+address+"/api/v1"+path, strings.NewReader(body)))
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if answer = must(io.ReadAll(response.Body)); response.StatusCode >= http.StatusBadRequest {
				b.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
			}
			return nil
		})
		return answer
	}
	call(http.MethodPut, "/specs/bench", spec)
	var change struct{ Steps []json.RawMessage }
	proposed := call(http.MethodPost, "/changes", `{"spec": "bench", "cluster": "destination", "reason": "A benchmark"}`)
	if json.Unmarshal(proposed, &change) != nil || len(change.Steps) == 0 {
		b.Fatalf("the change has no steps: %s", proposed)
	}
	call(http.MethodPost, "/changes/1/apply", "{}")
	return process
}
