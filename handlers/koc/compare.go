package koc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// mustBeWhole refuses a read with a gap, which would pass for objects that are missing.
func mustBeWhole(state *kafka.State) error {
	if denied := slices.Sorted(maps.Keys(state.Denied)); len(denied) > 0 {
		return fmt.Errorf("the login %s may not read %s; it needs describe and describeconfigs on each", state.Principal, usertext.JoinSome(denied, 10))
	}
	if state.ACLAccess == kafka.ACLsDenied {
		return fmt.Errorf("the login %s may not list ACLs; it needs describe on the cluster", state.Principal)
	}
	return nil
}

func compare(ctx context.Context, client *cluster.Client, in input, r *report) error {
	r.progress("Reading the cluster")
	state, err := client.Read(ctx, in.Scope())
	if err == nil {
		err = mustBeWhole(state)
	}
	if err == nil && state.ACLAccess == kafka.ACLsNoAuthorizer {
		err = errors.New("it has no authorizer, so it can't hold the input's ACLs")
	}
	if err != nil {
		return fmt.Errorf("the cluster can't be compared: %w", err)
	}
	c := plan.CompareForKoc(in.Desired, state)
	if len(c.Topics)+len(c.Bindings) == 0 {
		r.print("DIFF RESULT:\n There are no differences.\n")
		r.record("diff: there are no differences")
		return nil
	}
	var text strings.Builder
	text.WriteString("DIFF RESULT:\n")
	if len(c.Topics) > 0 {
		// The other topics' configs are read only now that they will be shown.
		if state, err = client.Extend(ctx, state, kafka.Scope{Topics: c.OtherTopics}); err != nil {
			return fmt.Errorf("the cluster can't be compared: %w", err)
		}
		writeTopics(&text, plan.CompareForKoc(in.Desired, state), state)
	}
	if len(c.Bindings) > 0 {
		writeBindings(&text, c)
	}
	r.print(text.String())
	r.record(fmt.Sprintf("diff: %s and %s of the input differ", usertext.Count(len(c.Topics), "topic"), usertext.Count(len(c.Bindings), "ACL binding")))
	return Faulty
}

func writeTopics(text *strings.Builder, c plan.Comparison, state *kafka.State) {
	writeLegend(text, "topics")
	for _, difference := range c.Topics {
		want := difference.Want
		actual := liveTopic(state.Topics[want.Name], want)
		switch {
		case !difference.Exists:
			writePair(text, topicView{factor: -1, partitions: -1}.with(want).lines(), nothing)
		case want.Disabled:
			text.WriteString("Differences in the fields: disabled\n")
			writePair(text, object(member("name", want.Name), `"disabled" : true`), actual.lines())
		default:
			text.WriteString("Differences in the fields: " + usertext.Join(jsonFields(difference.Fields)) + "\n")
			writePair(text, actual.with(want).lines(), actual.lines())
		}
	}
	for _, name := range c.OtherTopics {
		writePair(text, nothing, liveTopic(state.Topics[name], spec.Topic{}).lines())
	}
}

func writeBindings(text *strings.Builder, c plan.Comparison) {
	writeLegend(text, "ACLs")
	for _, binding := range c.Bindings {
		if members := aclMembers(binding.ACL); binding.Disabled {
			writePair(text, object(append(members, `"disabled" : true`)...), object(members...))
		} else {
			writePair(text, object(members...), nothing)
		}
	}
	for _, acl := range c.OtherBindings {
		writePair(text, nothing, object(aclMembers(acl)...))
	}
}
