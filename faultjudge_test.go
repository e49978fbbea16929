package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/store"
)

const (
	// ofEach is how many objects of each sort an ordeal has, and ordealCalls in how many requests it is written.
	ofEach, ordealCalls = 4, 9
	// keptConfig is on the topics that are recreated. No spec names it, and it must outlast them.
	keptConfig, keptValue = "segment.ms", "3600000"
)

// ordeal is an approved change with every sort of step on topics and ACLs, for a fault to strike.
type ordeal struct {
	*installation
	change api.Change
}

func numbered(formats ...string) (lines []string) {
	for _, format := range formats {
		for i := range ofEach {
			lines = append(lines, fmt.Sprintf(format, i))
		}
	}
	return lines
}

func ordealSpec(acls string, topics ...string) string {
	const rest = ", resource-type: topic, principals: [User:app], operations: [read]}"
	bindings := numbered("- {mask: "+acls+"-allow.%d"+rest, "- {mask: "+acls+"-deny.%d, permission: DENY"+rest)
	return strings.Join(slices.Concat([]string{"topics:"}, numbered(topics...), []string{"acls:"}, bindings), "\n")
}

// approvedWrites are those that lead from the first revision to the second.
var approvedWrites = numbered("topic.delete drop.%d", "topic.delete redo.%d", "topic.create redo.%d", "topic.create new.%d", "topic.alter tune.%d",
	"topic.add-partitions grow.%d", "acl.create new-allow.%d", "acl.create new-deny.%d", "acl.delete old-allow.%d", "acl.delete old-deny.%d")

func newOrdeal(t *testing.T, with installing) *ordeal {
	t.Helper()
	o := &ordeal{installation: installOnTap(t, with)}
	for _, name := range numbered("redo.%d") {
		must(0, o.tap.fake.CreateTopic(name, 4, map[string]string{keptConfig: keptValue}))
	}
	o.serve()
	first := o.carryOut(o.approved("shop", ordealSpec("old", "- {name: drop.%d, partitions: 1}", "- {name: redo.%d, partitions: 4}",
		"- {name: tune.%d, partitions: 1, others: {retention.ms: 1000000}}", "- {name: grow.%d, partitions: 1}", "- {name: leave.%d, partitions: 1}")))
	if first.State != store.StateApplied {
		t.Fatalf("the first revision is %s: %s", first.State, lastWords(first))
	}
	o.change = o.approved("shop", ordealSpec("new", "- {name: drop.%d, disabled: true}", "- {name: redo.%d, partitions: 2, recreate: true}",
		"- {name: tune.%d, partitions: 1, others: {retention.ms: 2000000}}", "- {name: grow.%d, partitions: 3}", "- {name: new.%d, partitions: 2}"))
	o.tap.restart(numbered("drop.%d", "redo.%d")...)
	return o
}

func occurrences(words []string) map[string]int {
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	return counts
}

// recordFaults compares the database with what the cluster has carried out. Until all is settled, an entry needn't know that its write was done.
func (o *ordeal) recordFaults(settled bool) (faults []string) {
	ctx := o.t.Context()
	db, err := store.OpenFile(ctx, o.path("data", store.FileName))
	if err != nil {
		return []string{"the database doesn't open: " + err.Error()}
	}
	defer db.Close() //nolint:errcheck // It was only read.
	if err := db.CheckIntegrity(ctx); err != nil {
		return []string{err.Error()}
	}
	if problem := must(db.VerifyAudit(ctx)).Problem; problem != "" {
		faults = append(faults, "the audit chain is broken: "+problem)
	}
	mentioned, done := map[string]int{}, map[string]int{}
	for _, entry := range must(db.Entries(ctx, store.AuditFilter{Limit: -1})) {
		if write := entry.Action + " " + entry.Object; entry.ChangeID >= o.change.ID {
			if mentioned[write]++; entry.Outcome == store.OutcomeOK {
				done[write]++
			}
		}
	}
	writes, _ := o.tap.record()
	counts := occurrences(writes)
	for write, count := range counts {
		if count > 1 {
			faults = append(faults, fmt.Sprintf("done %d times: %s", count, write))
		}
		if !slices.Contains(approvedWrites, write) {
			faults = append(faults, "never approved: "+write)
		}
		if mentioned[write] == 0 || settled && done[write] < count {
			faults = append(faults, "no audit entry: "+write)
		}
	}
	for _, write := range approvedWrites {
		if done[write] > counts[write] {
			faults = append(faults, "audited, but not done: "+write)
		}
	}
	return faults
}

// goalFaults says where the cluster, or a new plan, falls short of the second revision.
func (o *ordeal) goalFaults() (faults []string) {
	writes, _ := o.tap.record()
	for _, write := range approvedWrites {
		if !slices.Contains(writes, write) {
			faults = append(faults, "never done: "+write)
		}
	}
	for _, name := range numbered("redo.%d") {
		if topic := o.tap.fake.TopicInfo(name); topic == nil || topic.Configs[keptConfig] == nil || *topic.Configs[keptConfig] != keptValue {
			faults = append(faults, "lost its config: "+name)
		}
	}
	if left := o.propose("shop").Steps; len(left) > 0 {
		faults = append(faults, fmt.Sprintf("still planned: %s %s", left[0].Action, left[0].Name))
	}
	return faults
}

// judge is for when the fault is over and the console serves. It has the rest applied, and gives how the struck change had ended.
func (o *ordeal) judge(settled bool) api.Change {
	o.t.Helper()
	struck := o.outcome(o.change)
	for _, fault := range o.recordFaults(settled) {
		o.t.Errorf("after the fault, %s", fault)
	}
	last := struck
	if last.State == store.StateApproved {
		last = o.carryOut(last)
	}
	if last.State == store.StateFailed {
		// Nothing that has failed can be started again.
		if status, answer := o.begin(last); status != http.StatusConflict {
			o.t.Errorf("applying the failed change again: %d %s", status, answer)
		}
		last = o.carryOut(o.approve(o.propose("shop")))
	}
	// That apply first settled a late write, and so found another owner than its plan had.
	if last.State == store.StateStale && !settled {
		last = o.carryOut(o.approve(o.propose("shop")))
	}
	if last.State != store.StateApplied {
		o.t.Errorf("change %d is %s: %s", last.ID, last.State, lastWords(last))
	}
	for _, fault := range append(o.recordFaults(true), o.goalFaults()...) {
		o.t.Errorf("in the end, %s", fault)
	}
	o.stop(o.t)
	return struck
}
