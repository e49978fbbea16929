package service

import (
	"context"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// Sight is how much of a change someone may read.
type Sight int

const (
	// Unseen is a change with a step outside the person's grants.
	Unseen Sight = iota
	// StepsOnly is a change whose spec can also have names outside them.
	StepsOnly
	// Whole is all of it.
	Whole
)

// StaleInBrief stands for what made a change stale, which can name anything in its revision.
const StaleInBrief = "the plan moved; the details may name objects outside your grants"

// SightOf says how much of a change the actor may read.
func (a Actor) SightOf(ctx context.Context, r store.Reader, change store.Change) (Sight, error) {
	if sees, err := r.Sees(ctx, a.Rights, change); err != nil || !sees {
		return Unseen, err
	}
	if !change.HasSpec() || a.Covers(change, grants.All) {
		return Whole, nil
	}
	revision, err := r.Revision(ctx, change.Spec, change.Revision)
	if err != nil || !a.Covers(change, revision.Needs().Prefix) {
		return StepsOnly, err
	}
	return Whole, nil
}

// Covers reports whether the actor may see a name on a change's cluster.
func (a Actor) Covers(change store.Change, name string) bool {
	return a.Rights.On(grants.Viewer, change.Cluster).Cover(name) || change.ReviewedAs != "" && a.Rights.On(grants.Viewer, change.ReviewedAs).Cover(name)
}

// Prefixes lists those that the actor may see names under, on any cluster.
func (a Actor) Prefixes() []string {
	var prefixes []string
	for _, scope := range a.Rights.Scopes(grants.Viewer) {
		prefixes = append(prefixes, scope.Prefix)
	}
	return prefixes
}

// AnotherSpec stands for the name of a spec that the reader may not know of. No spec can have it.
const AnotherSpec = "(another spec)"

// KnownSpecs is the specs that someone may know of.
type KnownSpecs struct {
	all   bool
	names map[string]bool
	// scopes has only those that are known.
	scopes map[int64]grants.Scope
}

// KnownSpecs reads them, unless the actor's grants cover everything.
func (a Actor) KnownSpecs(ctx context.Context, r store.Reader) (KnownSpecs, error) {
	if a.Rights.Everywhere(grants.Viewer) {
		return KnownSpecs{all: true}, nil
	}
	specs, err := r.Scopes(ctx)
	known := KnownSpecs{names: map[string]bool{}, scopes: map[int64]grants.Scope{}}
	for _, spec := range specs {
		if a.Rights.Cover(grants.Viewer, spec.Scope) {
			known.names[spec.Spec], known.scopes[spec.SpecID] = true, spec.Scope
		}
	}
	return known, err
}

// Has reports whether the spec of this name is among them.
func (k KnownSpecs) Has(name string) bool {
	return k.all || k.names[name]
}

// Among gives the known ones of some names, and leaves its argument as it is.
func (k KnownSpecs) Among(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !k.Has(name) })
}

// Scope is that of the spec with this id, if it is among them. It is for someone whose grants don't cover everything.
func (k KnownSpecs) Scope(id int64) (scope grants.Scope, known bool) {
	scope, known = k.scopes[id]
	return scope, known
}

// IDs lists them, for someone whose grants don't cover everything.
func (k KnownSpecs) IDs() []int64 {
	return slices.Collect(maps.Keys(k.scopes))
}

// HideOwners takes out of findings the names of the other specs.
func (k KnownSpecs) HideOwners(findings kafka.Findings) {
	for i, finding := range findings {
		if !k.Has(finding.Owner) {
			findings[i] = finding.WithoutOwner()
		}
	}
}
