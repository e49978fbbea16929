package kraftserve

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/kafkatest"
	"kastellan/kafka/kraft"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func imageOf(records ...[][]byte) *kraft.Image {
	var log kafkatest.MetadataLog
	return must(kraft.Read(fstest.MapFS{kafkatest.SegmentName(0): {Data: log.Add(slices.Concat(records...)...).Bytes}}, kraft.Until{}))
}

// serve runs a server until the test ends, and gives its address.
func serve(t *testing.T, server *Server) string {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String()
}

func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	connection := must(new(net.Dialer).DialContext(t.Context(), "tcp", address))
	t.Cleanup(func() { _ = connection.Close() })
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	return connection
}

func brokerAt(t *testing.T, address string) *kgo.Broker {
	t.Helper()
	client := must(kgo.NewClient(kgo.SeedBrokers(address)))
	t.Cleanup(client.Close)
	return client.SeedBrokers()[0]
}

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

func TestOneTopicIsDescribedByteForByte(t *testing.T) {
	const id = "a1b2c3d4 e5f6a7b8 c9d0e1f2 a3b4c5d6"
	connection := dial(t, serve(t, &Server{Image: imageOf(kafkatest.TopicRecords("foo", kraft.UUID(unhex(id)), 1, 1))}))
	must(connection.Write(unhex("00000018 004b 0000 abcdef12 0001 74 00" + "02 04666f6f 00 00000064 ff 00")))
	for _, field := range [][2]string{
		{"message_size", "00000045"}, {"correlation_id", "abcdef12"}, {"the header's tags", "00"}, {"throttle_time_ms", "00000000"},
		{"topics", "02"}, {"error_code", "0000"}, {"name", "04 666f6f"}, {"topic_id", id}, {"is_internal", "00"},
		{"partitions", "02"}, {"error_code", "0000"}, {"partition_index", "00000000"}, {"leader_id", "00000001"}, {"leader_epoch", "00000000"},
		{"replica_nodes", "02 00000001"}, {"isr_nodes", "02 00000001"}, {"eligible_leader_replicas", "01"}, {"last_known_elr", "01"},
		{"offline_replicas", "01"}, {"the partition's tags", "00"}, {"topic_authorized_operations", "00000000"}, {"the topic's tags", "00"},
		{"next_cursor", "ff"}, {"the body's tags", "00"},
	} {
		want := unhex(field[1])
		got := make([]byte, len(want))
		if _, err := io.ReadFull(connection, got); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s is %x, want %x (%v)", field[0], got, want, err)
		}
	}
	// A version that it doesn't know is answered as version 0, with UNSUPPORTED_VERSION. Nothing came between.
	must(connection.Write(unhex("00000008 0012 7777 00000007")))
	if got := must(io.ReadAll(io.LimitReader(connection, int64(must(readSize(connection)))))); !bytes.HasPrefix(got, unhex("00000007 0023 00000011 0012 0000 0004")) {
		t.Errorf("got %x", got)
	}
}

func TestPagesHoldAtMostTwoThousandPartitions(t *testing.T) {
	broker := brokerAt(t, serve(t, &Server{Image: imageOf(kafkatest.TopicRecords("big", kraft.UUID{1}, 2001, 1))}))
	response := must((&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 1 << 30}).RequestWith(t.Context(), broker))
	if len(response.Topics[0].Partitions) != 2000 || response.NextCursor.Topic != "big" || response.NextCursor.Partition != 2000 {
		t.Errorf("got %d partitions, and then %+v", len(response.Topics[0].Partitions), response.NextCursor)
	}
	repeated := &kmsg.MetadataRequest{Topics: slices.Repeat([]kmsg.MetadataRequestTopic{{Topic: new("big")}, {TopicID: kraft.UUID{1}}}, 1000)}
	if topics := must(repeated.RequestWith(t.Context(), broker)).Topics; len(topics) != 1 {
		t.Errorf("one topic came %d times", len(topics))
	}
}

func TestAClusterThatWasShutDownStillHasABrokerToAsk(t *testing.T) {
	fenced := kafkatest.MetadataRecord(0, 0, int32(7), kraft.UUID{}, int64(0), []int32{}, []int32{}, "east", true)
	leaderless := kafkatest.MetadataRecord(5, 0, int32(0), kraft.UUID{1}, kafkatest.Tags{1, int32(-1)})
	address := serve(t, &Server{ClusterID: "c", Image: imageOf(kafkatest.TopicRecords("a", kraft.UUID{1}, 1, 7), [][]byte{fenced, leaderless})})
	response := must(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), brokerAt(t, address)))
	broker, partition := response.Brokers[0], response.Topics[0].Partitions[0]
	if fmt.Sprintf("%d %s:%d %s", broker.NodeID, broker.Host, broker.Port, *broker.Rack) != "7 "+address+" east" ||
		partition.ErrorCode != kerr.LeaderNotAvailable.Code || !slices.Equal(partition.OfflineReplicas, []int32{7}) {
		t.Errorf("got %+v", response)
	}
}

func TestRecordsAreRefused(t *testing.T) {
	address := serve(t, &Server{ClusterID: "c", Image: imageOf(kafkatest.TopicRecords("a", kraft.UUID{1}, 1, 1))})
	client := must(kgo.NewClient(kgo.SeedBrokers(address), kgo.DisableIdempotentWrite(), kgo.RecordRetries(1)))
	defer client.Close()
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "a"}).FirstErr(); !errors.Is(err, kerr.PolicyViolation) {
		t.Error(err)
	}
}

func TestBadRequestsCloseOnlyTheirConnection(t *testing.T) {
	dropped := make(chan error, 1)
	address := serve(t, &Server{Image: imageOf(kafkatest.TopicRecords("a", kraft.UUID{1}, 1, 1)), Dropped: func(_ net.Addr, why error) { dropped <- why }})
	dial(t, address) // One that says nothing holds nobody up.
	for request, want := range map[string]string{
		"7fffffff": "claims 2147483647 bytes, and the limit is 4 MiB", "ffffffff": "claims 4294967295 bytes", "16030100": "speaks TLS",
		"00000000": "no header", "0000000a 0011 0001 00000001 ffff": "wants to log in",
		"0000000a 0001 0009 00000001 ffff":                        "Fetch v9 (key 1) is not answered",
		"00000014 0000 0000 00000001 ffff 0000 00000000 00000000": "waits for no answer",
		"0000000a 004b 0001 00000001 ffff":                        "DescribeTopicPartitions v1 (key 75) is not answered",
		"0000000e 0003 0004 00000001 ffff 7fffffff":               "Metadata v4 request is malformed",
	} {
		connection := dial(t, address)
		must(connection.Write(unhex(request)))
		if answer, _ := io.ReadAll(connection); len(answer) > 0 {
			t.Errorf("%s is answered with %x", request, answer)
		}
		if why := <-dropped; !strings.Contains(why.Error(), want) {
			t.Errorf("%s: %v, want %q", request, why, want)
		}
	}
	if len(must(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), brokerAt(t, address))).Topics) != 1 {
		t.Error("it no longer answers")
	}
}

func TestServingEndsWithItsContextThoughClientsStay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	refused, served := make(chan error), make(chan error)
	server := &Server{Image: &kraft.Image{}, Dropped: func(_ net.Addr, why error) { refused <- why }}
	go func() { served <- server.Serve(ctx, listener) }()
	for range mostConnections + 1 {
		dial(t, listener.Addr().String())
	}
	if why := <-refused; !strings.Contains(why.Error(), "too many") {
		t.Error(why)
	}
	if cancel(); <-served != nil {
		t.Error("it ended with an error")
	}
}

func FuzzRequest(f *testing.F) {
	server := &Server{Image: imageOf(kafkatest.TopicRecords("a", kraft.UUID{1}, 3, 1), [][]byte{kafkatest.ReadACLRecord(kraft.UUID{1}, "User:a", "a")})}
	server.index()
	for _, key := range offered() {
		for version := range key.MaxVersion + 1 {
			request := kmsg.RequestForKey(key.ApiKey)
			request.SetVersion(version)
			f.Add(kmsg.NewRequestFormatter().AppendRequest(nil, request, 7)[4:])
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		answer, err := server.answer(frame, address{"localhost", 9092})
		if err != nil {
			return
		}
		response, body := kmsg.ResponseForKey(int16(binary.BigEndian.Uint16(frame))), answer[8:]
		if version := int16(binary.BigEndian.Uint16(frame[2:])); response.Key() != kmsg.ApiVersions.Int16() {
			if response.SetVersion(version); response.IsFlexible() {
				body = body[1:]
			}
		} else if version >= 0 && version <= newestAPIVersions {
			response.SetVersion(version)
		}
		if err := response.ReadFrom(body); err != nil || int(binary.BigEndian.Uint32(answer)) != len(answer)-4 || !bytes.Equal(answer[4:8], frame[4:8]) {
			t.Errorf("%x is answered with %x: %v", frame, answer, err)
		}
	})
}
