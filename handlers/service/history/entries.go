package history

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

func valuesOf(text string) service.Values {
	var values service.Values
	_ = json.Unmarshal([]byte(text), &values) // An entry without values has the empty text.
	return values
}

// streamSteps are in the log too, but a timeline has them from their change, and a move from its revisions.
var streamSteps = []plan.Action{plan.Create, plan.Alter, plan.Delete, plan.Adopt, plan.Drain, plan.Stop, plan.CutOver, plan.Reopen}

// keysOfEntry lists the histories that an audit entry adds something to.
func keysOfEntry(e store.Entry) []string {
	key := func(kind plan.Kind, name string) string { return timeline.Object{Kind: kind, Name: name}.Key() }
	subject, verb, _ := strings.Cut(e.Action, ".")
	_, rest, forStream := strings.Cut(e.Detail, " for stream ")
	stream, _, _ := strings.Cut(rest, ":")
	switch {
	case subject == "drift":
		return timeline.KeysOf(drifted(e))
	case verb == "move", subject == "stream" && e.ChangeID != 0 && slices.Contains(streamSteps, plan.Action(verb)):
	case subject == "stream", subject == "datastream":
		return []string{key(plan.KindStream, e.Object)}
	case subject == "topic" && forStream:
		return []string{key(plan.KindTopic, e.Object), key(plan.KindStream, stream)}
	case e.Action == "group.carry":
		return []string{key(plan.KindStream, e.Detail[strings.LastIndex(e.Detail, " ")+1:])}
	case e.Action == "secret.collect" && strings.Contains(e.Detail, "new password of SCRAM user"):
		return []string{key(timeline.KindPrincipal, "User:"+e.Object)}
	case e.Action == "secret.collect":
		return []string{key(timeline.KindPrincipal, e.Object)}
	}
	return nil
}

// drifted names the object of an entry about drift, as a step on it would.
func drifted(e store.Entry) plan.Step {
	for _, v := range []service.Values{valuesOf(e.Before), valuesOf(e.After)} {
		if acl, found := v.Binding(); found {
			return plan.Step{Kind: plan.KindACL, Name: acl.String(), ACL: &acl}
		}
	}
	if strings.HasPrefix(e.Detail, "subject ") {
		return plan.Step{Kind: plan.KindSchema, Name: e.Object}
	}
	// No topic's name has a space, and every quota's has.
	if !strings.Contains(e.Object, " ") {
		return plan.Step{Kind: plan.KindTopic, Name: e.Object}
	}
	return plan.Step{Kind: plan.KindQuota, Name: e.Object, Quota: &kafka.QuotaEntity{User: kafka.QuotaName{Name: timeline.UserIn(e.Object)}}}
}

// fromLog shows an audit entry to those who see it in the log. Drift also shows to those who see it on the cluster's page.
func (r *reading) fromLog(ctx context.Context, moment store.Moment) (*timeline.Entry, error) {
	e, err := r.db.Entry(ctx, moment.Ref)
	if err != nil {
		return nil, err
	}
	entry := &timeline.Entry{At: e.At, Source: timeline.FromOperation, Action: e.Action, Summary: e.Detail, Actor: e.Actor, Reason: e.Reason, Cluster: r.otherName(e.Cluster)}
	covered := func(cluster string) bool { return r.actor.Rights.On(grants.Viewer, cluster).Cover(e.Prefix) }
	if entry.Change, err = r.seenID(ctx, e.ChangeID); err != nil {
		return nil, err
	}
	about, shown := plan.Step{Kind: plan.KindTopic, Name: e.Object}, covered(e.Cluster) || entry.Change != 0
	switch subject, _, _ := strings.Cut(e.Action, "."); subject {
	case "drift":
		entry.Source, about, shown = timeline.FromDrift, drifted(e), shown || covered(r.cluster)
	case "topic":
	default:
		if about.Kind = ""; !shown && r.object.Kind == plan.KindStream {
			// An order's prefix is what all the stream's names start with, which can be less than any grant.
			shown = r.seesStreamSince(e)
		}
	}
	if !shown {
		return nil, nil //nolint:nilnil // It is left out.
	}
	var differences []timeline.Difference
	if fields := timeline.Compare(valuesOf(e.Before), valuesOf(e.After)); len(fields) > 0 && (about.Kind == plan.KindTopic || about.Kind == plan.KindQuota || about.Kind == plan.KindSchema) {
		differences = []timeline.Difference{{Kind: about.Kind, Name: about.Name, Verdict: plan.Changed, Fields: fields}}
		if what, _, listed := strings.Cut(e.Detail, " has changed: "); listed && entry.Source == timeline.FromDrift {
			entry.Summary = what + " has changed"
		}
		if e.Action == "topic.create" {
			differences[0].Verdict = plan.Added
		}
		if e.Outcome != store.OutcomeOK && entry.Source != timeline.FromDrift {
			differences[0].Outcome = e.Outcome
		}
	}
	entry.SetDifferences(differences)
	return entry, nil
}

// seesStreamSince reports whether the reader may see the stream as it is, and the entry is from since it became so.
func (r *reading) seesStreamSince(e store.Entry) bool {
	return !r.definedAt.IsZero() && !e.At.Before(r.definedAt)
}
