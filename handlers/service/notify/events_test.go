package notify

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/store"
	"kastellan/store/config"
)

func TestAChangeIsToldFromReviewToApply(t *testing.T) {
	r := newReceiver(t)
	w := newWorld(t, r.webhook("chat"))
	w.apply(w.propose("shop", "prod", "topics: [{name: shop.a}, {name: shop.b}]", "Open the shop"), store.StateApplied)
	w.check(w.changes.ApplyInEmergency(w.ctx, w.bo, w.propose("logs", "prod", "topics: [{name: logs}]", "Keep logs"), "Nobody answers", nil))
	w.ends(2, store.StateApplied)
	w.flush()
	got := r.wants(t,
		"</changes/1|Change 1> by `ada` needs 1 approval on `prod`\nReason: Open the shop\nRevision 1 of `shop`: 2 added\nTouches `shop.a`, `shop.b`",
		"</changes/1|Change 1> was applied to `prod` by `ada`\nReason: Open the shop",
		"</changes/2|Change 2> by `ada` needs 1 approval on `prod`\nReason: Keep logs",
		"Emergency: </changes/2|Change 2> was applied to `prod` by `bo` without its approvals, and needs a review\nWhy it couldn't wait: Nobody answers")
	if c := got[0].Data.Change; got[0].Event != config.ReviewRequested || c.State != store.StateOpen || c.Counts[plan.Added] != 2 || c.ApprovalsNeeded != 1 ||
		got[0].Data.URL != "https://kastellan.example/changes/1" || !got[0].Timestamp.Equal(must(w.db.Change(w.ctx, 1)).CreatedAt) {
		t.Errorf("got %s", got[0].raw)
	}
	if got[3].Event != config.ChangeApplied || !got[3].Data.Change.Emergency || got[1].Data.Change.Emergency || got[2].Data.Change.Emergency {
		t.Errorf("got %+v", got)
	}
}

func TestAChangeThatDestroysDataSaysSoFirst(t *testing.T) {
	r := newReceiver(t)
	hook := r.webhook("team")
	hook.Prefixes = []string{"shop."}
	w := newWorld(t, hook)
	must(w.kafkaAdmin(w.prod).CreateTopics(w.ctx, 1, 1, nil, "bank.a", "shop.a"))
	id := w.propose("tidy", "prod", "topics: [{name: bank.a, disabled: true}, {name: shop.a, disabled: true}]", "Tidy up")
	w.check(w.changes.ApplyInEmergency(w.ctx, w.bo, id, "The bank's disks are full", []string{"bank.a", "shop.a"}))
	w.ends(id, store.StateApplied)
	w.flush()
	for _, got := range r.wants(t, "</changes/1|Change 1> by `ada` needs 1 approval on `prod`\nIt would delete all records of `shop.a`\n",
		"Emergency: </changes/1|Change 1> was applied to `prod` by `bo` without its approvals, and needs a review\nIt has deleted all records of `shop.a`\n") {
		if strings.Contains(got.raw, "bank") {
			t.Errorf("the team is told %s", got.raw)
		}
	}
}

func TestDeletedSubjectsAreNamedWithinAWebhooksPrefixes(t *testing.T) {
	hook := newReceiver(t).webhook("team")
	hook.Prefixes = []string{"shop."}
	w := newWorld(t, hook)
	for state, want := range map[store.State]string{store.StateOpen: "It would delete the schemas of ", store.StateApplied: "It has deleted the schemas of "} {
		event := changeEvent{Change: store.Change{State: state}, subjects: []string{"bank.a-value", "shop.a-value"}}
		m := changeMessage(Data{Change: event.seenBy(w.webhooks[0], service.Unseen)})
		if !slices.Equal(m.lines[1], []span{words(want), name("shop.a-value")}) {
			t.Errorf("%s: got %v", state, m.lines)
		}
	}
}

func TestOnlyAChangeThatWaitsForApprovalAsksForAReview(t *testing.T) {
	r := newReceiver(t)
	w := newWorld(t, r.webhook("chat"))
	w.propose("sandbox", "dev", "topics: [{name: a}]", "Needs none")
	w.propose("empty", "prod", "topics: []", "Has no steps")
	if blocked := w.propose("large", "prod", "topics: [{name: a, replication-factor: 9}]", "Is blocked"); !must(w.db.Change(w.ctx, blocked)).Blocked {
		t.Fatal("the change isn't blocked")
	}
	w.ada.Rights = w.webhooks[0].reader.Rights
	if _, err := w.changes.Propose(w.ctx, w.ada, changes.Proposal{Spec: "sandbox", Cluster: "prod", Reason: "Is refused"}); err == nil {
		t.Fatal("a viewer has proposed")
	}
	w.flush()
	r.wants(t)
}

func TestFailedAndStaleChangesAreTold(t *testing.T) {
	r := newReceiver(t)
	hook := r.webhook("pager")
	hook.Events = []string{config.ChangeFailed}
	w := newWorld(t, hook)
	stale := w.propose("one", "dev", "topics: [{name: a}]", "Too late")
	must(w.kafkaAdmin(w.dev).CreateTopic(w.ctx, 7, 1, nil, "a"))
	w.apply(stale, store.StateStale)
	failed := w.propose("two", "dev", "acls: [{resource-type: topic, mask: b, principals: [User:b], operations: [read]}]", "Refused")
	w.dev.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateACLs}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	w.apply(failed, store.StateFailed)
	w.flush()
	got := r.wants(t, "</changes/1|Change 1> by `ada` is stale, so nothing was written to `dev`\nProblem: ", "</changes/2|Change 2> by `ada` failed on `dev`\nProblem: ")
	if got[0].Data.Change.State != store.StateStale || !strings.Contains(got[0].Data.Change.Problem, "topic a") || got[1].Data.Change.State != store.StateFailed {
		t.Errorf("got %+v", got)
	}
}

func TestTheDriftOfACheckIsOneMessage(t *testing.T) {
	all, team := newReceiver(t), newReceiver(t)
	hooks := []config.Webhook{all.webhook("all"), team.webhook("team")}
	hooks[0].Events, hooks[1].Events, hooks[1].Prefixes = []string{config.DriftFound}, []string{config.DriftFound}, []string{"shop."}
	w := newWorld(t, hooks...)
	text, topics := "topics:\n- name: shop.a\n", []string{"shop.a"}
	for i := range 29 {
		text, topics = text+fmt.Sprintf("- name: logs.%02d\n", i), append(topics, fmt.Sprintf("logs.%02d", i))
	}
	w.apply(w.propose("all", "dev", text, "Many"), store.StateApplied)
	must(w.kafkaAdmin(w.dev).DeleteTopics(w.ctx, topics...))
	for range 2 {
		w.checkDrift()
		w.flush()
	}
	got := all.wants(t, "</clusters/dev/drift|Drift> on `dev`: 30 new items\n• topic logs.00 is gone\n")[0]
	if d := got.Data.Drift; d.Count != 30 || len(d.Items) != mostListed || d.Items[0].Name != "logs.00" || !strings.HasSuffix(got.Text, "\nand 25 more") {
		t.Errorf("got %s", got.raw)
	}
	if got := team.wants(t, "</clusters/dev/drift|Drift> on `dev`: 1 new item\n• topic shop.a is gone")[0]; strings.Contains(got.raw, "logs") {
		t.Errorf("the team is told %s", got.raw)
	}
}

func TestAHaltedStreamIsToldOnce(t *testing.T) {
	all, team, others := newReceiver(t), newReceiver(t), newReceiver(t)
	hooks := []config.Webhook{all.webhook("all"), team.webhook("team"), others.webhook("others")}
	for i := range hooks {
		hooks[i].Events = []string{config.StreamHalted}
	}
	hooks[0].Clusters, hooks[1].Prefixes, hooks[2].Prefixes = []string{"prod"}, []string{"shop."}, []string{"bank."}
	w := newWorld(t, hooks...)
	must(w.kafkaAdmin(w.prod).CreateTopics(w.ctx, 2, 1, nil, "logs", "shop.a"))
	w.apply(w.propose("mirror", "dev", "streams: [{name: copy, source: prod, topics: [logs, shop.a], start: none}]", "Copy"), store.StateApplied)
	for range 2 {
		w.run(w.streams.Run)
		w.await("the halt", func() bool {
			return must(w.streams.Get(w.ctx, w.ada, "copy")).Counts[kafka.PartitionHalted] == 4 && len(must(w.db.StreamHalts(w.ctx, 1))) > 0
		})
		w.reopen()
	}
	w.flush()
	const headline = "Stream `copy` from `prod` to `dev` </streams/copy|has halted>\nCause: checkpoint-lost"
	if got := all.wants(t, headline+"\nProblem: partition ")[0]; !slices.Equal(got.Data.Stream.Causes, []string{"checkpoint-lost"}) {
		t.Errorf("got %s", got.raw)
	}
	if got := team.wants(t, headline)[0]; strings.Contains(got.raw, "logs") || !got.Data.Partial {
		t.Errorf("the team is told %s", got.raw)
	}
	others.wants(t)
}

func TestFiltersByClusterAndPrefix(t *testing.T) {
	prod, team := newReceiver(t), newReceiver(t)
	hooks := []config.Webhook{prod.webhook("prod"), team.webhook("team")}
	hooks[0].Clusters, hooks[1].Prefixes = []string{"prod"}, []string{"shop.", "till."}
	w := newWorld(t, hooks...)
	must(w.clusters.Overview(w.ctx, w.ada, "prod"))
	w.apply(w.propose("own", "dev", "topics: [{name: shop.a}, {name: till.a}]", "Ours"), store.StateApplied)
	w.propose("bank-and-shop", "door", "topics: [{name: shop.b}, {name: bank.a}]", "For the bank")
	w.propose("bank", "prod", "topics: [{name: bank.b}]", "Theirs")
	w.propose("quotas", "prod", "quotas: [{user: shop.app, producer-byte-rate: 1000}]", "Nobody's")
	w.flush()
	prod.wants(t, "</changes/2|Change 2> by `ada` needs 1 approval on `door`\nReason: For the bank", "</changes/3|", "</changes/4|")
	got := team.wants(t, "</changes/1|Change 1> was applied to `dev` by `ada`\nReason: Ours",
		"</changes/2|Change 2> by `ada` needs 1 approval on `door`\nTouches `shop.b`\nIt also touches")
	if strings.Contains(got[1].raw, "bank") || !got[1].Data.Partial || got[0].Data.Partial {
		t.Errorf("the team is told %+v", got)
	}
}

func TestAChangeToAStreamTouchesItsSourcesNames(t *testing.T) {
	bank, shop := newReceiver(t), newReceiver(t)
	hooks := []config.Webhook{bank.webhook("bank"), shop.webhook("shop")}
	hooks[0].Prefixes, hooks[1].Prefixes = []string{"bank."}, []string{"shop."}
	w := newWorld(t, hooks...)
	must(w.kafkaAdmin(w.prod).CreateTopics(w.ctx, 1, 1, nil, "bank.ledger"))
	w.propose("mirror", "dev", "streams: [{name: copy, source: prod, topics: [bank.ledger], prefix: shop.}]", "A secret")
	w.flush()
	const headline = "</changes/1|Change 1> by `ada` needs 1 approval on `dev`\n"
	bank.wants(t, headline+"Touches `bank.ledger`\nIt also touches")
	shop.wants(t, headline+"Touches `shop.bank.ledger`\nIt also touches")
}

func TestARestartLosesNothingAndANewWebhookHearsNothingOld(t *testing.T) {
	old, added := newReceiver(t), newReceiver(t)
	w := newWorld(t)
	w.propose("one", "prod", "topics: [{name: a}]", "Before any webhook")
	w.configuration.Webhooks = []config.Webhook{old.webhook("old")}
	w.reopen()
	w.propose("two", "prod", "topics: [{name: b}]", "Not yet followed")
	w.configuration.Webhooks = append(w.configuration.Webhooks, added.webhook("added"))
	w.reopen()
	w.propose("three", "prod", "topics: [{name: c}]", "Followed, and not yet sent")
	w.check(w.follow(w.ctx))
	for range 2 {
		w.reopen()
		w.flush()
	}
	old.wants(t, "</changes/2|", "</changes/3|")
	added.wants(t, "</changes/3|")
}

func TestNoMessageIsStoredWithoutItsCursor(t *testing.T) {
	r := newReceiver(t)
	w := newWorld(t, r.webhook("chat"))
	w.propose("one", "prod", "topics: [{name: a}]", "Once")
	w.sql("CREATE TRIGGER crash BEFORE UPDATE ON webhooks BEGIN SELECT RAISE(ABORT, 'the disk is full'); END")
	if err := w.follow(w.ctx); err == nil || len(w.deliveries("")) > 0 {
		t.Fatalf("got %v and %+v", err, w.deliveries(""))
	}
	w.sql("DROP TRIGGER crash")
	w.flush()
	r.wants(t, "</changes/1|")
}

func TestAWiderFilterReplaysNothing(t *testing.T) {
	r := newReceiver(t)
	hook := r.webhook("chat")
	hook.Clusters = []string{"dev"}
	w := newWorld(t, hook)
	w.propose("one", "prod", "topics: [{name: a}]", "Filtered out")
	w.flush()
	w.configuration.Webhooks[0].Clusters = nil
	w.reopen()
	w.flush()
	r.wants(t)
}
