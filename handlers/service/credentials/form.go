package credentials

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// form is every change to a credential.
type form struct{ *Service }

func (s form) Plan(ctx context.Context, actor service.Actor, request plan.Request) (changes.Planned, error) {
	name := request.Cluster
	planned := changes.Planned{Cluster: name}
	if err := cmp.Or(s.require(actor, grants.Editor, name), check(request)); err != nil {
		return planned, err
	}
	state, err := s.clusters.Read(ctx, name, kafka.Scope{ACLs: true, Quotas: request.Form == plan.DeletionForm})
	if err != nil {
		return planned, err
	}
	in := plan.CredentialInput{Request: request, State: s.clusters.WithSettings(name, state), Logins: s.clusters.LoginsTo(name, state.ClusterID)}
	var group errgroup.Group
	group.Go(func() (err error) {
		in.Tokens, err = ask(ctx, s.Service, name, (*cluster.Client).DelegationTokens)
		if request.Kind != plan.KindToken {
			// For a user they only add to the findings.
			in.Tokens.Obstacle, err = obstacleOf(in.Tokens.Obstacle, err), nil
		}
		return err
	})
	if request.Kind == plan.KindScramUser {
		group.Go(func() (err error) {
			in.Users, err = ask(ctx, s.Service, name, (*cluster.Client).ScramUsers)
			return err
		})
	}
	if request.Form == plan.CreationForm || request.Form == plan.RotationForm {
		group.Go(func() error {
			return s.clusters.Use(name, func(client *cluster.Client) error {
				in.Offered, in.OfferKnown = client.ListenerMechanisms(ctx)
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return planned, err
	}
	planned.Plan = plan.ForCredential(in)
	return planned, nil
}

// MayStart lets one change to a credential run at a time. A second rotation then turns stale when
// the first is applied, and doesn't void a password that has just been handed out.
func (form) MayStart(ctx context.Context, r store.Reader, change store.Change) error {
	applying, err := r.Changes(ctx, store.ChangeFilter{About: change.Request, ClusterID: change.ClusterID, States: []store.State{store.StateApplying}})
	if len(applying) > 0 && !change.Request.MakesToken() {
		return service.Errorf(service.Conflict, "change %d is carrying out %s; wait until it has ended", applying[0].ID, applying[0].Request)
	}
	return err
}

func (s form) CarryOut(ctx context.Context, work *changes.Work) error {
	change, password := work.Change, apply.NewPassword()
	return s.clusters.UseToWrite(ctx, change.Cluster, change.ClusterID, func(client *cluster.Client) (err error) {
		for i := 0; i < len(work.Plan.Steps) && err == nil; i++ {
			err = work.Step(ctx, func(step plan.Step) (changes.Done, error) {
				written, err := apply.Credential(ctx, client, step, password, s.patience)
				if !apply.HadNoEffect(err) {
					s.keep(change, step, written)
				}
				return changes.Done{Detail: written.Detail, Values: valuesOf(written.Token)}, err
			})
		}
		return err
	})
}

func valuesOf(token kafka.DelegationToken) service.Values {
	if token.ID == "" {
		return nil
	}
	return service.Values{tokenIDValue: token.ID, "owner": token.Owner, "expiry": plan.Moment(token.ExpiresAt), "max life ends": plan.Moment(token.EndsAt)}
}

// Abandon has nothing to put in order: a password can't be taken back, and no call is made again.
func (form) Abandon(ctx context.Context, tx *store.Tx, change store.Change) (string, error) {
	p, planErr := tx.Plan(ctx, change.ID)
	results, err := tx.Journal(ctx, change.ID)
	if err := errors.Join(planErr, err); err != nil {
		return "", err
	}
	return apply.CredentialStanding(p.Steps, results), nil
}
