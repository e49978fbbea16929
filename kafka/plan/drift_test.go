package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// ordersAs is a cluster whose one topic was applied with 6 partitions, 2 replicas, and these configs.
func ordersAs(change func(*kafka.Topic)) plan.DriftInput {
	applied := map[string]string{
		"": "", "partitions": "6", "replication.factor": "2", "retention.ms": "1000", "cleanup.policy": "delete,compact",
		"min.cleanable.dirty.ratio": "0.0001", "leader.replication.throttled.replicas": "*",
	}
	var in plan.DriftInput
	for field, value := range applied {
		in.Claims = append(in.Claims, plan.Claim{Spec: "shop", Object: plan.Object{Kind: plan.KindTopic, Key: "orders"}, Field: field, Value: value})
	}
	topic := kafka.Topic{
		Name: "orders", Partitions: 6, ReplicationFactor: 2, MostReplicas: 2, Inherited: map[string]string{"retention.ms": "1000"},
		Overrides: map[string]string{"retention.ms": "1000", "cleanup.policy": "compact, delete", "min.cleanable.dirty.ratio": "1.0E-4"},
	}
	change(&topic)
	in.State = &kafka.State{Topics: map[string]kafka.Topic{"orders": topic}}
	return in
}

func drifted(t *testing.T, in plan.DriftInput) []plan.Drift {
	t.Helper()
	found, _, err := plan.FindDrift(in)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestWhatIsDriftOfATopic(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*kafka.Topic)
		want   string
	}{
		"values equal by type, and a throttle that has gone": {func(*kafka.Topic) {}, ""},
		"an override that no spec names":                     {func(k *kafka.Topic) { k.Overrides["segment.ms"] = "1" }, ""},
		"a running reassignment":                             {func(k *kafka.Topic) { k.MostReplicas, k.Reassigning = 3, true }, ""},
		"an ended one":                                       {func(k *kafka.Topic) { k.ReplicationFactor, k.MostReplicas = 3, 3 }, "replication.factor from 2 to 3"},
		"one of a few partitions":                            {func(k *kafka.Topic) { k.MostReplicas = 3 }, "replication.factor from 2 to 2 to 3"},
		"a config during a reassignment":                     {func(k *kafka.Topic) { k.Overrides["retention.ms"], k.Reassigning = "5", true }, "retention.ms from 1000 to 5"},
		"an equal value that is only inherited":              {func(k *kafka.Topic) { delete(k.Overrides, "retention.ms") }, "retention.ms from 1000 to 1000 inherited"},
		"the shape, first": {
			func(k *kafka.Topic) { k.Partitions, k.Overrides["cleanup.policy"] = 7, "" }, `partitions from 6 to 7 and cleanup.policy from delete,compact to ""`,
		},
	} {
		got := strings.TrimPrefix(strings.Trim(fmt.Sprint(drifted(t, ordersAs(test.change))), "[]"), "topic orders has changed: ")
		if strings.Replace(got, ", cleanup", " and cleanup", 1) != test.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatCannotBeJudgedStaysAsItWas(t *testing.T) {
	earlier := drifted(t, ordersAs(func(k *kafka.Topic) { k.ReplicationFactor, k.MostReplicas = 1, 1 }))
	for name, hide := range map[string]func(*plan.DriftInput){
		"denied": func(in *plan.DriftInput) { in.State = &kafka.State{Denied: map[string]bool{"orders": true}} },
		"being written": func(in *plan.DriftInput) {
			in.State, in.Writing = &kafka.State{}, map[plan.Object]bool{earlier[0].Object(): true}
		},
		"being reassigned": func(in *plan.DriftInput) { in.State = ordersAs(func(k *kafka.Topic) { k.Reassigning = true }).State },
	} {
		in := ordersAs(func(*kafka.Topic) {})
		if hide(&in); len(drifted(t, in)) > 0 {
			t.Errorf("%s: a false alarm", name)
		}
		if in.Earlier = earlier; fmt.Sprint(drifted(t, in)) != fmt.Sprint(earlier) {
			t.Errorf("%s: got %v, want %v", name, drifted(t, in), earlier)
		}
	}
}

func TestADisabledTopicThatTheConsoleMadeAgainIsNoDrift(t *testing.T) {
	in := ordersAs(func(*kafka.Topic) {})
	in.Disabled = plan.DisabledIn("old", desire(t, "topics: [{name: orders, disabled: true}]"))
	if found := drifted(t, in); len(found) > 0 {
		t.Errorf("owned by another spec: %v", found)
	}
	if in.Claims = nil; fmt.Sprint(drifted(t, in)) != "[topic orders is back, although it is disabled]" || len(plan.FindUnmanaged(in.Applied, in.State, nil)) > 0 {
		t.Errorf("owned by none: %v", drifted(t, in))
	}
	if in.Copies = map[string]bool{"orders": true}; len(drifted(t, in)) > 0 || len(plan.FindUnmanaged(plan.Applied{}, in.State, in.Copies)) > 0 {
		t.Error("a stream's copy is drift, or unmanaged")
	}
}

func TestAnUnevenReplicationFactorIsNotAdopted(t *testing.T) {
	found := drifted(t, ordersAs(func(k *kafka.Topic) { k.MostReplicas = 3 }))
	if _, _, err := plan.Adoption(found, desire(t, "topics: [{name: orders}]")); err == nil || !strings.Contains(err.Error(), "2 to 3 replicas") {
		t.Errorf("got %v", err)
	}
}
