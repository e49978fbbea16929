package web

import (
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/importer"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/spec"
)

const importedServer = `@connectorNames=east
@transportProviderNames=west
@connector.east.factoryClassName=com.linkedin.datastream.connectors.kafka.CLASS
@connector.east.consumer.bootstrap.servers=EAST
@transportProvider.west.factoryClassName=com.linkedin.datastream.kafka.KafkaTransportProviderAdminFactory
@transportProvider.west.bootstrap.servers=WEST
`

func TestPostingAnImportedDatastreamGivesTheStreamOfItsSpec(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	const mirror = "mirrormaker.KafkaMirrorMakerConnectorFactory"
	for name, c := range map[string]struct {
		class, settings, topic, fields, paused string
		status                                 datastream.Status
	}{
		"grouped": {
			mirror, "@connector.east.consumer.group.id=all\n@connector.east.consumer.auto.offset.reset=latest\n@connector.east.strategy.maxTasks=3", "clicks",
			`"Status": "PAUSED", "metadata": {"owner": "a", "numTasks": "3", "group.id": "own", "system.pausedSourcePartitions": "{\"clicks\":[\"*\"],\"gone\":[\"1\"]}"}`,
			`{"clicks":["0","1","2","3"]}`, datastream.Paused,
		},
		"plain": {"KafkaConnectorFactory", "", "shop.orders", `"Status": "STOPPED", "destination": {"connectionString": "kafka://WEST/orders"}, "metadata": {"owner": "a"}`, "{}", datastream.Stopped},
		"ready": {mirror, "", "shop.re.*", `"Status": "READY", "destination": {"connectionString": "kafka://WEST/dr.*"}, "metadata": {"owner": "a"}`, "{}", datastream.Ready},
	} {
		fill := strings.NewReplacer("@", "brooklin.server.", "CLASS", c.class, "EAST", m.east.ListenAddrs()[0], "WEST", m.west.ListenAddrs()[0]).Replace
		saved := `{"name": "` + name + `", "connectorName": "east", "transportProviderName": "west", "source": {"connectionString": "kafka://EAST/` + c.topic + `"}, ` + c.fields + "}"
		result := must(importer.Import([]importer.Input{{Name: "server", Content: []byte(fill(importedServer + c.settings))}, {Name: "saved", Content: []byte(fill(saved))}},
			importer.Options{Check: func(map[string]string) ([]string, error) { return nil, nil }}))
		var want spec.Stream
		for _, file := range result.Files {
			switch {
			case file.Name == "datastreams/"+name+".json":
				m.anonymous.send(http.MethodPost, "/datastream", file.Content).want(t, http.StatusCreated)
			case file.Name != importer.ConfigFile && !file.Private:
				parsed, _ := spec.Parse([]byte(file.Content))
				want = parsed.Streams[0]
			}
		}
		m.anonymous.reads(t, name, c.status)
		got := must(m.db.Stream(t.Context(), name))
		if !got.Equal(want.Resolve(got.SourceID, "west", got.DestinationID)) || datastream.FormatPaused(got.Control.Paused) != c.paused {
			t.Errorf("got %+v, and the spec has %+v", got, want)
		}
		if got.Control.Mode != kafka.ModeRunning {
			m.anonymous.act(name, "resume", "").want(t, http.StatusOK)
		}
	}
	m.task("plain", "OK", "running")
}
