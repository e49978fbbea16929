package datastreams

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/datastream"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

func invalid(format string, args ...any) error {
	return service.Errorf(service.Invalid, format, args...)
}

// wish is a datastream that has been checked.
type wish struct {
	datastream.Conversion
	destination string
}

func (w wish) stream() kafka.Stream {
	return w.Stream.Resolve("", w.destination, "")
}

func (w wish) asked() store.Asked {
	return store.Asked{Stream: new(w.stream()), Source: w.Source, Destination: w.Destination}
}

// is reports whether a stream is what is wished for. A wish knows its clusters only by name.
func (w wish) is(stream kafka.Stream) bool {
	stream.SourceID, stream.DestinationID = "", ""
	return w.stream().Equal(stream)
}

// convert makes the checks that need no cluster.
func (s *Service) convert(actor service.Actor, d datastream.Datastream, options datastream.Options) (wish, error) {
	options.TransportProvider = s.options.TransportProvider
	var secrets []string
	d.Metadata, secrets = withoutSecrets(d.Metadata)
	c, err := datastream.ToStream(d, options)
	c.Warnings = append(c.Warnings, secrets...)
	_, numTasks := d.Metadata[datastream.KeyNumTasks]
	switch {
	case err != nil:
		return wish{}, invalid("%v", err)
	case strings.TrimSpace(c.Stream.Labels[datastream.KeyOwner]) == "":
		return wish{}, invalid("metadata %s is required, and can't be empty", datastream.KeyOwner)
	case numTasks:
		return wish{}, invalid("metadata %s belongs to the server, and can't be set; %s limits the workers", datastream.KeyNumTasks, datastream.KeyMaxTasks)
	case len(c.Unsupported) > 0:
		return wish{}, invalid("not supported: %s", strings.Join(c.Unsupported[:min(5, len(c.Unsupported))], "; "))
	}
	w, known := wish{c, c.Stream.Clusters[0]}, s.clusters.NamesFor(actor)
	if !slices.Contains(known, c.Stream.Source) {
		return w, invalid("connectorName is unknown: %s", service.NoSuchCluster(c.Stream.Source, known))
	}
	if !slices.Contains(known, w.destination) {
		return w, invalid("transportProviderName is unknown: %s", service.NoSuchCluster(w.destination, known))
	}
	return w, nil
}

// withoutSecrets keeps a password out of the spec, the plan and the audit log, where labels go.
func withoutSecrets(metadata datastream.Metadata) (kept datastream.Metadata, warnings []string) {
	kept = maps.Clone(metadata)
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if name := strings.TrimSpace(key); name != datastream.KeyGroupID && !strings.HasPrefix(name, "kastellan.") &&
			(conn.NamesSecret(name) || strings.Contains(strings.ToLower(metadata[key]), "password=")) {
			delete(kept, key)
			warnings = append(warnings, "metadata "+usertext.Quote(key)+" is left out, since it may be a secret")
		}
	}
	return kept, warnings
}

// settleSource converts again, now with the topics that a bare dot could match. Those outside the actor's grants don't count.
func (s *Service) settleSource(ctx context.Context, actor service.Actor, d datastream.Datastream, w wish) (wish, error) {
	source, err := s.clusters.Sources().Read(ctx, w.Stream.Source, kafka.Scope{})
	if err != nil {
		return w, err
	}
	seen := actor.Rights.On(grants.Viewer, w.Stream.Source)
	topics := slices.DeleteFunc(slices.Collect(maps.Keys(source.Topics)), func(topic string) bool { return !seen.Cover(topic) })
	return s.convert(actor, d, datastream.Options{SourceTopics: topics})
}

// mustBelong refuses a connection string with a host of another cluster, since its writer then has another cluster in mind.
func (s *Service) mustBelong(ctx context.Context, actor service.Actor, field, cluster string, role kafka.LoginRole, c datastream.Connection) error {
	foreign, unread := s.clusters.Foreign(ctx, actor, cluster, c.Brokers)
	if len(foreign) == 0 {
		return nil
	}
	if unread != nil {
		return service.Errorf(service.Unavailable, "%s.connectionString has the host %s, which is not a bootstrap server of cluster %s, and its other brokers aren't known now: %s",
			field, usertext.JoinSome(foreign, 5), cluster, service.AsError(unread).Message)
	}
	return invalid("%s.connectionString has the foreign host %s, which is not a broker of cluster %s; its bootstrap servers are %s",
		field, usertext.JoinSome(foreign, 5), cluster, usertext.Join(s.clusters.Connection(cluster, role).Brokers))
}

// schemeWarnings are for a caller who believes that a string turns TLS on.
func (s *Service) schemeWarnings(w wish) (warnings []string) {
	check := func(c datastream.Connection, cluster string, role kafka.LoginRole) {
		if c.Secure && !s.clusters.Connection(cluster, role).Secure {
			warnings = append(warnings, "kafkassl:// turns nothing on, and the settings of cluster "+cluster+" have no TLS")
		}
	}
	check(w.Source, w.Stream.Source, kafka.ReadLogin)
	check(w.Destination, w.destination, kafka.WriteLogin)
	return warnings
}

// lookUp gives the selected partitions that the source has. A topic that it lacks is a mistake, as is one that the stream doesn't copy.
func (s *Service) lookUp(ctx context.Context, stream kafka.Stream, selected datastream.Selection) (partitions []kafka.TopicPartition, err error) {
	matches := stream.Matcher()
	if i := slices.IndexFunc(selected.Topics, func(topic string) bool { return !matches(topic) }); i >= 0 {
		return nil, invalid("datastream %s copies no topic %s", stream.Name, usertext.Quote(selected.Topics[i]))
	}
	if len(selected.Topics) == 0 {
		return nil, nil
	}
	source, err := s.clusters.Sources().Read(ctx, stream.Source, kafka.Scope{})
	if err != nil {
		return nil, service.Errorf(service.Unavailable, "the partitions of %s can't be looked up: %s", usertext.JoinSome(selected.Topics, 5), service.AsError(err).Message)
	}
	for _, name := range selected.Topics {
		topic, exists := source.Topics[name]
		if !exists {
			return nil, invalid("the partitions of %s can't be looked up: cluster %s lists no such topic", name, stream.Source)
		}
		for number := range topic.Partitions {
			if p := (kafka.TopicPartition{Topic: name, Partition: int32(number)}); selected.Has(p) {
				partitions = append(partitions, p)
			}
		}
	}
	return partitions, nil
}
