package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/kraft"
)

// writeNode makes a node's files: a log in which shop.orders is deleted at offset 6, and the properties that lead to it.
func writeNode(t *testing.T) (dir, segment string) {
	t.Helper()
	var log kafkatest.MetadataLog
	log.Add(kafkatest.TopicRecords("shop.orders", kraft.UUID{1}, 2, 1, 2)...).Add(kafkatest.TopicRecords("pay.ledger", kraft.UUID{2}, 1, 1)...)
	log.Add(kafkatest.ReadACLRecord(kraft.UUID{3}, "User:a", "pay.ledger")).Add(kafkatest.MetadataRecord(9, 0, kraft.UUID{1}))
	dir = t.TempDir()
	segment = filepath.Join(dir, "my data", kraft.FolderName, kafkatest.SegmentName(0))
	if err := os.MkdirAll(filepath.Dir(segment), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		segment: string(log.Bytes), filepath.Join(dir, "my data", "meta.properties"): "#\nversion=1\ncluster.id=MkU3OEVBNTcwNTJENDM2Qk\n",
		filepath.Join(dir, "server.properties"):     "\ufefflog.dirs = my data , /elsewhere\r\n",
		filepath.Join(dir, "controller.properties"): "log.dirs=/elsewhere\nmetadata.log.dir=" + filepath.Join(dir, "my data"),
		filepath.Join(dir, "moved.properties"):      "log.dir=nowhere", filepath.Join(dir, "client.properties"): "bootstrap.servers=a:1",
	} {
		if err := os.WriteFile(name, []byte(text), 0o400); err != nil {
			t.Fatal(err)
		}
	}
	return dir, segment
}

func runKraft(tb testing.TB, args ...string) (stdout, stderr string, err error) {
	tb.Helper()
	var out, errs bytes.Buffer
	command := exec.CommandContext(tb.Context(), "kastellan", append([]string{"kraft"}, args...)...)
	command.Stdout, command.Stderr = &out, &errs
	err = command.Run()
	return out.String(), errs.String(), err
}

func TestKraftExportsFromAFolderItsParentOrProperties(t *testing.T) {
	dir, segment := writeNode(t)
	const want = `# Exported from a metadata log, before offset 6, as of 2026-01-01T00:00:05.000Z.
# It has names that start with "shop.".
# Wider ACLs may allow or deny more.

clusters: [rebuilt]

topics:
  - name: shop.orders
    replication.factor: 2
    partitions: 2
`
	for _, path := range []string{filepath.Dir(segment), filepath.Join(dir, "my data"), filepath.Join(dir, "server.properties"), filepath.Join(dir, "controller.properties")} {
		if out, errs, err := runKraft(t, "export", path, "--until", "6", "--prefix", "shop.", "--cluster", "rebuilt"); err != nil || out != want || !strings.Contains(errs, "2 topics, 3 partitions, 1 ACL binding") {
			t.Errorf("%s: %v\n%s%s", path, err, out, errs)
		}
	}
	if out, _, _ := runKraft(t, "history", filepath.Dir(segment)); !strings.HasSuffix(out, "\n6\t2026-01-01T00:00:06.000Z\ttopic shop.orders is deleted, with id AQAAAAAAAAAAAAAAAAAAAA\n") {
		t.Errorf("the history is\n%s", out)
	}
	for want, args := range map[string][]string{
		"no such file": {filepath.Join(dir, "typo")}, "has no .log or .checkpoint file": {dir}, "name its folder": {segment},
		"log.dir leads to nowhere/__cluster_metadata-0": {filepath.Join(dir, "moved.properties")}, "has no metadata.log.dir": {filepath.Join(dir, "client.properties")},
		"nor a time with its zone": {dir, "--until", "2026-01-01 09:00"}, "--until: it is empty": {dir, "--until", ""}, "did you mean": {dir, "--prefix", "shop.*"},
	} {
		if out, errs, err := runKraft(t, append([]string{"export"}, args...)...); err == nil || out != "" || !strings.Contains(errs, want) {
			t.Errorf("%q: %v %q, want %q", args, err, errs, want)
		}
	}
}

func TestKraftSaysWhereALogIsDamaged(t *testing.T) {
	_, segment := writeNode(t)
	whole := must(os.ReadFile(segment))
	rewrite := func(content []byte) (string, string, error) {
		if err := os.Remove(segment); err != nil || os.WriteFile(segment, content, 0o400) != nil {
			t.Fatal(err)
		}
		return runKraft(t, "export", filepath.Dir(segment))
	}
	if out, errs, err := rewrite(whole[:len(whole)-3]); err != nil || !strings.Contains(out, "shop.orders") || !strings.Contains(out, "torn batch") || !strings.Contains(errs, "warning: ") {
		t.Errorf("%v\n%s%s", err, out, errs)
	}
	at := bytes.Index(whole, []byte("pay.ledger"))
	whole[at]++
	want := regexp.MustCompile(regexp.QuoteMeta(segment) + ` is damaged at position [1-9]\d+: the batch's CRC is wrong\n.* --until 3 reads what comes before`)
	if out, errs, err := rewrite(whole); err == nil || out != "" || !want.MatchString(errs) {
		t.Errorf("%v\n%s%s", err, out, errs)
	}
}

// serveKraft gives the process and the line that it prints once it listens.
func serveKraft(tb testing.TB, path string) (*exec.Cmd, []string) {
	tb.Helper()
	command := exec.CommandContext(tb.Context(), "kastellan", "kraft", "serve", path, "--listen", "127.0.0.1:0")
	out := must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = command.Wait() })
	return command, strings.Fields(must(bufio.NewReader(out).ReadString('\n')))
}

func TestKraftServesUntilItIsStopped(t *testing.T) {
	dir, _ := writeNode(t)
	process, line := serveKraft(t, filepath.Join(dir, "server.properties"))
	state := must(kafkatest.Open(t, map[string]string{"bootstrap.servers": line[len(line)-1]}).Read(t.Context(), kafka.Scope{ACLs: true}))
	if names := slices.Collect(maps.Keys(state.Topics)); state.ClusterID != kafka.MetadataLogID("MkU3OEVBNTcwNTJENDM2Qk") || !slices.Equal(names, []string{"pay.ledger"}) || len(state.ACLs) != 1 {
		t.Errorf("got %+v", state)
	}
	if err := process.Process.Signal(syscall.SIGTERM); err != nil || process.Wait() != nil {
		t.Errorf("it ended with %v", process.ProcessState)
	}
	if help, _, _ := runKraft(t, "serve", "--help"); !strings.Contains(help, `(default "127.0.0.1:`) {
		t.Errorf("it doesn't listen on loopback by default:\n%s", help)
	}
}

// BenchmarkKraft reads what a real controller wrote for 100,000 partitions, and again after elections have made the log much longer.
func BenchmarkKraft(b *testing.B) {
	const topics, partitions, noSnapshots = 1000, 100, "metadata.log.max.record.bytes.between.snapshots=100000000000\n"
	broker := kafkatest.Private(b, noSnapshots)
	phantoms := []*kafkatest.Phantom{broker.Phantom(b, 2, "a"), broker.Phantom(b, 3, "b"), broker.Phantom(b, 4, "c")}
	client := broker.AsCluster(b).Client(b)
	assign := func(alter func(topic string, number int32, replicas []int32), each func()) {
		for i := range topics {
			for number := range int32(partitions) {
				alter(fmt.Sprintf("team-%d.events-%d", i%20, i), number, []int32{2 + number%3, 2 + (number+1)%3, 2 + (number+2)%3})
			}
			if i%50 == 49 {
				each()
			}
		}
	}
	create := &kmsg.CreateTopicsRequest{TimeoutMillis: 60_000}
	assign(func(topic string, number int32, replicas []int32) {
		if number == 0 {
			configs := []kmsg.CreateTopicsRequestTopicConfig{{Name: kafka.RetentionMs, Value: new("86400000")}}
			create.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: -1, ReplicationFactor: -1, Configs: configs})
		}
		last := &create.Topics[len(create.Topics)-1]
		last.ReplicaAssignment = append(last.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: number, Replicas: replicas})
	}, func() {
		must(create.RequestWith(b.Context(), client))
		create.Topics = nil
	})
	segment := broker.File(filepath.Join("data", kraft.FolderName, kafkatest.SegmentName(0)))
	short := copyLog(b, segment)
	// Each round takes every partition's leader away, and gives it back.
	for range 10 {
		for _, fenced := range []bool{true, false} {
			for _, phantom := range phantoms {
				phantom.Fence(b, fenced)
			}
		}
	}
	long := copyLog(b, segment)
	broker.Stop()
	for _, log := range [][2]string{{"short", short}, {"long", long}} {
		b.Run(log[0], func(b *testing.B) { compareWithDump(b, broker, log[1]) })
	}
}

func copyLog(b *testing.B, segment string) string {
	b.Helper()
	copied := filepath.Join(b.TempDir(), filepath.Base(segment))
	if err := os.WriteFile(copied, must(os.ReadFile(segment)), 0o600); err != nil {
		b.Fatal(err)
	}
	return copied
}

func compareWithDump(b *testing.B, broker *kafkatest.Broker, segment string) {
	b.Helper()
	var ours, theirs time.Duration
	for b.Loop() {
		began := time.Now()
		if _, errs, err := runKraft(b, "export", filepath.Dir(segment)); err != nil || !strings.Contains(errs, "1,000 topics, 100,000 partitions") {
			b.Fatal(err, errs)
		}
		ours += time.Since(began)
		began = time.Now()
		// Its output goes to the null device, which costs it least.
		if err := broker.DumpLog(b.Context(), segment).Run(); err != nil {
			b.Fatal(err)
		}
		theirs += time.Since(began)
	}
	dump := broker.DumpLog(b.Context(), segment)
	out := must(dump.StdoutPipe())
	if err := dump.Start(); err != nil {
		b.Fatal(err)
	}
	if head := must(io.ReadAll(io.LimitReader(out, 1<<20))); !bytes.Contains(head, []byte("PARTITION_RECORD")) {
		b.Fatalf("the dump tool decodes nothing:\n%.1000s", head)
	}
	_, _ = dump.Process.Kill(), dump.Wait()
	process, _ := serveKraft(b, filepath.Dir(segment))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(must(os.Stat(segment)).Size())/(1<<20), "log-MiB")
	b.ReportMetric(ours.Seconds()/float64(b.N), "s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "dump-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "of-dump")
	b.ReportMetric(meter(process.Process.Pid).mebibytes("VmHWM"), "peak-MiB")
}
