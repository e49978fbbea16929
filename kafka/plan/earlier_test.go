package plan_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
)

func TestPlansAllowForEarlierReleases(t *testing.T) {
	earlier := func(state *kafka.State) {
		orders := state.Topics["orders"]
		orders.ID, orders.MayBeReassigning = "", true
		state.Topics["orders"], state.Lacks = orders, kafka.Lacks{TopicIDs: true, UserACLs: true}
	}
	for _, c := range []struct {
		text     string
		severity kafka.Severity
		words    string
		steps    int
	}{
		// The second replica may be the one that a reassignment is adding, which is no reason to delete the topic.
		{"topics: [{name: orders, replication.factor: 1, recreate: true}]", kafka.Error, "takes Kafka 2.4", 0},
		{"topics: [{name: orders, partitions: 7}]", kafka.Error, "takes Kafka 2.4", 0},
		{"topics: [{name: orders, disabled: true}]", kafka.Warning, "deleted by name", 1},
		{"acls: [{resource-type: user, mask: 'User:a', principals: [User:b], operations: [createtokens]}]", kafka.Error, "Kafka 3.3", 1},
	} {
		says := func(f kafka.Finding) bool { return f.Severity == c.severity && strings.Contains(f.Message, c.words) }
		if p := (world{change: earlier}).plan(t, c.text); !slices.ContainsFunc(p.Findings, says) || len(p.Steps) != c.steps {
			t.Errorf("%s gives %v and %v", c.text, p.Steps, p.Findings)
		}
		if p := (world{}).plan(t, c.text); slices.ContainsFunc(p.Findings, says) {
			t.Errorf("on today's release, %s gives %v", c.text, p.Findings)
		}
	}
	if p := (world{change: earlier}).plan(t, "topics: [{name: orders, partitions: 6, others: {retention.ms: 1000}}]"); p.Blocked() || len(p.Steps) != 1 {
		t.Errorf("a config gives %v and %v", p.Steps, p.Findings)
	}
}
