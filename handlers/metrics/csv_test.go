package metrics

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

type files struct {
	*bench
	csv    csvReporter
	logged bytes.Buffer
}

func newFiles(t *testing.T, maxFileSize int64) *files {
	settings := config.CSVReporter{Dir: filepath.Join(t.TempDir(), "not", "yet"), MaxFileSize: maxFileSize}
	f := &files{bench: newBench(t, config.Metrics{CSV: settings}), csv: csvReporter{CSVReporter: settings}}
	f.csv.log = slog.New(slog.NewTextHandler(&f.logged, nil))
	return f
}

func (f *files) round() { f.csv.report(f.after(time.Minute)) }

func (f *files) has(name, text string) {
	f.t.Helper()
	if got, err := os.ReadFile(filepath.Join(f.csv.Dir, name)); string(got) != text {
		f.t.Errorf("%s has %q (%v), want %q", name, got, err, text)
	}
}

const leaderFile = "Coordinator.isLeader.csv"

func TestFilesHaveBrooklinsNamesAndColumns(t *testing.T) {
	f := newFiles(t, 1<<20)
	for _, records := range []int64{120, 240} {
		f.Streams, f.Topics = []mirror.StreamActivity{running("east", "orders-dr", records)}, map[string]kafka.Traffic{"shop.orders": {Records: records}}
		f.round()
	}
	const meter = "t,count,mean_rate,m1_rate,m5_rate,m15_rate,rate_unit\n" +
		"1700000060,120,2.000000,2.000000,2.000000,2.000000,events/second\n1700000120,240,2.000000,2.000000,2.000000,2.000000,events/second\n"
	f.has("east.KafkaMirrorMakerConnectorTask.orders-dr.eventsProcessedRate.csv", meter)
	f.has("KafkaTransportProvider.shop.orders.eventWriteRate.csv", meter)
	f.has("east.KafkaConnectorTask.aggregate.numPartitions.csv", "t,value\n1700000060,3\n1700000120,3\n")
	f.has("EventProducer.east.totalEventsProduced.csv", "t,count\n1700000060,120\n1700000120,240\n")
}

func TestEveryNameGetsItsOwnFileInsideTheFolder(t *testing.T) {
	f := newFiles(t, 1<<20)
	f.Topics = map[string]kafka.Traffic{}
	long := strings.Repeat("x", 124)
	for _, name := range []string{"../../out", "/abs", "a/b", "a%2Fb", `a\b`, "..", "%s%d", "=1+1", "a\nb", "aggregate", long + "a" + long, long + "b" + long} {
		f.Streams, f.Topics[name] = append(f.Streams, running(name, name, 1)), kafka.Traffic{}
	}
	now := f.after(time.Minute)
	if err := f.csv.write(now); err != nil {
		t.Fatal(err)
	}
	if inside, beside := must(os.ReadDir(f.csv.Dir)), must(os.ReadDir(filepath.Dir(f.csv.Dir))); len(inside) != len(now.brooklin) || len(beside) != 1 {
		t.Errorf("%d series made %d files, and %v beside the folder", len(now.brooklin), len(inside), beside)
	}
}

func TestALinkOutOfTheFolderIsNotFollowed(t *testing.T) {
	f := newFiles(t, 1<<20)
	outside := filepath.Join(t.TempDir(), "precious")
	if os.MkdirAll(f.csv.Dir, 0o700) != nil || os.WriteFile(outside, nil, 0o600) != nil || os.Symlink(outside, filepath.Join(f.csv.Dir, "Coordinator.numRebalances.csv")) != nil {
		t.Fatal("the link can't be made")
	}
	f.round()
	f.has(leaderFile, "t,value\n1700000060,1\n")
	if text := must(os.ReadFile(outside)); len(text) > 0 || !strings.Contains(f.logged.String(), "Coordinator.numRebalances.csv") {
		t.Errorf("the file outside has %q, and the log %s", text, &f.logged)
	}
}

func TestAFullFileIsSetAside(t *testing.T) {
	f := newFiles(t, 40)
	for range 5 {
		f.round()
	}
	f.has(leaderFile+".1", "t,value\n1700000180,1\n1700000240,1\n")
	f.has(leaderFile, "t,value\n1700000300,1\n")
}

// A limit on the size of files fails a write halfway, as a full disk does. It would hit go test's own log too, so it gets a process.
func TestAFullDiskLosesOnlyItsRows(t *testing.T) {
	const inChild = "KASTELLAN_TEST_FULL_DISK"
	if os.Getenv(inChild) == "" {
		t.Setenv(inChild, "true")
		if output, err := exec.CommandContext(t.Context(), must(os.Executable()), "-test.v", "-test.run", t.Name()).CombinedOutput(); !bytes.Contains(output, []byte("--- PASS")) {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	f := newFiles(t, 1<<20)
	f.round()
	var usual syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual) != nil || syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 25, Max: usual.Max}) != nil {
		t.Fatal("the limit can't be set")
	}
	f.round()
	f.round()
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	f.round()
	f.has(leaderFile, "t,value\n1700000060,1\n1700000240,1\n")
	if log := f.logged.String(); strings.Count(log, "can't be written") != 1 || strings.Count(log, "as CSV again") != 1 {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestRunWritesAgainAfterTheFolderIsDeleted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "metrics")
	reporter := New(mirror.NewEngine(mirror.Options{}), Worker, config.Metrics{CSV: config.CSVReporter{Dir: dir, Every: 20 * time.Millisecond, MaxFileSize: 1 << 20}}, slog.New(slog.DiscardHandler))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() { reporter.Run(ctx); close(ended) }()
	defer func() { cancel(); <-ended }()
	for range 2 {
		kafkatest.Await(t, func() error {
			if text, _ := os.ReadFile(filepath.Join(dir, leaderFile)); !bytes.HasPrefix(text, []byte("t,value\n")) || bytes.Count(text, []byte(",0\n")) < 2 {
				return fmt.Errorf("the file has %q", text)
			}
			return nil
		})
		kafkatest.Await(t, func() error { return os.RemoveAll(dir) })
	}
}
