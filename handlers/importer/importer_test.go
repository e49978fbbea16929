package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kastellan/handlers/importer"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/spec"
	"kastellan/store/config"
)

const password = "hunter2"

// properties spells out the keys' prefixes, and the classes.
var properties = strings.NewReplacer(
	"@c.", "brooklin.server.connector.", "@p.", "brooklin.server.transportProvider.", "@@", "brooklin.server.",
	":mirror", ".factoryClassName=com.linkedin.datastream.connectors.kafka.mirrormaker.KafkaMirrorMakerConnectorFactory",
	":plain", ".factoryClassName=com.linkedin.datastream.connectors.kafka.KafkaConnectorFactory",
	":kafka", ".factoryClassName=com.linkedin.datastream.kafka.KafkaTransportProviderAdminFactory",
).Replace

// twoClusters has seven lines.
const twoClusters = `@@coordinator.cluster=mirrors
@@connectorNames=a
@@transportProviderNames=b
@c.a:mirror
@c.a.consumer.bootstrap.servers=a1:9092
@p.b:kafka
@p.b.bootstrap.servers=b1:9092
`

// datastream takes more fields, as JSON.
func datastream(name, connector, provider, source string, more ...string) string {
	return fmt.Sprintf(`{"name": %q, "connectorName": %q, "transportProviderName": %q, "source": {"connectionString": %q}%s}`+"\n",
		name, connector, provider, "kafka://"+source, strings.Join(append([]string{""}, more...), ", "))
}

func simple(name string, more ...string) string {
	return datastream(name, "a", "b", "a1:9092/"+name, more...)
}

// imported is a result as the console reads it.
type imported struct {
	config.Config
	// streams are by name, and so are the files that have them.
	streams map[string]spec.Stream
	files   map[string]string
	notices string
	// documents are by file.
	documents map[string]string
}

func try(tb testing.TB, server string, answers ...string) (imported, error) {
	tb.Helper()
	var inputs []importer.Input
	if server != "" {
		inputs = append(inputs, importer.Input{Name: "server", Content: []byte(properties(server))})
	}
	for i, answer := range answers {
		inputs = append(inputs, importer.Input{Name: "answer" + strconv.Itoa(i+1), Content: []byte(answer)})
	}
	result, err := importer.Import(inputs, importer.Options{
		Approvals: 2, Locate: func(_, path string) string { return "/home/" + path },
		Check: func(properties map[string]string) ([]string, error) {
			settings, err := conn.FromProperties(properties)
			return settings.Ignored, err
		},
	})
	got := imported{streams: map[string]spec.Stream{}, files: map[string]string{}, documents: map[string]string{}}
	for _, notice := range result.Notices {
		got.notices += fmt.Sprintf("%s %s: %s\n", []string{"blocking", "left out", "held", "check", "dropped"}[notice.Kind], notice.At, notice.Text)
	}
	if err != nil {
		return got, err
	}
	dir := tb.TempDir()
	for _, file := range result.Files {
		path := filepath.Join(dir, file.Name)
		if _, taken := os.Stat(path); taken == nil || !filepath.IsLocal(file.Name) || os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(file.Content), 0o600) != nil {
			tb.Fatalf("%s can't be written", file.Name)
		}
		if !file.Private {
			got.files[""] += file.Content
		}
		if file.Private || file.Name == importer.ConfigFile {
			continue
		}
		if strings.HasSuffix(file.Name, ".json") {
			got.documents[file.Name] = file.Content
			continue
		}
		parsed, findings := spec.Check([]byte(file.Content))
		if findings.HasError() {
			tb.Fatalf("%v in\n%s", findings, file.Content)
		}
		for _, stream := range parsed.Streams {
			got.streams[stream.Name], got.files[stream.Name] = stream, file.Name
		}
	}
	if result.Files[0].Name == importer.ConfigFile && !strings.Contains(got.notices, "blocking server") {
		if got.Config, err = config.Load(filepath.Join(dir, importer.ConfigFile)); err != nil {
			tb.Fatalf("%v in\n%s", err, result.Files[0].Content)
		}
	}
	return got, nil
}

func run(t *testing.T, server string, answers ...string) imported {
	t.Helper()
	got, err := try(t, server, answers...)
	if err != nil {
		t.Fatal(err)
	}
	if public := got.notices + got.files[""]; strings.Contains(public, password) {
		t.Errorf("the password is in %s", public)
	}
	return got
}

func (got imported) tells(t *testing.T, notices ...string) {
	t.Helper()
	for _, notice := range notices {
		if !strings.Contains(got.notices, properties(notice)) {
			t.Errorf("want %q among\n%s", properties(notice), got.notices)
		}
	}
}

// has takes each cluster as its name and the servers of its own, read and write login.
func (got imported) has(t *testing.T, want ...string) {
	t.Helper()
	var clusters []string
	for _, c := range got.Clusters {
		words := []string{c.Name}
		for _, login := range []*conn.Settings{&c.Settings, c.Read, c.Write} {
			if words = append(words, "-"); login != nil {
				words[len(words)-1] = strings.Join(login.Servers, ",")
			}
		}
		clusters = append(clusters, strings.Join(words, " "))
	}
	if !slices.Equal(clusters, want) {
		t.Errorf("the clusters are %q, want %q", clusters, want)
	}
}

func TestMistakesHaveTheirPlaceAndKeepSecrets(t *testing.T) {
	for _, c := range [][3]string{
		{twoClusters + "@p.b.bootstrap.servers=s b1:9092", "", `server:8: @p.b.bootstrap.servers: "s b1" can't be a host's name`},
		{twoClusters + "@c.a.consumer.bootstrap.servers=a1", "", `server:8: @c.a.consumer.bootstrap.servers: "a1" has no port`},
		{twoClusters + "@p.b.bootstrap.servers=me:hunter2@b1:9092", "", "server:8: @p.b.bootstrap.servers: a broker has a login"},
		{twoClusters + "@p.b.bootstrap.servers=me:hunter2://x@b1:9092", "", "server:8: @p.b.bootstrap.servers: a broker has a login"},
		{twoClusters + "@p.b.bootstrap.servers=b1:9092\\\n@p.b.ssl.key.password=hunter2", "", "server:8: @p.b.bootstrap.servers runs on into another key"},
		{twoClusters + `@@csvMetricsDir=\ufffd`, "", "server:8: @@csvMetricsDir has characters that can't be read"},
		{twoClusters + "@@httpPort=99999", "", `server:8: @@httpPort is "99999"`},
		{twoClusters + "@c.a.consumer.auto.offset.reset=newest", "", "server:8: @c.a.consumer.auto.offset.reset is"},
		{twoClusters + "@@connectorNames=a,x", "", `server:8: connector x has no "@c.x.factoryClassName"`},
		{twoClusters + "@@connectorNames=../x\n@c.../x:mirror", "", "server:8: connector ../x can't become a cluster"},
		{"bootstrap.servers=a:1\nsasl.password=hunter2", "", "server: this is neither JSON, which starts with { or [, nor Brooklin's server.properties"},
		{"@@httpPort=1", "", "name nothing to import"},
		{twoClusters, properties(twoClusters), "answer1: server is a server.properties too"},
		{twoClusters, "\n", "answer1: this is empty"},
		{twoClusters, "[\n" + simple("x") + ",\n" + datastream("y", "a", "b", "s a1:9092/y") + "]", `answer1:4: datastream y: source.connectionString: "s a1" can't be`},
		{twoClusters, simple("x") + `  {"name": "y",}`, "answer1: malformed JSON at line 2, column 16"},
		{twoClusters, "[\n" + simple("x") + ",\n" + `{"metadata": {"maxTasks": 4}}]`, "answer1: malformed JSON at line 4, column 27: metadata"},
		{twoClusters, `{"elements": [` + simple("x"), "answer1: malformed JSON"},
		{twoClusters, `{"status": 500, "exceptionClass": "x"}`, "answer1:1: this is an error that Brooklin answered with"},
		{twoClusters, `{"clusterName": "x"}`, `answer1:1: this has no "elements"`},
		{twoClusters, `["x"]`, "answer1:1: this is neither a datastream"},
		{twoClusters, simple("x") + simple("x", `"Status": "PAUSED"`), "answer1:2: datastream x is also at answer1:1, and the two differ"},
		{"", `{"elements": []}`, "there is no datastream to import"},
	} {
		answers := slices.DeleteFunc([]string{c[1]}, func(answer string) bool { return answer == "" })
		if _, err := try(t, c[0], answers...); err == nil || !strings.Contains(err.Error(), properties(c[2])) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want %s", err, properties(c[2]))
		}
	}
}

// try checks that whatever is imported also loads.
func FuzzServerProperties(f *testing.F) {
	f.Add(twoClusters + "@@csvMetricsDir=/tmp/${x}\n@p.b.acks=all\n@@coordinator.defaultTransportProviderName=b")
	f.Add("@@connectorNames=a,a.b\n@@transportProviderNames=a\n@c.a:plain\n@c.a.b:mirror\n@p.a:kafka\n@p.a.security.protocol=ssl\n@p.a.client.id=\\ x")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "config.") || strings.Contains(text, "{aes") {
			t.Skip("loading it would read whatever the input names")
		}
		got, err := try(t, text, simple("x", `"destination": {"connectionString": "kafka://b1:9092/*"}`))
		if _, has := got.streams["x"]; err == nil && !has && !strings.Contains(got.notices, "left out answer1:1: datastream x") {
			t.Errorf("the datastream was lost unsaid: %s", got.notices)
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"elements": [` + simple("x", `"Status": "PAUSED", "metadata": {"group.id": "g ", "system.pausedSourcePartitions": "{\"x\":[\"1\"]}", "owner": "a\nb"}`) + `], "paging": {"start": 1}}`)
	f.Add("HTTP/1.1 200 OK\r\n\r\n[[" + simple("x") + "]]" + datastream("y", "a", "b", "a2:1/y.*", `"destination": {"connectionString": "kafka://b:1/p*"}`))
	f.Fuzz(func(t *testing.T, text string) {
		for _, server := range []string{twoClusters, ""} {
			got, _ := try(t, server, text)
			for _, stream := range got.streams {
				if stream.GroupID == "" || len(stream.Clusters) != 1 || stream.Partitioning != kafka.ByKey && stream.Partitioning != kafka.ByIdentity {
					t.Errorf("imported %+v", stream)
				}
			}
		}
	})
}
