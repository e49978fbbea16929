package policy_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
)

func pick[T any](dice *rand.Rand, choices ...T) T {
	return choices[dice.IntN(len(choices))]
}

// model is a topic's overrides, judged by plain arithmetic.
type model map[string]string

func (m model) get(name string) string {
	if value, set := m[name]; set {
		return value
	}
	return brokerDefaults[name]
}

func (m model) amount(name string) float64 {
	amount, _ := strconv.ParseFloat(m.get(name), 64)
	if amount < 0 {
		return math.Inf(1)
	}
	return amount
}

// keeps says whether a record of this age, this far from the log's end, stays.
func (m model) keeps(age, depth float64, superseded bool) bool {
	cleanup := m.get("cleanup.policy")
	expired := strings.Contains(cleanup, "delete") && (age > m.amount("retention.ms") || depth > m.amount("retention.bytes"))
	return !expired && (!superseded || !strings.Contains(cleanup, "compact"))
}

func (m model) losesTo(next model) bool {
	for _, age := range []float64{0, 1e4, 1e8, 7e8, 1e12} {
		for _, depth := range []float64{0, 2e3, 1e12} {
			if m.keeps(age, depth, false) && !next.keeps(age, depth, false) || m.keeps(age, depth, true) && !next.keeps(age, depth, true) {
				return true
			}
		}
	}
	return false
}

func (m model) text() string {
	var others []string
	for name, value := range m {
		others = append(others, name+": '"+value+"'")
	}
	return "topics: [{name: t, others: {" + strings.Join(others, ", ") + "}}]"
}

func randomModel(dice *rand.Rand) model {
	m := model{
		"retention.ms": pick(dice, "", "-1", "1000", "86400000", "604800000", "2592000000"), "retention.bytes": pick(dice, "", "-1", "1024", "1048576"),
		"cleanup.policy": pick(dice, "", "delete", "compact", "compact,delete"),
	}
	for name, value := range m {
		if value == "" {
			delete(m, name)
		}
	}
	return m
}

func TestRandomEditsAreJudgedAsAModelOfKafkaWould(t *testing.T) {
	dice, counts := rand.New(rand.NewPCG(8, 2)), map[string]int{}
	protected := rules(t, "protected: true")
	for range 3000 {
		was, is := randomModel(dice), randomModel(dice)
		least, most := pick(dice, 0, 1000, 86400000), pick(dice, 86400000, 604800000, 3e9)
		in, label := planned(t, was, is.text()), fmt.Sprint(was, " to ", is)

		before, after := was.amount("retention.ms"), is.amount("retention.ms")
		worse := after > max(before, most) || after < min(before, float64(least))
		bounded := rules(t, fmt.Sprintf("configs: {retention.ms: {min: %d, max: %.0f}}", least, most))
		if found := bounded.Judge(in); found.HasError() != worse {
			t.Fatalf("%s within %d and %.0f: got %v", label, least, most, found)
		}
		// It may be cautious where the other limit would have deleted the records anyway, but never blind.
		blocked, loses := protected.Judge(in).HasError(), was.losesTo(is)
		if loses && !blocked || blocked && !loses && was.get("retention.bytes") == "-1" && is.get("retention.bytes") == "-1" {
			t.Fatalf("%s: blocked is %t, and loses %t", label, blocked, loses)
		}
		if loses && len(policy.Losses(in.Steps, nil, policy.Defaults{})) == 0 {
			t.Fatalf("%s: the steps alone show no loss", label)
		}
		// What Needs asks for is all that a judgement uses.
		both, whole := slices.Concat(bounded, protected), in
		in.Defaults.Values = map[string]string{}
		for _, field := range both.Needs(in.Steps) {
			in.Defaults.Values[field] = brokerDefaults[field]
		}
		if !slices.Equal(both.Judge(in), both.Judge(whole)) {
			t.Fatalf("%s: with only %v, got %v", label, in.Defaults.Values, both.Judge(in))
		}
		counts[fmt.Sprint(worse, loses)]++
	}
	if len(counts) != 4 {
		t.Errorf("the edits were only %v", counts)
	}
}

// FuzzPrefixes holds what is concluded of a prefix against a name under it.
func FuzzPrefixes(f *testing.F) {
	for _, pattern := range []string{`pay\..*`, `(?i)PAY.+`, `pay\b.*`, `^pay\.[a-z]+$`, `p|pay\.x`, `[^.]*`, `.*\.x`} {
		for _, cut := range []int{1, 3, 4, 5} {
			f.Add(pattern, "pay.x"[:cut], "pay.x"[cut:])
		}
	}
	printable := regexp.MustCompile(`^[ -~]{1,40}$`)
	f.Fuzz(func(t *testing.T, text, prefix, rest string) {
		pattern, err := policy.NewPattern(text)
		if err != nil || len(text) > 40 || prefix == "" || !printable.MatchString(prefix+rest) {
			t.Skip()
		}
		acl := kafka.ACL{Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: prefix}, Principal: kafka.Everyone, Permission: kafka.Allow}
		patterns := policy.Patterns{pattern}
		rule := policy.Rule{Severity: kafka.Error, NoWildcards: true, Except: patterns}
		if patterns.Match(prefix + rest) {
			rule.Only, rule.Except = patterns, nil
		}
		if !(policy.Set{rule}).Judge(policy.Input{Steps: []plan.Step{{Action: plan.Create, Kind: plan.KindACL, ACL: &acl}}}).HasError() {
			t.Errorf("the rule covers %q, and its prefix passes", prefix+rest)
		}
	})
}
