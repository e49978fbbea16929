package access

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/kafka/whocan"
	"kastellan/store"
)

// Offer says what Propose would do about an inquiry that has just been asked, or why it can't. It stores nothing.
func (s *Service) Offer(ctx context.Context, actor service.Actor, cluster string, inquiry Inquiry) (whocan.Offer, error) {
	l, offer, err := s.least(ctx, actor, cluster, inquiry, listAge)
	if err != nil || len(offer.Bindings) == 0 && offer.Obstacle == "" {
		return offer, err
	}
	if offer.Obstacle != "" {
		denies := make([]*whocan.Binding, len(offer.Denies))
		for i := range denies {
			denies[i] = &offer.Denies[i]
		}
		return offer, s.addOwners(ctx, l, denies)
	}
	if offer.Pending, err = pending(ctx, s.db.Reader, l, offer.Bindings, 0); err != nil || offer.Pending != 0 {
		return offer, err
	}
	if refusal := mayGrant(l, offer); refusal != nil {
		offer.Obstacle = refusal.Error()
		for _, acl := range offer.Bindings {
			if actor.Rights.On(grants.Editor, cluster).Cover(grants.NameOf(acl.Resource)) {
				offer.Parts = append(offer.Parts, whocan.InquiryFor(acl))
			}
		}
		return offer, nil
	}
	return offer, s.chooseSpec(ctx, l, &offer)
}

// least works out the bindings, and the obstacles that hold for anyone.
func (s *Service) least(ctx context.Context, actor service.Actor, cluster string, inquiry Inquiry, maxAge time.Duration) (*loaded, whocan.Offer, error) {
	offer := whocan.Offer{Inquiry: inquiry}
	l, err := s.loadFor(ctx, actor, cluster, inquiry, maxAge)
	if err != nil {
		return nil, offer, err
	}
	reply := l.Answer(inquiry)
	if reply.Blocked() {
		offer.Obstacle = "adding ACLs wouldn't help, since a DENY wins over every ALLOW"
		for _, acl := range reply.Blocking {
			offer.Denies = append(offer.Denies, whocan.Binding{ACL: acl})
		}
		return l, offer, nil
	}
	if offer.Obstacle = inquiry.WhyNoRemedy(); offer.Obstacle != "" {
		return l, offer, nil
	}
	if offer.Bindings = slices.SortedFunc(slices.Values(reply.Missing), kafka.CompareACLs); len(offer.Bindings) == 0 {
		return l, offer, nil
	}
	offer.Obstacle = whyUseless(cluster, offer.Bindings)
	mayBeOpen := s.clusters.WithSettings(cluster, l.State).MayBeOpen
	for _, acl := range offer.Bindings {
		if mayBeOpen && len(l.Index.Fitting(acl.Type, acl.Name)) == 0 && !slices.Contains(offer.Closes, acl.Resource) {
			offer.Closes = append(offer.Closes, acl.Resource)
		}
	}
	return l, offer, nil
}

// whyUseless is empty for bindings that a spec can hold, and that a client can meet.
func whyUseless(cluster string, bindings []kafka.ACL) string {
	for _, acl := range bindings {
		if err := kafka.CheckTopicName(acl.Name); acl.Type == kafka.ResourceTopic && err != nil {
			return "no topic can be named " + usertext.Quote(acl.Name) + ": " + err.Error()
		}
	}
	if _, err := spec.AddACLs("", cluster, bindings); err != nil {
		return "a spec can't hold this: " + err.Error()
	}
	return ""
}

// mayGrant also refuses grants that cover each name but not all at once, since no spec of the person's could hold the bindings.
func mayGrant(l *loaded, offer whocan.Offer) error {
	edits := l.actor.Rights.On(grants.Editor, l.cluster)
	switch lacking := slices.DeleteFunc(offer.Names(), edits.Cover); {
	case slices.Contains(lacking, grants.All):
		return service.Errorf(service.Forbidden, "proposing this takes the editor role on %s with no prefix, which you don't have", l.cluster)
	case len(lacking) > 0:
		return service.Errorf(service.Forbidden, "proposing this takes the editor role on %s for %s, which your grants don't cover", l.cluster, usertext.Join(lacking))
	case !edits.Cover(offer.Prefix()):
		return service.Errorf(service.Forbidden, "a spec has one prefix, and none of your grants covers both %s; propose each ACL on its own", strings.Join(offer.Names(), " and "))
	}
	return nil
}

// pending finds a change, but one, that creates just these bindings and may still do so. It is 0 if there is none that the person sees.
func pending(ctx context.Context, r store.Reader, l *loaded, bindings []kafka.ACL, except int64) (int64, error) {
	open, err := r.Changes(ctx, store.ChangeFilter{States: []store.State{store.StateOpen, store.StateApplying}, ClusterID: l.State.ClusterID})
	if err != nil {
		return 0, err
	}
	for _, change := range open {
		if change.ID == except || change.Steps != len(bindings) || change.Blocked {
			continue
		}
		p, planErr := r.Plan(ctx, change.ID)
		seen, err := r.Sees(ctx, l.actor.Rights, change)
		if err := cmp.Or(planErr, err); err != nil {
			return 0, err
		}
		if seen && len(otherSteps(p, bindings)) == 0 {
			return change.ID, nil
		}
	}
	return 0, nil
}

// otherSteps describes what a plan does besides creating these bindings.
func otherSteps(p *plan.Plan, bindings []kafka.ACL) (others []string) {
	for _, step := range p.Steps {
		if step.Action != plan.Create || step.ACL == nil || !slices.Contains(bindings, *step.ACL) {
			others = append(others, step.String())
		}
	}
	return others
}
