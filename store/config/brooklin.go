package config

import (
	"regexp"
	"strings"

	"kastellan/kafka/usertext"
)

// Brooklin is the listener for Brooklin's /datastream API and /health.
type Brooklin struct {
	// Listen is empty if the API is off.
	Listen string
	// TLS has it speak HTTPS, with the configuration's certificate.
	TLS bool
	// AnonymousAs is the person whom callers with no token act as. Without one, they are refused.
	AnonymousAs string
	// DefaultTransportProvider is the destination of a datastream that names none.
	DefaultTransportProvider string
	// ClusterName is what /health calls this console.
	ClusterName string
	// Hosts are the names by which browsers with no token may reach the listener, besides addresses and names with no dot.
	Hosts []string
}

// DefaultBrooklinListen has Brooklin's customary port.
const DefaultBrooklinListen = "127.0.0.1:32311"

func (r *reader) brooklin(p pair) Brooklin {
	brooklin := Brooklin{Listen: DefaultBrooklinListen, ClusterName: "kastellan"}
	for _, field := range r.mapping(p.value, "brooklin", "listen", "tls", "anonymous_as", "default_transport_provider", "cluster_name", "hosts") {
		switch field.name {
		case "listen":
			brooklin.Listen = r.address(field)
		case "tls":
			brooklin.TLS = r.flag(field)
		case "anonymous_as":
			brooklin.AnonymousAs = r.text(field)
		case "cluster_name":
			brooklin.ClusterName = r.text(field)
		case "hosts":
			brooklin.Hosts = r.hosts(field)
		case "default_transport_provider":
			brooklin.DefaultTransportProvider = r.text(field)
			if err := CheckClusterName(brooklin.DefaultTransportProvider); brooklin.DefaultTransportProvider != "" && err != nil {
				r.fail(field.value, "%v", err)
			}
		}
	}
	return brooklin
}

var hostName = regexp.MustCompile(`^[a-z0-9_][a-z0-9._-]*$`)

func (r *reader) hosts(p pair) (hosts []string) {
	for host := range strings.SplitSeq(strings.ToLower(r.property(p)), ",") {
		if host = strings.TrimSuffix(strings.TrimSpace(host), "."); hostName.MatchString(host) {
			hosts = append(hosts, host)
		} else if host != "" {
			r.fail(p.value, "hosts has %s, but takes names alone, such as brooklin.example.com", usertext.Quote(host))
		}
	}
	return hosts
}
