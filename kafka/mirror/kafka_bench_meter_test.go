package mirror_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"kastellan/kafka/kafkatest"
)

// A run is measured between these shares of its backlog. What comes before warms the mirror up, and
// what comes after has too few partitions left to keep it busy.
const firstMark, lastMark = 0.4, 0.95

// cpuSeconds is the time of a process's threads, apart from that of a JVM's compilers.
func cpuSeconds(pid int) (working, compiling float64) {
	for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))) {
		name, _ := os.ReadFile(thread + "/comm")
		stat, _ := os.ReadFile(thread + "/schedstat")
		var nanoseconds float64
		_, _ = fmt.Sscan(string(stat), &nanoseconds)
		if bytes.Contains(name, []byte("CompilerThre")) {
			compiling += nanoseconds / 1e9
		} else {
			working += nanoseconds / 1e9
		}
	}
	return working, compiling
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func peakMiB(pid int) float64 {
	return must(strconv.ParseFloat(string(peakLine.FindSubmatch(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))[1]), 64)) / 1024
}

// reading is the counters at one moment.
type reading struct {
	at                                              time.Time
	records, mirror, compiling, source, destination float64
}

func (bench *bench) read(process *kafkatest.Process, records int64) reading {
	r := reading{at: time.Now(), records: float64(records)}
	r.mirror, r.compiling = cpuSeconds(process.Pid)
	r.source, _ = cpuSeconds(bench.source.Brokers[0].Pid())
	r.destination, _ = cpuSeconds(bench.destination.Brokers[0].Pid())
	return r
}

// figures are what a run gave, by unit. MB and GB are 10⁶ and 10⁹ bytes of values, before compression.
type figures map[string]float64

const (
	recordRate       = "records/s"
	byteRate         = "MB/s"
	cpuPerGB         = "CPU-s/GB"
	mirrorCores      = "mirror-cores"
	compilerCores    = "JIT-cores"
	sourceCores      = "source-cores"
	destinationCores = "destination-cores"
	peak             = "peak-MiB"
	stored           = "stored-B/record"
	window           = "measured-s"
	medianDelay      = "p50-ms"
	tailDelay        = "p99-ms"
)

func between(first, last reading, size int) figures {
	seconds, records := last.at.Sub(first.at).Seconds(), last.records-first.records
	return figures{
		window: seconds, recordRate: records / seconds, byteRate: records * float64(size) / 1e6 / seconds,
		cpuPerGB:    (last.mirror - first.mirror) / (records * float64(size) / 1e9),
		mirrorCores: (last.mirror - first.mirror) / seconds, compilerCores: (last.compiling - first.compiling) / seconds,
		sourceCores: (last.source - first.source) / seconds, destinationCores: (last.destination - first.destination) / seconds,
	}
}

// drain has a mirror copy a backlog to a new topic, which it then deletes. It also gives how many records each partition got.
func (bench *bench) drain(b *testing.B, mirror contender, e errand, load kafkatest.Load) (figures, []int64) {
	b.Helper()
	bench.destination.CreateTopic(b, kafkatest.Topic{Name: e.topic, Partitions: e.partitions})
	process, total := mirror.start(b, e), float64(load.Records)
	profile := func(signal syscall.Signal) {
		if *profiles != "" && mirror.name == ours {
			send(b, process, signal)
		}
	}
	first := bench.awaitCopied(b, process, e, firstMark*total)
	profile(syscall.SIGUSR1)
	last := bench.awaitCopied(b, process, e, max(lastMark*total, min(first.records+1, total)))
	profile(syscall.SIGUSR2)
	if first.records >= total {
		b.Fatalf("%s copied everything between two looks: raise -scale", mirror.name)
	}
	bench.awaitCopied(b, process, e, total)
	result := between(first, last, load.Size)
	result[peak] = peakMiB(process.Pid)
	if mirror.name == ours {
		terminate(b, process)
	}
	process.Kill()
	ends := bench.destination.Ends(b, e.topic)
	if sum(ends) != int64(load.Records) {
		b.Fatalf("%s copied %d records of %d", mirror.name, sum(ends), load.Records)
	}
	result[stored] = storedEach(b, bench.destination, e.topic, load)
	bench.destination.DeleteTopics(b, e.topic)
	return result, ends
}

// storedEach shows whether a mirror has bought its speed with weaker compression.
func storedEach(b *testing.B, cluster *kafkatest.Cluster, topic string, load kafkatest.Load) float64 {
	var size int64
	for _, dir := range must(cluster.Admin.DescribeBrokerLogDirs(b.Context(), 1, nil)) {
		for _, partition := range dir.Topics[topic] {
			size += partition.Size
		}
	}
	return float64(size) / float64(load.Records)
}

func (bench *bench) awaitCopied(b *testing.B, process *kafkatest.Process, e errand, records float64) reading {
	b.Helper()
	// Asking costs the broker more for more partitions.
	every := 50*time.Millisecond + time.Duration(e.partitions)*time.Millisecond/2
	for progress, before := time.Now(), int64(0); ; time.Sleep(every) {
		copied := sum(bench.destination.Ends(b, e.topic))
		switch {
		case float64(copied) >= records:
			return bench.read(process, copied)
		case copied > before:
			progress, before = time.Now(), copied
		case time.Since(progress) > 2*time.Minute:
			b.Fatalf("the mirror is stuck at %d records", copied)
		}
	}
}

// results are the rounds of a case, by contender.
type results map[string][]figures

func (r results) sorted(name, unit string) (values []float64) {
	for _, round := range r[name] {
		values = append(values, round[unit])
	}
	slices.Sort(values)
	return values
}

func (r results) median(name, unit string) float64 {
	values := r.sorted(name, unit)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// report logs the medians of the units, with the range of the first, and makes metrics of our figures and the ratios for some.
func (r results) report(b *testing.B, compared []string, others ...string) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	for _, name := range []string{ours, theirs} {
		if len(r[name]) == 0 {
			continue
		}
		line := fmt.Sprintf("%-13s", name)
		for _, unit := range slices.Concat(compared, others) {
			line += fmt.Sprintf("  %.2f %s", r.median(name, unit), unit)
		}
		values := r.sorted(name, compared[0])
		b.Logf("%s  (%.2f to %.2f %s)", line, values[0], values[len(values)-1], compared[0])
	}
	for _, unit := range compared {
		if b.ReportMetric(r.median(ours, unit), unit); len(r[theirs]) > 0 {
			b.ReportMetric(r.median(ours, unit)/r.median(theirs, unit), "ratio-of-"+unit)
		}
	}
}
