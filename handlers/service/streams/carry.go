package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// carrier has the last round of carrying a stream's groups over.
type carrier struct {
	// round keeps an earlier round from committing after a later one.
	round sync.Mutex
	// announced has the groups whose first commit is audited and hasn't succeeded yet.
	announced sync.Map
	mu        sync.Mutex
	last      []kafka.CarriedGroup
}

// carried is the last round, for the groups that the stream has now.
func (s *Service) carried(stream store.Stream) []kafka.CarriedGroup {
	r := s.runner(stream.ID)
	if r == nil {
		return nil
	}
	r.carrier.mu.Lock()
	defer r.carrier.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.carrier.last), func(g kafka.CarriedGroup) bool { return !slices.Contains(stream.Groups, g.Name) })
}

// keepCarrying is one turn of the runner's loop. A stopped stream leaves the destination alone.
func (r *runner) keepCarrying(ctx context.Context) error {
	stream, err := r.current(ctx, r.db.Reader)
	if err == nil && len(stream.Groups) > 0 && stream.Control.Mode != kafka.ModeStopped {
		r.carryGroups(ctx, stream)
	}
	return unlessGone(err)
}

// carryGroups does one round now, whatever the stream's mode. A group that couldn't be read keeps its last figures, with a Problem.
func (r *runner) carryGroups(ctx context.Context, stream store.Stream) []kafka.CarriedGroup {
	if len(stream.Groups) == 0 {
		return nil
	}
	r.carrier.round.Lock()
	defer r.carrier.round.Unlock()
	c := carrying{runner: r, stream: stream, groups: make([]carriedGroup, len(stream.Groups))}
	failed := c.run(ctx)
	before := r.carried(stream)
	groups := make([]kafka.CarriedGroup, len(stream.Groups))
	for i, name := range stream.Groups {
		g, was := c.groups[i], kafka.CarriedGroup{Name: name}
		if j := slices.IndexFunc(before, func(g kafka.CarriedGroup) bool { return g.Name == name }); j >= 0 {
			was = before[j]
		}
		if groups[i] = g.CarriedGroup; g.CheckedAt.IsZero() {
			groups[i] = was
		}
		groups[i].Problem = ""
		if err := cmp.Or(g.err, failed, c.partial, g.partial); err != nil {
			if groups[i].Problem = err.Error(); was.Problem == "" && g.err != nil && ctx.Err() == nil {
				r.meter.fail("", fmt.Sprintf("group %s can't be carried over: %v", kafka.Visible(name), err))
			}
		}
	}
	r.carrier.mu.Lock()
	defer r.carrier.mu.Unlock()
	r.carrier.last = groups
	return slices.Clone(groups)
}

// carrying is one round.
type carrying struct {
	*runner
	stream              store.Stream
	source, destination *kafka.State
	groups              []carriedGroup
	// ranges has the source's topics in which any group has an offset.
	ranges map[kafka.TopicPartition]kafka.OffsetRange
	// partial is why some partitions are left out. The others are still carried, since a failing cluster is when that matters.
	partial error
	// returns are the turning points that the stream has started from.
	returns map[kafka.TopicPartition]int64
	// starts is read only for a group whose offset the ledger doesn't cover.
	starts map[string][]int64
}

type carriedGroup struct {
	kafka.CarriedGroup
	// turns has the translation of each turning point that the group hasn't reached.
	turns map[kafka.TopicPartition]int64
	// onDestination is what it had committed there before this round.
	onDestination map[kafka.TopicPartition]int64
	// epochs are those of its offsets on the source, and epochEnds is where they end there now.
	epochs    map[kafka.TopicPartition]int32
	epochEnds map[kafka.TopicPartition]int64
	// latest has the usual translation of each offset that is put at its first copy instead.
	latest map[kafka.TopicPartition]int64
	// err ends its round, and partial is why some of its partitions are left out.
	err, partial error
}

func (c *carrying) run(ctx context.Context) (err error) {
	if c.source, err = c.clusters.Sources().ReadWithin(ctx, c.stream.Source, kafka.Scope{}, c.pace.Look); err != nil {
		return err
	}
	if c.destination, err = c.clusters.ReadWithin(ctx, c.stream.Destination, kafka.Scope{}, c.pace.Look); err != nil {
		return err
	}
	if c.returns, err = c.returnsOf(ctx, c.stream.Stream, c.source, c.destination); err != nil {
		return err
	}
	err = c.clusters.Sources().UseProven(ctx, c.stream.Source, c.stream.SourceID, func(client *cluster.Client) error {
		c.readSource(ctx, client)
		return nil
	})
	if err != nil {
		return err
	}
	return c.clusters.UseToWrite(ctx, c.stream.Destination, c.stream.DestinationID, func(client *cluster.Client) error {
		if err := c.translate(ctx, client); err != nil {
			return fmt.Errorf("on %s, %w", c.stream.Destination, err)
		}
		c.each(func(g *carriedGroup) error { return c.commit(ctx, client, g) })
		if err := c.findStrays(ctx, client); err != nil {
			return fmt.Errorf("on %s, %w", c.stream.Destination, err)
		}
		return nil
	})
}

// each works on the groups that haven't failed, a few at a time.
func (c *carrying) each(work func(*carriedGroup) error) {
	var calls errgroup.Group
	calls.SetLimit(8)
	for i := range c.groups {
		if g := &c.groups[i]; g.err == nil {
			calls.Go(func() error {
				g.Name = c.stream.Groups[i]
				g.err = work(g)
				return nil
			})
		}
	}
	_ = calls.Wait() // Each group has its own error.
}

func readGroup(ctx context.Context, client *cluster.Client, name, clusterName string, state *kafka.State) (kafka.Group, error) {
	group, err := client.Group(ctx, name)
	switch {
	case err != nil:
		return group, fmt.Errorf("on %s, %w", clusterName, err)
	case group.Denied:
		return group, fmt.Errorf("the login %s may not describe group %s on %s", state.Principal, kafka.Visible(name), clusterName)
	}
	return group, nil
}

func (c *carrying) readSource(ctx context.Context, client *cluster.Client) {
	matches := c.stream.Matcher()
	c.each(func(g *carriedGroup) error {
		group, err := readGroup(ctx, client, g.Name, c.stream.Source, c.source)
		g.SourceMembers, g.epochs = len(group.Members), group.Epochs
		g.turns, g.latest = map[kafka.TopicPartition]int64{}, map[kafka.TopicPartition]int64{}
		for _, at := range slices.SortedFunc(maps.Keys(group.Offsets), kafka.TopicPartition.Compare) {
			if matches(at.Topic) {
				g.Offsets = append(g.Offsets, kafka.CarriedOffset{
					TopicPartition: at, Copy: c.stream.CopyOf(at.Topic), Source: group.Offsets[at], Fit: kafka.FitBehind,
					SourceEnd: kafka.NoOffset, Translated: kafka.NoOffset, Destination: kafka.NoOffset,
				})
			}
		}
		return err
	})
	var err error
	if c.ranges, err = client.SomeOffsets(ctx, c.topics(c.source, func(o kafka.CarriedOffset) string { return o.Topic })); err != nil {
		c.partial = fmt.Errorf("on %s, %w", c.stream.Source, err)
	}
	c.each(func(g *carriedGroup) error {
		c.readEpochEnds(ctx, client, g)
		return nil
	})
}

// topics are those of one side in which the groups have offsets.
func (c *carrying) topics(side *kafka.State, nameOf func(kafka.CarriedOffset) string) []kafka.Topic {
	topics := map[string]kafka.Topic{}
	for _, g := range c.groups {
		for _, o := range g.Offsets {
			if topic, exists := side.Topics[nameOf(o)]; exists {
				topics[topic.Name] = topic
			}
		}
	}
	return slices.Collect(maps.Values(topics))
}

// commit moves a group forward on the destination, and never back.
func (c *carrying) commit(ctx context.Context, client *cluster.Client, g *carriedGroup) error {
	group, err := readGroup(ctx, client, g.Name, c.stream.Destination, c.destination)
	if err != nil {
		return err
	}
	g.CheckedAt, g.DestinationMembers, g.onDestination = time.Now(), len(group.Members), group.Offsets
	moves, first := map[kafka.TopicPartition]int64{}, true
	for i := range g.Offsets {
		o := &g.Offsets[i]
		at := kafka.TopicPartition{Topic: o.Copy, Partition: o.Partition}
		if committed, has := group.Offsets[at]; has {
			o.Destination, first = committed, false
		}
		if turn, before := g.turns[o.TopicPartition]; before && o.Translated < o.Destination && o.Destination <= turn {
			// It is still reading what came from the destination. The ledger can't place it there, but it left this offset behind.
			o.Translated, o.Fit, o.Uncopied = o.Destination, kafka.FitEarlier, 0
		}
		if latest, doubted := g.latest[o.TopicPartition]; doubted && o.Translated < o.Destination && o.Destination <= latest {
			// It was carried into a replay before there was any doubt, and so isn't ahead.
			o.Translated = o.Destination
		}
		if o.Translated > o.Destination {
			moves[at] = o.Translated
		}
	}
	if len(moves) == 0 || g.DestinationMembers > 0 {
		return nil
	}
	if first {
		if err := c.auditFirst(ctx, g.Name); err != nil {
			return fmt.Errorf("its first offsets wait for the audit log: %w", service.AsError(err))
		}
	}
	switch err := client.Commit(ctx, g.Name, moves, c.destination.Topics); {
	case errors.Is(err, cluster.ErrGroupInUse):
		g.DestinationMembers = 1
		return nil
	case err != nil:
		return fmt.Errorf("its offsets can't be written on %s: %w", c.stream.Destination, err)
	}
	for i := range g.Offsets {
		g.Offsets[i].Destination = max(g.Offsets[i].Destination, g.Offsets[i].Translated)
	}
	c.carrier.announced.Delete(g.Name)
	return nil
}

// auditFirst comes before a group's first offsets, since a commit that fails may still have set some. An entry for each later move would drown the log.
func (c *carrying) auditFirst(ctx context.Context, group string) error {
	if _, done := c.carrier.announced.Load(group); done {
		return nil
	}
	entry := service.Console().Entry("group.carry", group)
	entry.Cluster, entry.Prefix, entry.ChangeID = c.stream.Destination, grants.PrefixOf(c.stream.Stream), c.stream.ChangeID
	entry.Detail = fmt.Sprintf("began to carry the offsets of group %s over from %s, for stream %s", kafka.Visible(group), c.stream.Source, c.stream.Name)
	err := service.Record(ctx, c.db, entry)
	if err == nil {
		c.carrier.announced.Store(group, true)
	}
	c.logFailure(ctx, err)
	return err
}
