package web

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

// numbered deals records with keys, times and headers to the partitions in turn.
func numbered(word string, count, partitions int) (records []kafkatest.Record) {
	for i := range count {
		records = append(records, kafkatest.Record{
			Partition: int32(i % partitions), Timestamp: time.Now().UnixMilli(), Key: fmt.Append(nil, word, i), Value: fmt.Append(nil, word, " ", i),
			Headers: []kafkatest.Header{{Key: "trace", Value: fmt.Append(nil, i)}, {Key: "null"}},
		})
	}
	return records
}

func (e *earlier) stream(name string) api.Stream {
	return decode[api.Stream](e.editor.get("/api/v1/streams/" + name))
}

func (e *earlier) order(name, order, body string) {
	e.t.Helper()
	e.editor.send(http.MethodPost, "/api/v1/streams/"+name+"/"+order, body).want(e.t, http.StatusOK)
}

// startStream copies a topic to one whose name starts with "copy.", and gives the stream's name.
func (e *earlier) startStream(source, destination, topic, more string) string {
	e.t.Helper()
	e.spec = topic
	e.apply(e.plan(destination, fmt.Sprintf("streams: [{name: %s, source: %s, topics: [%[1]s], prefix: copy.%[3]s}]", topic, source, more)))
	return topic
}

// awaitCopy waits until Kafka's Java consumer reads the same from the copy as it is given, but for the offsets.
func (e *earlier) awaitCopy(destination *kafkatest.Cluster, topic string, want [][]kafkatest.Record) {
	e.t.Helper()
	var got [][]kafkatest.Record
	kafkatest.Await(e.t, func() error {
		if _, err := destination.TryEnds(e.t, "copy."+topic); err == nil {
			got = destination.Read(e.t, "copy."+topic)
		}
		if have, all := len(slices.Concat(got...)), len(slices.Concat(want...)); have < all {
			return fmt.Errorf("the copy has %d of %d records: %+v", have, all, e.stream(topic))
		}
		return nil
	})
	for _, partition := range slices.Concat(got, want) {
		for i := range partition {
			partition[i].Offset = 0
		}
	}
	if !reflect.DeepEqual(got, want) {
		e.t.Fatalf("the copy of %s differs: %d records for %d\n%.600v\n%.600v", topic, len(slices.Concat(got...)), len(slices.Concat(want...)), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (e *earlier) awaitHalt(name string) (halted api.StreamPartition) {
	e.t.Helper()
	kafkatest.Await(e.t, func() error {
		stream := e.stream(name)
		if len(stream.Partitions) == 0 || stream.Partitions[0].Halt == nil {
			return fmt.Errorf("it hasn't halted: %+v", stream)
		}
		halted = stream.Partitions[0]
		return nil
	})
	e.t.Logf("it halts as %s: %s", halted.Halt.Cause, halted.Problem)
	return halted
}

func (e *earlier) streams() {
	e.copies("old", e.old, "new", e.today)
	e.copies("new", e.today, "old", e.old)
}

func (e *earlier) copies(from string, source *kafkatest.Cluster, to string, destination *kafkatest.Cluster) {
	t, topic, group := e.t, e.prefix+"from-"+from, e.prefix+"app-"+from
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	if source == e.old && e.release.Before(2, 1) {
		codecs = codecs[:4]
	}
	// A compacted topic has configs that earlier releases don't know.
	source.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 2, Configs: map[string]string{"cleanup.policy": "compact"}})
	transactional := source.Producer(t, map[string]string{"transactional.id": topic, "compression.type": "lz4"})
	write := func(round string) {
		for _, codec := range codecs {
			// Small batches are merged, and large ones are passed on as they are.
			producer := source.Producer(t, map[string]string{"compression.type": codec})
			producer.Send(t, topic, numbered(round+codec, 4, 2)...)
			producer.Send(t, topic, numbered(round+codec+"large", 3000, 2)...)
		}
		transactional.Begin(t)
		transactional.Send(t, topic, numbered(round+"aborted", 6, 2)...)
		transactional.Abort(t)
		transactional.Begin(t)
		transactional.Send(t, topic, numbered(round+"committed", 6, 2)...)
		transactional.Commit(t)
	}
	committed := func(rounds int) (all [][]kafkatest.Record) {
		kafkatest.Await(t, func() error {
			all = source.Read(t, topic)
			if got, want := len(slices.Concat(all...)), rounds*(3004*len(codecs)+6); got != want {
				return fmt.Errorf("the source has %d of %d records", got, want)
			}
			return nil
		})
		return all
	}
	write("first")
	name := e.startStream(from, to, topic, ", groups: ["+group+"]")
	e.awaitCopy(destination, topic, committed(1))
	e.order(name, "stop", "{}")
	write("second")
	e.order(name, "resume", "{}")
	e.awaitCopy(destination, topic, committed(2))

	// A consumer that moves to the copy reads on where it left off.
	read := must(source.Consume(t, kafkatest.Admin, group, topic, 100))
	kafkatest.Await(t, func() error {
		offsets, err := destination.Admin.FetchOffsets(t.Context(), group)
		carried := int64(0)
		for _, offset := range offsets["copy."+topic] {
			carried += offset.At
		}
		if err != nil || carried != int64(len(read)) {
			return fmt.Errorf("the group is at %v on the destination: %w", offsets, err)
		}
		return nil
	})
	if stream := e.stream(name); len(stream.Findings) > 0 || len(stream.Errors) > 0 {
		t.Errorf("the stream reports %+v %+v", stream.Findings, stream.Errors)
	}
	e.order(name, "stop", "{}")
}

// recreatedSource is the hard case: the new topic is already longer than the checkpoint when the stream next reads it.
func (e *earlier) recreatedSource() {
	t, topic := e.t, e.prefix+"orders"
	e.old.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	first, second := numbered("first", 3, 1), numbered("second", 10, 1)
	e.old.Producer(t, nil).Send(t, topic, first...)
	e.startStream("old", "new", topic, "")
	e.awaitCopy(e.today, topic, [][]kafkatest.Record{first})
	e.recreateAndReset(topic, second)
	e.awaitCopy(e.today, topic, [][]kafkatest.Record{slices.Concat(first, second)})
}

// recreatedAfterStart has the stream begin past all that the new topic will have.
func (e *earlier) recreatedAfterStart() {
	t, topic := e.t, e.prefix+"orders"
	e.old.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	first, second := numbered("first", 3, 1), numbered("second", 10, 1)
	e.old.Producer(t, nil).Send(t, topic, numbered("before", 20, 1)...)
	e.startStream("old", "new", topic, ", start: latest")
	e.old.Producer(t, nil).Send(t, topic, first...)
	e.awaitCopy(e.today, topic, [][]kafkatest.Record{first})
	e.recreateAndReset(topic, second)
	e.awaitCopy(e.today, topic, [][]kafkatest.Record{slices.Concat(first, second)})
}

// recreateAndReset gives a paused stream a new source with these records, and answers its halt with the oldest.
func (e *earlier) recreateAndReset(topic string, records []kafkatest.Record) {
	t, name := e.t, topic
	e.order(name, "pause", "{}")
	e.old.DeleteTopics(t, topic)
	// ZooKeeper holds the name for a while after brokers have stopped listing it.
	kafkatest.Await(t, func() error {
		_, err := e.old.Admin.CreateTopic(t.Context(), 1, 1, nil, topic)
		return err
	})
	e.old.Producer(t, nil).Send(t, topic, records...)
	if halt := e.awaitHalt(name).Halt; halt.Cause != kafka.HaltSourceReplaced && halt.Cause != kafka.HaltCheckpointLost {
		t.Errorf("it halts as %s", halt.Cause)
	}
	e.order(name, "resume", "{}")
	e.order(name, "reset", fmt.Sprintf(`{"partitions": [{"topic": %q, "partition": 0, "to": "oldest"}]}`, topic))
}

// idempotentWrite has the review of that ACL's removal agree with what the broker then does.
func (e *earlier) idempotentWrite() {
	t, topic, limited := e.t, e.prefix+"orders", e.old.Properties(kafkatest.Limited)
	old := named(t, "old", 1, e.old.Properties(kafkatest.Admin))
	old.Write = new(kafkatest.Settings(t, limited))
	e.site = newSite(t, old, named(t, "new", 1, e.today.Properties(kafkatest.Admin)))
	e.addPeople()
	const writes = "acls:\n- {resource-type: topic, mask: copy.@, resource-pattern: prefixed, principals: [User:limited], operations: [write, describeconfigs]}\n"
	e.settle(writes + "- {resource-type: cluster, mask: kafka-cluster, principals: [User:limited], operations: [idempotentwrite]}")
	records := numbered("first", 3, 1)
	e.today.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	e.today.Producer(t, nil).Send(t, topic, records...)
	e.startStream("new", "old", topic, "")
	e.awaitCopy(e.old, topic, [][]kafkatest.Record{records})

	e.spec = "shop"
	removal, producer := e.plan("old", writes), e.broker.Java(t, limited).With("enable.idempotence", "true")
	if !e.release.Before(2, 8) {
		e.apply(removal)
		e.check(producer.Produce("copy."+topic, "a record"))
		return
	}
	e.wantFinding(removal, kafka.Error, "the write login User:limited loses idempotentwrite on the cluster")
	e.broker.Run(t, kafkatest.ACLsTool, "--remove", "--force", "--allow-principal", "User:limited", "--cluster", "--operation", "IdempotentWrite")
	kafkatest.Await(t, func() error {
		if err := producer.Produce("copy."+topic, "a record"); err == nil || !strings.Contains(err.Error(), "ClusterAuthorization") {
			return fmt.Errorf("without the ACL, Java's producer gets: %w", err)
		}
		return nil
	})
}

func (e *earlier) oldFormats() {
	t := e.t
	if !e.release.Before(3, 0) {
		t.Skip("from Kafka 3.0 a broker ignores message.format.version")
	}
	for _, format := range []string{"0.9.0", "0.10.2"} {
		topic := e.prefix + format
		e.old.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1, Configs: map[string]string{"message.format.version": format}})
		for _, codec := range []string{"none", "gzip", "snappy", "lz4"} {
			records := numbered(codec, 20, 1)
			for i := range records {
				records[i].Headers = nil
			}
			e.old.Producer(t, map[string]string{"compression.type": codec}).Send(t, topic, records...)
		}
		e.startStream("old", "new", topic, "")
		e.awaitCopy(e.today, topic, e.old.Read(t, topic))
		e.editor.get("/api/v1/clusters/old/topics/"+topic+"/messages").want(t, http.StatusOK, "lz4 19")
	}

	// Such a topic can't be a copy, since it takes neither headers nor an idempotent producer.
	topic := e.prefix + "to-old"
	e.today.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 1})
	e.old.CreateTopic(t, kafkatest.Topic{Name: "copy." + topic, Partitions: 1, Configs: map[string]string{"message.format.version": "0.10.2"}})
	e.today.Producer(t, nil).Send(t, topic, numbered("new", 2, 1)...)
	if halted := e.awaitHalt(e.startStream("new", "old", topic, "")); !strings.Contains(halted.Problem, "message.format.version") {
		t.Errorf("it halts with %q", halted.Problem)
	}
}
