package changes_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func TestAGroupThatAppearsAfterReviewIsNotTakenOver(t *testing.T) {
	w, _, src := withSource(t, 0)
	const text = "streams: [{name: s, source: src, topics: a.1, start: latest, group-id: billing}]"
	change := w.propose(text)
	var offsets kadm.Offsets
	offsets.AddOffset("a.1", 0, 0, -1)
	w.NoError(kadm.NewClient(w.client(src.Properties())).CommitAllOffsets(w.Ctx, "billing", offsets))
	w.ends(change, store.StateStale, "stream s would now take over group billing on src")
	w.finds(w.converge(text), kafka.Warning, "takes over the existing group billing")
}

func TestTopicsThatOnlyAnotherLoginSeesBeginAtTheStart(t *testing.T) {
	w, _, src := withSource(t, 0)
	w.converge("streams: [{name: s, source: src, pattern: 'a.*', start: latest}]")
	w.hasTopics("a.1 [0 0] false, a.2 [0] false")
	// The stream has no record of this topic, as of one that its login can't see.
	w.NoError(src.CreateTopic("a.3", 1, nil))
	w.produce(src.Properties(), "a.3", 4)
	w.produce(src.Properties(), "a.1", 1)
	w.converge("streams: [{name: s, source: src, pattern: 'a.+', start: latest}]")
	w.hasTopics("a.1 [0 0] true, a.2 [0] true")
	change := w.converge("streams: [{name: s, source: src2, pattern: 'a.+', start: latest}]")
	w.finds(change, kafka.Note, "which is now 4 records")
	w.finds(change, kafka.Note, "creates 1 topic on prod, with the source's partitions and configs: a.3")
	w.hasTopics("a.1 [0 0] true, a.2 [0] true, a.3 [4] false")
}

func TestAStreamWhoseDestinationIsGoneIsItsSpecsToDeleteOrReplace(t *testing.T) {
	const declared = "streams: [{name: s, source: src, topics: a.1}]"
	for text, want := range map[string][]string{
		declared:                               {"delete stream s", "create stream s"},
		"streams: [{name: s, disabled: true}]": {"delete stream s"},
		"topics: []":                           {"delete stream s"},
	} {
		w, _, _ := withSource(t, 0)
		made := w.converge(declared)
		old := must(w.DB.Stream(w.Ctx, "s"))
		// This is what is left once prod has been confirmed as another cluster.
		old.DestinationID = "gone"
		w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
			claim := plan.Object{Kind: plan.KindStream, Key: "s"}
			w.NoError(tx.Transfer(w.Ctx, made.ClusterID, made.SpecID, plan.Transfer{Object: claim, DropAll: true}))
			w.NoError(tx.Transfer(w.Ctx, "gone", made.SpecID, plan.Transfer{Object: claim, Take: map[string]string{"": ""}}))
			return tx.PutStream(w.Ctx, old.Stream, made.ID)
		}))
		w.finds(w.proposeTo("prod", "other", declared), kafka.Error, "to another cluster")
		if w.saveAs(w.Editor, "shop", text); !slices.Equal(w.steps("shop"), want) {
			t.Errorf("%s: the steps are %q", text, w.steps("shop"))
		}
		w.finds(w.converge(text), kafka.Warning, "goes to cluster gone, once named prod, which the console no longer has, so it is deleted")
		streams, owned := must(w.DB.Streams(w.Ctx)), must(w.DB.OwnedBy(w.Ctx, made.SpecID))
		if len(streams) != len(want)-1 || len(owned) != len(streams) ||
			len(streams) > 0 && (streams[0].ID == old.ID || streams[0].DestinationID != made.ClusterID || owned[0].ClusterID != made.ClusterID) {
			t.Errorf("%s: there are the streams %v, and the spec owns %v", text, streams, owned)
		}
	}
}

func TestEachGroupAndLabelHasARowInTheDiff(t *testing.T) {
	w, _, _ := withSource(t, 0)
	w.converge("streams: [{name: s, source: src, topics: a.1, groups: [old, kept], labels: {owner: a}}]")
	change := w.converge("streams: [{name: s, source: src, topics: a.1, groups: [kept, 'a, b'], labels: {owner: b, note: ''}}]")
	var fields []string
	for _, field := range change.Plan.Steps[0].Fields {
		fields = append(fields, field.Name)
	}
	if !slices.Equal(fields, []string{"group a, b", "group old", "label note", "label owner"}) {
		t.Errorf("the step changes %q", fields)
	}
	w.finds(change, kafka.Note, "moves the offsets of a, b forward")
}

func TestNoStreamCarriesAGroupThatHoldsCheckpoints(t *testing.T) {
	w, _, _ := withSource(t, 0)
	w.converge("streams: [{name: s, source: src, topics: a.1, groups: [g]}]")
	onward := w.proposeTo("src", "other", "streams: [{name: onward, source: prod, topics: a.1, rename: c.1, group-id: g}]")
	w.finds(onward, kafka.Error, "stream s would move the offsets of group g on prod, which are the checkpoints of stream onward")
}
