package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// namesInText is how many of a change's names its text has.
const namesInText = 5

// changeEvent is a change with the state that an entry has given it. It may have moved on since.
type changeEvent struct {
	store.Change
	actor, problem string
	// names are those on all its clusters.
	names, clusters, destroys, subjects []string
}

func (s *Service) tellChange(ctx context.Context, entry store.Entry) (telling, error) {
	detail, err := s.changes.Stored(ctx, service.Operator(), entry.ChangeID)
	names, namesErr := s.db.ChangeNames(ctx, entry.ChangeID)
	if err := errors.Join(err, namesErr); err != nil {
		return nil, err
	}
	e := changeEvent{Change: detail.Change, actor: entry.Actor, names: names, clusters: []string{detail.Cluster}, destroys: detail.Plan.Destroys(), subjects: detail.Plan.DeletedSubjects()}
	if e.State = store.State(strings.TrimPrefix(entry.Action, "change.")); entry.Action == "change.propose" {
		if e.Needed == 0 || e.Blocked || e.Steps == 0 {
			return nil, nil
		}
		e.State, e.Emergency = store.StateOpen, ""
	}
	if ending := slices.IndexFunc(detail.Events, func(event store.Event) bool { return event.Kind == store.EventKind(e.State) }); ending >= 0 && e.State != store.StateApplied {
		// What made a change stale has a line for each difference.
		e.problem = strings.ReplaceAll(detail.Events[ending].Text, "\n", "; ")
	}
	for _, reach := range e.Elsewhere {
		e.clusters, e.names = append(e.clusters, reach.Cluster), append(e.names, reach.Names...)
	}
	// A stream's source has a say in its review.
	for _, stream := range e.Widened {
		e.clusters = append(e.clusters, stream.Source)
	}
	for _, step := range detail.Plan.Steps {
		for _, stream := range []*kafka.Stream{step.Stream, step.Was} {
			if stream != nil {
				e.names = append(e.names, namesOf(*stream)...)
			}
		}
	}
	slices.Sort(e.names)
	e.names = slices.Compact(e.names)
	return func(w *webhook) (*message, error) {
		if !s.watches(w, e.clusters...) || !slices.ContainsFunc(e.names, w.covers) {
			return nil, nil
		}
		sight, err := w.reader.SightOf(ctx, s.db.Reader, e.Change)
		if !w.coversEach(e.names) {
			// A page goes by the names on a stream's destination alone.
			sight = service.Unseen
		}
		return changeMessage(Data{Cluster: e.Cluster, Actor: e.actor, Partial: sight == service.Unseen, Change: e.seenBy(w, sight)}), err
	}, nil
}

// seenBy leaves out what can name things outside the webhook's prefixes.
func (e changeEvent) seenBy(w *webhook, sight service.Sight) *Change {
	c := &Change{ID: e.ID, State: e.State, Author: e.Author, ApprovalsNeeded: e.Needed, Emergency: e.Emergency != "", Names: []string{}}
	for _, name := range e.names {
		// With no steps, the name is only its spec's prefix.
		if name != grants.All && e.Steps > 0 && w.covers(name) {
			if c.NameCount++; c.NameCount <= mostListed {
				c.Names = append(c.Names, clip(name, longestName))
			}
		}
	}
	for _, topic := range e.destroys {
		if w.covers(topic) {
			if c.DestroyCount++; c.DestroyCount <= mostListed {
				c.Destroys = append(c.Destroys, topic)
			}
		}
	}
	for _, subject := range e.subjects {
		if w.covers(subject) {
			if c.SubjectCount++; c.SubjectCount <= mostListed {
				c.DeletesSubjects = append(c.DeletesSubjects, clip(subject, longestName))
			}
		}
	}
	if sight == service.Unseen {
		return c
	}
	c.Reason, c.EmergencyReason, c.Problem, c.Counts = clip(e.Reason, longestProse), clip(e.Emergency, longestProse), clip(e.problem, longestProse), e.Counts
	switch {
	case !e.HasSpec():
		c.Request = clip(e.About(), longestProse)
	case sight == service.Whole:
		c.Spec, c.Revision = e.Spec, e.Revision
	case e.State == store.StateStale:
		c.Problem = "the plan moved; the details may name objects outside this webhook's prefixes"
	}
	return c
}

func changeMessage(data Data) *message {
	c := data.Change
	m := &message{page: fmt.Sprintf("/changes/%d", c.ID), data: data}
	change, cluster := link(fmt.Sprintf("Change %d", c.ID)), name(data.Cluster)
	switch {
	case c.State == store.StateOpen:
		m.say(change, words(" by "), name(c.Author), words(" needs "+usertext.Count(c.ApprovalsNeeded, "approval")+" on "), cluster)
	case c.State == store.StateApplied && c.Emergency:
		m.say(words("Emergency: "), change, words(" was applied to "), cluster, words(" by "), name(data.Actor), words(" without its approvals, and needs a review"))
	case c.State == store.StateApplied:
		m.say(change, words(" was applied to "), cluster, words(" by "), name(data.Actor))
	case c.State == store.StateStale:
		m.say(change, words(" by "), name(c.Author), words(" is stale, so nothing was written to "), cluster)
	case c.Emergency:
		m.say(words("Emergency: "), change, words(" by "), name(c.Author), words(" failed on "), cluster)
	default:
		m.say(change, words(" by "), name(c.Author), words(" failed on "), cluster)
	}
	if c.DestroyCount > 0 && c.State == store.StateOpen {
		m.say(nameList("It would delete all records of ", c.Destroys, c.DestroyCount)...)
	} else if c.DestroyCount > 0 && c.State == store.StateApplied {
		m.say(nameList("It has deleted all records of ", c.Destroys, c.DestroyCount)...)
	}
	if c.SubjectCount > 0 && c.State == store.StateOpen {
		m.say(nameList("It would delete the schemas of ", c.DeletesSubjects, c.SubjectCount)...)
	} else if c.SubjectCount > 0 && c.State == store.StateApplied {
		m.say(nameList("It has deleted the schemas of ", c.DeletesSubjects, c.SubjectCount)...)
	}
	m.note("Problem", c.Problem)
	m.note("Why it couldn't wait", c.EmergencyReason)
	m.note("Reason", c.Reason)
	m.note("Request", c.Request)
	if c.Spec != "" {
		m.say(words(fmt.Sprintf("Revision %d of ", c.Revision)), name(c.Spec), words(": "+countWords(c.Counts)))
	}
	if c.NameCount > 0 {
		m.say(nameList("Touches ", c.Names, c.NameCount)...)
	}
	if data.Partial {
		m.say(words("It also touches what is outside this webhook's prefixes."))
	}
	return m
}

func countWords(counts plan.Counts) string {
	var parts []string
	for _, verdict := range plan.Verdicts() {
		if verdict != plan.Unchanged && counts[verdict] > 0 {
			parts = append(parts, usertext.Number(counts[verdict])+" "+string(verdict))
		}
	}
	if len(parts) == 0 {
		return "nothing to do"
	}
	return usertext.Join(parts)
}

func nameList(before string, names []string, count int) (spans []span) {
	for _, one := range names[:min(count, namesInText)] {
		spans, before = append(spans, words(before), name(one)), ", "
	}
	if count > namesInText {
		spans = append(spans, words(" and "+usertext.Number(count-namesInText)+" more"))
	}
	return spans
}
