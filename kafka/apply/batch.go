package apply

import (
	"cmp"
	"context"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// StepsPerCall is the most steps that Run sends at once, which keeps progress visible, and few steps in doubt after a crash.
// A cluster is in each state between two calls for a while.
const StepsPerCall = 500

const (
	// recordsPerCall stays well under the 10,000 records that a controller takes in one operation.
	recordsPerCall = 5000
	// assumedPartitions stands in for a broker default that a step leaves open.
	assumedPartitions = 100
)

// batch is the indexes of steps that go into one call.
type batch []int

// phases splits a plan's steps into phases, and each phase into calls.
func phases(steps []plan.Step, size int) [][]batch {
	var all [][]batch
	for start, end := 0, 0; start < len(steps); start = end {
		var indexes []int
		for end = start; end < len(steps) && steps[end].Phase() == steps[start].Phase(); end++ {
			indexes = append(indexes, end)
		}
		all = append(all, batches(steps, indexes, size))
	}
	return all
}

func batches(steps []plan.Step, indexes []int, size int) []batch {
	// Streams are written together, since one may take over a topic or a group that another gives up.
	if len(indexes) > 0 && steps[indexes[0]].Kind == plan.KindStream && steps[indexes[0]].Writes() {
		return []batch{indexes}
	}
	// A registry takes one subject a call, and the plan's order matters.
	if len(indexes) > 0 && steps[indexes[0]].Kind == plan.KindSchema && steps[indexes[0]].Writes() {
		return slices.Collect(slices.Chunk(batch(indexes), 1))
	}
	// Creating goes first, to keep short the time in which a replaced topic is missing.
	order := []plan.Action{plan.Create, plan.Alter, plan.AddPartitions}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return cmp.Compare(slices.Index(order, steps[a].Action), slices.Index(order, steps[b].Action))
	})
	var calls []batch
	records := 0
	for _, index := range indexes {
		step, last := steps[index], len(calls)-1
		cost := recordsOf(step)
		if last < 0 || steps[calls[last][0]].Action != step.Action || len(calls[last]) == size || records+cost > recordsPerCall {
			calls, records, last = append(calls, nil), 0, last+1
		}
		calls[last], records = append(calls[last], index), records+cost
	}
	return calls
}

// recordsOf is at least the number of metadata records that a step costs the controller.
func recordsOf(step plan.Step) int {
	switch {
	case step.Kind == plan.KindACL || step.Destructive():
		return 1
	case step.Action == plan.Alter || step.Kind == plan.KindQuota:
		return 1 + len(step.Fields)
	}
	return 2 + len(step.Fields) + cmp.Or(step.Count(spec.Partitions), assumedPartitions)
}

func pick(steps []plan.Step, indexes []int) []plan.Step {
	picked := make([]plan.Step, len(indexes))
	for i, index := range indexes {
		picked[i] = steps[index]
	}
	return picked
}

// call sends steps of one kind and action, and returns a result for each.
func call(ctx context.Context, c *cluster.Client, steps []plan.Step) []error {
	switch first := steps[0]; {
	case !first.Writes():
		return make([]error, len(steps))
	case first.Kind == plan.KindQuota:
		return c.AlterQuotas(ctx, quotaWrites(steps), cluster.Write)
	case first.Kind == plan.KindACL && first.Action == plan.Create:
		return c.CreateACLs(ctx, bindings(steps))
	case first.Kind == plan.KindACL:
		return c.DeleteACLs(ctx, bindings(steps))
	case first.Action == plan.Delete:
		return c.DeleteTopics(ctx, topicWrites(steps))
	default:
		return writeTopics(ctx, c, first.Action, topicWrites(steps), cluster.Write)
	}
}

func writeTopics(ctx context.Context, c *cluster.Client, action plan.Action, writes []cluster.TopicWrite, mode cluster.Mode) []error {
	switch action {
	case plan.Create:
		return c.CreateTopics(ctx, writes, mode)
	case plan.AddPartitions:
		return c.AddPartitions(ctx, writes, mode)
	default:
		return c.AlterConfigs(ctx, writes, mode)
	}
}

func bindings(steps []plan.Step) []kafka.ACL {
	acls := make([]kafka.ACL, len(steps))
	for i, step := range steps {
		acls[i] = *step.ACL
	}
	return acls
}

func topicWrites(steps []plan.Step) []cluster.TopicWrite {
	writes := make([]cluster.TopicWrite, len(steps))
	for i, step := range steps {
		set, remove := step.Configs()
		writes[i] = cluster.TopicWrite{
			Name: step.Name, ID: step.TopicID, Set: set, Remove: remove,
			Partitions: step.Count(spec.Partitions), ReplicationFactor: step.Count(spec.ReplicationFactor),
		}
	}
	return writes
}
