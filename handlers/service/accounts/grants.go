package accounts

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func (s *Service) checkGrant(grant grants.Grant) error {
	if err := grant.Role.Check(); err != nil {
		return service.BadField("role", "%v", err)
	}
	if err := grants.CheckPrefix(grant.Prefix); err != nil {
		return service.BadField("prefix", "%v", err)
	}
	if grant.Cluster == grants.All {
		return nil
	}
	return service.CheckCluster("cluster", grant.Cluster, s.clusters())
}

func grantValues(grant grants.Grant) service.Values {
	return service.Values{
		"role": string(grant.Role), "cluster": cmp.Or(grant.Cluster, "(all)"), "prefix": cmp.Or(grant.Prefix, "(all names)"),
		"messages": strconv.FormatBool(grant.ReadsMessages()), "produce": strconv.FormatBool(grant.Produces()),
	}
}

// findHolder gives the holder's name as it is stored.
func findHolder(ctx context.Context, r store.Reader, holder store.Holder) (store.Holder, error) {
	if holder.Team != "" {
		team, err := findTeam(ctx, r, holder.Team)
		return store.Holder{Team: team.Name}, err
	}
	person, err := findPerson(ctx, r, holder.Person)
	return store.Holder{Person: person.Name}, err
}

// AddGrant gives a grant to a person or a team. It holds from their next request.
func (s *Service) AddGrant(ctx context.Context, actor service.Actor, to store.Holder, grant grants.Grant) error {
	entry := actor.Entry("grant.add", cmp.Or(to.Team, to.Person))
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		to, holderErr := findHolder(ctx, tx.Reader, to)
		existing, err := tx.Grants(ctx)
		if err := cmp.Or(err, inField("holder", holderErr), s.checkGrant(grant)); err != nil {
			return err
		}
		if slices.ContainsFunc(existing, func(g store.Grant) bool { return g.Holder == to && g.Grant == grant && g.Group == "" }) {
			return service.Errorf(service.Conflict, "that grant is there already: %s is %s", to, grant)
		}
		entry.Object, entry.Detail, entry.After = cmp.Or(to.Team, to.Person), "made "+to.String()+" "+grant.String(), grantValues(grant).JSON()
		return tx.AddGrant(ctx, to, grant)
	})
}

// FindGrant gives the newest grant with these terms.
func (s *Service) FindGrant(ctx context.Context, actor service.Actor, of store.Holder, terms grants.Grant) (found store.Grant, _ error) {
	of, holderErr := findHolder(ctx, s.db.Reader, of)
	all, err := s.db.Grants(ctx)
	if err := cmp.Or(actor.RequireAdmin(), holderErr, err); err != nil {
		return found, err
	}
	for _, grant := range all {
		if grant.Holder == of && grant.Grant == terms && grant.ID > found.ID {
			found = grant
		}
	}
	if found.ID == 0 {
		return found, service.Errorf(service.NotFound, "%s is not %s", of, terms)
	}
	return found, nil
}

// WithdrawGrant ends a grant. Proposals and approvals that rested on it stop counting.
func (s *Service) WithdrawGrant(ctx context.Context, actor service.Actor, id int64) error {
	entry := actor.Entry("grant.withdraw", "")
	return s.administer(ctx, actor, &entry, func(tx *store.Tx) error {
		grant, err := tx.Grant(ctx, id)
		if err != nil {
			return service.OrNotFound(err, "there is no grant %d; it may have been withdrawn already", id)
		}
		entry.Object, entry.Detail = cmp.Or(grant.Team, grant.Person), grant.Holder.String()+" is no longer "+grant.Grant.String()
		if grant.Group != "" {
			return service.Errorf(service.Conflict, "this grant comes from the group %s; change the group at the provider, or sso.grants in the configuration", grant.Group)
		}
		entry.Before = grantValues(grant.Grant).JSON()
		return tx.DeleteGrant(ctx, id)
	})
}
