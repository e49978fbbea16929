package kafkatest

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"
)

//go:embed java/Clients.java
var clientsSource []byte

// AnyPartition leaves the choice to the Java producer.
const AnyPartition = -1

// Record is a record as Kafka's Java clients have it. A nil slice is a null, and differs from an empty one.
type Record struct {
	Partition int32
	Offset    int64
	// Timestamp is in milliseconds. The producer takes 0 for now.
	Timestamp  int64
	Key, Value []byte
	Headers    []Header
}

// Header is a record's header.
type Header struct {
	Key   string
	Value []byte
}

// Load is a number of JSON-like values of one size, with random keys, dealt to the partitions in turn.
type Load struct {
	Records, Size, Partitions int
}

// javaClients is the JVM that runs java/Clients.java, from its first use on.
type javaClients struct {
	classpath string
	// runsOn is set if it runs on other jars than it is compiled with.
	runsOn    string
	fullSpeed bool

	once    sync.Once
	err     error
	host    Broker
	address string
}

type javaCall struct {
	Properties      map[string]string
	Producer, Topic string
	Records         []Record
	Magic           int
	Codec           string
	Load            Load
	Files, Command  []string
}

var listening = regexp.MustCompile(`listening on (\S+)\.\n`)

func (j *javaClients) start() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	classes, err := compile(ctx, j.classpath, "Clients", clientsSource)
	if err != nil {
		return err
	}
	// It runs as a broker's tools do, in a folder of its own.
	j.host = Broker{classpath: cmp.Or(j.runsOn, j.classpath) + string(os.PathListSeparator) + classes, fullSpeed: j.fullSpeed}
	if j.host.dir, err = os.MkdirTemp("", "kafkatest-"); err != nil {
		return err
	}
	if err := os.WriteFile(j.host.File("log4j2.properties"), []byte(logging), 0o600); err != nil {
		return err
	}
	if j.host.process, err = spawn(j.host.java(context.Background(), "Clients"), j.host.File("output")); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if match := listening.FindStringSubmatch(j.host.process.Output()); match != nil {
			j.address = match[1]
			return nil
		}
		select {
		case <-j.host.process.Exited:
			cancel()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return errors.New(j.host.process.Output())
}

func (j *javaClients) stop() {
	j.host.stop()
}

func (j *javaClients) started(tb testing.TB) {
	tb.Helper()
	if j.once.Do(func() { j.err = j.start() }); j.err != nil {
		tb.Fatalf("starting the Java clients: %v", j.err)
	}
}

func (j *javaClients) call(tb testing.TB, action string, call javaCall, answer any) {
	tb.Helper()
	j.started(tb)
	if err := j.post(action, call, answer); err != nil {
		tb.Fatalf("Java's %s %s: %v", action, call.Topic, err)
	}
}

func (j *javaClients) post(action string, call javaCall, answer any) error {
	// Not the test's context, which has ended when its producers are closed.
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	defer cancel()
	body, err := json.Marshal(call)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+j.address+"/"+action, bytes.NewReader(body))
	if err != nil {
		return err
	}
	// Java closes idle connections, and a POST that meets one isn't sent again.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		failure, _ := io.ReadAll(response.Body)
		return errors.New(string(failure))
	}
	return json.NewDecoder(response.Body).Decode(&answer)
}

// Read gives a topic's committed records by partition, according to Kafka's Java consumer.
func (c *Cluster) Read(tb testing.TB, topic string) (partitions [][]Record) {
	tb.Helper()
	c.java.call(tb, "read", javaCall{Properties: c.Properties(Admin), Topic: topic}, &partitions)
	return partitions
}

// Consume has Kafka's Java consumer join a group, read at most some committed records, commit and leave. The error is the consumer's.
func (c *Cluster) Consume(tb testing.TB, user, group, topic string, most int) (records []Record, err error) {
	tb.Helper()
	c.java.started(tb)
	properties := c.Properties(user)
	properties["group.id"] = group
	err = c.java.post("consume", javaCall{Properties: properties, Topic: topic, Load: Load{Records: most}}, &records)
	return records, err
}

// Producer is Kafka's Java producer.
type Producer struct {
	java *javaClients
	name string
}

// Producer makes one that lasts as long as the test. Unless the configs say otherwise, each Send
// makes one batch of up to 1 MB for each partition.
func (c *Cluster) Producer(tb testing.TB, configs map[string]string) Producer {
	tb.Helper()
	properties := c.Properties(Admin)
	maps.Copy(properties, map[string]string{"batch.size": "1000000", "linger.ms": "30000", "max.request.size": "16000000", "enable.metrics.push": "false"})
	maps.Copy(properties, configs)
	producer := Producer{c.java, Prefix()}
	c.java.call(tb, "open", javaCall{Properties: properties, Producer: producer.name}, nil)
	tb.Cleanup(func() { producer.do(tb, "close", javaCall{}) })
	return producer
}

func (p Producer) do(tb testing.TB, action string, call javaCall) {
	tb.Helper()
	call.Producer = p.name
	p.java.call(tb, action, call, nil)
}

// Send returns when the records are acknowledged.
func (p Producer) Send(tb testing.TB, topic string, records ...Record) {
	tb.Helper()
	p.do(tb, "send", javaCall{Topic: topic, Records: records})
}

// Fill sends records that it makes up, the same ones each time.
func (p Producer) Fill(tb testing.TB, topic string, load Load) {
	tb.Helper()
	p.do(tb, "fill", javaCall{Topic: topic, Load: load})
}

// Begin begins a transaction, if the producer has a transactional.id.
func (p Producer) Begin(tb testing.TB) {
	tb.Helper()
	p.do(tb, "begin", javaCall{})
}

// Commit commits the transaction.
func (p Producer) Commit(tb testing.TB) {
	tb.Helper()
	p.do(tb, "commit", javaCall{})
}

// Abort aborts the transaction.
func (p Producer) Abort(tb testing.TB) {
	tb.Helper()
	p.do(tb, "abort", javaCall{})
}

// Encode gives records, at their offsets, as Kafka stores them with a magic and a codec.
func (c *Cluster) Encode(tb testing.TB, magic int, codec string, records ...Record) (stored []byte) {
	tb.Helper()
	c.java.call(tb, "encode", javaCall{Magic: magic, Codec: codec, Records: records}, &stored)
	return stored
}

// Plant replaces the empty log of partition 0 of a topic, while the broker is down. It is the only
// way to get magic 0 and 1 into Kafka 4.
func (b *Broker) Plant(tb testing.TB, topic string, segment []byte) {
	tb.Helper()
	first := filepath.Join(b.dir, "data", topic+"-0", fmt.Sprintf("%020d", 0))
	if err := errors.Join(os.WriteFile(first+".log", segment, 0o600), os.RemoveAll(first+".index"), os.RemoveAll(first+".timeindex")); err != nil {
		tb.Fatal(err)
	}
}

// Flip inverts a byte of partition 0 of a topic on the running broker's disk, counted back from the log's end.
// Flipping it again mends it.
func (b *Broker) Flip(tb testing.TB, topic string, fromEnd int64) (again func()) {
	tb.Helper()
	log, err := os.OpenFile(filepath.Join(b.dir, "data", topic+"-0", fmt.Sprintf("%020d.log", 0)), os.O_RDWR, 0)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { log.Close() })
	place, err := log.Seek(-fromEnd, io.SeekEnd)
	again = func() {
		var one [1]byte
		_, readErr := log.ReadAt(one[:], place)
		_, writeErr := log.WriteAt([]byte{^one[0]}, place)
		if err := errors.Join(err, readErr, writeErr); err != nil {
			tb.Fatal(err)
		}
	}
	again()
	return again
}
