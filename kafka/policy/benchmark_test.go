package policy_test

import (
	"fmt"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
)

// BenchmarkJudge has 10,000 new topics, and as many bindings on prefixes of groups, which are the dearest to match.
func BenchmarkJudge(b *testing.B) {
	set := rules(b, `except: '_.*', topic_names: '[a-z0-9]+\..+', group_names: '[a-z0-9]+\..+', no_wildcard_principals: true, protected: true,
		partitions: {max: 48}, configs: {retention.ms: {max: 90d}, cleanup.policy: {allowed: [delete, compact]}}`)
	in := policy.Input{Defaults: policy.Defaults{Values: brokerDefaults}}
	for i := range 10_000 {
		prefix := fmt.Sprint("team", i, ".")
		acl := kafka.ACL{Resource: kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Prefixed, Name: prefix}, Principal: "User:a", Permission: kafka.Allow}
		in.Steps = append(in.Steps, plan.Step{Action: plan.Create, Kind: plan.KindTopic, Name: prefix + "t"}, plan.Step{Action: plan.Create, Kind: plan.KindACL, ACL: &acl})
	}
	for b.Loop() {
		if found := set.Judge(in); len(found) > 0 {
			b.Fatal(found[0])
		}
	}
}
