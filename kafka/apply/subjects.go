package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
)

// subjectStep is a step of a plan on its registry.
type subjectStep struct {
	plan.Step
	registry *registry.Client
	// earlier are the steps before it, which register what it refers to.
	earlier []plan.Step
}

var errOtherRegistry = errors.New("the cluster no longer has the Schema Registry that was reviewed")

func subjectStepAt(client *registry.Client, p *plan.Plan, index int) (subjectStep, error) {
	step := subjectStep{p.Steps[index], client, p.Steps[:index]}
	if client == nil || client.Identity() != step.Schema.Registry {
		return step, errOtherRegistry
	}
	return step, nil
}

// writeSubject makes the call, and reads it back.
func (r *run) writeSubject(ctx context.Context, index int) Result {
	step, err := subjectStepAt(r.Registry, r.plan, index)
	var schema kafka.Schema
	if err == nil {
		schema, err = step.prepare(ctx)
	}
	if err != nil {
		return Result{Index: index, Outcome: Failed, Detail: err.Error()}
	}
	switch err = step.send(ctx, schema); {
	// One instance may have deleted it without answering, before the next was asked.
	case err == nil, step.DeletesSubject() && errors.Is(err, registry.ErrNotFound):
	case slices.ContainsFunc([]error{registry.ErrRejected, registry.ErrForbidden, registry.ErrLogin, registry.ErrNotFound}, func(kind error) bool { return errors.Is(err, kind) }):
		return Result{Index: index, Outcome: Failed, Detail: err.Error()}
	default:
		return step.settle(ctx, Result{Index: index, Outcome: InDoubt, Detail: err.Error()}, r.Patience.Doubted)
	}
	// Only the read tells a new version's number, so the step isn't done without it.
	switch effect, found, err := step.watch(ctx, r.Patience.Accepted); {
	case effect == plan.Present:
		return step.withVersion(Result{Index: index, Outcome: Done}, found)
	case err != nil:
		return Result{Index: index, Outcome: InDoubt, Detail: "the registry accepted it, but could not be read back: " + err.Error()}
	}
	return Result{Index: index, Outcome: InDoubt, Detail: fmt.Sprintf("the registry accepted it, but didn't show it within %s", r.Patience.Accepted)}
}

// prepare takes a last look at the subject, since the steps on the cluster may have taken a while.
func (s subjectStep) prepare(ctx context.Context) (schema kafka.Schema, err error) {
	if s.Action == plan.Alter {
		return schema, nil
	}
	latest, err := s.registry.Version(ctx, s.Name, registry.Latest)
	switch {
	case err != nil && !errors.Is(err, registry.ErrNotFound):
		return schema, err
	case latest.Version != s.Schema.Version || latest.ID != s.Schema.ID:
		return schema, errors.New("its versions have changed since the plan was checked")
	}
	return s.resolved(ctx)
}

// resolved fills in the versions that earlier steps have registered.
func (s subjectStep) resolved(ctx context.Context) (kafka.Schema, error) {
	schema := *s.Schema.Text
	schema.References = slices.Clone(schema.References)
	for i, reference := range schema.References {
		at := slices.IndexFunc(s.earlier, func(step plan.Step) bool { return step.Registers() && step.Name == reference.Subject })
		if reference.Version != 0 || at < 0 {
			continue
		}
		found, err := subjectStep{s.earlier[at], s.registry, s.earlier[:at]}.find(ctx)
		if err != nil {
			return schema, err
		}
		schema.References[i].Version = found.Version
	}
	return schema, nil
}

func (s subjectStep) find(ctx context.Context) (kafka.RegisteredSchema, error) {
	schema, err := s.resolved(ctx)
	if err != nil {
		return kafka.RegisteredSchema{}, err
	}
	return s.registry.Lookup(ctx, s.Name, schema)
}

func (s subjectStep) send(ctx context.Context, schema kafka.Schema) error {
	switch {
	case s.Registers():
		_, err := s.registry.Register(ctx, s.Name, schema)
		return err
	case s.Action == plan.Delete:
		return s.registry.Delete(ctx, s.Name)
	case s.Level() == "":
		return s.registry.ResetCompatibility(ctx, s.Name)
	}
	return s.registry.SetCompatibility(ctx, s.Name, s.Level())
}

// shows reports whether the registry has the step's result, and finds a version that it registered.
func (s subjectStep) shows(ctx context.Context) (shown bool, found kafka.RegisteredSchema, err error) {
	if s.Action == plan.Alter {
		level, err := s.registry.OwnLevel(ctx, s.Name)
		return level == s.Level(), found, err
	}
	if s.Registers() {
		found, err = s.find(ctx)
		shown = err == nil
	} else {
		var versions []int
		versions, err = s.registry.Versions(ctx, s.Name)
		shown = !slices.Contains(versions, s.Schema.Version)
	}
	if errors.Is(err, registry.ErrNotFound) {
		err = nil
	}
	return shown, found, err
}

// watch reads until the step shows, as it may not at once on a registry of several instances.
func (s subjectStep) watch(ctx context.Context, patience time.Duration) (effect plan.Effect, found kafka.RegisteredSchema, err error) {
	poll(ctx, patience, func() bool {
		var shown bool
		if shown, found, err = s.shows(ctx); shown && err == nil {
			effect = plan.Present
		}
		return effect == plan.Present
	})
	return effect, found, err
}

func (s subjectStep) settle(ctx context.Context, doubt Result, patience time.Duration) Result {
	effect, found, err := s.watch(ctx, patience)
	return s.withVersion(doubt.settledBy("registry", effect, err), found)
}

func (s subjectStep) withVersion(result Result, found kafka.RegisteredSchema) Result {
	if result.Outcome != Done || found.Version == 0 {
		return result
	}
	if found.Version <= s.Schema.Version {
		detail := fmt.Sprintf("the registry takes it for version %d, and registered nothing; some ignore a change of references alone, so change the text too", found.Version)
		return Result{Index: result.Index, Outcome: Failed, Detail: detail}
	}
	if result.Detail != "" {
		result.Detail += "; "
	}
	result.Detail += fmt.Sprintf("it is version %d, with the id %d", found.Version, found.ID)
	result.Owns = plan.VersionClaims(found.Version, found.ID)
	return result
}

// SettleSubjects is Settle for the steps on subjects. It leaves the other results, and what it can't tell, as they are.
func SettleSubjects(ctx context.Context, client *registry.Client, p *plan.Plan, results []Result, patience Patience) []Result {
	results = slices.Clone(results)
	for i, result := range results {
		if step := p.Steps[result.Index]; step.Kind != plan.KindSchema || !step.Calls() || result.Outcome != InDoubt && !result.Provisional {
			continue
		}
		if step, err := subjectStepAt(client, p, result.Index); err == nil {
			results[i] = step.settle(ctx, result, patience.Doubted)
		}
	}
	return results
}
