package promotion

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Objects is one kind of object on two clusters.
type Objects struct {
	// Pairs are sorted by likeness, and then by name. There are none unless both clusters could be read.
	Pairs []plan.Pair
	// Unreachable says why a cluster couldn't be read, and Gaps why it doesn't show this kind.
	Unreachable, Gaps [2]string
	// ReadAt is when the older of the two reads was made.
	ReadAt time.Time
	// OneCluster is set if both names stand for the same.
	OneCluster bool
}

// Objects compares the live topics, ACLs, quotas or subjects with a text in their names, from recent reads.
func (s *Service) Objects(ctx context.Context, actor service.Actor, names Two, kind plan.Kind, text string) (Objects, error) {
	if err := s.require(actor, names); err != nil {
		return Objects{}, err
	}
	if !slices.Contains([]plan.Kind{plan.KindTopic, plan.KindACL, plan.KindQuota, plan.KindSchema}, kind) {
		return Objects{}, service.Errorf(service.Invalid, "the kind is %s, but must be topic, acl, quota or schema", usertext.Quote(string(kind)))
	}
	var objects Objects
	var sides [2]plan.Side
	var errs [2]error
	// One dead cluster is waited for once, and beside the other.
	readBoth := func(read func(i int) (*kafka.State, error)) bool {
		var reads sync.WaitGroup
		for i := range names {
			reads.Go(func() {
				if sides[i].State, errs[i] = read(i); service.Is(errs[i], service.Unavailable) {
					objects.Unreachable[i], errs[i] = errs[i].Error(), nil
				}
			})
		}
		reads.Wait()
		return errs == [2]error{} && objects.Unreachable == [2]string{}
	}
	for i, name := range names {
		sides[i].Covers = actor.Rights.On(grants.Viewer, name).Cover
	}
	if !readBoth(func(i int) (*kafka.State, error) { return s.list(ctx, actor, names[i], kind) }) {
		return objects, cmp.Or(errs[:]...)
	}
	switch kind {
	case plan.KindTopic:
		topics := plan.TopicsToPair(sides, text)
		// Each is asked for by name, since a listing leaves out what the login may not describe.
		if !readBoth(func(i int) (*kafka.State, error) {
			return s.clusters.Recent(ctx, names[i], kafka.Scope{Topics: slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !sides[i].Covers(topic) })})
		}) {
			return objects, cmp.Or(errs[:]...)
		}
		objects.Pairs = plan.PairTopics(sides, topics)
	case plan.KindSchema:
		objects.Pairs, objects.Gaps = s.pairSubjects(ctx, names, sides, text)
	case plan.KindACL:
		objects.Pairs = plan.PairACLs(sides, text)
	default:
		objects.Pairs = plan.PairQuotas(sides, text)
	}
	order := plan.Likenesses()
	slices.SortStableFunc(objects.Pairs, func(a, b plan.Pair) int { return slices.Index(order, a.Likeness) - slices.Index(order, b.Likeness) })
	left, right := sides[0].State, sides[1].State
	objects.ReadAt, objects.OneCluster = slices.MinFunc([]time.Time{left.ReadAt, right.ReadAt}, time.Time.Compare), kafka.OneCluster(left.ClusterID, right.ClusterID)
	for i, side := range sides {
		objects.Gaps[i] = cmp.Or(objects.Gaps[i], gapIn(side, names[i], kind))
	}
	return objects, nil
}

func (s *Service) list(ctx context.Context, actor service.Actor, name string, kind plan.Kind) (*kafka.State, error) {
	state, err := s.clusters.Recent(ctx, name, kafka.Scope{ACLs: kind == plan.KindACL})
	if err != nil || kind != plan.KindQuota || !actor.Rights.On(grants.Viewer, name).Cover(grants.All) {
		return state, err
	}
	listing, err := s.clusters.Quotas(ctx, actor, name)
	with := *state
	with.Quotas, with.QuotaAccess = listing.Quotas, listing.Access
	return &with, err
}

func gapIn(side plan.Side, name string, kind plan.Kind) string {
	login := "the console's login on " + name
	switch state := side.State; {
	case kind == plan.KindQuota && !side.Covers(grants.All):
		return "seeing the quotas of " + name + " takes a grant with no prefix there, which an admin can give you"
	case kind == plan.KindQuota && state.QuotaAccess == kafka.QuotasDenied:
		return login + " may not list quotas; allow it describeconfigs on the cluster"
	case kind == plan.KindQuota && state.QuotaAccess == kafka.QuotasUnsupported:
		return name + " has no API for quotas; use its own tools to see them"
	case kind == plan.KindACL && state.ACLAccess == kafka.ACLsDenied:
		return login + " may not list ACLs; allow it describe on the cluster"
	case kind == plan.KindACL && state.ACLAccess == kafka.ACLsNoAuthorizer:
		return name + " has no authorizer, so it holds no ACLs, and every client may do anything there"
	}
	return ""
}
