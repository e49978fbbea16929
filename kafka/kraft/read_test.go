package kraft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"kastellan/kafka/batch"
	"kastellan/kafka/kafkatest"
)

var (
	rec   = kafkatest.MetadataRecord
	first = kafkatest.SegmentName(0)
)

func topic(name string, id byte, partitions int) [][]byte {
	return kafkatest.TopicRecords(name, UUID{id}, partitions, 1, 2)
}

func logOf(batches ...[][]byte) *kafkatest.MetadataLog {
	log := &kafkatest.MetadataLog{}
	for _, records := range batches {
		log.Add(records...)
	}
	return log
}

func one(record []byte) [][]byte { return [][]byte{record} }

func only(segment []byte) fstest.MapFS { return fstest.MapFS{first: {Data: segment}} }

func mustRead(t *testing.T, files fstest.MapFS, until string) *Image {
	t.Helper()
	parsed, err := ParseUntil(until)
	if err != nil {
		t.Fatal(err)
	}
	image, err := Read(files, parsed)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// shape is each topic with its number of partitions.
func shape(image *Image) string {
	var words []string
	for _, topic := range image.Topics {
		words = append(words, fmt.Sprintf("%s:%d", topic.Name, len(topic.Partitions)))
	}
	return strings.Join(words, " ")
}

func wantImage(t *testing.T, image *Image, topics string, warnings ...string) {
	t.Helper()
	if shape(image) != topics || !slices.EqualFunc(image.Warnings, warnings, strings.Contains) {
		t.Errorf("got %q with the warnings %q, want %q with %q", shape(image), image.Warnings, topics, warnings)
	}
}

func wantError(t *testing.T, files fstest.MapFS, until Until, want string) {
	t.Helper()
	if image, err := Read(files, until); err == nil || image != nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestARemovedTopicTakesItsConfigsAndLeavesItsACLs(t *testing.T) {
	image := mustRead(t, only(logOf(
		append(topic("a", 1, 3), rec(4, 0, TopicResource, "a", "retention.ms", "5"), kafkatest.ReadACLRecord(UUID{9}, "User:x", "a")),
		one(rec(9, 0, UUID{1})), topic("a", 2, 1),
	).Bytes), "")
	wantImage(t, image, "a:1")
	if image.Topic("a").ID != (UUID{2}) || len(image.Configs) != 0 || len(image.ACLs) != 1 || image.ACLs[0].String() != "ALLOW User:x read on topic a" {
		t.Errorf("got %+v", image)
	}
}

func TestOnlyAnEndedTransactionCounts(t *testing.T) {
	begins, ends, aborts := one(rec(23, 0, kafkatest.Tags{0, "migration"})), one(rec(24, 0)), one(rec(25, 0, kafkatest.Tags{0, "failover"}))
	files := only(logOf(begins, topic("a", 1, 1), topic("b", 2, 1), ends, begins, topic("aborted", 3, 1), one(rec(9, 0, UUID{1})), aborts, begins, topic("open", 4, 2)).Bytes)
	wantImage(t, mustRead(t, files, ""), "a:1 b:1", "began at offset 11 has not ended, so its 3 records")
	wantImage(t, mustRead(t, files, "5"), "", "began at offset 0 has not ended")
	wantImage(t, mustRead(t, files, "6"), "a:1 b:1")
	wantError(t, only(logOf(begins, begins).Bytes), Until{}, "offset 1 can't be read: it begins a transaction inside another")
}

// snapshotted has snapshots before offsets 5 and 9, and has lost the segment before offset 3.
func snapshotted() fstest.MapFS {
	a, b, c := topic("a", 1, 2), topic("b", 2, 1), topic("c", 3, 3)
	files := fstest.MapFS{
		"00000000000000000012-0000000001.checkpoint.part": {Data: []byte("unfinished")},
		first + ".deleted": {Data: []byte("gone")}, "quorum-state": {},
		kafkatest.SegmentName(3): {Data: (&kafkatest.MetadataLog{Next: 3}).Add(b...).Add(c...).Bytes},
		kafkatest.SegmentName(9): {Data: (&kafkatest.MetadataLog{Next: 9}).Add(rec(9, 0, UUID{1})).Add(topic("d", 4, 1)...).Bytes},
	}
	for end, records := range map[int64][][]byte{5: slices.Concat(a, b), 9: slices.Concat(a, b, c)} {
		name, content := kafkatest.Snapshot(end, records...)
		files[name] = &fstest.MapFile{Data: content}
	}
	return files
}

const older, newer = "00000000000000000005-0000000001.checkpoint", "00000000000000000009-0000000001.checkpoint"

func TestUntilPicksTheSnapshotAndStopsBetweenBatches(t *testing.T) {
	for _, c := range []struct {
		until, topics, snapshot string
		warnings                []string
	}{
		{"", "b:1 c:3 d:1", newer, nil},
		{"12", "b:1 c:3 d:1", newer, nil},
		{"13", "b:1 c:3 d:1", newer, []string{"ends before offset 13"}},
		{"10", "b:1 c:3", newer, nil},
		{"9", "a:2 b:1 c:3", newer, nil},
		{"8", "a:2 b:1", older, []string{"wrote offset 8 in one batch with those from 5 on, so the reading stops before 5"}},
		{"5", "a:2 b:1", older, nil},
		{"2026-01-01T00:00:09Z", "a:2 b:1 c:3", newer, nil},
		{"2026-01-01 01:00:09.001+01:00", "b:1 c:3", newer, nil},
		{"2026-01-01T00:00:05Z", "a:2 b:1", older, nil},
		{"2027-01-01T00:00Z", "b:1 c:3 d:1", newer, []string{"ends before 2027-01-01T00:00:00.000Z"}},
	} {
		image := mustRead(t, snapshotted(), c.until)
		if wantImage(t, image, c.topics, c.warnings...); image.Snapshot != c.snapshot {
			t.Errorf("until %q began with %s", c.until, image.Snapshot)
		}
	}
	wantError(t, snapshotted(), UntilOffset(4), "doesn't go back to offset 4: the earliest that can be read is before offset 5, as of 2026-01-01T00:00:04.000Z")
	for _, text := range []string{"-1", "yesterday", "2026-01-01T00:00:09", "2026-01-01", "1e3", "0001-01-01T00:00:00Z"} {
		if _, err := ParseUntil(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestMissingOrCutFilesAreErrors(t *testing.T) {
	without := func(names ...string) fstest.MapFS {
		files := snapshotted()
		maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool { return slices.Contains(names, name) })
		return files
	}
	wantError(t, without(older, newer), Until{}, "offsets from 0 to 2 are missing")
	wantError(t, without(newer, kafkatest.SegmentName(3)), Until{}, "offsets from 5 to 8 are missing")
	wantError(t, fstest.MapFS{"notes.log": {}}, Until{}, ErrNoLog.Error())
	whole := snapshotted()[newer].Data
	for size := range len(whole) {
		files := snapshotted()
		files[newer].Data = whole[:size]
		wantError(t, files, Until{}, newer+" is damaged at position")
	}
	files := without(newer)
	files[kafkatest.SegmentName(3)].Data = files[kafkatest.SegmentName(3)].Data[:200]
	wantError(t, files, Until{}, kafkatest.SegmentName(3)+" is damaged")
}

func TestATornLastBatchIsAWarning(t *testing.T) {
	intact := len(logOf(topic("a", 1, 2)).Bytes)
	whole := logOf(topic("a", 1, 2), topic("b", 2, 2)).Bytes
	torn := fmt.Sprintf("%s ends in a torn batch at position %d", first, intact)
	for size := intact + 1; size < len(whole); size++ {
		wantImage(t, mustRead(t, only(whole[:size]), ""), "a:2", torn)
		// The file had its size before all its blocks were written, and a new segment has been started.
		files := only(append(bytes.Clone(whole[:size-1]), append([]byte{0xff}, make([]byte, 4096)...)...))
		files[kafkatest.SegmentName(6)] = &fstest.MapFile{}
		wantImage(t, mustRead(t, files, ""), "a:2", torn)
	}
	wantImage(t, mustRead(t, only(append(bytes.Clone(whole), make([]byte, 2*MaxBatch)...)), ""), "a:2 b:2", "torn")
	wantError(t, only(slices.Concat(whole, make([]byte, 2*MaxBatch), whole)), Until{}, "no batch starts there")
}

func TestDamageThatRunsToTheEndIsNoTornBatch(t *testing.T) {
	start := len(logOf(topic("a", 1, 1)).Bytes)
	whole := logOf(topic("a", 1, 1), topic("b", 2, 1), topic("c", 3, 1), topic("d", 4, 1)).Bytes
	copy(whole[start+batch.HeaderSize:], bytes.Repeat([]byte{0xaa}, len(whole)))
	wantError(t, only(whole), Until{}, fmt.Sprintf("damaged at position %d: the batch's CRC is wrong", start))
}

func TestALostEndOfTheLogIsAWarning(t *testing.T) {
	const index, shutdown = "00000000000000000009.index", "00000000000000000012.snapshot"
	middle, last := kafkatest.SegmentName(3), kafkatest.SegmentName(9)
	for _, c := range []struct {
		lost, added   []string
		until, topics string
		warnings      []string
	}{
		{nil, []string{index, shutdown}, "", "b:1 c:3 d:1", nil},
		{[]string{middle, last}, nil, "", "a:2 b:1 c:3", []string{"No segment leads on from " + newer + ", so what was written from offset 9 on is missing"}},
		{[]string{middle, last}, nil, "9", "a:2 b:1 c:3", nil},
		{[]string{middle, last}, []string{first}, "", "a:2 b:1 c:3", []string{"No segment leads on"}},
		{[]string{last}, []string{index}, "", "a:2 b:1 c:3", []string{index + " shows that the log went further, so what was written from offset 9 on"}},
		{nil, []string{last, shutdown}, "", "a:2 b:1 c:3", []string{shutdown + " shows that the log went further"}},
		{nil, []string{last, index}, "", "a:2 b:1 c:3", nil},
	} {
		files := snapshotted()
		for _, name := range c.lost {
			delete(files, name)
		}
		for _, name := range c.added {
			files[name] = &fstest.MapFile{}
		}
		wantImage(t, mustRead(t, files, c.until), c.topics, c.warnings...)
	}
}

func TestACompressedBatchHasTheSameLimit(t *testing.T) {
	var builder batch.Builder
	for id := range byte(17) {
		builder.Add(kafkatest.LogEpoch, batch.AppendBody(nil, nil, rec(2, 0, strings.Repeat("a", 1<<20), UUID{id})))
	}
	wantError(t, only(builder.Seal(&batch.Codecs{}, batch.Gzip)), Until{}, "unpacks to more than 16 MiB")
}

func TestTheHeadingHasTheDefaultsOfSingleBrokers(t *testing.T) {
	exported, err := mustRead(t, only(logOf(topic("a", 1, 1), one(rec(4, 0, BrokerResource, "2", "log.retention.ms", "-1"))).Bytes), "").Export(Selection{})
	if want := "defaults of broker 2, which a spec can't hold: log.retention.ms=-1."; err != nil || !strings.Contains(exported.Text, want) {
		t.Errorf("%v: no %q in\n%s", err, want, exported.Text)
	}
}

func TestNoFlippedBitBeforeTheLastBatchGoesUnseen(t *testing.T) {
	start, end := len(logOf(topic("a", 1, 1)).Bytes), len(logOf(topic("a", 1, 1), topic("b", 2, 1)).Bytes)
	whole := logOf(topic("a", 1, 1), topic("b", 2, 1), topic("c", 3, 1)).Bytes
	for bit := 8 * start; bit < 8*end; bit++ {
		if at := bit/8 - start; at >= 12 && at < 16 {
			continue // The leader's epoch is outside the checksum, and isn't used.
		}
		flipped := bytes.Clone(whole)
		flipped[bit/8] ^= 1 << (bit % 8)
		var damage *Damage
		if _, err := Read(only(flipped), Until{}); !errors.As(err, &damage) || damage.File != first || damage.Position != int64(start) || damage.Offset != 2 {
			t.Fatalf("bit %d gives %v", bit, err)
		}
		wantImage(t, mustRead(t, only(flipped), "2"), "a:1")
	}
}

func TestUnknownRecordsAreSkippedAndCounted(t *testing.T) {
	image := mustRead(t, only(logOf(
		[][]byte{rec(99, 0, "new"), rec(300, 7), rec(99, 1), rec(20, 0), rec(6, 0)},
		one(rec(2, 1, "a", UUID{1}, kafkatest.Tags{5, "a later field"})),
		[][]byte{rec(19, 0, UUID{7}), rec(5, 0, int32(0), UUID{8}), rec(24, 0)},
	).Bytes), "")
	wantImage(t, image, "a:0", "Skipped 3 records about a topic, partition, ACL, broker, credential or transaction that isn't there. The first is at offset 6", "1 of type 6, 2 of type 99, 1 of type 300")
	wantError(t, only(logOf(one(rec(18, 1, UUID{1}, "another layout"))).Bytes), Until{}, "AccessControlEntryRecord of version 1, and this release of kastellan reads those up to 0")
	wantError(t, only(logOf(one([]byte(`{"order": 1}`))).Bytes), Until{}, "is this the folder of a topic")
}

func TestSizesAreNotBelieved(t *testing.T) {
	huge := binary.AppendUvarint(nil, math.MaxInt32)
	claiming := logOf(topic("a", 1, 1), topic("b", 2, 1)).Bytes
	binary.BigEndian.PutUint32(claiming[8:], math.MaxInt32)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantError(t, only(claiming), Until{}, "claims 2147483659 bytes, and the limit is 16 MiB")
	for _, record := range [][]byte{rec(2, 0, huge), rec(3, 0, int32(0), UUID{1}, huge), rec(14, 0, huge), rec(24, 0, huge), rec(5, 0, int32(0), UUID{1}, kafkatest.Tags{8, huge})} {
		wantError(t, only(logOf(one(record)).Bytes), Until{}, "malformed")
	}
	last := rec(3, 0, int32(math.MaxInt32), UUID{1}, []int32{1}, []int32{1}, []int32{}, []int32{}, int32(1), int32(0), int32(0))
	wantImage(t, mustRead(t, only(logOf(topic("a", 1, 0), one(last)).Bytes), ""), "a:1")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 4<<20 {
		t.Errorf("it allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestReplicasAreOfflineOnBrokersAndDisksThatAreGone(t *testing.T) {
	register := func(id int32) []byte {
		return rec(0, 3, id, false, UUID{}, int64(0), []int32{}, []int32{}, nil, false, false, kafkatest.Tags{0, []UUID{{1}, {2}}})
	}
	replicas := []int32{1, 2, 3, 4, 5}
	image := mustRead(t, only(logOf(
		[][]byte{register(1), register(2), register(3), register(4), register(5)}, topic("a", 1, 0),
		one(rec(3, 2, int32(0), UUID{1}, replicas, replicas, []int32{}, []int32{}, int32(1), int32(4), int32(0), []UUID{{1}, {2}, {1}, {1}, {15: 1}}, kafkatest.Tags{1, []int32{3}})),
		[][]byte{rec(17, 2, int32(2), int64(0), kafkatest.Tags{2, []UUID{{1}}}), rec(7, 0, int32(3), int64(0)), rec(1, 0, int32(4), int64(0))},
		[][]byte{rec(7, 0, int32(5), int64(0)), rec(8, 0, int32(5), int64(0)), rec(28, 0, "")},
	).Bytes), "")
	if p := image.Topics[0].Partitions[0]; !slices.Equal(p.Offline, []int32{2, 3, 4}) || p.Eligible != nil || p.LeaderEpoch != 4 || len(image.Warnings) > 0 {
		t.Errorf("got %+v %q", p, image.Warnings)
	}
}

func TestNoSecretIsKept(t *testing.T) {
	var records [][]byte
	for name, value := range map[string]string{
		"listener.name.ssl.ssl.keystore.password": "31337", "ssl.keystore.key": "hunter2", "listener.name.a.plain.sasl.jaas.config": "hunter2",
		"vendor.pin": "31337", "vendor.password.size": "31337", "vendor.max.bytes": "hunter2", "num.io.threads": " 8", "log.retention.ms": "+05",
	} {
		records = append(records, rec(4, 0, BrokerResource, "", name, value), rec(4, 0, TopicResource, "a", name, value))
	}
	files := only(logOf(topic("a", 1, 1), records, one(rec(11, 0, "app", int8(2), "hunter2", "hunter2", "hunter2", int32(4096)))).Bytes)
	var told strings.Builder
	image, err := History(files, Until{}, func(event Event) { told.WriteString(event.What + "\n") })
	if err != nil {
		t.Fatal(err)
	}
	exported, err := image.Export(Selection{})
	for _, configs := range image.Configs {
		for name, value := range configs {
			if value != nil {
				fmt.Fprintf(&told, "kept %s=%s\n", name, *value)
			}
		}
	}
	all := told.String() + exported.Text
	if err != nil || strings.Contains(all, "hunter2") || strings.Contains(all, "31337") {
		t.Fatalf("%v\n%s", err, all)
	}
	for _, want := range []string{
		"kept num.io.threads=8", "defaults of the brokers, which a spec can't hold: log.retention.ms=5.", "1 SCRAM user", "user app has a new SCRAM-SHA-512 credential",
		"# Config vendor.pin of topic a is left out, since it may be a secret.", "the brokers' default has a new ssl.keystore.key, which is not shown",
	} {
		if !strings.Contains(all, want) {
			t.Errorf("no %q in\n%s", want, all)
		}
	}
}

func TestHistoryStartsAsEarlyAsItCan(t *testing.T) {
	var told []string
	image, err := History(snapshotted(), Until{}, func(event Event) {
		told = append(told, fmt.Sprintf("%d %s %s", event.Offset, event.At.Format("05s"), event.What))
	})
	want := []string{
		"5 05s topic c is created, with id AwAAAAAAAAAAAAAAAAAAAA", "6 05s topic c gains 3 partitions, and has 3", "9 09s topic a is deleted, with id AQAAAAAAAAAAAAAAAAAAAA",
		"10 10s topic d is created, with id BAAAAAAAAAAAAAAAAAAAAA", "11 10s topic d gains 1 partition, and has 1",
	}
	if err != nil || !slices.Equal(told, want) || image.Snapshot != older {
		t.Errorf("got %v %q", err, told)
	}
	files := snapshotted()
	delete(files, kafkatest.SegmentName(3))
	if image, err := History(files, UntilOffset(5), func(Event) {}); err != nil || image.End != 5 {
		t.Errorf("got %+v and %v", image, err)
	}
}

func TestAnyCutIntoSegmentsReadsAsTheModelSays(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		files, log, base := fstest.MapFS{}, &kafkatest.MetadataLog{}, int64(0)
		live, wanted := map[string][][]byte{}, map[int64][]*Topic{}
		ids := map[string]UUID{}
		for step := range byte(30) {
			if name := string(rune('a' + random.IntN(5))); live[name] == nil {
				live[name], ids[name] = topic(name, step+1, 1+random.IntN(3)), UUID{step + 1}
				log.Add(live[name]...)
			} else {
				delete(live, name)
				log.Add(rec(9, 0, ids[name]))
			}
			// The model is a log that only ever made what is there now.
			now := slices.Concat(append(slices.Collect(maps.Values(live)), one(rec(20, 0)))...)
			wanted[log.Next] = mustRead(t, only(logOf(now).Bytes), "").Topics
			files[kafkatest.SegmentName(base)] = &fstest.MapFile{Data: log.Bytes}
			if random.IntN(6) == 0 {
				name, content := kafkatest.Snapshot(log.Next, now...)
				files[name] = &fstest.MapFile{Data: content}
			}
			if random.IntN(4) == 0 {
				log.Bytes, base = nil, log.Next
			}
		}
		for end, topics := range wanted {
			if image := mustRead(t, files, fmt.Sprint(end)); !reflect.DeepEqual(image.Topics, topics) || image.End != end || image.Warnings != nil {
				t.Fatalf("seed %d, until %d: %s, %q", seed, end, shape(image), image.Warnings)
			}
		}
	}
}

func FuzzSegment(f *testing.F) {
	_, snapshot := kafkatest.Snapshot(2, topic("a", 1, 1)...)
	f.Add(logOf(topic("a", 1, 2), one(rec(9, 0, UUID{1}))).Bytes, snapshot, "3")
	f.Add([]byte{}, []byte{}, "2026-01-01T00:00:01Z")
	f.Fuzz(func(t *testing.T, segment, snapshot []byte, untilText string) {
		files := only(segment)
		if len(snapshot) > 0 {
			files["00000000000000000002-0000000001.checkpoint"] = &fstest.MapFile{Data: snapshot}
		}
		until, _ := ParseUntil(untilText)
		if image, err := Read(files, until); (image == nil) == (err == nil) || err == nil && until.excludesOffset(image.End-1) {
			t.Errorf("got %+v and %v", image, err)
		}
	})
}

// FuzzRecords gets past the checksum, which FuzzSegment seldom does.
func FuzzRecords(f *testing.F) {
	f.Add(rec(4, 0, TopicResource, "a", "min.cleanable.dirty.ratio", "1e-4"), rec(5, 2, int32(0), UUID{1}, kafkatest.Tags{2, []int32{3}}))
	f.Add(kafkatest.ReadACLRecord(UUID{1}, "User:a", "a"), rec(14, 0, []byte{2}, "user", nil, kafkatest.Tags{}, "producer_byte_rate", 1.5, false))
	f.Add(rec(2, 0, "b", UUID{1}), rec(28, 0, "a"))
	f.Fuzz(func(t *testing.T, one, another []byte) {
		image, err := History(only(logOf(topic("a", 1, 2), [][]byte{one, another}).Bytes), Until{}, func(event Event) {
			if strings.ContainsAny(event.What, "\r\n\x1b") {
				t.Errorf("%q is not one plain line", event.What)
			}
		})
		if err == nil {
			_, err = image.Export(Selection{WithQuotas: true})
		}
		if damage := (*Damage)(nil); err != nil && !errors.As(err, &damage) {
			t.Error(err)
		}
	})
}
