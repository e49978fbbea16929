package datastreams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const heading = "# Written by the /datastream API. After an edit by hand, the API no longer updates or deletes this stream.\n"

// proposal is a call on its way to becoming a revision and a change.
type proposal struct {
	verb string
	// base is the spec's newest revision. For a new spec it has only the name.
	base   store.Revision
	stream spec.Stream
	asked  store.Asked
	// mode and paused are what a new stream begins with.
	mode   kafka.RunMode
	paused []kafka.TopicPartition
	// holds is a prefix that the spec's scope must keep, beside what the new text has.
	holds string
	// replaces is the open change that this one takes the place of, or 0.
	replaces int64
	warnings []string

	changes.Submission
}

func (p proposal) reason() string {
	reason := "Through the /datastream API: " + p.verb + " " + p.stream.Name
	if p.mode != "" && p.mode != kafka.ModeRunning {
		reason += ", " + string(p.mode)
	}
	if len(p.paused) > 0 {
		reason += ", with " + usertext.Count(len(p.paused), "partition") + " paused"
	}
	return reason
}

// findGenerated is find for a call that rewrites the stream's spec, which must hold nothing that a person wrote.
func (s *Service) findGenerated(ctx context.Context, actor service.Actor, name string) (record, error) {
	r, err := s.find(ctx, actor, name)
	if err != nil {
		return r, err
	}
	authorship, err := s.db.Authorship(ctx, r.owner, name)
	owner := strings.TrimSpace("spec " + r.Spec)
	switch {
	case err != nil:
		return r, err
	case authorship.Generated == 0:
		return r, service.Errorf(service.Conflict, "datastream %s belongs to the hand-written %s; update or delete it there", name, owner)
	case !authorship.Untouched:
		return r, service.Errorf(service.Conflict, "the %s of datastream %s has been edited by hand; update or delete the stream there, or restore revision %d to give it back to this API",
			owner, name, authorship.Generated)
	}
	// The stream decides, and not the spec's scope, which a change that never took effect may have widened.
	owned, err := s.db.OwnedBy(ctx, r.owner.SpecID)
	needed := r.owner
	if len(owned) <= 1 {
		needed.Scope.Prefix = grants.CommonPrefix(grants.NamesOf(r.Stream).Written())
	}
	r.holds = needed.Scope.Prefix
	return r, cmp.Or(err, explainScope(specs.MayEdit(actor, needed)))
}

// explainScope is for someone who has a grant for each copy, and is refused all the same.
func explainScope(err error) error {
	if !service.Is(err, service.Forbidden) {
		return err
	}
	return service.Errorf(service.Forbidden, "%v; one grant must cover the prefix that all of a datastream's copies and carried groups have in common", err)
}

// replaceable is the stream's open change, if there is one and the actor may withdraw it.
func (s *Service) replaceable(ctx context.Context, actor service.Actor, r record) (int64, error) {
	if !r.last.Unfinished() {
		return 0, nil
	}
	if r.last.State == store.StateApplying {
		return 0, service.Errorf(service.Conflict, "change %d of datastream %s is being applied; try again when it has ended", r.last.ID, r.Name)
	}
	if actor.Via == service.ViaAnonymous {
		return 0, service.Errorf(service.Forbidden, "change %d of datastream %s is open, and replacing it takes a person's API token", r.last.ID, r.Name)
	}
	open, err := s.changes.Stored(ctx, actor, r.last.ID)
	if err == nil {
		err = open.NoWithdrawal
	}
	if err != nil && !service.Is(err, service.Internal) {
		err = service.Errorf(service.Conflict, "change %d of datastream %s is still open, and you can't replace it: %v", r.last.ID, r.Name, err)
	}
	return r.last.ID, err
}

// freeSpecName numbers the specs of streams that have had the same name, so that each keeps its own history and scope.
func (s *Service) freeSpecName(ctx context.Context, stream string) (string, error) {
	const longest = 100
	for number, suffix := 1, ""; ; number, suffix = number+1, "-"+strconv.Itoa(number+1) {
		name := "datastream-" + stream
		name = name[:min(len(name), longest-len(suffix))] + suffix
		if _, err := s.db.Revision(ctx, name, store.Latest); err != nil {
			return name, unlessAbsent(err)
		}
	}
}

// prepare plans the proposal, and refuses one that couldn't be applied. It stores nothing.
func (s *Service) prepare(ctx context.Context, actor service.Actor, p *proposal) error {
	text, err := spec.AddStream("", p.stream)
	if err != nil {
		return invalid("%v", err)
	}
	destination := p.stream.Clusters[0]
	staged, err := s.specs.Stage(ctx, actor, specs.Generated{Base: p.base, Holds: p.holds, Cluster: destination, Text: heading + text, Message: p.reason()})
	if err != nil {
		return explainScope(err)
	}
	p.Submission, err = s.changes.Prepare(ctx, actor, staged, destination)
	switch {
	case service.Is(err, service.NotFound):
		// The stream is there; it is its cluster that isn't.
		return service.Errorf(service.Conflict, "%v", err)
	case err != nil:
		return err
	case p.Approvals > 0 && actor.Via == service.ViaAnonymous:
		return service.Errorf(service.Forbidden, "this needs %s, so proposing it takes a person's API token", usertext.Count(p.Approvals, "approval"))
	case p.Plan.Blocked():
		return blockedBy(p.Plan.Findings.Of(kafka.Error), p.stream.Name)
	case slices.ContainsFunc(p.Plan.Steps, func(step plan.Step) bool { return step.Kind != plan.KindStream || step.Name != p.stream.Name }):
		return service.Errorf(service.Conflict, "spec %s still owns more than this stream, from an edit by hand; apply its newest revision in the console first", p.base.Spec)
	}
	return nil
}

// blockedBy doesn't blame the caller for a source that is down, since the same call may work later.
func blockedBy(mistakes kafka.Findings, stream string) error {
	kind := service.Unavailable
	if slices.ContainsFunc(mistakes, func(f kafka.Finding) bool {
		return !strings.HasPrefix(f.Message, "stream "+stream+" "+plan.SourceUnread)
	}) {
		kind = service.Invalid
	}
	return service.Errorf(kind, "%s", strings.Join(messages(mistakes), "; "))
}

func messages(findings kafka.Findings) []string {
	const most = 10
	texts := make([]string, min(most, len(findings)))
	for i := range texts {
		texts[i] = findings[i].Message
	}
	return texts
}

// submit stores the revision and its change, and waits for the apply if that has begun.
func (s *Service) submit(ctx context.Context, actor service.Actor, p proposal, outcome *Outcome) error {
	change, ended, err := s.changes.Submit(ctx, actor, p.Submission, changes.Submitting{
		Reason: p.reason(), Replaces: p.replaces,
		Also: func(tx *store.Tx, revision store.Revision, _ store.Change) error {
			return tx.PutDatastreamRevision(ctx, revision, p.stream.Name, p.asked, kafka.StreamControl{Mode: cmp.Or(p.mode, kafka.ModeRunning), Paused: p.paused})
		},
	})
	if err != nil {
		return err
	}
	outcome.ChangeID, outcome.Warnings = change.ID, p.warnings
	for _, warning := range messages(p.Plan.Findings.Of(kafka.Warning)) {
		if !slices.Contains(outcome.Warnings, warning) {
			outcome.Warnings = append(outcome.Warnings, warning)
		}
	}
	if ended == nil {
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("change %d needs %s, and takes effect when someone then applies it", change.ID, usertext.Count(change.Needed, "approval")))
		return nil
	}
	select {
	case <-ended:
		return s.howItEnded(ctx, actor, change.ID)
	case <-time.After(s.options.Patience):
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("change %d is still waiting for its turn on %s", change.ID, change.Cluster))
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) howItEnded(ctx context.Context, actor service.Actor, id int64) error {
	change, err := s.changes.Stored(ctx, actor, id)
	if err != nil || change.State == store.StateApplied {
		return err
	}
	kind := service.Unavailable
	if change.State == store.StateStale {
		kind = service.Conflict
	}
	var why string
	if len(change.Events) > 0 {
		why = change.Events[len(change.Events)-1].Text
	}
	return service.Errorf(kind, "change %d is %s, and the datastream is as it was: %s", id, change.State, strings.ReplaceAll(why, "\n", "; "))
}

// departure is how long a deleted stream's workers get to drain and leave.
const departure = 15 * time.Second

// awaitDeparture waits for a deleted stream's group to be empty, since scripts create the stream again at once, and a group with members can't be taken over.
func (s *Service) awaitDeparture(ctx context.Context, stream kafka.Stream) {
	ctx, cancel := context.WithTimeout(ctx, departure)
	defer cancel()
	errBusy := errors.New("the group has members")
	poll(ctx, departure, func() bool {
		return !errors.Is(s.clusters.Sources().Use(stream.Source, func(client *cluster.Client) error {
			if group, err := client.Group(ctx, stream.GroupID); err != nil || len(group.Members) == 0 {
				return err
			}
			return errBusy
		}), errBusy)
	})
}
