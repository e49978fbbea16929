package config

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/policy"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

var (
	// demandKeys ask for something, and the other keys of a rule say where and how.
	demandKeys = []string{
		"topic_names", "stream_names", "group_names", "principal_names", "partitions", "replication_factor", "configs",
		"no_wildcard_principals", "protected", "destructive_approvals",
	}
	ruleKeys   = append([]string{"name", "severity", "message", "only", "except", "clusters", "browser_clusters"}, demandKeys...)
	policyName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
)

// Policies reads a text that is a top-level policies list alone, for clusters with these names in the file.
func Policies(path string, text []byte, inFile ...string) ([]policy.Shared, error) {
	r := reader{path: path}
	var rules []policy.Shared
	for _, p := range r.mapping(r.root(text), "the configuration", "policies") {
		rules = r.policies(p, &inFile)
	}
	return rules, errors.Join(r.mistakes...)
}

// policies reads a list of rules. inFile has the clusters that they can name, and is nil for a cluster's own list.
func (r *reader) policies(p pair, inFile *[]string) (rules []policy.Shared) {
	if p.value.Kind != yaml.SequenceNode && !usertext.IsNull(p.value) {
		r.fail(p.value, `policies must be a list of rules; start each with "- name:"`)
		return nil
	}
	for _, entry := range p.value.Content {
		rule := r.rule(entry, inFile)
		if i := slices.IndexFunc(rules, func(other policy.Shared) bool { return other.Name == rule.Name }); i >= 0 && rule.Name != "" {
			r.fail(entry, "there are two policies named %s; the first is on line %d", rule.Name, rules[i].At.Line)
		}
		rules = append(rules, rule)
	}
	return rules
}

func (r *reader) ownPolicies(p pair) (rules policy.Set) {
	for _, shared := range r.policies(p, nil) {
		rules = append(rules, shared.Rule)
	}
	return rules
}

// sharedPolicies is called once the clusters are read. A finding names its rule, so no cluster has two of one name.
func (r *reader) sharedPolicies(p pair, clusters []Cluster) []policy.Shared {
	names := make([]string, len(clusters))
	for i, cluster := range clusters {
		names[i] = cluster.Name
	}
	rules := r.policies(p, &names)
	for _, cluster := range clusters {
		for _, own := range cluster.Policies {
			if i := slices.IndexFunc(rules, func(s policy.Shared) bool { return s.Name == own.Name && s.HoldsOn(cluster.Name, true) }); i >= 0 && own.Name != "" {
				r.failAt(own.At, "cluster "+cluster.Name+" has a policy named "+own.Name+" from line "+usertext.Number(rules[i].At.Line)+" already; both would hold, so give this one another name")
			}
		}
	}
	return rules
}

func (r *reader) rule(entry *yaml.Node, inFile *[]string) policy.Shared {
	rule := policy.Shared{Rule: policy.Rule{At: usertext.At(usertext.Resolve(entry)), Severity: kafka.Error}}
	before := len(r.mistakes)
	for _, p := range r.mapping(entry, "a policy") {
		switch {
		case kafka.TypeOfConfig(p.name) != kafka.ConfigUnknown:
			r.fail(p.key, `%s is a topic config, so it goes under "configs"`, p.name)
		case !slices.Contains(ruleKeys, p.name):
			r.fail(p.key, "unknown key %s in a policy; %s", usertext.Quote(p.name), usertext.Suggest(p.name, ruleKeys))
		case slices.Contains(demandKeys, p.name):
			r.demand(&rule.Rule, p)
		case !strings.HasSuffix(p.name, "clusters"):
			r.ruleSetting(&rule.Rule, p)
		case inFile == nil:
			r.fail(p.key, "a cluster's own policy takes no %s; to share it, move it to the policies at the top of the file", p.name)
		default:
			r.ruleClusters(&rule, p, *inFile)
		}
	}
	switch {
	case len(r.mistakes) > before:
	case rule.Name == "":
		r.fail(entry, "this policy has no name, which its findings show")
	case len(rule.Says()) == 0:
		r.fail(entry, "policy %s asks for nothing; give it one of %s", rule.Name, usertext.Join(demandKeys))
	case rule.Approvals > 0 && rule.Severity != kafka.Error:
		r.fail(entry, "policy %s has destructive_approvals, which always count, so it can't be a warning", rule.Name)
	}
	return rule
}

func (r *reader) ruleSetting(rule *policy.Rule, p pair) {
	switch p.name {
	case "name":
		if rule.Name = r.text(p); rule.Name != "" && !policyName.MatchString(rule.Name) {
			r.fail(p.value, `a policy's name has up to 63 letters, digits, ".", "_" and "-", and starts with a letter or digit; a sentence goes under message`)
		}
	case "severity":
		if rule.Severity = kafka.Severity(strings.ToLower(r.text(p))); !slices.Contains([]kafka.Severity{"", kafka.Error, kafka.Warning}, rule.Severity) {
			r.fail(p.value, "severity is %s, but must be error or warning", usertext.Quote(p.value.Value))
		}
	case "message":
		rule.Message = strings.Join(strings.Fields(r.text(p)), " ")
	case "only":
		rule.Only = r.patterns(p)
	case "except":
		rule.Except = r.patterns(p)
	}
}

func (r *reader) ruleClusters(rule *policy.Shared, p pair, inFile []string) {
	if p.name == "browser_clusters" {
		rule.InBrowser = r.patterns(p)
		for _, name := range rule.InBrowser.Texts() {
			if slices.Contains(inFile, name) {
				r.fail(p.value, "cluster %s is in this file, so it goes under clusters", name)
			}
		}
		return
	}
	for _, item := range r.items(p) {
		name := r.text(item)
		if rule.Clusters = append(rule.Clusters, name); name == "" || slices.Contains(inFile, name) {
			continue
		}
		advice := "one that is added in the browser goes under browser_clusters"
		if len(inFile) > 0 {
			advice = strings.TrimSuffix(usertext.Suggest(name, inFile), "?") + "; " + advice
		}
		r.fail(item.value, "this file has no cluster named %s: %s", usertext.Quote(name), advice)
	}
}

func (r *reader) demand(rule *policy.Rule, p pair) {
	switch p.name {
	case "topic_names":
		rule.TopicNames = r.patterns(p)
	case "stream_names":
		rule.StreamNames = r.patterns(p)
	case "group_names":
		rule.GroupNames = r.patterns(p)
	case "principal_names":
		rule.PrincipalNames = r.patterns(p)
		for _, pattern := range rule.PrincipalNames.Texts() {
			if !strings.Contains(pattern, ":") && !strings.HasPrefix(pattern, ".") {
				r.fail(p.value, "a principal starts with its type, so this matches none; did you mean 'User:%s'?", pattern)
			}
		}
	case "partitions":
		rule.Bounds = append(rule.Bounds, r.bound(spec.Partitions, p))
	case "replication_factor":
		rule.Bounds = append(rule.Bounds, r.bound(spec.ReplicationFactor, p))
	case "configs":
		rule.Bounds = append(rule.Bounds, r.configBounds(p)...)
	case "no_wildcard_principals":
		rule.NoWildcards = r.flag(p)
	case "protected":
		rule.Protected = r.flag(p)
	case "destructive_approvals":
		rule.Approvals = r.count(p)
	}
}

// items reads a list that isn't empty, or one value.
func (r *reader) items(p pair) []pair {
	if p.value.Kind != yaml.SequenceNode {
		return []pair{p}
	}
	if len(p.value.Content) == 0 {
		r.fail(p.value, "%s is an empty list; fill it or remove it", p.name)
	}
	items := make([]pair, len(p.value.Content))
	for i, item := range p.value.Content {
		items[i] = pair{name: p.name, key: item, value: usertext.Resolve(item)}
	}
	return items
}

// A policy that matches nothing protects nothing, and says so nowhere. So what is only doubtful in a stream's pattern is refused here.
var (
	// globStar repeats one character of a name. The group is all before it.
	globStar = regexp.MustCompile(`((?:^|[^\\])[\w:-]|\\\.|^|\|)\*`)
	// listed is a list in one pattern, or a space from a web page, once the counts and classes are taken out.
	listed = regexp.MustCompile(`[,\s\x{a0}\x{200b}]`)
	counts = regexp.MustCompile(`\{\d*,\d*\}|\[[^\]]*\]|\\[, ]`)
)

func (r *reader) patterns(p pair) (patterns policy.Patterns) {
	const longest = 1000
	for _, item := range r.items(p) {
		text := r.text(item)
		if len(text) > longest {
			r.fail(item.value, "%s is longer than %s bytes; split it into a list", p.name, usertext.Number(longest))
			continue
		}
		pattern, err := policy.NewPattern(text)
		var mistake *syntax.Error
		switch {
		case globStar.MatchString(text):
			r.fail(item.value, "%s is a regular expression, in which * repeats the character before it; did you mean '%s'?", p.name, globStar.ReplaceAllString(text, "$1.*"))
		case errors.As(err, &mistake):
			r.fail(item.value, "%s is no RE2 regular expression: %s in %s", p.name, mistake.Code, usertext.Quote(mistake.Expr))
		case err != nil:
			r.fail(item.value, "%s: %v", p.name, err)
		case p.name != "principal_names" && listed.MatchString(counts.ReplaceAllString(text, "")):
			r.fail(item.value, "%s has a comma or a space in %+q; several patterns are written as a list, [a, b]", p.name, text)
		case strings.TrimRight(text, ".-_") != text:
			r.fail(item.value, "%s must match a whole name, and this looks like a prefix; did you mean '%s.*'?", p.name, text)
		default:
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
