package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Query asks for a page of an object's history.
type Query struct {
	Cluster string
	timeline.Object
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

const cursorFormat = "%d-%d-%d"

func (q Query) check() (after store.Place, err error) {
	if q.Cursor != "" {
		_, err := fmt.Sscanf(q.Cursor, cursorFormat, &after.Micros, &after.Source, &after.Mark)
		if err != nil || cursorOf(after) != q.Cursor {
			return after, service.BadField("cursor", "%s is not the cursor of a page of history", usertext.Quote(q.Cursor))
		}
	}
	kind, name, typed := strings.Cut(q.Name, ":")
	switch {
	case !slices.Contains(timeline.Kinds(), q.Kind):
		return after, service.BadField("kind", "kind is %s, but must be topic, principal, stream, group or schema", usertext.Quote(string(q.Kind)))
	case q.Name == "":
		return after, service.BadField("name", "give the %s's name", q.Kind)
	case q.Kind == plan.KindTopic:
		err = kafka.CheckTopicName(q.Name)
	case q.Kind == plan.KindStream:
		err = spec.CheckStreamName(q.Name)
	case q.Kind == plan.KindSchema:
		err = kafka.CheckSubject(q.Name)
	case q.Kind == plan.KindGroup:
	case !typed || kind == "" || name == "":
		err = errors.New("write its type too, as in User:alice")
	}
	if err != nil {
		return after, service.BadField("name", "%s can't be a %s's name: %v", usertext.Quote(q.Name), q.Kind, err)
	}
	return after, nil
}

func cursorOf(place store.Place) string {
	return fmt.Sprintf(cursorFormat, place.Micros, place.Source, place.Mark)
}

// reading is one person's look at one object.
type reading struct {
	db     store.Reader
	actor  service.Actor
	known  service.KnownSpecs
	object timeline.Object
	// cluster is the name that was asked for, and names are all of that cluster's, that one first.
	cluster, clusterID string
	names              []string
	// definedAt is when a stream got the definition that it has, if the person may see that.
	definedAt time.Time
}

// Timeline reads from the store alone, so it works while the cluster is down.
func (s *Service) Timeline(ctx context.Context, actor service.Actor, q Query) (timeline.Page, error) {
	if err := s.clusters.Require(actor, q.Cluster); err != nil {
		return timeline.Page{}, err
	}
	after, err := q.check()
	if err != nil {
		return timeline.Page{}, err
	}
	if (q.Kind == plan.KindTopic || q.Kind == plan.KindGroup || q.Kind == plan.KindSchema) && !actor.Rights.On(grants.Viewer, q.Cluster).Cover(q.Name) {
		entry := actor.Entry("history.read", q.Name)
		entry.Cluster = q.Cluster
		return timeline.Page{}, service.RecordRefusal(ctx, s.db, entry, service.Errorf(service.Forbidden, "your grants on %s don't cover that name; an admin can add one that does", q.Cluster))
	}
	complete, indexErr := s.catchUpBriefly(ctx)
	r, err := s.reading(ctx, actor, q)
	if err := errors.Join(indexErr, err); err != nil {
		return timeline.Page{}, err
	}
	page := timeline.Page{Incomplete: !complete}
	if err := errors.Join(r.addOwners(ctx, &page), r.addStream(ctx, &page)); err != nil {
		return timeline.Page{}, err
	}
	return page, r.addEntries(ctx, &page, after, max(1, q.Limit))
}

func (s *Service) reading(ctx context.Context, actor service.Actor, q Query) (*reading, error) {
	ids, idsErr := s.db.ClusterIDs(ctx)
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	r := &reading{db: s.db.Reader, actor: actor, known: known, object: q.Object, cluster: q.Cluster, clusterID: ids[q.Cluster]}
	for name, id := range ids {
		if id == r.clusterID && name != q.Cluster {
			r.names = append(r.names, name)
		}
	}
	slices.Sort(r.names)
	r.names = slices.Insert(r.names, 0, q.Cluster)
	return r, errors.Join(idsErr, err)
}

func (r *reading) addEntries(ctx context.Context, page *timeline.Page, after store.Place, limit int) error {
	const mostAtOnce = 5000
	var last store.Place
	for size := limit + 1; ; size = max(size, min(8*size, mostAtOnce)) {
		moments, err := r.db.Moments(ctx, r.object.Keys(), r.clusterID, after, size)
		if err != nil {
			return err
		}
		for _, moment := range moments {
			after = moment.Place
			switch entry, err := r.entry(ctx, moment); {
			case err != nil:
				return err
			case entry == nil:
			case len(page.Entries) == limit:
				page.Next = cursorOf(last)
				return nil
			default:
				page.Entries, last = append(page.Entries, *entry), moment.Place
			}
		}
		if len(moments) < size {
			return nil
		}
	}
}

// entry is nil for what is not about this cluster, or is outside the person's grants.
func (r *reading) entry(ctx context.Context, moment store.Moment) (*timeline.Entry, error) {
	switch moment.Source {
	case store.MarkRevision:
		return r.fromRevision(ctx, moment)
	case store.MarkChange:
		return r.fromChange(ctx, moment)
	default:
		return r.fromLog(ctx, moment)
	}
}

// otherName is empty for the name that was asked for, and for one that the person may not know of.
func (r *reading) otherName(cluster string) string {
	if cluster == r.cluster || !r.actor.Rights.Sees(cluster) {
		return ""
	}
	return cluster
}

func (r *reading) addOwners(ctx context.Context, page *timeline.Page) error {
	claims, err := r.claims(ctx)
	var owners []string
	for _, claim := range claims {
		owners = append(owners, claim.Spec)
	}
	slices.Sort(owners)
	owners = slices.Compact(owners)
	page.Owners = r.known.Among(owners)
	page.HiddenOwners = len(owners) - len(page.Owners)
	return err
}

// claims are those on the object, or on such of a principal's bindings and quotas as the person may see.
func (r *reading) claims(ctx context.Context) ([]plan.Claim, error) {
	if r.object.Kind != timeline.KindPrincipal {
		return r.db.ClaimsOn(ctx, r.clusterID, plan.Object{Kind: r.object.Kind, Key: r.object.Name})
	}
	bindings, bindingsErr := r.db.ClaimsWith(ctx, r.clusterID, plan.KindACL, r.object.Name)
	quotas, err := r.db.ClaimsWith(ctx, r.clusterID, plan.KindQuota, kafka.QuotaUser+"=")
	seen := r.actor.Rights.On(grants.Viewer, r.cluster)
	return slices.DeleteFunc(slices.Concat(bindings, quotas), func(claim plan.Claim) bool {
		target, damaged := plan.TargetOf(claim.Object)
		step := plan.Step{Kind: target.Kind, Name: target.Name, ACL: target.ACL, Quota: target.Quota}
		return damaged != nil || !seen.Cover(target.Needs()) || !slices.Contains(timeline.KeysOf(step), r.object.Key())
	}), errors.Join(bindingsErr, err)
}

// addStream keeps a stream that the person may not see from showing by its owner.
func (r *reading) addStream(ctx context.Context, page *timeline.Page) error {
	if r.object.Kind != plan.KindStream {
		return nil
	}
	stream, err := r.db.Stream(ctx, r.object.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && !r.actor.Rights.SeesStream(stream.Stream) {
		page.HiddenOwners = 0
		return nil
	} else if err != nil {
		return err
	}
	if stream.DestinationID != r.clusterID {
		page.Elsewhere = stream.Destination
		return nil
	}
	change, err := r.db.Change(ctx, stream.ChangeID)
	r.definedAt = change.UpdatedAt
	return err
}
