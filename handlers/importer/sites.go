package importer

import (
	"cmp"
	"slices"
	"strings"

	"kastellan/kafka/datastream"
)

// site is a Kafka cluster as one connector or provider reaches it. One with no bootstrap.servers goes where
// each datastream's connection string says, so it can have several.
type site struct {
	*endpoint
	addresses []string
	// secure is whether a connection string says kafkassl.
	secure bool
	// cluster is its name in the configuration.
	cluster string
}

func (s *site) meets(addresses []string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool {
		return slices.ContainsFunc(s.addresses, func(own string) bool { return datastream.BrokerKey(own) == datastream.BrokerKey(address) })
	})
}

func (s *site) learn(addresses []string) {
	for _, address := range addresses {
		if !s.meets([]string{address}) {
			s.addresses = append(s.addresses, address)
		}
	}
}

// visit records where a datastream takes an endpoint. Connection strings that share an address lead to one cluster.
func (e *endpoint) visit(c datastream.Connection) {
	joined := &site{endpoint: e, secure: c.Secure}
	addresses := c.Brokers
	if e.brokers != nil {
		addresses = e.brokers
	}
	first := slices.IndexFunc(e.sites, func(s *site) bool { return s.meets(addresses) })
	if first < 0 {
		first = len(e.sites)
	}
	e.sites = slices.DeleteFunc(e.sites, func(s *site) bool {
		if !s.meets(addresses) {
			return false
		}
		joined.learn(s.addresses)
		joined.secure = joined.secure || s.secure
		return true
	})
	joined.learn(addresses)
	e.sites = slices.Insert(e.sites, first, joined)
}

func (e *endpoint) siteOf(c datastream.Connection) *site {
	return e.sites[max(0, slices.IndexFunc(e.sites, func(s *site) bool { return s.meets(c.Brokers) }))]
}

// link finds where each datastream reads and writes.
func (r *run) link() {
	var connectors, providers []*endpoint
	if r.server != nil {
		connectors, providers = r.server.connectors, r.server.providers
	}
	for _, e := range slices.Concat(connectors, providers) {
		if e.brokers != nil {
			e.visit(datastream.Connection{})
		}
	}
	ends := map[*saved][2]*endpoint{}
	for _, s := range r.saved {
		if r.server != nil {
			s.TransportProviderName = cmp.Or(s.TransportProviderName, r.server.defaultProvider.value)
		}
		from, to := r.endOf(s, connectorRole, connectors, s.ConnectorName), r.endOf(s, providerRole, providers, s.TransportProviderName)
		if from != nil && to != nil && r.readConnections(s, to) {
			from.visit(s.source)
			to.visit(s.destination)
			ends[s] = [2]*endpoint{from, to}
		}
	}
	for s, end := range ends {
		s.from, s.to = end[0].siteOf(s.source), end[1].siteOf(s.destination)
	}
}

// endOf is nil for a datastream that must be left out.
func (r *run) endOf(s *saved, role role, all []*endpoint, name string) *endpoint {
	e, wanted := named(all, name), &endpoint{role: role, name: name}
	switch {
	case name == "":
		r.tell(LeftOut, s.at, "%s: it names no %s, and there is no default", s, role)
	case r.server == nil:
		return wanted
	case e == nil:
		r.tell(LeftOut, s.at, "%s: %s has no %s", s, r.server.file, wanted)
	case e.foreign != "":
		r.tell(LeftOut, s.at, "%s: its %s is not for Kafka", s, e)
	default:
		return e
	}
	return nil
}

func (r *run) readConnections(s *saved, to *endpoint) bool {
	if !r.readConnection(s, "source", s.Source.ConnectionString, &s.source) {
		return false
	}
	if s.Destination != nil && strings.TrimSpace(s.Destination.ConnectionString) != "" {
		return r.readConnection(s, "destination", s.Destination.ConnectionString, &s.destination)
	}
	if r.server != nil && to.brokers == nil {
		r.tell(LeftOut, s.at, "%s: it has no destination, and its %s has no %s", s, to, keyServers)
		return false
	}
	return true
}

func (r *run) readConnection(s *saved, field, text string, into *datastream.Connection) bool {
	var err error
	switch *into, err = datastream.ParseConnection(text); {
	case err == nil:
	case r.server == nil && !strings.HasPrefix(strings.TrimSpace(text), "kafka"):
		// Only the server.properties would have told what its connector is.
		r.tell(LeftOut, s.at, "%s: its %s is not Kafka", s, field)
	default:
		r.fail(s.at, "%s: %s.connectionString: %v", s, field, err)
	}
	return err == nil
}
