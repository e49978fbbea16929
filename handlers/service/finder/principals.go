package finder

import (
	"context"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
)

// rosterEvery is slow, since it lists all ACLs. An apply makes it read again at once.
const rosterEvery = 2 * time.Minute

const userPrefix = "User:"

// roster is the principals that a cluster knows of.
type roster struct {
	// names has, for each principal, what a grant must cover one of to see it. It is grants.All for a super user,
	// a SCRAM user and a user with a quota, as on their pages.
	names map[string][]string
	// authorizer is what the broker tells of its super users, to which the console's settings add.
	authorizer *kafka.State
	// aclGaps are for everyone, and wholeGaps for those with a grant on the whole cluster.
	aclGaps, wholeGaps []string
}

func readRoster(ctx context.Context, client *cluster.Client) (*roster, error) {
	state, err := client.ReadAccess(ctx)
	if err != nil {
		return nil, err
	}
	r := &roster{names: map[string][]string{}, authorizer: &kafka.State{ClusterID: state.ClusterID, Authorizer: state.Authorizer}}
	for acl := range state.ACLs {
		r.names[acl.Principal] = append(r.names[acl.Principal], grants.NameOf(acl.Resource))
	}
	if state.ACLAccess == kafka.ACLsDenied {
		r.aclGaps = []string{"the console's login may not list ACLs"}
	}
	users, err := client.ScramUsers(ctx)
	if err != nil || users.Obstacle.Forbidden {
		r.wholeGaps = append(r.wholeGaps, "SCRAM users can't be listed")
	}
	for _, user := range users.All {
		r.names[userPrefix+user.Name] = append(r.names[userPrefix+user.Name], grants.All)
	}
	quotas, access, err := client.Quotas(ctx)
	if err != nil || access == kafka.QuotasDenied {
		r.wholeGaps = append(r.wholeGaps, "quotas can't be listed")
	}
	for entity := range quotas {
		if name := entity.User.Name; name != "" {
			r.names[userPrefix+name] = append(r.names[userPrefix+name], grants.All)
		}
	}
	return r, nil
}

func (s *Service) searchPrincipals(actor service.Actor, name string, h *hits) kafka.Searched {
	snapshot := s.rosters.Peek(name)
	searched, r := kafka.Searched{Cluster: name, Kind: kafka.FoundPrincipal, Freshness: snapshot.Freshness}, snapshot.Value
	if r == nil {
		return searched
	}
	offer := func(principal string, seen func() bool) {
		// People leave the type out.
		_, bare, _ := strings.Cut(principal, ":")
		if rank := min(h.rank(principal), h.rank(bare)); rank != absent && seen() {
			h.add(kafka.FoundPrincipal, hit{name: principal, cluster: name, rank: rank})
		}
	}
	covered := actor.Rights.On(grants.Viewer, name)
	for principal, names := range r.names {
		offer(principal, func() bool { return slices.ContainsFunc(names, covered.Cover) })
	}
	searched.Gaps = r.aclGaps
	if covered.Cover(grants.All) {
		searched.Gaps = slices.Concat(r.aclGaps, r.wholeGaps)
		for _, principal := range slices.Compact(slices.Sorted(slices.Values(s.sources.Clusters.Authorizer(name, r.authorizer).SuperUsers.Value))) {
			offer(principal, func() bool { return r.names[principal] == nil })
		}
	}
	return searched
}
