package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
)

const serverPrefix = "brooklin.server."

// server is a server.properties. A key is taken out of rest once it has found its place, so that none is lost unsaid.
type server struct {
	file  string
	lines map[string][]int
	rest  map[string]string

	name, csvDir    string
	port            int
	defaultProvider setting
	// The two kinds have separate names.
	connectors, providers []*endpoint
}

// setting is a line of the file. Its key is set even if the file lacks it.
type setting struct {
	key, value string
	at         Place
}

func (s *server) take(key string) setting {
	found := setting{key: key, value: s.rest[key], at: Place{File: s.file}}
	if lines := s.lines[key]; len(lines) > 0 {
		found.at.Line = lines[len(lines)-1]
	}
	delete(s.rest, key)
	return found
}

// takeAll goes by the keys that start with a prefix.
func (s *server) takeAll(prefix string) (all []setting) {
	for _, key := range slices.Sorted(maps.Keys(s.rest)) {
		if strings.HasPrefix(key, prefix) {
			all = append(all, s.take(key))
		}
	}
	return all
}

// plain reads a value that is no secret, and may be repeated.
func (r *run) plain(s setting) string {
	if strings.Contains(s.value, "=") || strings.Contains(s.value, serverPrefix) {
		// The line that it has swallowed may have a password.
		r.fail(s.at, "%s runs on into another key; look for a backslash at the end of the line, or a lost line break", s.key)
		return ""
	}
	if strings.Contains(s.value, usertext.Unreadable) {
		r.fail(s.at, "%s has characters that can't be read", s.key)
		return ""
	}
	return strings.TrimSpace(s.value)
}

func (r *run) number(s setting, bits int) int {
	text := r.plain(s)
	number, err := strconv.ParseUint(text, 10, bits)
	if text != "" && err != nil {
		r.fail(s.at, "%s is %s, but must be a whole number below %s", s.key, usertext.Quote(text), usertext.Number(1<<bits))
		return 0
	}
	return int(number) //nolint:gosec // It has at most 31 bits.
}

func (r *run) readServer(input Input) {
	properties, err := conn.ParseProperties(input.Content)
	s := &server{file: input.Name, lines: conn.PropertyLines(input.Content), rest: properties}
	whole := Place{File: input.Name}
	if err != nil {
		r.fail(whole, "%v", err)
		return
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(properties)), func(key string) bool { return strings.HasPrefix(key, serverPrefix) }) {
		r.fail(whole, "this is neither JSON, which starts with { or [, nor Brooklin's server.properties, whose keys start with %s", serverPrefix)
		return
	}
	if r.server != nil {
		r.fail(whole, "%s is a server.properties too; import each Brooklin cluster by itself", r.server.file)
		return
	}
	r.server = s
	for _, key := range slices.Sorted(maps.Keys(s.lines)) {
		if lines := s.lines[key]; len(lines) > 1 && isKey(key) {
			r.tell(Check, Place{s.file, lines[len(lines)-1]}, "%s is also on line %d; the last one counts, as in Brooklin", key, lines[0])
		}
	}
	s.name, s.csvDir = r.plain(s.take(serverPrefix+"coordinator.cluster")), r.plain(s.take(serverPrefix+"csvMetricsDir"))
	s.port = r.number(s.take(serverPrefix+"httpPort"), 16)
	s.defaultProvider = s.take(serverPrefix + "coordinator.defaultTransportProviderName")
	s.defaultProvider.value = r.plain(s.defaultProvider)
	s.connectors = r.endpoints(connectorRole, "connectorNames", "connector.")
	s.providers = r.endpoints(providerRole, "transportProviderNames", "transportProvider.")
	if len(s.connectors)+len(s.providers) == 0 && len(r.mistakes) == 0 {
		r.fail(whole, "%sconnectorNames and %[1]stransportProviderNames name nothing to import", serverPrefix)
	}
	for _, left := range s.takeAll("") {
		r.drop(left, strings.TrimPrefix(left.key, serverPrefix))
	}
}

func (r *run) endpoints(role role, namesKey, prefix string) (all []*endpoint) {
	list := r.server.take(serverPrefix + namesKey)
	for name := range strings.SplitSeq(r.plain(list), ",") {
		if name = strings.TrimSpace(name); name != "" && named(all, name) == nil {
			all = append(all, &endpoint{role: role, name: name, at: list.at, prefix: serverPrefix + prefix + name + "."})
		}
	}
	// The keys of a.b also start as those of a do.
	for _, e := range slices.SortedStableFunc(slices.Values(all), func(a, b *endpoint) int { return cmp.Compare(len(b.name), len(a.name)) }) {
		r.readEndpoint(e)
	}
	return all
}

var keyShape = regexp.MustCompile(`^(?:brooklin\.server|[a-z]+\.[a-z]+)(?:\.[\w-]+)+$`)

// isKey tells a key from what may be a password on a line of its own.
func isKey(text string) bool {
	return keyShape.MatchString(text)
}

// instead says what there is in the place of a setting, by the start of its key after the prefix.
var instead = [][2]string{
	{"coordinator.zk", "there is no ZooKeeper"},
	{"zookeeper.", "there is no ZooKeeper"},
	{"assignmentStrategyFactory", "the source's group coordinator shares out the partitions"},
	{"strategy.", "the source's group coordinator shares out the partitions"},
	{"enablePartitionAssignment", "the source's group coordinator shares out the partitions; Brooklin's tasks aren't members of the group, so a plan can't tell that they still run"},
	{"commitIntervalMs", "checkpoints are written about every second"},
	{"pausePartitionOnError", "a partition that can't be copied halts by itself"},
	{"authorizerName", "people's grants decide who may make a stream"},
	{"topic.", "a new copy gets its source's settings, unless a spec declares it"},
	{"topicManager", "a new copy gets its source's settings, unless a spec declares it"},
	{"compression.", "records keep their codec"},
	{"isolation.level", "only committed records are copied"},
	{"partitioner.", "by key, records go where Kafka's default partitioner puts them, which may be elsewhere than with this setting"},
	{"interceptor.", "records are copied as they are"},
	{"serde", "records are copied as they are"},
	{"connector.", "it belongs to none of connectorNames"},
	{"transportProvider.", "it belongs to none of transportProviderNames"},
}

// drop lists a key, and never its value.
func (r *run) drop(s setting, suffix string) {
	i := slices.IndexFunc(instead, func(pair [2]string) bool { return strings.HasPrefix(suffix, pair[0]) })
	switch {
	case !isKey(s.key):
		r.tell(Dropped, s.at, "a line that has no key of Brooklin's")
	case i < 0:
		r.tell(Dropped, s.at, "%s", s.key)
	case strings.HasPrefix(suffix, "partitioner."):
		r.tell(Check, s.at, "%s is dropped: %s", s.key, instead[i][1])
	default:
		r.tell(Dropped, s.at, "%s: %s", s.key, instead[i][1])
	}
}
