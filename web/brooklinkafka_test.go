package web

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/brooklin"
	"kastellan/kafka/datastream"
	"kastellan/kafka/kafkatest"
	"kastellan/store/config"
)

func curl(t *testing.T, args ...string) reply {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "curl", append([]string{"-q", "--noproxy", "*", "-sSi", "--raw", "--max-time", "100"}, args...)...).Output()
	if err != nil {
		t.Fatalf("curl %q: %v", args, err)
	}
	response := must(http.ReadResponse(bufio.NewReader(bytes.NewReader(output)), nil)) //nolint:bodyclose // It is closed on the next line.
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// One store is both key and trust store, and the protocol is in lower case, as Brooklin's users have them.
const tlsCluster = `
  - name: %s
    approvals: 0
    properties:
      bootstrap.servers: "%s"
      security.protocol: ssl
      ssl.keystore.type: JKS
      ssl.truststore.type: JKS
      ssl.keystore.location: %[3]s
      ssl.truststore.location: %[3]s
      ssl.keystore.password: %[4]s
      ssl.truststore.password: %[4]s`

// The spaces at the ends of group.id, the source and the paused topic are meant: people's files have them.
const (
	createCall = `{
 "metadata": {
  "owner": "data-team",
  "group.id": "%[1]s_reader ",
  "system.reuseExistingDestination": "false",
  "system.IsConnectorManagedDestination": "true",
  "system.IsUserManagedDestination": "true",
  "system.destination.identityPartitioningEnabled": "false",
  "system.auto.offset.reset": "latest"
 },
 "transportProviderName": "west_ssl",
 "destination": {"connectionString": "kafkassl://%[3]s/%[1]s_copy"},
 "name": "JOB-42",
 "connectorName": "east_ssl",
 "source": {"connectionString": "kafkassl://%[2]s/%[1]s "}
}`
	pauseCall = `{"sourcePartitions" : {"%s ": "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19"}}`
)

func TestBrooklinsCallsThroughCurlOverTLSOnRealKafka(t *testing.T) {
	const partitions = 20
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("install curl")
	}
	east, west := kafkatest.EncryptedPair(t)
	folder, topic := t.TempDir(), kafkatest.Prefix()+"readings"
	file := func(name, format string, args ...any) string {
		if err := os.WriteFile(filepath.Join(folder, name), fmt.Appendf(nil, format, args...), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(folder, name)
	}
	broker := func(c *kafkatest.Cluster) string {
		return c.Brokers[0].ListenerProperties(kafkatest.MutualTLS)["bootstrap.servers"]
	}
	entry := func(name string, c *kafkatest.Cluster) string {
		return fmt.Sprintf(tlsCluster, name, broker(c), c.Brokers[0].File("both.jks"), kafkatest.StorePassword)
	}
	m := openMover(t, must(config.Load(file("kastellan.yaml", "brooklin: {anonymous_as: scripts}\nclusters:%s%s", entry("east_ssl", east), entry("west_ssl", west)))))
	post := func(path string, args ...string) reply {
		t.Helper()
		return curl(t, slices.Concat([]string{"-X", "POST"}, args, []string{m.address + path})...)
	}
	body := func(format string, args ...any) []string {
		return []string{"-H", "Content-Type: application/json", "-d", "@" + file("body", format, args...)}
	}

	east.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: partitions})
	producer := east.Producer(t, map[string]string{"compression.type": "lz4"})
	// round writes a record to each partition, and gives their values.
	round := func(name string) (values []string) {
		var records []kafkatest.Record
		for partition := range int32(partitions) {
			values = append(values, fmt.Sprint(name, " ", partition))
			records = append(records, kafkatest.Record{Partition: partition, Key: fmt.Append(nil, "key ", partition), Value: []byte(values[partition])})
		}
		producer.Send(t, topic, records...)
		return values
	}
	var want []string
	arrive := func(values ...string) {
		t.Helper()
		want = slices.Sorted(slices.Values(slices.Concat(want, values)))
		var got []string
		kafkatest.Await(t, func() error {
			if _, err := west.TryEnds(t, topic+"_copy"); err != nil {
				return err
			}
			got = nil
			for _, record := range slices.Concat(west.Read(t, topic+"_copy")...) {
				got = append(got, string(record.Value))
			}
			if len(got) < len(want) {
				return fmt.Errorf("the copy has %q, and /health says %s", got, m.anonymous.get("/health").body)
			}
			return nil
		})
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("the copy has %q, want %q", got, want)
		}
	}
	round("before the stream")

	curl(t, m.address+"/datastream").want(t, http.StatusOK, `"elements":[]`)
	post("/datastream", body(createCall[:90], topic)...).fails(t, http.StatusBadRequest, "malformed JSON")
	post("/datastream", body(strings.Replace(createCall, "east_ssl", "north", 1), topic, broker(east), broker(west))...).fails(t, http.StatusBadRequest, `no cluster named "north"`)
	post("/datastream", body(createCall, topic, broker(west), broker(west))...).fails(t, http.StatusBadRequest, "foreign host "+broker(west))
	post("/datastream", body(createCall, topic+"[", broker(east), broker(west))...).fails(t, http.StatusBadRequest, "bad pattern")
	if m.stored() != "[] []" {
		t.Fatalf("the refusals left %s", m.stored())
	}

	created := post("/datastream", body(createCall, topic, broker(east), broker(west))...).want(t, http.StatusCreated)
	listed := decode[brooklin.Page](curl(t, m.address+"/datastream")).Elements
	if len(listed) != 1 || listed[0].Status != datastream.Ready || listed[0].Metadata["group.id"] != topic+"_reader " || !strings.Contains(created.header.Get("Warning"), "space") {
		t.Fatalf("after %v, the list is %+v", created.header, listed)
	}
	arrive(round("running")...)

	post("/datastream/JOB-42?action=pause").want(t, http.StatusOK)
	held := round("paused")
	m.task("JOB-42", "PAUSED", "")
	eventually(t, "the paused stream has seen its lag", func() bool {
		return m.anonymous.reads(t, "JOB-42", datastream.Paused).Metadata[datastream.KeyLag] == "20"
	})
	arrive()
	post("/datastream/JOB-42?action=resume").want(t, http.StatusOK)
	arrive(held...)

	post("/datastream/JOB-42?action=pauseSourcePartitions", body(pauseCall, topic)...).want(t, http.StatusOK)
	held = nil
	for _, name := range []string{"one flows", "one still flows"} {
		values := round(name)
		arrive(values[0])
		held = append(held, values[1:]...)
	}
	post("/datastream/JOB-42?action=resumeSourcePartitions", "-H", "Content-Type: application/json").want(t, http.StatusOK)
	arrive(held...)

	post("/datastream/JOB-42?action=stop").want(t, http.StatusOK)
	group := must(east.Admin.DescribeGroups(t.Context(), topic+"_reader "))[topic+"_reader "]
	if offsets := must(east.Admin.FetchOffsets(t.Context(), group.Group)); group.State != "Empty" || offsets[topic][partitions-1].At != 5 {
		t.Errorf("once stopped, the group is %+v with %+v", group, offsets)
	}
	post("/datastream/JOB-42?action=resume").want(t, http.StatusOK)
	arrive(round("resumed")...)

	// Made again at once, it goes on from its group's offsets.
	curl(t, "-X", "DELETE", m.address+"/datastream/JOB-42").want(t, http.StatusOK)
	curl(t, m.address+"/datastream/JOB-42").fails(t, http.StatusNotFound, "no datastream named")
	held = round("deleted")
	post("/datastream", body(createCall, topic, broker(east), broker(west))...).want(t, http.StatusCreated)
	arrive(held...)
}
