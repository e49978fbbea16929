package groups

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// form is the reset and the deletion of a group.
type form struct{ *Service }

func (s form) Plan(ctx context.Context, actor service.Actor, request plan.Request) (changes.Planned, error) {
	name, options := request.Cluster, *request.Group
	planned := changes.Planned{Cluster: name}
	if err := cmp.Or(s.require(actor, name, request.Name), mayChange(actor, name, append([]string{request.Name}, options.Topics...))); err != nil {
		return planned, err
	}
	request.Group = &options
	in := plan.GroupInput{Request: request}
	var err error
	if in.ClusterID, err = s.clusterID(ctx, name); err != nil {
		return planned, err
	}
	if options.To == plan.ToBefore {
		if in.Earlier, err = s.earlier(ctx, actor, in); err != nil {
			return planned, err
		}
		options.Topics = slices.Sorted(maps.Keys(in.Earlier.TopicIDs))
	}
	if err := s.read(ctx, name, func(ctx context.Context, client *cluster.Client) error { return fill(ctx, client, &in) }); err != nil {
		return planned, err
	}
	if options.Whole && mayChange(actor, name, options.Topics) != nil {
		return planned, service.Errorf(service.Forbidden, "this takes the editor role on every topic that group %s reads, and your grants don't cover them all; "+
			"you can reset its offsets on one topic that they do cover", kafka.Visible(request.Name))
	}
	if err := mustBeRead(in); err != nil {
		return planned, err
	}
	if planned.Elsewhere, err = s.addStreams(ctx, actor, &in); err != nil {
		return planned, err
	}
	planned.Plan, planned.Pinned = plan.ForGroup(in), &request
	return planned, nil
}

func mayChange(actor service.Actor, cluster string, names []string) error {
	for _, name := range names {
		if !actor.Rights.On(grants.Editor, cluster).Cover(name) {
			return service.Errorf(service.Forbidden, "this takes the editor role on %s on %s, which your grants don't cover", usertext.Quote(name), cluster)
		}
	}
	return nil
}

// mustBeRead keeps a topic that can't be read just now from passing for a deleted one. A deletion needs the ids of those
// that the group has offsets on, for the way back.
func mustBeRead(in plan.GroupInput) error {
	needed := in.Request.Group.Topics
	if in.Request.Form == plan.GroupDeletionForm {
		needed = kafka.DescribedGroup{Offsets: in.Group.Offsets}.Topics()
	}
	for _, topic := range in.Request.Group.Topics {
		if why := in.Logs[topic].Unread; why != "" && slices.Contains(needed, topic) {
			return service.Errorf(service.Unavailable, "topic %s on %s can't be read, since %s", topic, in.Request.Cluster, why)
		}
	}
	return nil
}

// fill reads the group and then the logs, and pins the topics of a request for all of them.
func fill(ctx context.Context, client *cluster.Client, in *plan.GroupInput) error {
	options := in.Request.Group
	group, err := client.DescribeGroup(ctx, in.Request.Name)
	switch {
	case err == nil:
		in.Group = &group
	case !errors.Is(err, cluster.ErrNoGroup):
		return err
	case options.Whole:
		return service.Errorf(service.NotFound, noSuchGroup, usertext.Quote(in.Request.Name), in.Request.Cluster)
	}
	pins := options.Whole && !options.Pinned
	if pins {
		options.Topics, options.Pinned = group.Topics(), true
	}
	asked := options.Topics
	if options.Whole {
		asked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(asked, group.Topics()))))
	}
	if in.Logs, err = client.Logs(ctx, asked, options.Time); err != nil {
		return err
	}
	exists := func(topic string) bool { _, found := in.Logs[topic]; return found }
	// A member can subscribe to a topic that isn't there, and a commit can outlive its topic.
	maps.DeleteFunc(group.Offsets, func(at kafka.TopicPartition, _ int64) bool { return !exists(at.Topic) })
	if pins {
		options.Topics = slices.DeleteFunc(options.Topics, func(topic string) bool { return !exists(topic) })
	}
	in.Now = time.Now()
	return nil
}

// earlier is what the change did that a request goes back on.
func (s form) earlier(ctx context.Context, actor service.Actor, in plan.GroupInput) (*plan.OffsetMoves, error) {
	id := in.Request.Group.Change
	none := service.BadField("change", "there is no change %d that has reset or deleted group %s on %s", id, kafka.Visible(in.Request.Name), in.Request.Cluster)
	change, changeErr := s.db.Change(ctx, id)
	moves, err := s.db.OffsetMoves(ctx, id)
	if err := errors.Join(changeErr, err); errors.Is(err, store.ErrNotFound) {
		return nil, none
	} else if err != nil {
		return nil, err
	}
	if sees, err := s.db.Sees(ctx, actor.Rights, change); err != nil || !sees || change.ClusterID != in.ClusterID || change.Request.Name != in.Request.Name {
		return nil, cmp.Or(err, none)
	}
	return moves, nil
}

// addStreams gives what a reset reaches besides: to move a stream's checkpoints is to decide what it writes to its destination.
func (s form) addStreams(ctx context.Context, actor service.Actor, in *plan.GroupInput) (elsewhere []plan.Reach, _ error) {
	streams, err := s.db.Streams(ctx)
	for _, stream := range streams {
		in.Streams = append(in.Streams, plan.GroupStream{Stream: stream.Stream, Control: stream.Control})
		if stream.SourceID != in.ClusterID || stream.GroupID != in.Request.Name {
			continue
		}
		if !actor.Rights.SeesStream(stream.Stream) {
			return nil, service.Errorf(service.Forbidden, "a stream that your grants don't cover keeps its checkpoints in group %s", kafka.Visible(in.Request.Name))
		}
		elsewhere = append(elsewhere, plan.Reach{Cluster: stream.Destination, ClusterID: stream.DestinationID, Names: grants.NamesOf(stream.Stream).Written()})
	}
	return elsewhere, err
}

// MayStart lets one change to a group run at a time, so that the first can turn the second stale.
func (form) MayStart(ctx context.Context, r store.Reader, change store.Change) error {
	applying, err := r.Changes(ctx, store.ChangeFilter{About: change.Request, ClusterID: change.ClusterID, States: []store.State{store.StateApplying}})
	if len(applying) > 0 {
		return service.Errorf(service.Conflict, "another change to group %s is being applied; wait until it has ended", kafka.Visible(change.Request.Name))
	}
	return err
}
