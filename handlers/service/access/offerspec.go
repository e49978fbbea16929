package access

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/kafka/whocan"
	"kastellan/store"
)

// Trying a spec means planning it, which a page of answers mustn't wait long for.
const mostTried, largestTried = 3, 5000

// chooseSpec lists the specs that could take the bindings, and preselects the likeliest that would bring nothing else.
func (s *Service) chooseSpec(ctx context.Context, l *loaded, offer *whocan.Offer) error {
	all, err := s.db.Specs(ctx)
	if err != nil {
		return err
	}
	offer.NewSpec = freeName(offer.SpecName(), all)
	ties, err := s.ties(ctx, l, *offer)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(r store.Revision) bool { return !l.actor.Reads(r) })
	slices.SortStableFunc(all, func(a, b store.Revision) int { return cmp.Compare(ties[b.Spec], ties[a.Spec]) })
	choices, tried := map[string]bool{}, 0
	for _, base := range all {
		likely := offer.Spec == "" && ties[base.Spec] > 0 && tried < mostTried && !base.Archived
		err := mustHold(l, base, *offer)
		if likely {
			tried++
		}
		switch {
		case err != nil || !likely:
		case base.Topics+base.Bindings > largestTried:
			offer.PassedOver = append(offer.PassedOver, "spec "+base.Spec+" is too large to try beforehand; if you choose it, it is checked then")
		default:
			if err = s.try(ctx, l, base, *offer); err == nil {
				offer.Spec = base.Spec
			}
		}
		switch {
		case err == nil:
			choices[base.Spec] = true
		case service.Is(err, service.Internal):
			return err
		case likely:
			offer.PassedOver = append(offer.PassedOver, err.Error())
		}
	}
	offer.Specs = slices.Sorted(maps.Keys(choices))
	return nil
}

func freeName(name string, taken []store.Revision) string {
	free := name
	for number := 2; slices.ContainsFunc(taken, func(r store.Revision) bool { return r.Spec == free }); number++ {
		free = name + "-" + strconv.Itoa(number)
	}
	return free
}

// ties says how closely each spec is tied to the bindings, by the ALLOW bindings that it owns.
func (s *Service) ties(ctx context.Context, l *loaded, offer whocan.Offer) (map[string]int, error) {
	const byName, byResource, byPrincipal, byBoth, theSame = 1, 2, 3, 4, 5
	claims, err := s.db.Claims(ctx, l.State.ClusterID)
	// An earlier proposal that was never applied owns nothing.
	ties, questions := map[string]int{offer.SpecName(): byName}, offer.Inquiry.Questions()
	for _, claim := range claims {
		if claim.Kind != plan.KindACL {
			continue
		}
		acl, unreadable := kafka.ParseACLKey(claim.Key)
		if unreadable != nil || acl.Permission != kafka.Allow || !l.Sees(acl.Resource) {
			continue
		}
		tie, onIt := 0, acl.Resource == questions[0].Resource()
		switch ofIt := acl.Principal == offer.Inquiry.Principal; {
		case slices.Contains(offer.Bindings, acl):
			tie = theSame
		case onIt && ofIt:
			tie = byBoth
		case ofIt:
			tie = byPrincipal
		case onIt:
			tie = byResource
		}
		ties[claim.Spec] = max(ties[claim.Spec], tie)
	}
	return ties, err
}

func unfit(kind service.Kind, spec, why string) error {
	return &service.Error{Kind: kind, Field: "spec", Message: "spec " + spec + " can't take this: " + why}
}

// mustHold refuses a spec that the person can't save, or whose scope would have to grow.
func mustHold(l *loaded, base store.Revision, offer whocan.Offer) error {
	if err := specs.MayEdit(l.actor, base); err != nil {
		return unfit(service.AsError(err).Kind, base.Spec, err.Error())
	}
	if !base.Scope.Contains(grants.ScopeOn(l.cluster, offer.Prefix())) {
		return unfit(service.Conflict, base.Spec, "its scope is "+base.Scope.String())
	}
	return nil
}

// extended is a spec's text with the bindings. A change of it that is still open would be overtaken, or ride along.
func (s *Service) extended(ctx context.Context, l *loaded, base store.Revision, offer whocan.Offer) (string, error) {
	open, err := s.db.Changes(ctx, store.ChangeFilter{
		States: []store.State{store.StateOpen, store.StateApplying}, Spec: base.Spec, ClusterID: l.State.ClusterID, Actionable: true, Limit: 1,
	})
	if err != nil {
		return "", err
	} else if len(open) > 0 {
		return "", unfit(service.Conflict, base.Spec, "it has an open change on this cluster")
	}
	text, err := s.specs.WithACLs(ctx, base, l.cluster, offer.Bindings)
	if service.Is(err, service.Invalid) {
		return "", unfit(service.Conflict, base.Spec, err.Error())
	}
	return text, err
}

// try plans a spec with the bindings, from a recent read.
func (s *Service) try(ctx context.Context, l *loaded, base store.Revision, offer whocan.Offer) error {
	text, err := s.extended(ctx, l, base, offer)
	if err != nil {
		return err
	}
	preview, err := s.changes.Preview(ctx, l.actor, specs.Draft{Name: base.Spec, Text: text, Base: base.Number}, l.cluster)
	if err != nil && !service.Is(err, service.Internal) {
		return unfit(service.Conflict, base.Spec, err.Error())
	} else if err != nil {
		return err
	}
	return mustBeExact(preview.Plan, base.Spec, offer.Bindings)
}

// mustBeExact keeps a revision that was never applied, or was rejected, and drift from riding along with the bindings.
func mustBeExact(p *plan.Plan, spec string, bindings []kafka.ACL) error {
	if others := otherSteps(p, bindings); len(others) > 0 {
		return unfit(service.Conflict, spec, "its next change would also "+usertext.JoinSome(others, 2))
	}
	if p.Blocked() {
		return unfit(service.Conflict, spec, p.Findings.Of(kafka.Error)[0].Message)
	}
	if len(p.Steps) != len(bindings) {
		return errMoved()
	}
	return nil
}
