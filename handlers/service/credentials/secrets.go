package credentials

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

const collectAction, tokenIDValue = "secret.collect", "token id"

// Secret is a new login. It is in no store, so whoever gets it gets the only copy.
type Secret struct {
	Kind plan.Kind
	// Username is a user's name or a token's id, and Password its password or HMAC.
	Username   string
	Password   conn.Secret
	Mechanisms []kafka.ScramMechanism
}

type heldSecret struct {
	Secret
	clusterID string
	until     time.Time
}

// keep holds what a step has made, and drops what it may have voided.
func (s *Service) keep(change store.Change, step plan.Step, written apply.Written) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.held, func(id int64, h heldSecret) bool {
		return id != change.ID && h.clusterID == change.ClusterID && h.Kind == step.Kind && h.Username == step.Name && step.Action != plan.Renew
	})
	if written.Secret == "" {
		return
	}
	secret := Secret{Kind: step.Kind, Username: written.Token.ID, Password: written.Secret, Mechanisms: kafka.ScramMechanisms()}
	if step.Kind == plan.KindScramUser {
		secret.Username, secret.Mechanisms = step.Name, s.held[change.ID].Mechanisms
		secret.Mechanisms = append(secret.Mechanisms, step.Credential.Scram.Mechanism)
	}
	s.held[change.ID] = heldSecret{secret, change.ClusterID, time.Now().Add(s.hold)}
	time.AfterFunc(s.hold, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !time.Now().Before(s.held[change.ID].until) {
			delete(s.held, change.ID)
		}
	})
}

// Handover says what has become of a change's secret. It never uses the secret up.
func (s *Service) Handover(ctx context.Context, actor service.Actor, change changes.Detail) (store.Handover, error) {
	if !change.Request.AboutCredential() {
		return store.Handover{}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handover(ctx, actor, change)
}

// handover is for a caller who holds mu.
func (s *Service) handover(ctx context.Context, actor service.Actor, change changes.Detail) (store.Handover, error) {
	mayExist := slices.ContainsFunc(change.Results, func(r apply.Result) bool {
		return change.Plan.Steps[r.Index].MakesSecret() && (r.Outcome == apply.Done || r.Outcome == apply.InDoubt)
	})
	if !mayExist || change.State == store.StateApplying {
		return store.Handover{}, nil
	}
	if held, waits := s.held[change.ID]; waits && time.Now().Before(held.until) {
		return store.Handover{State: store.SecretWaits, At: held.until, Mine: s.mayCollect(actor, change) == nil}, nil
	}
	entries, err := s.db.Entries(ctx, store.AuditFilter{ChangeID: change.ID, Action: collectAction, Limit: -1})
	if i := slices.IndexFunc(entries, func(e store.Entry) bool { return e.Outcome == store.OutcomeOK }); i >= 0 {
		return store.Handover{State: store.SecretShown, At: entries[i].At}, err
	}
	voidedBy := s.laterWrite
	if change.Request.Kind == plan.KindToken {
		voidedBy = s.expiryOf
	}
	by, byErr := voidedBy(ctx, change.Change)
	if err = errors.Join(err, byErr); by != 0 {
		return store.Handover{State: store.SecretReplaced, By: by}, err
	}
	return store.Handover{State: store.SecretLost}, err
}

// laterWrite is the last change to a user, or 0 if that is this one.
func (s *Service) laterWrite(ctx context.Context, change store.Change) (int64, error) {
	last, err := s.db.LastWrites(ctx, change.ClusterID, plan.KindScramUser, change.Request.Name)
	if len(last) == 0 || last[0].ID == change.ID {
		return 0, err
	}
	return last[0].ID, err
}

// expiryOf is the change that has expired the token of a creation, or 0. The token's id is in the creation's audit entry.
func (s *Service) expiryOf(ctx context.Context, creation store.Change) (int64, error) {
	entries, err := s.db.Entries(ctx, store.AuditFilter{ChangeID: creation.ID, Action: string(plan.KindToken), Limit: 1})
	var made service.Values
	if len(entries) == 0 || json.Unmarshal([]byte(entries[0].After), &made) != nil || made[tokenIDValue] == "" {
		return 0, err
	}
	token := plan.Request{Kind: plan.KindToken, Name: made[tokenIDValue]}
	applied, err := s.db.Changes(ctx, store.ChangeFilter{About: token, ClusterID: creation.ClusterID, States: []store.State{store.StateApplied}})
	if i := slices.IndexFunc(applied, func(c store.Change) bool { return c.Request.Form == plan.ExpiryForm }); i >= 0 {
		return applied[i].ID, err
	}
	return 0, err
}

func (s *Service) mayCollect(actor service.Actor, change changes.Detail) error {
	role := grants.Editor
	if change.Plan.TakesAdmin() {
		role = grants.Admin
	}
	if err := s.require(actor, role, change.Cluster); err != nil || change.Applier.Actor == actor.Name {
		return err
	}
	return service.Errorf(service.Forbidden, "a secret is shown only to the person who applied its change")
}

// Collect gives a change's secret to the person who applied it, once. The audit log has that before the secret leaves.
func (s *Service) Collect(ctx context.Context, actor service.Actor, id int64) (Secret, error) {
	entry := actor.Entry(collectAction, "")
	change, err := s.changes.Get(ctx, actor, id)
	if err == nil {
		entry.Cluster, entry.Object, entry.ChangeID, entry.Prefix = change.Cluster, change.Object(), id, change.Prefix
		err = s.mayCollect(actor, change)
	}
	if err != nil {
		return Secret{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	handover, err := s.handover(ctx, actor, change)
	if err := cmp.Or(err, mustWait(handover, change.Change)); err != nil {
		return Secret{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	secret := s.held[id].Secret
	entry.Detail = "was shown the new password of SCRAM user " + kafka.Visible(secret.Username)
	if secret.Kind == plan.KindToken {
		entry.Detail = fmt.Sprintf("was shown the HMAC of delegation token %s, which logs in as %s", secret.Username, kafka.Visible(change.Request.Name))
	}
	if err := s.db.Write(ctx, func(tx *store.Tx) error { return tx.Audit(ctx, entry) }); err != nil {
		return Secret{}, err
	}
	delete(s.held, id)
	return secret, nil
}

func mustWait(handover store.Handover, change store.Change) error {
	remedy := "rotate the user for another"
	if change.Request.Kind == plan.KindToken {
		remedy = "expire the token, and create another"
	}
	switch {
	case handover.State == store.SecretWaits:
		return nil
	case handover.State == store.SecretShown:
		return service.Errorf(service.Conflict, "the secret of change %d has been shown already, and no copy is kept; if it is lost, %s", change.ID, remedy)
	case handover.State == store.SecretReplaced && change.Request.Kind == plan.KindToken:
		return service.Errorf(service.Conflict, "the HMAC of change %d was never collected, and change %d has expired the token", change.ID, handover.By)
	case handover.State == store.SecretReplaced:
		return service.Errorf(service.Conflict, "the password of change %d was never collected, and change %d has replaced or deleted it", change.ID, handover.By)
	case handover.State == store.SecretLost:
		return service.Errorf(service.Conflict, "the secret of change %d was never collected, and is gone; %s", change.ID, remedy)
	case change.State == store.StateApplying:
		return service.Errorf(service.Conflict, "change %d is still being applied; ask again when it has ended", change.ID)
	}
	return service.Errorf(service.Conflict, "change %d has made no secret", change.ID)
}
