package importer

import (
	"encoding/json"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/datastream"
)

// DocumentsFolder has a datastream to POST for each stream.
const DocumentsFolder = "datastreams"

// writeDocuments is for streams that scripts update or delete. The saved JSON won't do, since it lacks what the connector's settings added.
func (r *run) writeDocuments(streams []*stream) {
	for _, s := range streams {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(s.document()) // Strings always encode.
		file := File{Name: r.freeName(DocumentsFolder+"/"+s.Stream.Name, ".json"), Content: text.String()}
		if len(s.Transforms) > 0 {
			file.Name, file.About = r.freeName("held/"+s.Stream.Name, ".json"), "a datastream to POST, which begins stopped"
		}
		r.Files = append(r.Files, file)
	}
}

// document asks the API for the stream that the spec has, held as it was in Brooklin.
func (s *stream) document() datastream.Datastream {
	resolved := s.Stream.Resolve("", s.to.cluster, "")
	// A connector with its own bootstrap.servers ignores a datastream's hosts, which the API would refuse.
	facts := datastream.Facts{
		Source: datastream.Connection{Secure: s.source.Secure, Brokers: s.from.addresses}, Owner: "imported",
		Destination: datastream.Connection{Secure: s.destination.Secure, Brokers: s.to.addresses},
	}
	switch {
	case len(s.Transforms) > 0, !flows(s.status) && s.status != datastream.Paused:
		facts.Status = datastream.Stopped
	case s.status == datastream.Paused:
		facts.Status = datastream.Paused
	}
	d := datastream.FromStream(resolved, facts)
	for _, key := range []string{datastream.KeyCreated, datastream.KeyBrokers, datastream.KeyTaskPrefix, datastream.KeyConnectorManaged, datastream.KeyUserManaged} {
		delete(d.Metadata, key)
	}
	if resolved.Rename == "" {
		d.Destination = nil
	}
	// Brooklin lets a topic be paused that the stream doesn't copy.
	matches := resolved.Matcher()
	paused := datastream.Selection{
		Partitions: slices.DeleteFunc(slices.Clone(s.Paused.Partitions), func(p kafka.TopicPartition) bool { return !matches(p.Topic) }),
		Whole:      slices.DeleteFunc(slices.Clone(s.Paused.Whole), func(topic string) bool { return !matches(topic) }),
	}
	if len(paused.Partitions)+len(paused.Whole) > 0 {
		d.Metadata[datastream.KeyPaused] = paused.Format()
	}
	return d
}
