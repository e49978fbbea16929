package spec

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// The words that stand for several operations.
const (
	producer kafka.Operation = "producer"
	consumer kafka.Operation = "consumer"
)

type shorthand struct {
	on   kafka.ResourceType
	word kafka.Operation
}

var (
	aclKeys = newKeys("resource-type", "mask", "resource-pattern", "principals", "operations", "hosts",
		"permission", "disabled", "clusters")
	operationWords = append(kafka.Operations(), producer, consumer)
	shorthands     = map[shorthand][]kafka.Operation{
		{kafka.ResourceTopic, producer}: {kafka.OpWrite, kafka.OpDescribe, kafka.OpCreate},
		{kafka.ResourceTopic, consumer}: {kafka.OpRead, kafka.OpDescribe},
		{kafka.ResourceGroup, consumer}: {kafka.OpRead},
	}
	principalType = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
)

func (p *parser) acl(entry *yaml.Node, doc document) (ACLEntry, bool) {
	mistakes := p.mistakes
	fields, ok := p.fields(entry, "an ACL", aclKeys, onlyOnce)
	if !ok {
		return ACLEntry{}, false
	}
	acl := ACLEntry{
		Permission: choice(p, fields["permission"], kafka.Allow, kafka.Allow, kafka.Deny),
		Disabled:   p.flag(fields["disabled"]),
		Clusters:   p.clusters(fields["clusters"], doc.clusters),
		Principals: p.principals(fields["principals"]),
		Position:   usertext.At(entry),
	}
	p.checkIgnoredClusters(fields["clusters"], false)
	p.spec.Places[acl.Position] = appendPlaces(nil, fields["mask"], fields["principals"])
	acl.Resource = p.resource(entry, fields, acl.Disabled)
	acl.Hosts = p.hosts(fields["hosts"], acl.Disabled)
	acl.Operations = p.operations(fields["operations"], acl.Resource.Type, acl.Disabled)
	// Reading an empty list as "all" would grant access on a guess.
	p.require(entry, fields["principals"], `this ACL has no principals; write ["User:*"] to mean everyone`)
	p.require(entry, fields["operations"], "this ACL has no operations; write [all] to mean every one")
	for _, principal := range acl.Principals {
		if len(doc.expected) > 0 && !doc.expected[principal] {
			acl.Unexpected = append(acl.Unexpected, kafka.Visible(principal))
		}
	}
	return acl, p.mistakes == mistakes
}

func (p *parser) require(entry *yaml.Node, f field, message string) {
	switch {
	case f.missing():
		p.errorf(entry, "%s", message)
	case f.blank() || f.value.Kind == yaml.SequenceNode && len(f.value.Content) == 0:
		p.errorf(f.key, "%s", message)
	}
}

func (p *parser) resource(entry *yaml.Node, fields map[string]field, disabled bool) kafka.Resource {
	resource := kafka.Resource{
		Type:    choice(p, fields["resource-type"], "", kafka.ResourceTypes()...),
		Pattern: choice(p, fields["resource-pattern"], kafka.Literal, kafka.Literal, kafka.Prefixed),
	}
	if fields["resource-type"].missing() {
		p.errorf(entry, "this ACL has no resource-type; it is one of %s", usertext.Join(kafka.ResourceTypes()))
	}
	mask := fields["mask"]
	if mask.missing() {
		p.errorf(entry, `this ACL has no mask; give the resource's name, or "*" for all of them`)
		return resource
	}
	var ok bool
	if resource.Name, ok = p.text(mask); ok && resource.Name == "" {
		p.errorf(mask.value, `mask is empty; give the resource's name, or "*" for all of them`)
	} else if ok && !disabled {
		p.checkMask(mask.value, resource)
	}
	return resource
}

func (p *parser) checkMask(at *yaml.Node, r kafka.Resource) {
	quoted := usertext.Quote(r.Name)
	prefix, _, starred := strings.Cut(r.Name, "*")
	switch {
	case r.Type == kafka.ResourceCluster && r.Name != kafka.ClusterResourceName:
		p.errorf(at, "the mask of a cluster ACL must be %s, not %s", kafka.ClusterResourceName, quoted)
	case usertext.HasCurlyQuotes(r.Name):
		p.errorf(at, "mask %s is not what it seems%s", quoted, invisibleCause(r.Name))
	case r.Name == kafka.Wildcard && r.Pattern == kafka.Literal:
	case starred && prefix == "":
		p.warnf(at, `Kafka takes the * of %s %s as plain text; only a LITERAL "*" matches every name`, r.Pattern, quoted)
	case starred:
		p.warnf(at, "Kafka takes the * of %s as plain text; for a prefix write resource-pattern: PREFIXED and mask: %s", quoted, usertext.Quote(prefix))
	case r.Type == kafka.ResourceTopic && kafka.CheckTopicName("x"+r.Name[:min(len(r.Name), 200)]) != nil:
		p.warnf(at, "no topic name can match %s", quoted)
	case kafka.Visible(r.Name) != r.Name:
		p.warnf(at, "mask %s has spaces or hidden characters, and Kafka matches them exactly", quoted)
	}
}

func (p *parser) principals(f field) []string {
	items, _ := p.list(f)
	for _, item := range items {
		p.checkPrincipal(item)
	}
	return distinctValues(items)
}

func (p *parser) checkPrincipal(item *yaml.Node) {
	principal := item.Value
	kind, name, typed := strings.Cut(principal, ":")
	quoted := item.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	switch {
	case usertext.HasCurlyQuotes(principal):
		p.errorf(item, "principal %s is not what it seems%s", usertext.Quote(principal), invisibleCause(principal))
	case !typed && !quoted && strings.Contains(principal, "="):
		p.errorf(item, `principal %s has no type; write "User:…", and put quotes around a name that has commas`, usertext.Quote(principal))
	case !typed || !principalType.MatchString(strings.TrimSpace(kind)):
		p.errorf(item, "principal %s has no type; did you mean %s?", usertext.Quote(principal), usertext.Quote("User:"+principal))
	case name == "":
		p.errorf(item, "principal %s has no name", usertext.Quote(principal))
	case kind != "User" && strings.EqualFold(kind, "User"):
		p.warnf(item, "Kafka compares principals with their letter case; did you mean %s?", usertext.Quote("User:"+name))
	case kafka.Visible(principal) != principal:
		p.warnf(item, "principal %s has spaces or hidden characters, and Kafka matches them exactly", usertext.Quote(principal))
	case strings.Contains(name, "User:"):
		p.warnf(item, "%s is one principal; for several, write a list in brackets", usertext.Quote(principal))
	case name != kafka.Wildcard && strings.Contains(name, "*"):
		p.warnf(item, `Kafka takes the * of %s as plain text; only "User:*" matches everyone`, usertext.Quote(principal))
	}
}

func (p *parser) hosts(f field, disabled bool) []string {
	items, _ := p.list(f)
	if len(items) == 0 {
		return []string{kafka.Wildcard}
	}
	for _, item := range items {
		if !disabled && item.Value != kafka.Wildcard {
			p.checkHost(item)
		}
	}
	return distinctValues(items)
}

func (p *parser) checkHost(item *yaml.Node) {
	if usertext.HasCurlyQuotes(item.Value) {
		p.errorf(item, "host %s is not what it seems%s", usertext.Quote(item.Value), invisibleCause(item.Value))
		return
	}
	if _, err := netip.ParsePrefix(item.Value); err == nil {
		p.warnf(item, "only Kafka 4.4 and later match an address range such as %s", item.Value)
		return
	}
	address, err := netip.ParseAddr(item.Value)
	if err != nil {
		p.warnf(item, "host %s never matches: Kafka compares it with the client's IP address", usertext.Quote(item.Value))
	} else if address.Is6() && strings.Contains(item.Value, "::") {
		p.warnf(item, `host %s never matches: Kafka writes all eight groups of an IPv6 address, with no "::"`, item.Value)
	}
}

func distinctValues(items []*yaml.Node) []string {
	values := make([]string, 0, len(items))
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		if !seen[item.Value] {
			seen[item.Value] = true
			values = append(values, item.Value)
		}
	}
	return values
}

func (p *parser) operations(f field, on kafka.ResourceType, disabled bool) []kafka.Operation {
	items, _ := p.list(f)
	var operations []kafka.Operation
	for _, item := range items {
		written, ok := word(p, item, "operation", operationWords)
		if !ok || on == "" {
			continue
		}
		for _, operation := range p.expand(item, written, on, disabled) {
			if !slices.Contains(operations, operation) {
				operations = append(operations, operation)
			}
		}
	}
	return operations
}

func (p *parser) expand(at *yaml.Node, written kafka.Operation, on kafka.ResourceType, disabled bool) []kafka.Operation {
	if expanded, isShorthand := shorthands[shorthand{on, written}]; isShorthand {
		return expanded
	}
	switch {
	case slices.Contains(on.Operations(), written):
	case disabled && written != producer && written != consumer:
		// A cluster can hold any pair, so any pair can be removed.
	case written == kafka.OpIdempotentWrite && (on == kafka.ResourceTopic || on == kafka.ResourceGroup || on == kafka.ResourceTransactionalID):
		p.warnf(at, "idempotentwrite has no effect on a %s; Kafka checks it only on the cluster", on)
	default:
		p.errorf(at, "%s is not an operation on a %s, which has %s", written, on, usertext.Join(on.Operations()))
		return nil
	}
	return []kafka.Operation{written}
}
