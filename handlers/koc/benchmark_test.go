package koc_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// measure runs a program from start to exit. The peak comes from /proc, since the one that
// wait reports starts from the size of the parent.
func measure(b *testing.B, dir string, args ...string) (seconds, peakMiB float64) {
	b.Helper()
	var output bytes.Buffer
	command := exec.CommandContext(b.Context(), args[0], args[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, &output, &output
	start := time.Now()
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for {
		select {
		case err := <-exited:
			if err != nil {
				b.Fatalf("%v: %s", err, &output)
			}
			return time.Since(start).Seconds(), peakMiB
		case <-time.After(5 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			if match := peakLine.FindSubmatch(status); match != nil {
				peakMiB = float64(must(strconv.Atoi(string(match[1])))) / 1024
			}
		}
	}
}

// BenchmarkAgainstJava creates 500 topics and 5,000 ACL bindings on an empty broker, with the
// built binary and with testdata/Baseline.java in turn.
func BenchmarkAgainstJava(b *testing.B) {
	const topics, warmUps = 500, 2
	broker, dir := kafkatest.Shared(b, kafkatest.Secured), b.TempDir()
	// Only the client's own jars, with no logging behind them, so that Java starts as fast as it can.
	jars := strings.Join(slices.Concat(must(filepath.Glob(broker.Jars("kafka-clients-*"))), must(filepath.Glob(broker.Jars("slf4j-api-*")))), ":")
	measure(b, ".", kafkatest.Need(b, "javac"), "-cp", jars, "-d", dir, "testdata/Baseline.java")
	measure(b, ".", "go", "build", "-o", filepath.Join(dir, "kastellan"), "kastellan")
	var topicList, aclList strings.Builder
	for i := range topics {
		fmt.Fprintf(&topicList, "  - name: bench-%d\n    partitions: 1\n    others:\n      retention.ms: 3600000\n", i)
		fmt.Fprintf(&aclList, "  - resource-type: topic\n    mask: bench-%d\n    principals: [User:app-0, User:app-1, User:app-2, User:app-3, User:app-4]\n    operations: [consumer]\n", i)
	}
	if err := os.WriteFile(filepath.Join(dir, "objects.yaml"), []byte("topics:\n"+topicList.String()+"acls:\n"+aclList.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	programs := [][]string{
		{"./kastellan", "koc", "-Dkoc.config=" + broker.PropertiesFile(), "-r", "1", "objects.yaml"},
		{"java", "-cp", jars + ":.", "Baseline", broker.PropertiesFile(), strconv.Itoa(topics)},
	}
	client := kafkatest.Open(b, broker.Properties(kafkatest.Admin))
	var seconds, peaks [2][]float64
	round := func(first int) {
		for _, i := range []int{first, 1 - first} {
			empty(b, broker)
			// The broker goes on deleting logs for a while after it has answered.
			time.Sleep(3 * time.Second)
			took, peak := measure(b, dir, programs[i]...)
			seconds[i], peaks[i] = append(seconds[i], took), append(peaks[i], peak)
			time.Sleep(2 * time.Second)
			if state := must(client.Read(b.Context(), kafka.Scope{ACLs: true})); len(state.Topics) != topics || len(state.ACLs) != 10*topics {
				b.Fatalf("%s left %d topics and %d bindings", programs[i][0], len(state.Topics), len(state.ACLs))
			}
		}
	}
	for i := range warmUps {
		round(i % 2)
	}
	for b.Loop() {
		round(len(seconds[0]) % 2)
	}
	median := func(values []float64) float64 {
		return slices.Sorted(slices.Values(values[warmUps:]))[(len(values)-warmUps)/2]
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range map[string][2][]float64{"s": seconds, "MiB": peaks} {
		b.ReportMetric(median(values[0]), "koc-"+unit)
		b.ReportMetric(median(values[1]), "java-"+unit)
		b.ReportMetric(median(values[0])/median(values[1]), "ratio-of-"+unit)
	}
}
