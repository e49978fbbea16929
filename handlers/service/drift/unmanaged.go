package drift

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Search picks unmanaged objects. A zero field picks all.
type Search struct {
	Cluster string
	// Text is part of the name, or of a field's, in any letter case.
	Text string
	Kind plan.Kind
}

// Strays are the unmanaged objects that a search finds within a person's grants.
type Strays struct {
	Items  []plan.Unmanaged
	Unread plan.Unread
	ReadAt time.Time
}

func (q Search) finds(item plan.Unmanaged) bool {
	has := func(words string) bool {
		return strings.Contains(strings.ToLower(words), strings.ToLower(strings.TrimSpace(q.Text)))
	}
	return (q.Kind == "" || q.Kind == item.Kind) &&
		(has(item.Name) || slices.ContainsFunc(item.Fields, func(f plan.Field) bool { return f.IsConfig() && has(f.Name) }))
}

// Unmanaged reads a cluster afresh, with the login of the name that is asked for. Nothing of it is stored.
func (s *Service) Unmanaged(ctx context.Context, actor service.Actor, search Search) (Strays, error) {
	return s.unmanaged(ctx, actor, search, false)
}

// strayKey leaves out what specs own, so a move or a renaming shows only with the next read.
type strayKey struct {
	clusters.Edition
	prefixes string
}

func newLargeStrays() *service.Shared[strayKey, Strays] {
	return &service.Shared[strayKey, Strays]{For: clusters.LargeReadsLast, Most: 16, Outdates: func(newer, older strayKey) bool { return newer.Replaces(older.Edition) }}
}

// RecentlyUnmanaged is Unmanaged for a page, which reuses the read of a large cluster.
func (s *Service) RecentlyUnmanaged(ctx context.Context, actor service.Actor, search Search) (Strays, error) {
	return s.unmanaged(ctx, actor, search, true)
}

func (s *Service) straysOf(ctx context.Context, name, id string, covered grants.Names, reuse bool) (Strays, error) {
	read := func() (Strays, bool, error) { return s.readStrays(ctx, name, id, covered) }
	if reuse {
		return s.largeStrays.Get(ctx, strayKey{s.clusters.Edition(name), fmt.Sprintf("%q", covered.Prefixes())}, read)
	}
	strays, _, err := read()
	return strays, err
}

func (s *Service) unmanaged(ctx context.Context, actor service.Actor, search Search, reuse bool) (Strays, error) {
	id, err := s.identify(ctx, actor, search.Cluster)
	if err != nil {
		return Strays{}, err
	}
	if search.Kind == plan.KindSchema {
		return Strays{}, service.BadField("kind", "subjects aren't listed as unmanaged; the cluster's page of schemas has them all")
	}
	if !slices.Contains([]plan.Kind{"", plan.KindTopic, plan.KindACL, plan.KindQuota}, search.Kind) {
		return Strays{}, service.BadField("kind", "kind is %s, but must be topic, acl or quota", usertext.Quote(string(search.Kind)))
	}
	all, err := s.straysOf(ctx, search.Cluster, id, actor.Rights.On(grants.Viewer, search.Cluster), reuse)
	if err != nil {
		return Strays{}, err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	strays := Strays{Unread: all.Unread, ReadAt: all.ReadAt}
	for _, item := range all.Items {
		if search.finds(item) {
			item.Owners = known.Among(item.Owners)
			strays.Items = append(strays.Items, item)
		}
	}
	return strays, err
}

// readStrays leaves all their owners in. It also reports whether the cluster is large.
func (s *Service) readStrays(ctx context.Context, name, id string, covered grants.Names) (_ Strays, large bool, _ error) {
	applied, err := s.applied(ctx, id, s.checkerOf(id))
	if err != nil {
		return Strays{}, false, err
	}
	scope := applied.Scope()
	scope.Topics, scope.ACLs, scope.Quotas = covered.Sorted(scope.Topics), true, covered.Cover(grants.All)
	state, err := s.clusters.Read(ctx, name, scope)
	if err != nil {
		return Strays{}, false, err
	}
	copies, err := s.copies(ctx, id)
	strays := Strays{Unread: plan.UnreadIn(state, scope), ReadAt: state.ReadAt}
	// A cluster that can't hold them has none to list.
	if strays.Unread.ACLs == kafka.ACLsNoAuthorizer {
		strays.Unread.ACLs = ""
	}
	for _, item := range plan.FindUnmanaged(applied, state, copies) {
		if covered.Cover(item.Needs()) {
			strays.Items = append(strays.Items, item)
		}
	}
	return strays, clusters.IsLarge(state), err
}

// Export writes what a search finds as a spec. Values on objects that a spec owns aren't in it: they belong in that spec.
func (s *Service) Export(ctx context.Context, actor service.Actor, search Search) (kafka.Export, error) {
	strays, err := s.Unmanaged(ctx, actor, search)
	if err != nil {
		return kafka.Export{}, err
	}
	selection := clusters.Selection{Cluster: search.Cluster, Only: map[plan.Object]bool{}}
	var names []string
	for _, item := range strays.Items {
		if !item.Partly {
			selection.Only[item.Object()], names = true, append(names, item.Needs())
			selection.WithQuotas = selection.WithQuotas || item.Kind == plan.KindQuota
		}
	}
	if len(names) == 0 {
		return kafka.Export{}, service.Errorf(service.NotFound, "no object without a spec matches, so there is nothing to export")
	}
	// The new spec's scope comes from the prefix. The widest that the person may edit leaves it room to grow.
	for _, prefix := range actor.Rights.On(grants.Editor, search.Cluster).Prefixes() {
		if strings.HasPrefix(grants.CommonPrefix(names), prefix) {
			selection.Prefix = prefix
		}
	}
	return s.clusters.Export(ctx, actor, selection)
}
