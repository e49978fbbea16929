package views

import (
	"strings"
	"testing"

	"github.com/a-h/templ"

	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func TestAChangeWithNoStepsCanBeAppliedIfThatRecordsItsRevision(t *testing.T) {
	for base, want := range map[int]string{1: "Record revision 2 as applied", 2: ""} {
		change := Change{Change: store.Change{SpecID: 1, Spec: "shop", Revision: 2, Base: base, State: store.StateApproved, Digest: strings.Repeat("a", 64)}, Plan: &plan.Plan{}}
		page := rendered(t, "", func(f Frame) templ.Component { return ChangePage(f, change) })
		if got := strings.TrimSpace(page.Find("#apply").Text()); got != want {
			t.Errorf("after revision %d, the button says %q", base, got)
		}
	}
}

func TestARevisionWithNoStepsCanBeProposedUnlessItIsTheAppliedOne(t *testing.T) {
	spec := Spec{Deployments: []store.Change{{ClusterID: "here", Revision: 1}, {ClusterID: "there", Revision: 2}}}
	for revision, want := range map[int]int{1: 0, 2: 1} {
		page := rendered(t, "", func(f Frame) templ.Component {
			f.Rights = grants.Of(grants.Everything(grants.Editor))
			return PreviewPage(f, spec, Preview{Cluster: "dev", Plan: &plan.Plan{ClusterID: "here"}}, Proposal{Revision: store.Revision{Number: revision}})
		})
		if got := page.Find("form #record").Length(); got != want {
			t.Errorf("revision %d has %d buttons", revision, got)
		}
	}
}

func TestTheFoldCountsOnlyWhatItHas(t *testing.T) {
	for want, layout := range map[string]diffLayout{
		"2 topics":                  {sameObjects: map[plan.Kind]int{plan.KindTopic: 2}},
		"the access of 1 principal": {samePrincipals: 1},
		"1 stream, 3 quotas and the access of 2 principals": {sameObjects: map[plan.Kind]int{plan.KindStream: 1, plan.KindQuota: 3}, samePrincipals: 2},
	} {
		if got := layout.sameInWords(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
