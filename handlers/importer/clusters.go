package importer

import (
	"slices"
	"strconv"

	"kastellan/kafka/usertext"
)

// cluster is an entry of the configuration. It has a login to read with, to write with, or both.
type cluster struct {
	name        string
	read, write *site
}

// makeClusters gives each connector and provider a cluster of its name, so that scripts can go on sending that.
func (r *run) makeClusters() {
	if r.server == nil {
		for _, s := range r.saved {
			if s.from != nil {
				s.from.cluster, s.to.cluster = s.from.name, s.to.name
			}
		}
		r.tell(Check, Place{}, "with no server.properties, each connector is taken for a mirror connector with Brooklin's defaults, and it and each provider for a cluster of that name")
		return
	}
	for _, provider := range r.server.providers {
		r.placeProvider(provider)
	}
	for _, connector := range r.server.connectors {
		r.placeConnector(connector)
	}
	placed := slices.Clone(r.clusters)
	reads, writes := sitesOf(placed, func(c *cluster) *site { return c.read }), sitesOf(placed, func(c *cluster) *site { return c.write })
	for _, c := range placed {
		if c.read == nil {
			c.read = r.partner(c, c.write, reads)
		} else if c.write == nil {
			c.write = r.partner(c, c.read, writes)
		}
	}
}

func sitesOf(clusters []*cluster, pick func(*cluster) *site) (sites []*site) {
	for _, c := range clusters {
		if s := pick(c); s != nil {
			sites = append(sites, s)
		}
	}
	return sites
}

func (r *run) clusterNamed(name string) *cluster {
	if i := slices.IndexFunc(r.clusters, func(c *cluster) bool { return c.name == name }); i >= 0 {
		return r.clusters[i]
	}
	return nil
}

// addCluster takes the endpoint's name if that is free, and otherwise one that no endpoint has.
func (r *run) addCluster(s *site) *cluster {
	s.cluster = s.name
	for n := 2; r.clusterNamed(s.cluster) != nil || s.cluster != s.name && named(slices.Concat(r.server.connectors, r.server.providers), s.cluster) != nil; n++ {
		// A cluster's name has at most 63 characters.
		s.cluster = s.name[:min(len(s.name), 55)] + "-" + strconv.Itoa(n)
	}
	if s.cluster != s.name {
		field := map[role]string{connectorRole: "connectorName", providerRole: "transportProviderName"}[s.role]
		r.tell(Check, s.at, "%s reaches %s, with no address in common with cluster %s, so that is cluster %s; if the two differ, scripts must send this name as the %s",
			s.endpoint, usertext.JoinSome(s.addresses, 3), s.name, s.cluster, field)
	}
	c := &cluster{name: s.cluster}
	r.clusters = append(r.clusters, c)
	return c
}

func (r *run) placeProvider(provider *endpoint) {
	for _, s := range provider.sites {
		r.addCluster(s).write = s
	}
	if len(provider.sites) > 0 || provider.foreign != "" {
		return
	}
	if twin := named(r.server.connectors, provider.name); twin != nil && len(twin.sites) == 1 {
		s := r.borrow(provider, twin.sites[0])
		r.addCluster(s).write = s
	} else {
		r.leaveOutNowhere(provider)
	}
}

func (r *run) placeConnector(connector *endpoint) {
	twin := r.clusterNamed(connector.name)
	if len(connector.sites) == 0 && connector.foreign == "" {
		if twin == nil {
			r.leaveOutNowhere(connector)
			return
		}
		connector.sites = []*site{r.borrow(connector, twin.write)}
	}
	for _, s := range connector.sites {
		if twin != nil && twin.read == nil && r.areOne(s, twin.write) {
			twin.read, s.cluster = s, twin.name
		} else {
			r.addCluster(s).read = s
		}
	}
}

// areOne judges a connector and the provider of its name. Nothing here can ask a broker, but the console will.
func (r *run) areOne(read, write *site) bool {
	switch {
	case read.meets(write.addresses):
		return true
	case len(read.sites) > 1, slices.ContainsFunc(r.saved, func(s *saved) bool { return s.from == read && s.to == write }):
		return false
	}
	r.tell(Check, read.at, "%s and the provider of that name have no address in common, and are taken for one cluster; "+
		"if they are two, the console refuses the read login: give the connector another name, also in the datastreams, and import again", read.endpoint)
	return true
}

// borrow gives an endpoint that nothing says the addresses of those of its namesake.
func (r *run) borrow(e *endpoint, from *site) *site {
	r.tell(Check, e.at, "%s has no %s and no saved datastream, so it is given the addresses of the %s of that name", e, keyServers, from.role)
	return &site{endpoint: e, addresses: from.addresses, secure: from.secure}
}

func (r *run) leaveOutNowhere(e *endpoint) {
	r.tell(LeftOut, e.at, "%s: nothing says where its brokers are; add %s, or import a saved datastream of it as well", e, e.clientPrefix()+keyServers)
}

// partner finds the other login of a cluster whose name is in only one of Brooklin's lists. Of several it takes none.
func (r *run) partner(c *cluster, own *site, others []*site) *site {
	found := slices.DeleteFunc(slices.Clone(others), func(s *site) bool { return !s.meets(own.addresses) })
	if len(found) != 1 {
		return nil
	}
	r.tell(Check, own.at, "cluster %s also gets the login of %s, which has the same brokers as %s", c.name, found[0].endpoint, own.endpoint)
	return found[0]
}
