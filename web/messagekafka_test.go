package web

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/batch"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/message"
)

// javaSite is a console on real Kafka, whose topics Java's producer fills.
type javaSite struct {
	*caller
	broker *kafkatest.Broker
	kafka  *kafkatest.Cluster
	prefix string
}

// topic creates one, and gives its name and its path in the API.
func (s javaSite) topic(t *testing.T, name string, partitions int, configs map[string]string) (string, string) {
	t.Helper()
	s.kafka.CreateTopic(t, kafkatest.Topic{Name: s.prefix + name, Partitions: partitions, Configs: configs})
	return s.prefix + name, "/api/v1/clusters/prod/topics/" + s.prefix + name
}

func valuesOf(read []message.Message) string {
	var values []string
	for _, m := range read {
		values = append(values, strings.TrimSuffix(fmt.Sprintf("%.8s:%s", m.Value.Text, m.Transaction), ":"))
	}
	return strings.Join(values, " ")
}

func TestMessagesOnKafka(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	console := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin)), named(t, "limited", 1, broker.Properties(kafkatest.Limited)))
	s := javaSite{console.script(grants.Admin), broker, broker.AsCluster(t), kafkatest.Prefix()}
	groups := broker.RunWarm(t, kafkatest.GroupsTool, "--list")
	t.Run("every codec", s.readsEveryCodec)
	t.Run("transactions and a deleted head", s.readsTransactions)
	t.Run("the formats before 0.11", s.scansLegacyMessages)
	t.Run("huge records", s.cutsHugeRecords)
	t.Run("a missing topic and a missing ACL", s.saysWhatIsMissing)
	for _, group := range strings.Fields(broker.RunWarm(t, kafkatest.GroupsTool, "--list")) {
		if !strings.Contains(groups, group) {
			t.Errorf("reading has made the group %s", group)
		}
	}
	t.Run("test records", s.writesTestRecords)
}

func (s javaSite) readsEveryCodec(t *testing.T) {
	name, path := s.topic(t, "codecs", 3, nil)
	start := time.Now().Add(-time.Hour).UnixMilli()
	var want []string
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		var sent []kafkatest.Record
		for range 30 {
			n := len(want)
			sent = append(sent, kafkatest.Record{
				Partition: int32(n % 3), Timestamp: start + int64(n), Key: fmt.Append(nil, "k", n), Value: fmt.Append(nil, "é", n, strings.Repeat(" ", 5000)),
				Headers: []kafkatest.Header{{Key: "codec", Value: []byte(codec)}, {Key: "null"}},
			})
			want = append(want, fmt.Sprintf("%d@%d %d k%d é%d %s %s true", n%3, n/3, start+int64(n), n, n, codec, codec))
		}
		s.kafka.Producer(t, map[string]string{"compression.type": codec}).Send(t, name, sent...)
	}
	inWords := func(read []message.Message) (words []string) {
		for _, m := range read {
			words = append(words, fmt.Sprintf("%d@%d %d %s %s %s %s %t",
				m.Partition, m.Offset, m.Timestamp, m.Key.Text, strings.TrimSpace(m.Value.Text), m.Codec, m.Headers[0].Value.Text, m.Headers[1].Value.Null))
		}
		return words
	}
	newestFirst := slices.Clone(want)
	slices.Reverse(newestFirst)
	for query, want := range map[string][]string{
		"from=start&limit=37": want, "limit=37": newestFirst, fmt.Sprint("from=time&at=", start+100): want[100:], "from=offset&at=45": want[135:],
		"from=offset&at=49&partitions=0,2": {want[147], want[149]}, "from=time&at=1m": nil,
	} {
		if got := inWords(s.allMessages(t, path, query)); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", query, got, want)
		}
	}
	if found := s.search(t, path, `{"text":"^É1.?7 ","regexp":true,"in":"value","from":"start"}`); len(found.Items) != 6 || found.Records != 150 || found.State != "end" {
		t.Errorf("found %s in %d records", valuesOf(found.Items), found.Records)
	}
}

func (s javaSite) readsTransactions(t *testing.T) {
	name, path := s.topic(t, "transactions", 1, nil)
	producer := s.kafka.Producer(t, map[string]string{"transactional.id": name})
	for _, transaction := range []struct {
		values string
		end    func(testing.TB)
	}{{"gone a", producer.Commit}, {"x y", producer.Abort}, {"b c", producer.Commit}, {"open", func(testing.TB) {}}} {
		producer.Begin(t)
		for value := range strings.FieldsSeq(transaction.values) {
			producer.Send(t, name, kafkatest.Record{Value: []byte(value)})
		}
		transaction.end(t)
	}
	var head kadm.Offsets
	head.AddOffset(name, 0, 1, -1)
	must(s.kafka.Admin.DeleteRecords(t.Context(), head))
	for query, want := range map[string]string{
		"limit=1": "c:committed b:committed a:committed", "from=start&limit=2": "a:committed b:committed c:committed", "from=offset&at=4": "b:committed c:committed",
		"isolation=uncommitted&limit=1":    "open:unsettled c:committed b:committed y:aborted x:aborted a:committed",
		"isolation=uncommitted&from=start": "a:committed x:aborted y:aborted b:committed c:committed open:unsettled",
	} {
		if got := valuesOf(s.allMessages(t, path, query)); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	s.get(path+"/messages?from=offset&at=0").want(t, http.StatusOK, "has deleted 1 offset", "open transaction holds back the last 1 offset")
	s.get(path+"/messages/0/2").want(t, http.StatusNotFound, "marker")
	producer.Abort(t)
}

// scansLegacyMessages gives the scanner Java's bytes, since Kafka 4 takes none in these formats.
func (s javaSite) scansLegacyMessages(t *testing.T) {
	for magic, want := range []string{"5 -1 k a;6 -1 null b;9 -1 k null;", "5 100 k a;6 200 null b;9 300 k null;"} {
		for _, codec := range []string{"none", "gzip", "snappy", "lz4"} {
			stored := s.kafka.Encode(t, magic, codec, kafkatest.Record{Offset: 5, Timestamp: 100, Key: []byte("k"), Value: []byte("a")},
				kafkatest.Record{Offset: 6, Timestamp: 200, Value: []byte("b")}, kafkatest.Record{Offset: 9, Timestamp: 300, Key: []byte("k")})
			var got strings.Builder
			for len(stored) > 0 {
				first, rest, _ := batch.Next(stored)
				err := new(batch.Scanner).Scan(first, batch.Keep{Payload: 10}, func(r *kafka.Record) bool {
					fmt.Fprintf(&got, "%d %d %s %s;", r.Offset, r.Timestamp, cmp.Or(string(r.Key.Bytes), "null"), cmp.Or(string(r.Value.Bytes), "null"))
					return true
				})
				if stored = rest; err != nil {
					t.Errorf("magic %d, %s: %v", magic, codec, err)
				}
			}
			if got.String() != want {
				t.Errorf("magic %d, %s: got %s", magic, codec, &got)
			}
		}
	}
}

func (s javaSite) cutsHugeRecords(t *testing.T) {
	name, path := s.topic(t, "huge", 2, map[string]string{"max.message.bytes": "16000000"})
	huge := bytes.Repeat([]byte("€"), 1_500_000)
	for partition, codec := range []string{"none", "zstd"} {
		s.kafka.Producer(t, map[string]string{"compression.type": codec}).Send(t, name,
			kafkatest.Record{Partition: int32(partition), Value: huge, Headers: slices.Repeat([]kafkatest.Header{{Key: "h"}}, 3000)},
			kafkatest.Record{Partition: int32(partition), Value: []byte("after")})
	}
	read := s.allMessages(t, path, "")
	for _, m := range read {
		whole := m.Offset == 1 && m.Value.Text == "after"
		if !whole && (!m.Value.Cut || m.Value.Size != len(huge) || !bytes.HasPrefix(huge, []byte(m.Value.Text)) || len(m.Headers) != 50 || m.HeaderCount != 3000) {
			t.Errorf("%d@%d has %d of %d headers, and %.200v", m.Partition, m.Offset, len(m.Headers), m.HeaderCount, m.Value)
		}
	}
	if found := s.search(t, path, `{"text":"after"}`); len(read) != 4 || len(found.Items) != 2 || found.Cut != 2 {
		t.Errorf("read %d, found %d, and cut %d", len(read), len(found.Items), found.Cut)
	}
	if s.get(path+"/messages/1/0/value").body != string(huge) {
		t.Error("the download differs")
	}
}

func (s javaSite) saysWhatIsMissing(t *testing.T) {
	path := "/api/v1/clusters/prod/topics/" + s.prefix + "missing"
	s.get(path+"/messages").want(t, http.StatusNotFound)
	s.send(http.MethodPost, path+"/searches", `{"text":"a"}`).want(t, http.StatusNotFound)
	s.send(http.MethodPost, path+"/messages", `{"value":{"text":"a"}}`).want(t, http.StatusNotFound)

	name, _ := s.topic(t, "described", 1, nil)
	s.kafka.Producer(t, nil).Send(t, name, kafkatest.Record{Value: []byte("a")})
	must(s.kafka.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:"+kafkatest.Limited).Topics(name).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)))
	path = "/api/v1/clusters/limited/topics/" + name + "/messages"
	eventually(t, "the login may describe the topic", func() bool { return strings.Contains(s.get(path).body, "User:limited, has no ACL to read") })
	s.send(http.MethodPost, path, `{"value":{"text":"a"},"confirm":"`+name+`"}`).want(t, http.StatusUnprocessableEntity, "nothing was written", "has no ACL to write")
	if strings.Contains(s.broker.RunWarm(t, kafkatest.TopicsTool, "--list"), s.prefix+"missing") {
		t.Error("asking for a topic has created it")
	}
}

func (s javaSite) writesTestRecords(t *testing.T) {
	name, path := s.topic(t, "written", 7, map[string]string{"max.message.bytes": "2000"})
	byJava, _ := s.topic(t, "by-java", 7, nil)
	var keyed []kafkatest.Record
	var want []string
	for _, key := range []string{"", "a", "ab", "abc", "abcd", "order-48113", "ключ", "🔑 and a much longer key"} {
		keyed = append(keyed, kafkatest.Record{Partition: kafkatest.AnyPartition, Key: []byte(key)})
		s.send(http.MethodPost, path+"/messages", fmt.Sprintf(`{"key":{"text":%q},"value":{"text":"68 69","format":"bytes"},"headers":[{"name":"h","value":"v"},{"name":"n","value":null}]}`, key)).
			want(t, http.StatusCreated)
	}
	s.kafka.Producer(t, nil).Send(t, byJava, keyed...)
	for partition, held := range s.kafka.Read(t, byJava) {
		for _, record := range held {
			want = append(want, fmt.Sprintf("Partition:%d\th:v,n:null\t%s\thi", partition, record.Key))
		}
	}
	s.send(http.MethodPost, path+"/messages", `{"value":{"text":"`+strings.Repeat("x", 3000)+`"}}`, "Idempotency-Key", "once").want(t, http.StatusUnprocessableEntity, "max.message.bytes")
	for _, status := range []int{http.StatusCreated, http.StatusConflict} {
		s.send(http.MethodPost, path+"/messages", `{"tombstone":true,"partition":6}`, "Idempotency-Key", "once").want(t, status)
	}
	want = append(want, "Partition:6\tNO_HEADERS\tnull\tnull")
	got := s.broker.ConsoleConsumer(t, len(want), "--topic", name, "--from-beginning", "--group", name,
		"--formatter-property", "print.key=true", "--formatter-property", "print.partition=true", "--formatter-property", "print.headers=true").Lines
	slices.Sort(got)
	slices.Sort(want)
	if all := decode[api.MessageList](s.get(path + "/messages")).Items; !slices.Equal(got, want) || len(all) != len(want) {
		t.Errorf("the topic has %d records:\n got %q\nwant %q", len(all), got, want)
	}
}
