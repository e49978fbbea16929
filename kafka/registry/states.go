package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
)

const (
	statesAtOnce = 8
	// longestStates bounds a read of many subjects from a registry that is slow, but not down.
	longestStates = 2 * time.Minute
)

// Identity tells this registry from one at other addresses, and doesn't show them.
func (c *Client) Identity() string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(c.settings.URLs)), " ")))
	return hex.EncodeToString(sum[:8])
}

// States reads some subjects. What it can't read has a Problem, and never passes for absent.
func (c *Client) States(ctx context.Context, names []string) kafka.SubjectStates {
	ctx, cancel := context.WithTimeout(ctx, longestStates)
	defer cancel()
	states := kafka.SubjectStates{Registry: c.Identity(), ByName: map[string]kafka.SubjectState{}}
	var err error
	// A login for some subjects may be refused the default.
	if states.Default, err = c.DefaultCompatibility(ctx); err != nil && !errors.Is(err, ErrForbidden) {
		states.Problem = err.Error()
		return states
	}
	updateStates(&states, names, func(i int, _ kafka.SubjectState) (kafka.SubjectState, error) { return c.state(ctx, names[i]) })
	return states
}

// updateStates reads several subjects at once. A failure of the registry as a whole is told once.
func updateStates(states *kafka.SubjectStates, names []string, read func(int, kafka.SubjectState) (kafka.SubjectState, error)) {
	found, errs := make([]kafka.SubjectState, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(statesAtOnce)
	for i, name := range names {
		if found[i] = states.ByName[name]; found[i].Problem == "" && states.Problem == "" {
			group.Go(func() error {
				found[i], errs[i] = read(i, found[i])
				return nil
			})
		}
	}
	_ = group.Wait() // Each failure is its subject's.
	for i, name := range names {
		if errs[i] != nil {
			found[i] = kafka.SubjectState{Problem: errs[i].Error()}
		}
		if errors.Is(errs[i], ErrUnreachable) || errors.Is(errs[i], context.DeadlineExceeded) {
			states.Problem = cmp.Or(states.Problem, errs[i].Error())
		}
		states.ByName[name] = found[i]
	}
}

func (c *Client) state(ctx context.Context, subject string) (state kafka.SubjectState, err error) {
	if state.Level, err = c.OwnLevel(ctx, subject); err != nil {
		return state, err
	}
	if state.Versions, err = c.Versions(ctx, subject); errors.Is(err, ErrNotFound) {
		return state, nil
	} else if err != nil {
		return state, err
	}
	latest, err := c.Version(ctx, subject, state.Version())
	state.Latest, state.ID = latest.Schema, latest.ID
	return state, err
}

// OwnLevel is empty for a subject that follows the registry's default.
func (c *Client) OwnLevel(ctx context.Context, subject string) (kafka.CompatibilityLevel, error) {
	var w wireLevel
	if err := c.onSubject(ctx, http.MethodGet, "/config", subject, "", nil, &w); err != nil && !errors.Is(err, ErrNotFound) {
		return "", err
	}
	return cmp.Or(w.Level, w.Set), nil
}

// Trials is States for a spec: it also asks about each declared schema, and who refers to a disabled subject. It writes nothing.
func (c *Client) Trials(ctx context.Context, desired spec.Desired) kafka.SubjectStates {
	ctx, cancel := context.WithTimeout(ctx, longestStates)
	defer cancel()
	states := c.States(ctx, desired.Subjects())
	// A wave ends before the first schema that refers to one of its own, whose version it needs.
	for rest := desired.Schemas; len(rest) > 0; {
		var names []string
		for _, want := range rest {
			if slices.ContainsFunc(want.Names()[1:], func(name string) bool { return slices.Contains(names, name) }) {
				break
			}
			names = append(names, want.Subject)
		}
		updateStates(&states, names, func(i int, state kafka.SubjectState) (_ kafka.SubjectState, err error) {
			if rest[i].Disabled {
				state.Referrers, err = c.referringSubjects(ctx, names[i], state.Versions)
			} else {
				state.Trial, err = c.try(ctx, rest[i], states)
			}
			return state, err
		})
		rest = rest[len(names):]
	}
	return states
}

func (c *Client) try(ctx context.Context, want spec.Schema, states kafka.SubjectStates) (*kafka.SchemaTrial, error) {
	schema, awaited := plan.ResolveReferences(want, states)
	live := states.ByName[want.Subject]
	if len(awaited) > 0 {
		return &kafka.SchemaTrial{}, nil
	}
	if plan.SameSchemas(schema, live.Latest) {
		return &kafka.SchemaTrial{Version: live.Version()}, nil
	}
	found, err := c.Lookup(ctx, want.Subject, schema)
	if err == nil {
		return &kafka.SchemaTrial{Version: found.Version}, nil
	}
	var verdict kafka.SchemaVerdict
	if errors.Is(err, ErrNotFound) {
		verdict, err = c.Check(ctx, want.Subject, schema)
	}
	if errors.Is(err, ErrRejected) {
		return &kafka.SchemaTrial{Invalid: err.Error()}, nil
	}
	return &kafka.SchemaTrial{Judged: true, Compatible: verdict.Compatible, Messages: verdict.Reasons}, err
}

func (c *Client) referringSubjects(ctx context.Context, subject string, versions []int) (names []string, err error) {
	for _, version := range versions {
		ids, err := c.ReferencedBy(ctx, subject, version)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			uses, err := c.UsesOf(ctx, id)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
			for _, use := range uses {
				if use.Subject != subject {
					names = append(names, use.Subject)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
