package audit

import (
	"context"
	"encoding/json"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// reader decides what one person is shown of the log. What no rule lets in stays hidden.
type reader struct {
	db         store.Reader
	actor      service.Actor
	everything bool
	known      service.KnownSpecs
	changes    map[int64]access
	// reach is read when it is first needed.
	reach *store.AuditReach
}

// access is what the person may know of a change. The zero value is nothing.
type access struct {
	steps, spec bool
}

func newReader(ctx context.Context, db store.Reader, actor service.Actor) (*reader, error) {
	known, err := actor.KnownSpecs(ctx, db)
	return &reader{db: db, actor: actor, everything: actor.Rights.Everywhere(grants.Viewer), known: known, changes: map[int64]access{}}, err
}

// lookUp judges, with one query, the changes that it hasn't yet.
func (r *reader) lookUp(ctx context.Context, wanted []int64) error {
	var ids []int64
	for _, id := range wanted {
		if _, seen := r.changes[id]; !seen {
			ids, r.changes[id] = append(ids, id), access{}
		}
	}
	changes, err := r.db.Reaches(ctx, ids)
	for i := 0; i < len(changes) && err == nil; i++ {
		var a access
		_, known := r.known.Scope(changes[i].SpecID)
		a.spec = known || changes[i].SpecID == 0
		a.steps, err = r.db.Sees(ctx, r.actor.Rights, changes[i])
		r.changes[changes[i].ID] = a
	}
	return err
}

// admit reports whether an entry is shown, and takes out of it what isn't. It admits none outside the person's reach.
func (r *reader) admit(ctx context.Context, e *store.Entry, filter store.AuditFilter) (bool, error) {
	whole := *e
	shown, err := r.trim(ctx, e)
	if !shown || *e == whole {
		return shown, err
	}
	// The hash, or being found by a search, would confirm a guess at what was taken out.
	e.Hash = ""
	return e.HasWords(filter.Text) && (filter.Object == "" || filter.Object == e.Object), err
}

func (r *reader) trim(ctx context.Context, e *store.Entry) (bool, error) {
	switch subject, _, _ := strings.Cut(e.Action, "."); {
	case subject == "session" || subject == "token" || subject == "person":
		return e.Object == r.actor.Name && (e.Outcome == store.OutcomeOK || e.Actor == r.actor.Name), nil
	case e.Outcome == store.OutcomeRefused:
		// It can name anything that anyone asked for.
		return false, nil
	case subject == "change" && r.changes[e.ChangeID].steps:
		return true, r.trimChange(ctx, e)
	case subject == "change":
		return false, nil
	case e.SpecID != 0:
		// The entry is judged as a revision with its prefix would be.
		scope, known := r.known.Scope(e.SpecID)
		return known && r.actor.Reads(store.Revision{Scope: scope, Prefix: e.Prefix}), nil
	case r.changes[e.ChangeID].steps:
	case e.Cluster == grants.All || !r.actor.Rights.On(grants.Viewer, e.Cluster).Cover(e.Prefix):
		return false, nil
	}
	r.trimObject(e)
	return true, nil
}

func (r *reader) trimChange(ctx context.Context, e *store.Entry) error {
	if !r.changes[e.ChangeID].spec {
		e.Object, e.Detail = service.AnotherSpec, strings.Replace(e.Detail, " of "+e.Object, " of "+service.AnotherSpec, 1)
	}
	if e.Action != "change."+string(store.StateStale) {
		return nil
	}
	change, err := r.db.Change(ctx, e.ChangeID)
	if err != nil {
		return err
	}
	sight, err := r.actor.SightOf(ctx, r.db, change)
	if sight != service.Whole {
		e.Detail = service.StaleInBrief
	}
	return err
}

// trimObject lets a team see what was done to its own object, but not the reason of a change that also touched others'.
func (r *reader) trimObject(e *store.Entry) {
	change := r.changes[e.ChangeID]
	if !change.steps {
		e.ChangeID, e.Reason = 0, ""
	}
	if change.spec {
		return
	}
	for _, text := range []*string{&e.Before, &e.After} {
		var values service.Values
		// A change's spec is judged by its id, since its old name may be another's by now.
		if json.Unmarshal([]byte(*text), &values) == nil && values["spec"] != "" && (!strings.HasSuffix(e.Action, ".move") || !r.known.Has(values["spec"])) {
			values["spec"] = service.AnotherSpec
			*text = values.JSON()
		}
	}
}
