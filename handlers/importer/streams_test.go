package importer_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

func TestEveryShapeOfAnAnswer(t *testing.T) {
	x, y := simple("x"), simple("y")
	first, second := `{"elements": [`+x+`], "paging": {"start": 0, "links": [{"rel": "next"}]}}`, `{"elements": [`+y+`], "paging": {"start": 1}}`
	for _, answers := range [][]string{
		{`{"elements": [` + x + "," + y + `]}`}, {second, first}, {first + second}, {"[" + first + "," + second + "]"}, {x + y}, {x, y, x}, {"[" + x + "," + y + "]"},
		{"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n" + x, "\ufeff" + y},
	} {
		if got := run(t, twoClusters, answers...); !slices.Equal(slices.Sorted(maps.Keys(got.streams)), []string{"x", "y"}) || strings.Contains(got.notices, "answer") {
			t.Errorf("%q gave %v\n%s", answers, got.streams, got.notices)
		}
	}
	run(t, twoClusters, first).tells(t, "check answer1:1: this page links to a next one that no file has")
	run(t, twoClusters, second).tells(t, "check answer1:1: this page starts after 1 datastream")
	run(t, "", x).tells(t, "with no server.properties")
}

func TestAStreamKeepsItsGroupItsStartAndItsPartitioning(t *testing.T) {
	const hashing, plain = "@c.a.isGroupIdHashingEnabled=true\n", "@c.a:plain\n"
	for _, c := range []struct{ server, fields, want string }{
		{"", `"metadata": {}`, `"x" earliest key 0`},
		{hashing, `"metadata": {"group.id": " g ", "system.destination.identityPartitioningEnabled": "true"}`, `" g " earliest identity 0`},
		// These are the MD5 of "abc" and of "x".
		{hashing, `"metadata": {"system.taskPrefix": "abc"}`, `"mirrors.900150983cd24fb0d6963f7d28e17f72" earliest key 0`},
		{hashing, `"metadata": {}`, `"mirrors.9dd4e461268c8034f5c8564e155c67a6" earliest key 0`},
		{"@c.a.consumer.group.id=all ", `"metadata": {"group.id": "g"}`, `"all" earliest key 0`},
		{"@c.a.consumer.auto.offset.reset=latest\n@c.a.strategy.maxTasks = 4", `"metadata": {}`, `"x" latest key 4`},
		{"@c.a.consumer.auto.offset.reset=latest", `"metadata": {"system.auto.offset.reset": "earliest", "maxTasks": "2"}`, `"x" earliest key 2`},
		{"", `"metadata": {"system.start.position": "{\"0\": 7}", "system.auto.offset.reset": "latest"}`, `"x" none key 0`},
		{plain, `"destination": {"connectionString": "kafka://b1:9092/y"}`, `"kafka://a:9,a:10,a-1:1/x-to-kafka://b1:9092/y" latest identity 0`},
	} {
		s := run(t, twoClusters+c.server, datastream("x", "a", "b", "a-1:1,a:10,a:9/x", c.fields)).streams["x"]
		if got := fmt.Sprintf("%q %s %s %d", s.GroupID, s.Start, s.Partitioning, s.MaxWorkers); got != c.want {
			t.Errorf("%q with %s: got %s, want %s", c.server, c.fields, got, c.want)
		}
	}
}

func TestOnlyThePlainConnectorTakesTLSFromTheScheme(t *testing.T) {
	for class, want := range map[string]string{":plain": "SSL", ":mirror": "PLAINTEXT"} {
		got := run(t, twoClusters+"@c.a"+class, strings.Replace(simple("x"), "kafka://", "kafkassl://", 1))
		if protocol := got.Clusters[1].Read.Protocol(); protocol != want {
			t.Errorf("%s reads with %s", class, protocol)
		}
	}
}

func TestWhatWasNotFlowingIsHeldBack(t *testing.T) {
	paused := func(lists string) string {
		return fmt.Sprintf(`"metadata": {"system.pausedSourcePartitions": %q}`, lists)
	}
	got := run(t, twoClusters, simple("ready", `"Status": "READY"`, paused(`{"ready": []}`))+simple("paused", `"Status": "PAUSED"`)+simple("stopped", `"status": "stopped"`)+
		simple("odd", `"Status": "FROZEN"`)+simple("some", `"Status": "READY"`, paused(`{"some": ["10", "2"], "t": ["*"]}`))+simple("gone", `"Status": "DELETING"`))
	for _, name := range []string{"paused", "stopped", "odd", "some"} {
		if got.files[name] != "held/"+name+".yaml" || got.streams[name].Labels["in-brooklin"] == "" {
			t.Errorf("%s is in %s, as %+v", name, got.files[name], got.streams[name])
		}
	}
	if got.files["ready"] != "specs/to-b.yaml" || got.files["gone"] != "" {
		t.Errorf("got %v", got.streams)
	}
	got.tells(t, "held answer1:2: datastream paused was PAUSED", "held answer1:5: datastream some had paused partitions (2,10 of some; all of t)", "left out answer1:6: datastream gone: it is DELETING")
}

func TestWhatAStreamCannotDoIsListed(t *testing.T) {
	got := run(t, twoClusters, datastream("java", "a", "b", "a1:9092/(?!x).*")+simple("a b")+
		simple("x", `"metadata": {"group.id": "g", "system.ttl.ms": "1", "owner": "a\n# b", "db.password": "hunter2", "note": "password=hunter2"}`)+
		simple("y", `"metadata": {"group.id": "g"}`)+datastream("twin", "a", "b", "a1:9092/x", `"metadata": {"system.taskPrefix": "x"}`))
	got.tells(t, "left out answer1:1: datastream java: source.connectionString has a bad pattern", "left out answer1:2: datastream a b: name can't be",
		"dropped answer1:3: datastream x: metadata system.ttl.ms", `metadata "db.password" is left out`, "blocking answer1:4: datastream y has the group g, as datastream x has",
		"left out answer1:5: datastream twin: it shares its task with datastream x")
	if x := got.streams["x"]; len(got.streams) != 2 || !maps.Equal(x.Labels, map[string]string{"owner": "a\n# b"}) || x.Partitioning != kafka.ByKey {
		t.Errorf("got %+v", got.streams)
	}
}

func TestMoreStreamsThanASpecTakes(t *testing.T) {
	var answer strings.Builder
	for i := range spec.MaxStreams + 1 {
		answer.WriteString(simple(fmt.Sprint("s", i)))
	}
	if got := run(t, twoClusters, answer.String()); len(got.streams) != spec.MaxStreams+1 || got.files[fmt.Sprint("s", spec.MaxStreams)] != "specs/to-b-2.yaml" {
		t.Errorf("got %d streams", len(got.streams))
	}
}

func TestWhatChangedItsRecordsIsHeldBack(t *testing.T) {
	got := run(t, twoClusters, simple("sealed", `"metadata": {"system.destination.encryptionRequired": "true"}`)+simple("opened", `"metadata": {"system.source.decryptionRequired": "true"}`)+
		simple("avro", `"destination": {"payloadSerDe": "avro"}`)+simple("clear", `"metadata": {"system.destination.encryptionRequired": "false"}`))
	for name, needed := range map[string]string{"sealed": "encryption", "opened": "decryption", "avro": "a SerDe"} {
		if got.files[name] != "held/"+name+".yaml" || !strings.HasPrefix(got.streams[name].Labels["in-brooklin"], "needed "+needed) ||
			!strings.Contains(got.documents["held/"+name+".json"], `"Status": "STOPPED"`) {
			t.Errorf("%s is in %s, as %+v, beside %v", name, got.files[name], got.streams[name], got.documents)
		}
	}
	if got.files["clear"] != "specs/to-b.yaml" || len(got.documents) != 4 || got.documents["datastreams/clear.json"] == "" {
		t.Errorf("clear is in %s, beside %v", got.files["clear"], got.documents)
	}
}

func TestSettingsThatDoNothingHereAreListed(t *testing.T) {
	run(t, twoClusters, simple("x", `"metadata": {"numTasks": "3", "system.enableTopicAutoCreation": "false"}`)).
		tells(t, "dropped answer1:1: datastream x: metadata numTasks", "datastream x: metadata system.enableTopicAutoCreation is ignored")
}

func TestTheConsoleLeavesItsPortToTheAPI(t *testing.T) {
	if got := run(t, twoClusters+"@@httpPort=8080"); got.Listen != "127.0.0.1:8081" || got.Brooklin.Listen != "127.0.0.1:8080" {
		t.Errorf("the console is on %s, and the API on %s", got.Listen, got.Brooklin.Listen)
	}
}
