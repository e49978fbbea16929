// Package config reads the server's configuration file.
package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/policy"
	"kastellan/kafka/usertext"
)

// DefaultListen is loopback, so that a console is never exposed by accident.
const DefaultListen = "127.0.0.1:8080"

// Config is the configuration, checked, with its paths resolved.
type Config struct {
	Listen   string
	DataDir  string
	Clusters []Cluster
	TLS      TLS
	Log      Log
	// TrustedProxies are the peers whose X-Forwarded-For and X-Request-Id are believed.
	TrustedProxies []netip.Prefix
	// Emergency allows emergency applies on the clusters that are added in the browser.
	Emergency bool
	Metrics   Metrics
	Brooklin  Brooklin
	SSO       SSO
	// DriftEvery is the time between a cluster's checks for drift, or 0 for none.
	DriftEvery time.Duration
	// NoLocalWorker has the console leave all copying to workers in other processes.
	NoLocalWorker bool
	// PublicURL is where people open the console, for the links in notifications. It has no slash at its end.
	PublicURL string
	// PathPrefix is the path that a proxy serves the console under, such as /kastellan, or empty.
	PathPrefix string
	Webhooks   []Webhook
	// Policies are those that clusters share, which can hold on the ones that are added in the browser too.
	Policies []policy.Shared
	// Throttle is for the clusters that have none of their own, or nil.
	Throttle *int64
	// ShutdownGrace is how long applies and streams get at a stop, or 0 for the default.
	ShutdownGrace time.Duration
}

// Metrics says what is reported, and to whom. With neither Listen nor Token, anyone who can reach the console can read /metrics.
type Metrics struct {
	// Listen is an address for /metrics alone, which the console's own then doesn't serve.
	Listen string
	// TLS has that address speak HTTPS, with the configuration's certificate.
	TLS bool
	// Token is the bearer token that a scrape must send.
	Token string
	// NoTopics leaves out the series that there is one of for each topic.
	NoTopics bool
	CSV      CSVReporter
}

// Cluster is a name for a Kafka cluster, with a way to reach it.
type Cluster struct {
	Name string
	// Approvals is how many a change needs.
	Approvals int
	// Emergency lets an admin apply without them.
	Emergency bool
	// Settings are the console's own login.
	Settings conn.Settings
	// Read and Write are the logins of streams, or nil where those use the console's.
	Read, Write *conn.Settings
	// Authorizer is what the operator says of it, for where a broker doesn't tell.
	Authorizer kafka.Authorizer
	// Policies are its own, beside the shared ones.
	Policies policy.Set
	// Throttle is the rate at which replicas are copied, in bytes a second or 0 for no limit. It is nil if the file doesn't say.
	Throttle *int64
	// Registry is nil if it has no Schema Registry, or if its properties name one with a RegistryProblem.
	Registry        *conn.Registry
	RegistryProblem string
}

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// CheckClusterName says why a text can't name a cluster.
func CheckClusterName(name string) error {
	if !clusterName.MatchString(name) {
		return errors.New(`a cluster's name has up to 63 letters, digits, ".", "_" and "-", and starts with a letter or digit`)
	}
	return nil
}

// Load reads a configuration file. It reports every mistake, each with its place.
func Load(path string) (Config, error) {
	return load(path, true)
}

// Outline reads only where the data is and what the clusters are called, for commands that need none of their secrets.
func Outline(path string) (Config, error) {
	return load(path, false)
}

func load(path string, whole bool) (Config, error) {
	file, err := readBounded(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	r := reader{path: path}
	config := Config{Listen: DefaultListen, DataDir: r.resolve("data"), DriftEvery: DefaultDriftEvery}
	pairs := r.mapping(r.root(file), "the configuration", "listen", "data_dir", "emergency_apply", "clusters", "metrics", "drift", "brooklin", "local_worker", "public_url", "path_prefix", "webhooks", "policies",
		"replication_throttle", "shutdown_grace", "tls", "trusted_proxies", "log", "sso")
	// This is the default of each cluster, wherever it stands in the file.
	if i := slices.IndexFunc(pairs, func(p pair) bool { return p.name == "emergency_apply" }); i >= 0 && whole {
		config.Emergency = r.flag(pairs[i])
	}
	for _, pair := range pairs {
		switch {
		case pair.name == "data_dir":
			config.DataDir = r.resolve(r.text(pair))
		case whole:
			r.set(&config, pair)
		case pair.name == "clusters":
			config.Clusters = clusterNames(pair)
		}
	}
	if i := slices.IndexFunc(pairs, func(p pair) bool { return p.name == "policies" }); i >= 0 && whole {
		config.Policies = r.sharedPolicies(pairs[i], config.Clusters)
	}
	r.checkFront(config, pairs)
	r.checkWayBack(config, pairs)
	return config, errors.Join(r.mistakes...)
}

// set reads a key that only Load needs.
func (r *reader) set(config *Config, p pair) {
	switch p.name {
	case "brooklin":
		config.Brooklin = r.brooklin(p)
	case "sso":
		config.SSO = r.sso(p)
	case "drift":
		config.DriftEvery = r.driftEvery(p)
	case "shutdown_grace":
		config.ShutdownGrace = r.shutdownGrace(p)
	case "local_worker":
		config.NoLocalWorker = !r.flag(p)
	case "public_url":
		config.PublicURL = r.publicURL(p)
	case "path_prefix":
		config.PathPrefix = r.pathPrefix(p)
	case "tls":
		config.TLS = r.tls(p)
	case "trusted_proxies":
		config.TrustedProxies = r.trustedProxies(p)
	case "log":
		config.Log = r.log(p)
	case "webhooks":
		config.Webhooks = r.webhooks(p)
	case "replication_throttle":
		config.Throttle = r.throttle(p)
	case "listen":
		config.Listen = r.address(p)
	case "metrics":
		config.Metrics = r.metrics(p)
	case "clusters":
		config.Clusters = r.clusters(p, config.Emergency)
	}
}

// resolve takes a path as relative to the configuration file.
func (r *reader) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}

func (r *reader) address(p pair) string {
	address := r.text(p)
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || portErr != nil) {
		r.fail(p.value, "%s is %s, but must be host:port, such as %s", p.name, usertext.Quote(address), DefaultListen)
	}
	return address
}

func (r *reader) clusters(p pair, emergency bool) []Cluster {
	if p.value.Kind != yaml.SequenceNode && !usertext.IsNull(p.value) {
		r.fail(p.value, `clusters must be a list; start each entry with "- "`)
		return nil
	}
	var clusters []Cluster
	for _, entry := range p.value.Content {
		cluster := r.cluster(entry, emergency)
		if cluster.Name != "" && slices.ContainsFunc(clusters, func(c Cluster) bool { return c.Name == cluster.Name }) {
			r.fail(entry, "there are two clusters named %s", cluster.Name)
		}
		clusters = append(clusters, cluster)
	}
	return clusters
}

// clusterNames leaves mistakes for Load to report.
func clusterNames(p pair) []Cluster {
	var lenient reader
	var clusters []Cluster
	for _, entry := range p.value.Content {
		for _, field := range lenient.mapping(entry, "a cluster") {
			if field.name == "name" {
				clusters = append(clusters, Cluster{Name: lenient.text(field)})
			}
		}
	}
	return clusters
}

func (r *reader) cluster(entry *yaml.Node, emergency bool) Cluster {
	cluster := Cluster{Approvals: 1, Emergency: emergency}
	before := len(r.mistakes)
	var own, read, write login
	for _, p := range r.mapping(entry, "a cluster", "name", "properties", "properties_file", "approvals", "emergency_apply", "replication_throttle",
		"read_properties", "read_properties_file", "write_properties", "write_properties_file", "super_users", "allow_everyone_if_no_acl_found", "policies", "schema_registry") {
		switch p.name {
		case "name":
			cluster.Name = r.text(p)
			if err := CheckClusterName(cluster.Name); cluster.Name != "" && err != nil {
				r.fail(p.value, "%v", err)
			}
		case "emergency_apply":
			cluster.Emergency = r.flag(p)
		case "super_users":
			cluster.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: r.superUsers(p), From: kafka.FromSettings}
		case "allow_everyone_if_no_acl_found":
			cluster.Authorizer.AllowEveryone = kafka.Setting[bool]{Value: r.flag(p), From: kafka.FromSettings}
		case "policies":
			cluster.Policies = r.ownPolicies(p)
		case "replication_throttle":
			cluster.Throttle = r.throttle(p)
		case "schema_registry":
			cluster.Registry = r.registry(p)
		case "approvals":
			cluster.Approvals = r.count(p)
		case "properties", "properties_file":
			r.addTo(&own, p)
		case "read_properties", "read_properties_file":
			r.addTo(&read, p)
		case "write_properties", "write_properties_file":
			r.addTo(&write, p)
		}
	}
	switch {
	case len(r.mistakes) > before:
	case cluster.Name == "":
		r.fail(entry, "this cluster has no name")
	case own.at == nil:
		r.fail(entry, "cluster %s needs properties or properties_file", cluster.Name)
	default:
		if cluster.Settings = r.settings(entry, "cluster "+cluster.Name, own, nil); len(r.mistakes) == before {
			cluster.Read, cluster.Write = r.streamLogin(cluster, "read", read), r.streamLogin(cluster, "write", write)
		}
		if cluster.Registry == nil {
			r.registryInProperties(&cluster, own)
		}
	}
	return cluster
}
