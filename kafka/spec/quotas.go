package spec

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Quota is a declared quota. A disabled one has no values.
type Quota struct {
	kafka.Quota
	// Disabled means that the entity must have no quota at all.
	Disabled bool     `json:"disabled,omitempty"`
	Clusters Clusters `json:"clusters,omitzero"`
	kafka.Position
}

// defaultOf starts the key that names a default. A key of its own can't be taken for a name, or come from a value left empty.
const defaultOf = "default-"

var (
	quotaKeys = newKeys(kafka.QuotaUser, kafka.QuotaClientID, kafka.QuotaIP, defaultOf+kafka.QuotaUser, defaultOf+kafka.QuotaClientID, defaultOf+kafka.QuotaIP,
		string(kafka.ProducerByteRate), string(kafka.ConsumerByteRate), string(kafka.RequestPercentage), string(kafka.ControllerMutationRate),
		string(kafka.ConnectionCreationRate), "disabled", "clusters")
	// The last label starts with a letter, so that 10.0.0.256 isn't one.
	hostName = regexp.MustCompile(`^([\w-]+\.)*[A-Za-z][\w-]*\.?$`)
)

func (p *parser) quotas(entries []*yaml.Node, doc document) {
	for _, entry := range entries {
		if quota, valid := p.quota(entry, doc); valid && p.count(entry, 1) {
			p.spec.Quotas = append(p.spec.Quotas, quota)
		} else {
			p.spec.Tally.Invalid++
		}
	}
}

func (p *parser) quota(entry *yaml.Node, doc document) (Quota, bool) {
	mistakes := p.mistakes
	fields, ok := p.fields(entry, "a quota", quotaKeys, onlyOnce)
	if !ok {
		return Quota{}, false
	}
	quota := Quota{Disabled: p.flag(fields["disabled"]), Clusters: p.clusters(fields["clusters"], doc.clusters), Position: usertext.At(entry)}
	quota.User, quota.ClientID, quota.IP = p.quotaName(fields, kafka.QuotaUser), p.quotaName(fields, kafka.QuotaClientID), p.quotaName(fields, kafka.QuotaIP)
	values := kafka.QuotaValues{}
	for _, key := range kafka.QuotaKeys() {
		if f := fields[string(key)]; !f.missing() {
			values[key] = p.quotaValue(f, key)
		}
	}
	// After a mistake, what seems to be missing is most likely there, and misspelt.
	if p.mistakes == mistakes {
		p.checkQuota(entry, fields, quota, values)
	}
	if !quota.Disabled {
		quota.Values = values
		p.warnOfQuotaNames(fields, quota.QuotaEntity)
	}
	return quota, p.mistakes == mistakes
}

func (p *parser) quotaName(fields map[string]field, kind string) (name kafka.QuotaName) {
	named, all := fields[kind], fields[defaultOf+kind]
	if !all.missing() {
		text, ok := p.text(all)
		var err error
		if name.Default, err = parseBool(text); ok && err != nil {
			p.badValue(all, err)
		}
	}
	switch {
	case named.missing():
	case name.Default:
		p.errorf(named.key, "%s and %s exclude each other; if a new entry starts here, it needs a \"- \"", kind, all.name)
	case named.value.Kind == yaml.ScalarNode && named.value.Value == "":
		p.errorf(named.key, "%[1]s has no value; write a name, or \"%[2]s%[1]s: true\" for every %[1]s that has no quota of its own", kind, defaultOf)
	case named.value.Kind == yaml.SequenceNode:
		p.errorf(named.value, "%[1]s must be a single value; write an entry for each %[1]s", kind)
	default:
		name.Name, _ = p.text(named)
	}
	return name
}

func (p *parser) quotaValue(f field, key kafka.QuotaKey) float64 {
	if f.blank() {
		p.errorf(f.key, "%s has no value; remove the line to set no such limit", f.name)
		return 0
	}
	text, ok := p.scalar(f.value, f.name)
	value, err := parseQuota(key, text)
	if ok && err != nil {
		p.badValue(f, err)
	}
	return value
}

// parseQuota takes what Kafka's controller does. A whole number becomes the nearest float, as it does on the wire.
func parseQuota(key kafka.QuotaKey, text string) (value float64, err error) {
	var whole int64
	switch key {
	case kafka.RequestPercentage, kafka.ControllerMutationRate:
		value, err = parseDouble(text)
	case kafka.ConnectionCreationRate:
		whole, err = parseInteger(text, 32)
		value = float64(whole)
	default:
		whole, err = parseInteger(text, 64)
		value = float64(whole)
	}
	if err == nil && value <= 0 {
		err = errors.New("must be above zero; to set no limit, leave the key out")
	}
	return value, err
}

func (p *parser) checkQuota(entry *yaml.Node, fields map[string]field, quota Quota, values kafka.QuotaValues) {
	forClients := quota.User.IsSet() || quota.ClientID.IsSet()
	switch {
	case !forClients && !quota.IP.IsSet():
		p.errorf(entry, `this quota doesn't say whom it is for; add user, client-id or ip, or "default-user: true"`)
		return
	case forClients && quota.IP.IsSet():
		p.errorf(entry, "Kafka has no quota for an ip together with a user or a client-id; write an entry for each")
		return
	case len(values) == 0 && !quota.Disabled:
		p.errorf(entry, `this quota has no limit; add one, such as %s, or "disabled: true" to remove all of them`, keysOf(quota.QuotaEntity)[0])
	}
	if quota.IP.Name != "" && !isAddress(quota.IP.Name) && !hostName.MatchString(quota.IP.Name) && !quota.Disabled {
		p.badValue(fields[kafka.QuotaIP], errors.New(`must be one address, such as 10.0.0.7; Kafka takes no range, and "default-ip: true" is every address`))
	}
	for _, key := range values.Keys() {
		if allowed := keysOf(quota.QuotaEntity); !slices.Contains(allowed, key) {
			p.errorf(fields[string(key)].key, "Kafka has no %s for %s; it takes %s", key, usertext.Shorten(quota.String()), usertext.Join(allowed))
		}
	}
}

func keysOf(entity kafka.QuotaEntity) []kafka.QuotaKey {
	if entity.IP.IsSet() {
		return []kafka.QuotaKey{kafka.ConnectionCreationRate}
	}
	return kafka.ClientQuotaKeys()
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// warnOfQuotaNames is for names that Kafka takes, and that then limit nobody.
func (p *parser) warnOfQuotaNames(fields map[string]field, entity kafka.QuotaEntity) {
	for _, part := range entity.Parts() {
		at, quoted := fields[part.Type].value, usertext.Quote(part.Name)
		switch kind, name, _ := strings.Cut(part.Name, ":"); {
		case part.Default:
		case part.Type == kafka.QuotaIP && hostName.MatchString(part.Name):
			p.warnf(at, "%s is a host's name, which each broker resolves once, to one address; write the address", quoted)
		case part.Type == kafka.QuotaIP:
		case part.Type == kafka.QuotaUser && strings.EqualFold(kind, "User") && name == kafka.Wildcard:
			p.warnf(at, `%s limits only a user of that very name; for every user, write "default-user: true"`, quoted)
		case part.Type == kafka.QuotaUser && strings.EqualFold(kind, "User") && name != "":
			p.warnf(at, "%s limits only a user of that very name: unlike an ACL, a quota has no \"User:\"; write %s", quoted, usertext.Quote(name))
		case strings.HasSuffix(part.Name, kafka.Wildcard) || strings.EqualFold(strings.Trim(part.Name, "<>"), "default"):
			p.warnf(at, "%[1]s limits only a %[2]s of that very name; for every %[2]s, write \"%[3]s%[2]s: true\"", quoted, part.Type, defaultOf)
		case part.Name != strings.TrimSpace(part.Name):
			p.warnf(at, "%s starts or ends with a space, which Kafka takes for a part of the name", quoted)
		case invisibleCause(part.Name) != "":
			p.warnf(at, "%s may not be the name that you mean%s", quoted, invisibleCause(part.Name))
		}
	}
}

func (q Quota) same(other Quota) bool {
	return q.QuotaEntity == other.QuotaEntity && maps.Equal(q.Values, other.Values) && q.Disabled == other.Disabled && q.Clusters.same(other.Clusters)
}

func (d *Desired) addQuotas(quotas []Quota, cluster string) {
	declared := map[kafka.QuotaEntity]kafka.Position{}
	for _, quota := range quotas {
		switch first, twice := declared[quota.QuotaEntity]; {
		case !quota.Clusters.Has(cluster):
		case twice:
			d.Conflicts.Add(kafka.Error, quota.Position, "the quota of %s is declared twice; the first is on line %d", quota.QuotaEntity, first.Line)
		default:
			d.Quotas, declared[quota.QuotaEntity] = append(d.Quotas, quota), quota.Position
		}
	}
}

// repeatedQuotas are the only ones that can conflict.
func repeatedQuotas(quotas []Quota) []Quota {
	uses := map[kafka.QuotaEntity]int{}
	for _, quota := range quotas {
		uses[quota.QuotaEntity]++
	}
	return slices.DeleteFunc(slices.Clone(quotas), func(q Quota) bool { return uses[q.QuotaEntity] == 1 })
}
