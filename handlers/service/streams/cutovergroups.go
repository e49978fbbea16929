package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// carryOver has the first group's step do the final round for all, since they share the read of the ledger.
func (c *cutOver) carryOver(ctx context.Context, step plan.Step) (done changes.Done, err error) {
	stream, err := c.current(ctx, c.db.Reader, true)
	if err != nil {
		return done, err
	}
	if r := c.runner(stream.ID); r != nil && c.carried == nil {
		c.carried = r.carryGroups(ctx, stream)
	}
	i := slices.IndexFunc(c.carried, func(group kafka.CarriedGroup) bool { return group.Name == step.Name })
	if i < 0 {
		return done, fmt.Errorf("group %s was not carried over", kafka.Visible(step.Name))
	}
	group, judged := c.carried[i], c.drained.Readiness
	judged.Groups = []kafka.CarriedGroup{group}
	if holding := judged.Concerns().Holding(); len(holding) > 0 {
		return done, errors.New("after the stream was stopped, " + strings.Join(holding, "; "))
	}
	written, err := c.offsetsOnDestination(ctx, step.Name)
	if err != nil {
		return done, fmt.Errorf("the offsets of group %s can't be read back from %s: %w", kafka.Visible(step.Name), stream.Destination, err)
	}
	onSource, inexact := map[kafka.TopicPartition]int64{}, 0
	for _, o := range group.Offsets {
		got, has := written[kafka.TopicPartition{Topic: o.Copy, Partition: o.Partition}]
		if !has {
			got = kafka.NoOffset
		}
		if got != o.Translated && !plan.HasMoved(group) {
			return done, fmt.Errorf("group %s has offset %d in partition %d of %s on %s, where %d was written", kafka.Visible(step.Name), got, o.Partition, o.Copy, stream.Destination, o.Translated)
		}
		if onSource[o.TopicPartition] = o.Source; o.Fit != kafka.FitExact {
			inexact++
		}
	}
	done.Values = service.Values{"offsets on " + stream.Source: offsetsInWords(onSource), "offsets on " + stream.Destination: offsetsInWords(written)}
	switch count := usertext.Count(len(onSource), "offset"); {
	case plan.HasMoved(group):
		done.Detail = "left alone, since its consumers are on " + stream.Destination + " already"
	case len(onSource) == 0:
		done.Detail = "it has no offsets in these topics on " + stream.Source
	case inexact > 0:
		done.Detail = fmt.Sprintf("%s written and read back; %d not exact, so some records may be read again", count, inexact)
	default:
		done.Detail = count + " written and read back, all exact"
	}
	return done, nil
}

// keep only records. A group that can't be read must not hold up a cut-over that has no source to fall back on.
func (c *cutOver) keep(ctx context.Context, step plan.Step) (changes.Done, error) {
	offsets, err := c.offsetsOnDestination(ctx, step.Name)
	if err != nil {
		return changes.Done{Detail: "left as it is; its offsets can't be read for the record: " + err.Error()}, ctx.Err()
	}
	return changes.Done{
		Detail: "it has " + usertext.Count(len(offsets), "offset") + " in the copies",
		Values: service.Values{"offsets on " + c.definition.Destination: offsetsInWords(offsets)},
	}, nil
}

// offsetsOnDestination are those that a group has in the copies.
func (c *cutOver) offsetsOnDestination(ctx context.Context, name string) (map[kafka.TopicPartition]int64, error) {
	var group kafka.Group
	err := c.clusters.Use(c.definition.Destination, func(client *cluster.Client) (err error) {
		if group, err = client.Group(ctx, name); group.Denied {
			return errors.New("the login may not describe the group")
		}
		return err
	})
	copies := map[string]bool{}
	for _, point := range c.points {
		copies[point.Topic] = true
	}
	maps.DeleteFunc(group.Offsets, func(p kafka.TopicPartition, _ int64) bool { return !copies[p.Topic] })
	return group.Offsets, err
}
