// Package revert works out the inverse of a change, as edits to its spec, and says what can't come back. It is pure.
package revert

import (
	"cmp"
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

// Input is all that an inverse depends on.
type Input struct {
	// Steps are the change's, and Done says which were carried out. None may be in doubt.
	Steps []plan.Step
	Done  []bool
	// Before, After and Now are what the spec asked of the cluster before the change, with it, and in its latest revision.
	Before, After, Now spec.Desired
	// State is the cluster now, read with plan.ScopeOf the steps, and Streams are the console's.
	State   *kafka.State
	Streams []kafka.Stream
	// Others are the claims of the other specs.
	Others []plan.Claim
	// Later are the steps on the same objects that were done since, oldest first.
	Later []Later
	Choices
	// NoRelease rules out plan.Options.Release.
	NoRelease bool
}

// Later is a step of a later change. Change is 0 if the reader may not know of it.
type Later struct {
	Change int64
	plan.Step
}

// Choices are those of the person who reverts.
type Choices struct {
	// KeepTopics deletes no records: a created topic or subject is released, and a recreated one keeps its shape.
	KeepTopics bool
	// Overwrite has the keys of the conflicts to revert all the same.
	Overwrite []string
}

// Sort is the kind of a note.
type Sort string

// Lost is what can't come back, Left is what the revert doesn't undo, and Extra is a step of its plan that is no part of it.
const (
	Lost        Sort = "lost"
	Overwritten Sort = "overwritten"
	Conflicting Sort = "conflict"
	Left        Sort = "left"
	Extra       Sort = "extra"
)

// Sorts lists them, the gravest first.
func Sorts() []Sort {
	return []Sort{Lost, Extra, Overwritten, Conflicting, Left}
}

// Note is something to know about a revert. Its JSON is stored.
type Note struct {
	Sort    Sort   `json:"sort"`
	Message string `json:"message"`
	// Key names a conflict in Choices.Overwrite.
	Key string `json:"key,omitempty"`
	// Needs is the name that a reader's grants must cover, unless they see a step on its Stream.
	Needs  string `json:"needs,omitempty"`
	Stream string `json:"stream,omitempty"`
}

// Notes is a list of notes.
type Notes []Note

// Of keeps the notes of some sorts.
func (ns Notes) Of(sorts ...Sort) Notes {
	return slices.DeleteFunc(slices.Clone(ns), func(n Note) bool { return !slices.Contains(sorts, n.Sort) })
}

// Inverse is what takes a change back.
type Inverse struct {
	Edits   spec.Edits
	Options plan.Options
	Notes   Notes
	// OffersKeep is set if Choices.KeepTopics makes a difference.
	OffersKeep bool

	aims    []aim
	touched map[plan.Object]bool
	givesUp map[item]bool
}

// Of works out the inverse.
func Of(in Input) Inverse {
	first := invert(in, false)
	// The one option that gives up what was adopted would also keep what has to be removed.
	if first.adopted && !first.removes && !in.NoRelease {
		return invert(in, true).Inverse
	}
	return first.Inverse
}

type inverter struct {
	Input
	Inverse
	// adopted is set by what only Options.Release gives up, and removes by what goes because the spec leaves it out.
	adopted, removes bool
	shared           map[item]bool
	later            map[plan.Object][]Later
	overwrite        map[string]bool
}

// item is one field of an object or, with no field, the object itself.
type item struct {
	plan.Object
	field string
}

func objectOf(step plan.Step) plan.Object {
	return step.Transfer().Object
}

func invert(in Input, release bool) *inverter {
	v := &inverter{Input: in, shared: map[item]bool{}, later: map[plan.Object][]Later{}, overwrite: map[string]bool{}}
	v.Options.Release, v.touched, v.givesUp = release, map[plan.Object]bool{}, map[item]bool{}
	for _, claim := range in.Others {
		v.shared[item{claim.Object, claim.Field}] = true
	}
	for _, later := range in.Later {
		v.later[objectOf(later.Step)] = append(v.later[objectOf(later.Step)], later)
	}
	for _, key := range in.Overwrite {
		v.overwrite[key] = true
	}
	before, after, now := entriesOf(in.Before), entriesOf(in.After), entriesOf(in.Now)
	for _, s := range subjectsOf(in.Steps, in.Done) {
		s.inverter, s.before, s.after, s.now = v, before[s.object], after[s.object], now[s.object]
		v.touched[s.object] = true
		switch s.object.Kind {
		case plan.KindTopic:
			s.invertTopic()
		case plan.KindACL:
			s.invertACL()
		case plan.KindQuota:
			s.invertQuota()
		case plan.KindSchema:
			s.invertSchema()
		default:
			s.invertStream()
		}
	}
	return v
}

// subject is one object, with the change's steps on it.
type subject struct {
	*inverter
	object plan.Object
	// step is the first of them, which names the object.
	step               plan.Step
	done, undone       []plan.Step
	before, after, now entry
	// replaces is set once the inverse recreates the topic.
	replaces bool
}

func subjectsOf(steps []plan.Step, done []bool) []*subject {
	var all []*subject
	found := map[plan.Object]*subject{}
	for i, step := range steps {
		object := objectOf(step)
		if found[object] == nil {
			found[object] = &subject{object: object, step: step}
			all = append(all, found[object])
		}
		if s := found[object]; done == nil || done[i] {
			s.done = append(s.done, step)
		} else {
			s.undone = append(s.undone, step)
		}
	}
	return all
}

func (s *subject) did(action plan.Action) bool {
	return slices.ContainsFunc(s.done, func(step plan.Step) bool { return step.Action == action })
}

func (s *subject) String() string {
	switch s.object.Kind {
	case plan.KindACL:
		return "the binding " + s.step.Name
	case plan.KindQuota:
		return "the quota of " + s.step.Name
	case plan.KindSchema:
		return "subject " + kafka.Visible(s.step.Name)
	default:
		return string(s.object.Kind) + " " + s.step.Name
	}
}

func (s *subject) noteOf(sort Sort, message string) Note {
	note := Note{Sort: sort, Message: message, Needs: s.step.Needs()}
	if s.step.Stream != nil {
		note.Stream = s.step.Name
	}
	return note
}

func (s *subject) note(sort Sort, format string, args ...any) {
	s.Notes = append(s.Notes, s.noteOf(sort, fmt.Sprintf(format, args...)))
}

// conflict notes what has been altered again, and reports whether the person has chosen to revert it all the same.
func (s *subject) conflict(field, format string, args ...any) (overwrite bool) {
	key, sort := string(s.object.Kind)+" "+s.step.Name, Conflicting
	if field != "" {
		key += " " + field
	}
	if s.overwrite[key] {
		sort = Overwritten
	}
	s.note(sort, format, args...)
	s.Notes[len(s.Notes)-1].Key = key
	return s.overwrite[key]
}

// lastBy names the last later change with a step on the object that fits, or is empty.
func (s *subject) lastBy(fits func(plan.Step) bool) string {
	for _, later := range slices.Backward(s.later[s.object]) {
		switch {
		case !fits(later.Step):
		case later.Change == 0:
			return "a later change"
		default:
			return fmt.Sprintf("change %d", later.Change)
		}
	}
	return ""
}

// writer names who gave a field the value that it has now.
func (s *subject) writer(field string, live *string) string {
	return cmp.Or(s.lastBy(func(step plan.Step) bool {
		return slices.ContainsFunc(step.Fields, func(f plan.Field) bool { return f.Name == field && same(field, setValue(f.After), live) })
	}), "someone outside the console")
}
