package config_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kastellan/store/config"
)

func TestTheExampleOfPolicies(t *testing.T) {
	got, err := config.Load("../../examples/policies.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var said []string
	for _, rule := range got.Clusters[1].Policies.With(got.Policies[1].Rule) {
		said = append(said, fmt.Sprint(rule.Name, " ", rule.Severity, " ", rule.Says()))
	}
	want := `durable error [A topic's replication factor must be at least 3. A topic's min.insync.replicas must be at least 2. A topic's unclean.leader.election.enable must be false.]
ledger error [No topic may be deleted, recreated, or set to keep fewer records.]
second-approver error [A change that deletes or recreates a topic, or sets one to keep fewer records, needs 2 approvals.]
sizes warning [A topic's number of partitions must be set, and be at most 48. A topic's retention.ms must be from 3600000 (1 hour) to 7776000000 (90 days). ` +
		`A topic's max.message.bytes must be at most 8388608 (8 MiB). A topic's cleanup.policy must be one or more of delete, compact.]`
	if strings.Join(said, "\n") != want {
		t.Errorf("it says:\n%s", strings.Join(said, "\n"))
	}
	all, some := got.Policies[0], got.Policies[2]
	if !all.HoldsOn("dev", true) || !all.HoldsOn("x", false) || !some.HoldsOn("prod", true) || !some.HoldsOn("prod-eu", false) || some.HoldsOn("dev", true) || some.HoldsOn("x", false) {
		t.Errorf("they hold on the wrong clusters: %+v", got.Policies)
	}
}

func TestABadPolicyHasItsPlace(t *testing.T) {
	const cluster = "clusters:\n- name: prod\n  properties: {bootstrap.servers: 'a:1'}\n"
	const rule = cluster + "policies:\n- name: r\n  "
	for text, want := range map[string]string{
		cluster + "policies: {protected: true}":    "k.yaml:4:11: policies must be a list",
		cluster + "policies: [protected]":          "k.yaml:4:12: a policy must be made of",
		cluster + "policies: [{protected: true}]":  "k.yaml:4:12: this policy has no name",
		cluster + "policies: [{name: No deletes}]": "a sentence goes under message",
		rule + "protected: false":                  "k.yaml:5:3: policy r asks for nothing",
		rule + "protect: true":                     `k.yaml:6:3: unknown key "protect" in a policy; did you mean "protected"?`,
		rule + "replication.factor: {min: 3}":      `did you mean "replication_factor"?`,
		rule + "retention.ms: {min: 3}":            `goes under "configs"`,
		rule + "protected: [a]":                    "k.yaml:6:14: protected must be a single value",
		rule + "severity: fatal":                   "k.yaml:6:13: severity is",
		rule + "topic_names: '(a'":                 "k.yaml:6:16: topic_names is no RE2 regular expression: missing closing )",
		rule + "topic_names: 'a)|(b'":              "no RE2",
		rule + "only: [a, 'pay-*']":                "k.yaml:6:13: only is a regular expression, in which * repeats the character before it; did you mean 'pay-.*'?",
		rule + "only: '*'":                         "did you mean '.*'?",
		rule + "only: a, b":                        "several patterns are written as a list",
		rule + "only: a,b":                         "several patterns are written as a list",
		rule + `only: '^pay\.'`:                    `looks like a prefix; did you mean '^pay\..*'?`,
		rule + "only: []":                          "k.yaml:6:9: only is an empty list",
		rule + "only:":                             "k.yaml:6:3: only has no value",
		rule + "principal_names: svc-.*":           "did you mean 'User:svc-.*'?",
		rule + "partitions: 3":                     "k.yaml:6:3: partitions takes min, max",
		rule + "partitions: {}":                    "partitions asks for nothing",
		rule + "partitions: {min: 9, max: 3}":      "k.yaml:6:3: the min of partitions, 9, is above its max, 3",
		rule + "partitions: {max: -1}":             "must be positive",
		rule + "partitions: {max: 1.5}":            `k.yaml:6:21: max of partitions is "1.5", but must be a whole number`,
		rule + "partitions: {max: 010}":            "must be a whole number",
		rule + "partitions: {maximum: 1}":          `unknown key "maximum" in partitions`,
		rule + "partitions: {max: 1, allowed: 1}":  "either min and max, or allowed",

		rule + "configs: {retension.ms: {max: 1}}":                            `k.yaml:6:13: "retension.ms" is not a topic config of Apache Kafka; did you mean "retention.ms"?`,
		rule + "configs: {partitions: {max: 1}}":                              "go beside configs",
		rule + "configs: {retention.ms: {min: -1, max: 1d}}":                  "-1 (unlimited), is above its max, 86400000 (1 day)",
		rule + "configs: {retention.ms: {max: 3m}}":                           "one of the units day, hour, minute, second",
		rule + "configs: {retention.bytes: {max: 1GB}}":                       "one of the units TiB, GiB, MiB, KiB",
		rule + "configs: {retention.ms: {max: 999999999999d}}":                "more than Kafka can hold",
		rule + "configs: {cleanup.policy: {max: 1}}":                          "cleanup.policy is no number",
		rule + "configs: {cleanup.policy: {allowed: [compacted]}}":            `did you mean "compact"?`,
		rule + "configs: {cleanup.policy: {allowed: 'compact,delete'}}":       "must be one item",
		rule + "configs: {preallocate: {allowed: no}}":                        "must be true or false",
		rule + "configs: {min.cleanable.dirty.ratio: {min: NaN}}":             "such as 0.5",
		rule + "destructive_approvals: 2\n  severity: warning":                "can't be a warning",
		rule + "clusters: [prdo]":                                             `k.yaml:6:14: this file has no cluster named "prdo"`,
		rule + "browser_clusters: prod":                                       "so it goes under clusters",
		rule + "protected: true\n- {name: r, protected: true}":                "k.yaml:7:3: there are two policies named r; the first is on line 5",
		cluster + "  policies: [{name: r, clusters: [prod]}]":                 "a cluster's own policy takes no clusters",
		cluster + "  policies: &p [{name: r, protected: true}]\npolicies: *p": "cluster prod has a policy named r from line 4 already",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func FuzzPolicies(f *testing.F) {
	example, err := os.ReadFile("../../examples/policies.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example[strings.LastIndex(string(example), "policies:"):]))
	f.Add("policies: [&a {name: a, configs: {x.ms: {custom: true, min: 1e3, max: 2 days}}}, {<<: *a, name: b}]")
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := config.Policies("k.yaml", []byte(text), "prod")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "k.yaml:") {
				t.Errorf("no place in %v", err)
			}
			return
		}
		for _, rule := range rules {
			for _, bound := range rule.Bounds {
				if bound.Check() != nil {
					t.Errorf("accepted %+v", bound)
				}
			}
			if rule.Name == "" || rule.Severity == "" || len(rule.Says()) == 0 {
				t.Errorf("accepted %+v", rule)
			}
		}
	})
}
