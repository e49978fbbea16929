package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
	"kastellan/store/config"
)

type role string

const (
	connectorRole role = "connector"
	providerRole  role = "transport provider"
)

const (
	keyServers  = "bootstrap.servers"
	keyProtocol = "security.protocol"
)

// endpoint is a connector or a transport provider.
type endpoint struct {
	role         role
	name, prefix string
	at           Place
	// foreign is its class, if that is none for Kafka.
	foreign string
	// client has the Kafka client's properties that bear on the connection, by their own keys.
	client map[string]setting
	// brokers are its bootstrap.servers, which beat those of a connection string.
	brokers []string
	sites   []*site

	// The rest is a connector's. A plain one reads one topic, where the mirror connector reads a pattern.
	plain, hashesGroups bool
	start               kafka.Start
	maxTasks            int
	group               setting
}

func named(endpoints []*endpoint, name string) *endpoint {
	if i := slices.IndexFunc(endpoints, func(e *endpoint) bool { return e.name == name }); i >= 0 {
		return endpoints[i]
	}
	return nil
}

func (e *endpoint) String() string {
	return string(e.role) + " " + kafka.Visible(e.name)
}

func (e *endpoint) clientPrefix() string {
	if e.role == connectorRole {
		return e.prefix + "consumer."
	}
	return e.prefix
}

func (r *run) readEndpoint(e *endpoint) {
	factory := r.server.take(e.prefix + "factoryClassName")
	class := r.plain(factory)
	class = class[strings.LastIndexByte(class, '.')+1:]
	e.plain = class == "KafkaConnectorFactory"
	switch {
	case strings.TrimSpace(factory.value) == "":
		r.fail(e.at, "%s has no %s", e, usertext.Quote(factory.key))
		return
	case e.role == connectorRole && (e.plain || strings.HasSuffix(class, "KafkaMirrorMakerConnectorFactory")):
		r.readConnector(e)
	case e.role == providerRole && strings.HasSuffix(class, "KafkaTransportProviderAdminFactory"):
	default:
		e.foreign = usertext.Quote(class)
		r.tell(LeftOut, factory.at, "%s, with %s: only Kafka is copied, and %s is not one of Brooklin's classes for that",
			e, usertext.Count(1+len(r.server.takeAll(e.prefix)), "key"), e.foreign)
		return
	}
	if err := config.CheckClusterName(e.name); err != nil {
		r.fail(e.at, "%s can't become a cluster: %v; rename it, also in the datastreams", e, err)
	}
	r.readClient(e)
	for _, left := range r.server.takeAll(e.prefix) {
		r.drop(left, strings.TrimPrefix(left.key, e.prefix))
	}
}

func (r *run) readConnector(e *endpoint) {
	hashing, reset, tasks := r.server.take(e.prefix+"isGroupIdHashingEnabled"), r.server.take(e.prefix+"consumer.auto.offset.reset"), r.server.take(e.prefix+"strategy.maxTasks")
	e.hashesGroups, e.maxTasks = strings.EqualFold(r.plain(hashing), "true"), r.number(tasks, 31)
	e.group = r.server.take(e.prefix + "consumer.group.id")
	// Kafka's client trims it.
	e.group.value = r.plain(e.group)
	if e.start = kafka.Start(strings.ToLower(r.plain(reset))); !slices.Contains([]kafka.Start{"", kafka.Earliest, kafka.Latest, kafka.NoStart}, e.start) {
		r.fail(reset.at, "%s is %s, but must be earliest, latest or none", reset.key, usertext.Quote(string(e.start)))
	}
	for _, s := range []setting{hashing, reset, tasks, e.group} {
		if s.at.Line > 0 {
			r.tell(Check, s.at, "%s goes into the imported streams; a datastream that is created later doesn't get it", s.key)
		}
	}
	if e.plain {
		e.start = cmp.Or(e.start, kafka.Latest)
		r.tell(Check, e.at, "%s is a KafkaConnector, whose streams are imported with their partition numbers kept; a datastream that is created later gets the mirror connector's defaults", e)
	}
}

func (r *run) readClient(e *endpoint) {
	e.client = map[string]setting{}
	for _, s := range r.server.takeAll(e.clientPrefix()) {
		key := strings.TrimPrefix(s.key, e.clientPrefix())
		family, _, _ := strings.Cut(key, ".")
		switch {
		case key == keyServers:
			e.brokers = r.brokers(s)
		case key == "client.id", key == "request.timeout.ms" && isTimeout(s.value), isKey(s.key) && slices.Contains([]string{"security", "ssl", "sasl", "config"}, family):
			e.client[key] = s
		default:
			r.drop(s, key)
		}
	}
}

// isTimeout leaves out the endless ones that mirrors' producers are often given.
func isTimeout(text string) bool {
	millis, err := strconv.Atoi(strings.TrimSpace(text))
	return err == nil && millis >= 1000 && millis <= 300_000
}

func (r *run) brokers(s setting) []string {
	text := r.plain(s)
	if text == "" {
		return nil
	}
	items := strings.Split(text, ",")
	for i, item := range items {
		// Java's client takes, and ignores, a listener's name in front.
		if _, address, found := strings.Cut(item, "://"); found && !strings.Contains(text, "@") {
			items[i] = address
		}
	}
	brokers, err := datastream.ParseBrokers(strings.Join(items, ","))
	if err != nil {
		r.fail(s.at, "%s: %v", s.key, err)
	}
	return brokers
}
