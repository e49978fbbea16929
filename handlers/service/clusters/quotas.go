package clusters

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
)

func (s *Service) requireQuotas(actor service.Actor, name string) error {
	if err := s.Require(actor, name); err != nil {
		return err
	}
	if !actor.Rights.On(grants.Viewer, name).Cover(grants.All) {
		return service.Errorf(service.Forbidden, "seeing quotas takes a grant with no prefix on %s, which an admin can give you", name)
	}
	return nil
}

// Quotas lists a cluster's quotas afresh, with the specs that own them.
func (s *Service) Quotas(ctx context.Context, actor service.Actor, name string) (kafka.QuotaListing, error) {
	if err := s.requireQuotas(actor, name); err != nil {
		return kafka.QuotaListing{}, err
	}
	state, err := s.Recent(ctx, name, kafka.Scope{})
	if err != nil {
		return kafka.QuotaListing{}, err
	}
	listing := kafka.QuotaListing{Principal: state.Principal, Owners: map[kafka.QuotaEntity][]string{}}
	// This is no part of the shared read, so that no other page waits for it, or fails with it.
	err = s.Use(name, func(client *cluster.Client) (err error) {
		if listing.Quotas, listing.Access, err = client.Quotas(ctx); err != nil {
			return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", name, err)
		}
		return nil
	})
	if err != nil {
		return kafka.QuotaListing{}, err
	}
	owners, err := s.db.Owners(ctx, state.ClusterID, plan.KindQuota)
	if err != nil {
		return kafka.QuotaListing{}, err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	for entity := range listing.Quotas {
		if all, owned := owners[entity.Key()]; owned {
			listing.Owners[entity] = known.Among(all)
		}
	}
	return listing, err
}

func (s *Service) mayExportQuotas(actor service.Actor, asked Selection) error {
	if !asked.WithQuotas {
		return nil
	}
	if err := s.requireQuotas(actor, asked.Cluster); err != nil || asked.Prefix == grants.All {
		return err
	}
	return service.BadField("prefix", "a spec with a prefix can't hold quotas; export all names, or leave the quotas out")
}

// quotasLeftOut keeps an export from passing a list that couldn't be read for an empty one.
func quotasLeftOut(state *kafka.State) []string {
	switch state.QuotaAccess {
	case kafka.QuotasDenied:
		return []string{"All quotas are left out, since " + state.Principal + " may not list them; that takes describeconfigs on the cluster."}
	case kafka.QuotasUnsupported:
		return []string{"All quotas are left out, since the cluster has no API to list them."}
	default:
		return nil
	}
}
