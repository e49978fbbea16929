package access

import (
	"cmp"
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/kafka/whocan"
	"kastellan/store"
)

// Proposal accepts an offer.
type Proposal struct {
	Inquiry Inquiry
	// Saw is the fingerprint of the offer that the person saw.
	Saw string
	// Spec gets the bindings. If it is empty, a new spec named NewSpec does.
	Spec, NewSpec string
	Reason        string
}

func errMoved() error {
	return service.Errorf(service.Conflict, "the ACLs that this takes have changed since the page was shown, so nothing was proposed; check the answer again")
}

// Propose adds the least ACLs to a spec and opens a change of them alone, or stores nothing. If such a change is
// open already, as after a double click, it gives that one.
func (s *Service) Propose(ctx context.Context, actor service.Actor, cluster string, proposal Proposal) (int64, error) {
	entry := actor.Entry("change.propose", cmp.Or(proposal.Spec, proposal.NewSpec))
	entry.Cluster = cluster
	if err := actor.Require(grants.Editor); err != nil {
		return 0, service.RecordRefusal(ctx, s.db, entry, err)
	}
	l, offer, err := s.least(ctx, actor, cluster, proposal.Inquiry, afresh)
	if err != nil {
		return 0, err
	}
	id, err := s.accept(ctx, l, offer, proposal)
	return id, service.RecordRefusal(ctx, s.db, entry, err)
}

func (s *Service) accept(ctx context.Context, l *loaded, offer whocan.Offer, proposal Proposal) (int64, error) {
	switch {
	case offer.Obstacle != "":
		return 0, service.Errorf(service.Conflict, "%s", offer.Obstacle)
	case len(offer.Bindings) == 0:
		return 0, service.Errorf(service.Conflict, "this is allowed already, so nothing was proposed")
	}
	if err := mayGrant(l, offer); err != nil {
		return 0, err
	}
	if proposal.Saw != offer.Fingerprint() {
		return 0, errMoved()
	}
	reason, err := service.RequiredProse("reason", proposal.Reason)
	if err != nil {
		return 0, service.BadField("reason", "%v", err)
	}
	proposal.Reason = reason
	id, err := s.submit(ctx, l, offer, proposal)
	if err != nil {
		// A twin that came first makes this fail at one check or another.
		if twin, _ := pending(ctx, s.db.Reader, l, offer.Bindings, 0); twin != 0 {
			return twin, nil
		}
	}
	return id, err
}

func (s *Service) submit(ctx context.Context, l *loaded, offer whocan.Offer, proposal Proposal) (int64, error) {
	staged, err := s.stage(ctx, l, offer, proposal)
	if err != nil {
		return 0, err
	}
	submission, err := s.changes.Prepare(ctx, l.actor, staged, l.cluster)
	if err != nil {
		return 0, err
	}
	if err := mustBeExact(submission.Plan, staged.Revision.Spec, offer.Bindings); err != nil {
		return 0, err
	}
	change, _, err := s.changes.Submit(ctx, l.actor, submission, changes.Submitting{
		Reason: proposal.Reason, LeaveOpen: true,
		Also: func(tx *store.Tx, _ store.Revision, change store.Change) error {
			twin, err := pending(ctx, tx.Reader, l, offer.Bindings, change.ID)
			if twin != 0 {
				return service.Errorf(service.Conflict, "change %d proposes the same", twin)
			}
			return err
		},
	})
	if err != nil {
		return 0, err
	}
	return change.ID, nil
}

func (s *Service) stage(ctx context.Context, l *loaded, offer whocan.Offer, proposal Proposal) (staged specs.Staged, err error) {
	generated := specs.Generated{Base: store.Revision{Spec: proposal.NewSpec}, Cluster: l.cluster, Message: proposal.Reason}
	if proposal.Spec == "" {
		generated.Text, err = s.specs.WithACLs(ctx, generated.Base, l.cluster, offer.Bindings)
	} else if generated.Base, err = s.specs.Revision(ctx, l.actor, proposal.Spec, store.Latest); err == nil {
		// The spec's scope stays as it is.
		generated.Holds = generated.Base.Scope.Prefix
		if err = mustHold(l, generated.Base, offer); err == nil {
			generated.Text, err = s.extended(ctx, l, generated.Base, offer)
		}
	}
	if err != nil {
		return staged, err
	}
	return s.specs.Stage(ctx, l.actor, generated)
}
