package koc_test

import (
	"bytes"
	"cmp"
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

var memoryLines = regexp.MustCompile(`(?s)VmHWM:\s+(\d+) kB.*RssAnon:\s+(\d+) kB`)

// usage is what one run took. Its resident memory includes pages of the program's own files; its anonymous memory doesn't.
type usage struct {
	seconds, residentMiB, anonymousMiB float64
}

// measure runs a program from start to exit. The peak comes from /proc, since the one that
// wait reports starts from the size of the parent.
func measure(b *testing.B, dir string, args ...string) (used usage) {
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
			used.seconds = time.Since(start).Seconds()
			return used
		case <-time.After(5 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			if match := memoryLines.FindStringSubmatch(string(status)); match != nil {
				used.residentMiB = must(strconv.ParseFloat(match[1], 64)) / 1024
				used.anonymousMiB = max(used.anonymousMiB, must(strconv.ParseFloat(match[2], 64))/1024)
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
	var runs [2][]usage
	round := func(first int) {
		for _, i := range []int{first, 1 - first} {
			empty(b, broker)
			// The broker goes on deleting logs for a while after it has answered.
			time.Sleep(3 * time.Second)
			runs[i] = append(runs[i], measure(b, dir, programs[i]...))
			// The baseline ends when the controller has answered, which can be before the broker shows it all.
			for tries := 0; ; tries++ {
				state := must(client.Read(b.Context(), kafka.Scope{ACLs: true}))
				if len(state.Topics) == topics && len(state.ACLs) == 10*topics {
					break
				}
				if time.Sleep(200 * time.Millisecond); tries == 300 {
					b.Fatalf("%s left %d topics and %d bindings", programs[i][0], len(state.Topics), len(state.ACLs))
				}
			}
		}
	}
	for i := range warmUps {
		round(i % 2)
	}
	for b.Loop() {
		round(len(runs[0]) % 2)
	}
	b.Logf("koc: %.2f\njava: %.2f", runs[0][warmUps:], runs[1][warmUps:])
	b.ReportMetric(0, "ns/op")
	for unit, pick := range map[string]func(usage) float64{
		"s": func(u usage) float64 { return u.seconds }, "resident-MiB": func(u usage) float64 { return u.residentMiB }, "anonymous-MiB": func(u usage) float64 { return u.anonymousMiB },
	} {
		median := func(runs []usage) float64 {
			return pick(slices.SortedFunc(slices.Values(runs), func(a, b usage) int { return cmp.Compare(pick(a), pick(b)) })[len(runs)/2])
		}
		ours, theirs := median(runs[0][warmUps:]), median(runs[1][warmUps:])
		b.ReportMetric(ours, "koc-"+unit)
		b.ReportMetric(theirs, "java-"+unit)
		b.ReportMetric(ours/theirs, "ratio-of-"+unit)
	}
}
