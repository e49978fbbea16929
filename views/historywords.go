package views

import (
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

func (h History) found() bool {
	return h.Name != "" && h.Problem == ""
}

func (h History) title() string {
	if !h.found() {
		return "History"
	}
	return capital(string(h.Kind)) + " " + kafka.Visible(h.Name)
}

func (h History) ownersLead() string {
	switch owned := len(h.Owners)+h.HiddenOwners > 0; {
	case h.Kind == timeline.KindPrincipal && owned:
		return "Its bindings and quotas are owned by "
	case h.Kind == timeline.KindPrincipal:
		return "No spec owns a binding or a quota of it within your grants."
	case owned:
		return "Owned by "
	case h.Kind == plan.KindStream:
		return "No stream of this name within your grants copies to " + h.Cluster + " now."
	}
	return "No spec owns it now."
}

// separator follows an item of a list that ends a sentence.
func separator(index, count int) string {
	return []string{".", " and ", ", "}[min(2, count-1-index)]
}

func entryLabel(e timeline.Entry) (string, tone) {
	switch {
	case e.Source == timeline.FromRevision:
		return "Spec", neutral
	case e.Source == timeline.FromChange && store.State(e.Action).Pending() && !e.Blocked:
		return "Proposed", accent
	case e.Source == timeline.FromChange:
		return stateLabel(store.Change{State: store.State(e.Action), Blocked: e.Blocked, Steps: 1})
	case e.Action == "drift.cleared":
		return "Drift cleared", good
	case e.Source == timeline.FromDrift:
		return "Drift", caution
	case e.Action == "stream.halt":
		return "Halted", bad
	}
	return "Operation", neutral
}

// entryTitle keeps a change that wasn't carried out from reading as if it had been.
func entryTitle(e timeline.Entry) string {
	if e.Source == timeline.FromChange && e.Action != string(store.StateApplied) {
		return "Asked for: " + e.Summary
	}
	return capital(title(e.Summary))
}

func entryRevisionURL(e timeline.Entry) string {
	if e.Revision == 1 {
		return SpecURL(e.Spec, "", "revision", strconv.Itoa(e.Revision))
	}
	return compareURL(e.Spec, e.Revision-1, e.Revision)
}

func differenceName(d timeline.Difference) string {
	switch d.Kind {
	case plan.KindACL:
		return d.Name
	case plan.KindQuota:
		return "quota of " + d.Name
	default:
		return string(d.Kind) + " " + kafka.Visible(d.Name)
	}
}

func valueHint(name string, value plan.Value) string {
	hints := []string{readable(name, value.Text), ""}
	if value.Inherited {
		hints[1] = "inherited"
	}
	return strings.Join(slices.DeleteFunc(hints, func(hint string) bool { return hint == "" }), ", ")
}

func stageWords(event timeline.Stage) string {
	return strings.TrimSpace(event.Person + " " + strings.ToLower(eventWords(store.Event{Kind: store.EventKind(event.Kind)})))
}

// withHistoryOn leaves out a cluster that the console or the person doesn't have.
func (f Frame) withHistoryOn(cluster string) Frame {
	if slices.Contains(clusterNames(f), cluster) {
		f.historyOn = cluster
	}
	return f
}

// about gives an access page its object, if that has a timeline.
func (f Frame) about(read AccessRead, kind plan.Kind, name string) Frame {
	if read.Fault != BadRequest && (kind == timeline.KindPrincipal || kind == plan.KindTopic && kafka.CheckTopicName(name) == nil) {
		f.subject = timeline.Object{Kind: kind, Name: name}
	}
	return f
}

// linkHistory has each block lead to its object's timeline on a cluster.
func (l diffLayout) linkHistory(cluster string) diffLayout {
	for _, blocks := range [][]block{l.changed.kept, l.same.kept} {
		for i := range blocks {
			blocks[i].historyOn = cluster
		}
	}
	return l
}

// historyOf has no name for a block whose object has no timeline.
func (b block) historyOf() (plan.Kind, string) {
	switch {
	case b.topic == nil:
		return timeline.KindPrincipal, b.principal
	case b.kind == plan.KindTopic, b.kind == plan.KindStream, b.kind == plan.KindSchema:
		return b.kind, b.topic.Name
	case b.kind == plan.KindScramUser:
		return timeline.KindPrincipal, "User:" + b.topic.Name
	case b.kind == plan.KindQuota && timeline.UserIn(b.topic.Name) != "":
		return timeline.KindPrincipal, "User:" + timeline.UserIn(b.topic.Name)
	}
	return "", ""
}
