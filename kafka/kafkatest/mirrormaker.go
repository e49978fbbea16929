package kafkatest

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

var (
	//go:embed mirrormaker.pom.xml
	mirrorMakerPom []byte
	//go:embed java/DropPartition.java
	dropPartitionSource []byte
)

// The source's alias is new for each run, so that no run finds the offsets of another.
const mirrorMakerProperties = `
clusters=%[1]s,B
%[1]s.bootstrap.servers=%[2]s
B.bootstrap.servers=%[3]s
%[1]s->B.enabled=true
%[1]s->B.topics=%[4]s
replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy
plugin.discovery=service_load
tasks.max=%[5]d

replication.factor=1
checkpoints.topic.replication.factor=1
heartbeats.topic.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
config.storage.replication.factor=1
B.offset.storage.partitions=1
B.status.storage.partitions=1

emit.heartbeats.enabled=false
emit.checkpoints.enabled=false
emit.offset-syncs.enabled=false
sync.topic.acls.enabled=false
sync.topic.configs.enabled=false

%[1]s.consumer.isolation.level=read_committed
%[1]s.consumer.max.poll.records=10000
%[1]s.consumer.max.partition.fetch.bytes=8388608
%[1]s.consumer.receive.buffer.bytes=-1

B.producer.compression.type=%[6]s
B.producer.batch.size=524288
B.producer.linger.ms=%[7]d
B.producer.buffer.memory=134217728
B.producer.send.buffer.bytes=-1
B.producer.acks=all
B.producer.enable.idempotence=true
B.producer.max.in.flight.requests.per.connection=5
`

const byKeyProperties = `
%[1]s->B.transforms=rehash
%[1]s->B.transforms.rehash.type=DropPartition
`

// MirrorMaker is a run of MirrorMaker 2 that copies one topic under its own name, tuned for speed
// and with all its side work turned off.
type MirrorMaker struct {
	Source, Destination *Cluster
	Topic, Codec        string
	ByKey               bool
	Linger              time.Duration
	// Heap is the JVM's least and greatest, such as 2g.
	Heap string
}

// Start starts it, with a task for each core.
func (m MirrorMaker) Start(tb testing.TB) *Process {
	tb.Helper()
	jars, dir, alias := jarsOf(tb, mirrorMakerPom), tb.TempDir(), "A"+strings.TrimSuffix(Prefix(), "-")
	classes, err := compile(tb.Context(), jars, "DropPartition", dropPartitionSource)
	if err != nil {
		tb.Fatal(err)
	}
	properties := fmt.Sprintf(mirrorMakerProperties, alias, m.Source.Brokers[0].Address, m.Destination.Brokers[0].Address,
		strings.ReplaceAll(regexp.QuoteMeta(m.Topic), `\`, `\\`), runtime.NumCPU(), m.Codec, m.Linger.Milliseconds())
	if m.ByKey {
		properties += fmt.Sprintf(byKeyProperties, alias)
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600) }
	if err := errors.Join(write("mm2.properties", properties), write("log4j2.properties", logging),
		os.MkdirAll(filepath.Join(dir, "META-INF", "services"), 0o750),
		write("META-INF/services/org.apache.kafka.connect.transforms.Transformation", "DropPartition\n")); err != nil {
		tb.Fatal(err)
	}
	// G1 is what Kafka's scripts ask for. Compiler threads that stay can have their time counted apart.
	command := exec.CommandContext(tb.Context(), "java", "-Xms"+m.Heap, "-Xmx"+m.Heap, "-XX:+UseG1GC", "-XX:-UseDynamicNumberOfCompilerThreads", "-XX:-UsePerfData",
		"-Dlog4j2.configurationFile=log4j2.properties", "-cp", strings.Join([]string{jars, classes, "."}, string(os.PathListSeparator)),
		"org.apache.kafka.connect.mirror.MirrorMaker", "mm2.properties")
	command.Dir = dir
	return Spawn(tb, command)
}
