package changes_test

import (
	"encoding/json"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func reading(role grants.Role, cluster, prefix string) grants.Grant {
	return grants.Grant{Role: role, Cluster: cluster, Prefix: prefix, Messages: true}
}

func (w *world) tryToPropose(author service.Actor, text string) (int64, error) {
	w.saveAs(w.admin, "shop", text)
	return w.Propose(w.Ctx, author, changes.Proposal{Spec: "shop", Cluster: "prod", Reason: "A test"})
}

func TestProposingAStreamTakesRightsOnBothSides(t *testing.T) {
	w, _, _ := withSource(t, 0)
	team := w.Holder("team", grants.Everything(grants.Viewer), on(grants.Editor, "prod", "a."), reading(grants.Viewer, "src", "a."), on(grants.Editor, "src", "a.g"))
	for keys, want := range map[string]string{
		"source: src, topics: [a.1, a.2]":              "",
		"source: src, topics: a.1, group-id: a.group":  "",
		"source: src, topics: b.1, prefix: a.":         "the right to read the messages of b.1 on src",
		"source: src2, topics: a.1":                    "the right to read the messages of a.1 on src2",
		"source: none, topics: a.1":                    "the right to read the messages of a.1 on none",
		"source: src, topics: a.1, rename: b.1":        "the editor role on prod for every step",
		`source: src, pattern: 'a\..*', prefix: a.`:    "the editor role on prod for every step",
		"source: src, topics: a.1, groups: a.reader":   "",
		"source: src, topics: a.1, groups: b.reader":   "the editor role on prod for every step",
		"source: src, topics: a.1, group-id: a.reader": "commits offsets to group a.reader",
	} {
		if _, err := w.tryToPropose(team, "streams: [{name: s, "+keys+"}]"); want == "" {
			w.NoError(err)
		} else {
			w.Refused(err, service.Forbidden, want)
		}
	}
	_, err := w.tryToPropose(w.Holder("wide", grants.Everything(grants.Editor), reading(grants.Viewer, "src", "a.")), `streams: [{name: s, source: src, pattern: 'a\..*'}]`)
	w.Refused(err, service.Forbidden, "the messages of all topics on src")
	narrow := w.Holder("narrow", on(grants.Editor, "prod", ""), reading(grants.Viewer, "src", "a."))
	w.Refused(w.MayMakeStream(narrow, kafka.Stream{Source: "src", Destination: "prod", Topics: []string{"a.1"}, Groups: []string{"b.g"}}), service.Forbidden, "viewer role on b.g on src")
	w.NoError(w.MayMakeStream(team, kafka.Stream{Source: "src", Destination: "prod", Topics: []string{"a.1"}}))
	w.Refused(w.MayMakeStream(team, kafka.Stream{Source: "src", Destination: "prod", Topics: []string{"a.1"}, Prefix: "b."}), service.Forbidden, "editor role on b.a.1 on prod")
}

func TestOnlyWideningAStreamTakesRightsOnItsSource(t *testing.T) {
	w, _, _ := withSource(t, 0)
	blind := w.person("blind", grants.Editor)
	w.converge("streams: [{name: s, source: src, topics: [a.1, a.2], max-bytes-per-second: 100}]")
	for keys, widens := range map[string]bool{
		"source: src, topics: [a.1], max-bytes-per-second: 99": false,
		"disabled: true": false,
		"source: src, topics: [a.1], max-bytes-per-second: 99, max-workers: 2, labels: {a: b}": false,
		"source: src, topics: [a.1], max-bytes-per-second: 99, groups: [a.g]":                  true,
		"source: src, topics: [a.1, b.1], max-bytes-per-second: 100":                           true,
		"source: src, topics: [a.1], max-bytes-per-second: 101":                                true,
		"source: src, topics: [a.1]":                                                           true,
		"source: src, pattern: a.1, max-bytes-per-second: 100":                                 true,
		"source: src2, topics: [a.1], max-bytes-per-second: 100":                               true,
		"source: src, topics: [a.1], max-bytes-per-second: 100, prefix: elsewhere":             true,
	} {
		if _, err := w.tryToPropose(blind, "streams: [{name: s, "+keys+"}]"); widens {
			w.Refused(err, service.Forbidden, "the right to read the messages")
		} else {
			w.NoError(err)
		}
	}
}

func TestAStreamNeedsTheApprovalsOfItsSource(t *testing.T) {
	w, _, _ := withSource(t, 1)
	// The source's other name asks for no approval, and so does the destination.
	must(w.Clusters.Read(w.Ctx, "src", kafka.Scope{}))
	change := w.propose("streams: [{name: s, source: src2, topics: a.1}]")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 1 approval")
	w.Refused(w.ApplyInEmergency(w.Ctx, w.admin, change.ID, "Now", nil), service.Forbidden, "emergency apply on src2")
	w.Refused(w.Approve(w.Ctx, w.approver, change.ID, change.Digest, ""), service.Forbidden, "the right to read the messages")
	sandbox := w.Holder("sandbox", on(grants.Approver, "prod", ""), reading(grants.Approver, "src2", ""))
	w.Refused(w.Approve(w.Ctx, sandbox, change.ID, change.Digest, ""), service.Forbidden, "approver role on a.1 on the strictest name of src2")
	if inbox := must(w.Inbox(w.Ctx, sandbox)); inbox.Count() > 0 {
		t.Errorf("someone who can't approve it has %+v", inbox)
	}

	owner := w.Holder("owner", reading(grants.Approver, grants.All, "a."))
	w.NoError(w.Approve(w.Ctx, owner, change.ID, change.Digest, ""))
	w.Refused(w.Apply(w.Ctx, w.approver, change.ID, nil), service.Forbidden, "the right to read the messages")
	loseMessages := func(person service.Actor, role grants.Role) {
		w.withdrawGrants(person)
		w.NoError(w.Accounts.AddGrant(w.Ctx, service.Operator(), store.Holder{Person: person.Name}, grants.Everything(role)))
	}
	loseMessages(owner, grants.Approver)
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 1 approval and has 0")
	w.NoError(w.Approve(w.Ctx, w.admin, change.ID, change.Digest, ""))

	// The author loses the right while the change waits for its turn.
	release := must(w.TakeTurn(w.Ctx, change.ClusterID))
	w.NoError(w.Apply(w.Ctx, w.admin, change.ID, nil))
	loseMessages(w.Editor, grants.Editor)
	release()
	if got := w.Await(change.ID); got.State != store.StateFailed || w.streamNames() != "" {
		t.Errorf("the change is %s, with the streams %q", got.State, w.streamNames())
	}
}

func TestAPlanTellsNothingOfASourceOrAStreamOutsideTheGrants(t *testing.T) {
	w, _, src := withSource(t, 0)
	w.produce(src.Properties(), "b.1", 7)
	w.ends(w.proposeTo("prod", "hidden-spec", "streams: [{name: hidden-stream, source: src, topics: b.1, rename: a.1}]"), store.StateApplied, "")
	team := w.Holder("team", reading(grants.Editor, grants.All, "a."))
	tells := func(findings kafka.Findings, want string) {
		t.Helper()
		text := string(must(json.Marshal(findings)))
		if !strings.Contains(text, want) || strings.Contains(text, "hidden") || strings.Contains(text, "7 records") || strings.Contains(text, "b.1") {
			t.Errorf("want %q and nothing of the other team in %s", want, text)
		}
	}
	preview := func(text string) kafka.Findings {
		return must(w.Preview(w.Ctx, team, specs.Draft{Text: text}, "prod")).Plan.Findings
	}
	tells(preview("streams: [{name: s, source: src, topics: b.1, rename: a.2}]"), "was not checked")
	const colliding = "streams: [{name: s, source: src, topics: a.1}]"
	tells(preview(colliding), "would write a topic that another stream writes")
	w.saveAs(team, "ours", colliding)
	change := w.proposeAs(team, proposal("ours", "prod"))
	w.finds(change, kafka.Error, "hidden-stream")
	tells(must(w.Get(w.Ctx, team, change.ID)).Plan.Findings, "another stream writes")

	change = w.proposeTo("prod", "ours", "streams: [{name: s, source: src, topics: b.1, rename: a.2}]")
	w.finds(change, kafka.Note, "7 records")
	tells(must(w.Get(w.Ctx, team, change.ID)).Plan.Findings, "not shown: 2 findings about sources")

	for text, want := range map[string]string{
		"streams: [{name: s, source: src, topics: a.1, prefix: b.}]": "what stream s writes reaches outside",
		"streams: [{name: s, source: src, pattern: x, prefix: a.}]":  "takes a scope and a grant with no prefix",
	} {
		_, err := w.Specs.Save(w.Ctx, team, specs.Draft{Name: "ours", Text: text, Base: specs.AnyBase})
		w.Refused(err, service.Forbidden, want)
	}
}

func TestAnApplyThatNobodyApprovedDoesNotFreeAStreamsAuthorToApproveIt(t *testing.T) {
	sandbox, src := servicetest.Fake(t), servicetest.Fake(t)
	w := newWorld(t, configured(t, "dev", 0, sandbox.Properties()), configured(t, "dev2", 0, sandbox.Properties()), configured(t, "src", 1, src.Properties()))
	w.Editor = w.Holder("copier", reading(grants.Editor, grants.All, grants.All))
	author := w.Holder("author", reading(grants.Approver, grants.All, grants.All))
	const text = "topics: [{name: x}]\nstreams: [{name: s, source: src, topics: a.1, clusters: [dev2]}]"
	w.saveAs(author, "shop", text)
	w.ends(w.proposeAs(author, proposal("shop", "dev")), store.StateApplied, "")
	change := w.proposeAs(w.Editor, proposal("shop", "dev2"))
	w.Refused(w.Approve(w.Ctx, author, change.ID, change.Digest, ""), service.Forbidden, "a revision that you wrote")

	w.NoError(w.Approve(w.Ctx, w.admin, change.ID, change.Digest, ""))
	w.ends(change, store.StateApplied, "")
	change = w.proposeTo("dev2", "shop", strings.Replace(text, "a.1", "[a.1, a.2]", 1))
	w.NoError(w.Approve(w.Ctx, author, change.ID, change.Digest, ""))
}
