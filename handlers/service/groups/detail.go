package groups

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	// longestName is what Kafka's records have room for.
	longestName = 32767
	// readPatience is how long a page waits for a group.
	readPatience = 20 * time.Second
	noSuchGroup  = "there is no group named %s on %s"
)

// require answers for a group outside the actor's grants as for one that isn't there.
func (s *Service) require(actor service.Actor, name, group string) error {
	switch err := s.clusters.Require(actor, name); {
	case err != nil:
		return err
	case group == "":
		return service.BadField("name", "the group's name is missing")
	case len(group) > longestName || !utf8.ValidString(group):
		return service.BadField("name", "a group's name must be UTF-8, of at most %s", usertext.Count(longestName, "byte"))
	case !actor.Rights.On(grants.Viewer, name).Cover(group):
		return service.Hide(noSuchGroup, usertext.Quote(group), name)
	}
	return nil
}

// read lends the cluster's client, and puts a failure as one of the cluster.
func (s *Service) read(ctx context.Context, name string, work func(context.Context, *cluster.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	return s.clusters.Use(name, func(client *cluster.Client) error {
		err := work(ctx, client)
		if service.Is(err, service.Internal) {
			return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", name, err)
		}
		return err
	})
}

// Get reads a group afresh, and leaves out the topics that the actor's grants don't cover.
func (s *Service) Get(ctx context.Context, actor service.Actor, name, group string) (detail kafka.GroupDetail, _ error) {
	if err := s.require(actor, name, group); err != nil {
		return detail, err
	}
	if _, err := s.clusterID(ctx, name); err != nil {
		return detail, err
	}
	err := s.read(ctx, name, func(ctx context.Context, client *cluster.Client) error {
		described, err := client.DescribeGroup(ctx, group)
		if errors.Is(err, cluster.ErrNoGroup) {
			return service.Errorf(service.NotFound, noSuchGroup, usertext.Quote(group), name)
		} else if err != nil {
			return err
		}
		logs, err := client.Logs(ctx, described.Topics(), time.Time{})
		detail = detailOf(described, logs, actor.Rights.On(grants.Viewer, name).Cover)
		return err
	})
	return detail, err
}

// clusterID also makes sure that the name still leads to the cluster that it stands for.
func (s *Service) clusterID(ctx context.Context, name string) (string, error) {
	state, err := s.clusters.Recent(ctx, name, kafka.Scope{})
	if err != nil {
		return "", err
	}
	return state.ClusterID, nil
}

func detailOf(group kafka.DescribedGroup, logs map[string]kafka.TopicLog, covered func(string) bool) kafka.GroupDetail {
	slices.SortFunc(group.Members, func(a, b kafka.Consumer) int { return strings.Compare(a.ClientID+"\x00"+a.ID, b.ClientID+"\x00"+b.ID) })
	positions := group.Positions(logs)
	detail := kafka.GroupDetail{
		GroupSummary: group.Summary(positions).Within(covered), Protocol: group.Protocol, Assignor: group.Assignor, Coordinator: group.Coordinator, Consumers: group.Members,
	}
	for i := range detail.Consumers {
		member := &detail.Consumers[i]
		member.Subscribed = slices.DeleteFunc(member.Subscribed, func(topic string) bool { return !covered(topic) })
		member.Assigned = slices.DeleteFunc(member.Assigned, func(at kafka.TopicPartition) bool { return !covered(at.Topic) })
	}
	if group.Type.Commits() {
		detail.Positions = slices.DeleteFunc(positions, func(p kafka.GroupPosition) bool { return !covered(p.Topic) })
	}
	return detail
}

// Ties are what the console itself has to do with a group.
type Ties struct {
	// Changes are the latest resets and deletions, newest first.
	Changes []store.Change
	// Checkpoints is the stream that keeps its place in the group. CarriedAway and CarriedHere carry its offsets over.
	Checkpoints              string
	CarriedAway, CarriedHere []string
	MayPropose               bool
}

// Ties contacts no cluster, so it also answers for a group that is gone. It has only what the actor may see.
func (s *Service) Ties(ctx context.Context, actor service.Actor, name, group string) (Ties, error) {
	if err := s.require(actor, name, group); err != nil {
		return Ties{}, err
	}
	ties := Ties{MayPropose: actor.Rights.On(grants.Editor, name).Cover(group)}
	ids, idsErr := s.db.ClusterIDs(ctx)
	streams, err := s.db.Streams(ctx)
	id := ids[name]
	if err := errors.Join(idsErr, err); err != nil || id == "" {
		return ties, err
	}
	for _, stream := range streams {
		carries := slices.Contains(stream.Groups, group) && !stream.Control.CutOver.Done()
		switch {
		case !actor.Rights.SeesStream(stream.Stream):
		case stream.SourceID == id && stream.GroupID == group:
			ties.Checkpoints = stream.Name
		case stream.SourceID == id && carries:
			ties.CarriedAway = append(ties.CarriedAway, stream.Name)
		case stream.DestinationID == id && carries:
			ties.CarriedHere = append(ties.CarriedHere, stream.Name)
		}
	}
	ties.Changes, err = s.changes.List(ctx, actor, store.ChangeFilter{ClusterID: id, About: plan.Request{Kind: plan.KindGroup, Name: group}, Limit: 10})
	return ties, err
}
