package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
)

func TestAMinimumThatMayRiseWaitsForTheMove(t *testing.T) {
	const up, down = "reassign topic orders, replication.factor 2 > 3", "reassign topic orders, replication.factor 2 > 1"
	minimum := func(value string) map[string]string { return map[string]string{kafka.MinInsyncReplicas: value} }
	for name, c := range map[string]struct {
		world
		fields string
		steps  []string
	}{
		"the minimum rises after the factor, and all else comes before": {
			world: world{overrides: minimum("1")}, fields: "partitions: 8, replication.factor: 3, others: {min.insync.replicas: 3, segment.ms: 5}",
			steps: []string{
				"alter topic orders, segment.ms not set > 5", "add partitions to topic orders, partitions 6 > 8", up,
				"alter topic orders after its move, min.insync.replicas 1 > 3",
			},
		},
		"the minimum falls before the factor": {
			world: world{overrides: minimum("2")}, fields: "replication.factor: 1, others: {min.insync.replicas: 1}",
			steps: []string{"alter topic orders, min.insync.replicas 2 > 1", down},
		},
		"a removed minimum may rise": {
			world: world{overrides: minimum("1"), claims: owns("mine", kafka.MinInsyncReplicas, "1")}, fields: "replication.factor: 3",
			steps: []string{up, "alter topic orders after its move, min.insync.replicas 1 > not set"},
		},
		"a minimum that is too high already": {
			world: world{overrides: minimum("3")}, fields: "replication.factor: 3", steps: []string{up},
		},
		"a minimum that is too high, and is lowered": {
			world: world{overrides: minimum("3")}, fields: "replication.factor: 3, others: {min.insync.replicas: 2}",
			steps: []string{"alter topic orders, min.insync.replicas 3 > 2", up},
		},
	} {
		p := c.plan(t, "topics: [{name: orders, "+c.fields+"}]")
		if !slices.Equal(steps(p), c.steps) || p.Blocked() {
			t.Errorf("%s: got %q, %v", name, steps(p), p.Findings)
		}
		for _, step := range p.Steps {
			for _, field := range step.Fields {
				if _, owned := step.Owns[field.Name]; !owned && !slices.Contains(step.Releases, field.Name) {
					t.Errorf("%s: %s doesn't settle who owns %s", name, step, field.Name)
				}
			}
		}
	}
}

func TestTheDigestHoldsTheThrottleOfAMoveThatCopies(t *testing.T) {
	at := func(rate int64, factor string) *plan.Plan {
		return world{options: plan.Options{Throttle: &rate}}.plan(t, "topics: [{name: orders, replication.factor: "+factor+"}]")
	}
	if at(1000, "3").Digest == at(2000, "3").Digest || at(1000, "1").Digest != at(2000, "1").Digest {
		t.Error("the digest doesn't follow the throttle")
	}
	if moved := plan.Moved(at(1000, "3"), at(0, "3")); len(moved) != 1 || !strings.Contains(moved[0], "throttle 1 kB/s, but the cluster's is now none") {
		t.Errorf("got %q", moved)
	}
}

func TestRecreateStillReplacesATopicWithAnotherFactor(t *testing.T) {
	if p := (world{}).plan(t, "topics: [{name: orders, replication.factor: 3, recreate: true}]"); len(p.Goals()) > 0 || len(p.Destroys()) != 1 {
		t.Errorf("got %q", steps(p))
	}
}

func TestWhatAMoveIsForecastToDo(t *testing.T) {
	for want, c := range map[string]struct {
		factor string
		racks  []string
		p      replicas.Partition
	}{
		"gains 1 replica: about 5.6 GiB to copy, which takes about 2 hours at 1 MB/s": {"3", []string{"a", "b", "c"}, replicas.Partition{Replicas: []int32{0, 1}, Sizes: map[int32]int64{0: 6e9}}},
		"whose size is unknown":                    {"3", []string{"a", "b", "c"}, replicas.Partition{Replicas: []int32{0, 1}, Sizes: map[int32]int64{1: 5}}},
		"will be in fewer racks":                   {"3", []string{"a", "a", "b", "c"}, replicas.Partition{Replicas: []int32{0, 1}}},
		"keeps its replicas on broker 7, now down": {"3", []string{"a", "b", "c"}, replicas.Partition{Replicas: []int32{0, 7}}},
		"no broker.rack is set on broker 2":        {"3", []string{"a", "b", ""}, replicas.Partition{Replicas: []int32{0, 1}}},
		"must keep a replica that is not in sync":  {"3", []string{"", "", "", ""}, replicas.Partition{Replicas: []int32{0, 1, 2, 3}, InSync: []int32{0, 1}}},
		"lost with its disk":                       {"1", []string{"", ""}, replicas.Partition{Replicas: []int32{0, 1}, InSync: []int32{0, 1}}},
	} {
		layout := &replicas.Layout{Racks: map[int32]string{}, Topics: map[string]replicas.Topic{"orders": {ID: "id-1", Partitions: []replicas.Partition{c.p}}}}
		for broker, rack := range c.racks {
			layout.Racks[int32(broker)] = rack
		}
		p := world{options: plan.Options{Throttle: new(int64(1e6))}}.plan(t, "topics: [{name: orders, replication.factor: "+c.factor+"}]")
		if _, findings := plan.ForecastMoves(p, layout); !strings.Contains(fmt.Sprint(findings), want) || findings.HasError() {
			t.Errorf("got %v, want %q", findings, want)
		}
	}
}
