package groups_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/policy"
	"kastellan/store"
)

var (
	toEarliest = groups.Reset{To: plan.ToEarliest}
	toLatest   = groups.Reset{To: plan.ToLatest}
)

func on(topic string, asked groups.Reset) groups.Reset {
	asked.Topic = topic
	return asked
}

func TestAnApprovalOutlastsConsumersCommitsAndNewRecords(t *testing.T) {
	w := newWorld(t)
	// The member has never committed there, so the group forgets the topic when it leaves.
	w.check(w.prod.CreateTopic("shop.refunds", 1, nil))
	leave := w.join(orders, "shop.refunds", "shop.missing")
	id := w.reset(billing, toLatest)
	w.finds(w.get(id).Plan.Findings, kafka.Warning, "would never read 8 records")
	w.refused(w.changes.Apply(w.ctx, w.editor, id, nil), service.Conflict, "has 1 member")
	w.ended(id, store.StateApproved)

	leave()
	w.produce(orders, 5)
	w.check(w.prod.Commit(w.ctx, billing, orders, 12))
	now := must(w.OffsetsOf(w.ctx, w.admin, w.get(id)))
	if skipped, _ := now.Shifts(); now.Basis != plan.AsOfNow || skipped != 7 || len(now.Holds) > 0 {
		t.Errorf("the change shows %+v", now)
	}
	w.contains(w.ends(id, store.StateApplied).Results[0].Detail, "skips 7 records", "read back")
	w.standsAt(billing, 10, 15, 0)
	entry := w.logged("group.reset")
	w.contains(entry.Before, `"offsets on shop.orders":"0=12"`, `"offsets on shop.refunds":"0=none"`)
	w.contains(entry.After, `"offsets on shop.orders":"0=15"`)

	back := w.reset(billing, groups.Reset{To: plan.ToBefore, Change: id})
	w.finds(w.get(back).Plan.Findings, kafka.Warning, "had no commit in partition 0 of shop.refunds")
	w.ends(back, store.StateApplied)
	w.standsAt(billing, 6, 12, 0)
}

func TestAConsumerThatJoinsWhileTheChangeWaitsItsTurnPutsItOff(t *testing.T) {
	w := newWorld(t)
	id, second := w.reset(billing, toEarliest), w.reset(billing, toLatest)
	release := must(w.changes.TakeTurn(w.ctx, w.get(id).ClusterID))
	w.check(w.changes.Apply(w.ctx, w.editor, id, nil))
	w.refused(w.changes.Apply(w.ctx, w.editor, second, nil), service.Conflict, "another change to group")
	leave := w.join(orders)
	release()
	w.ended(id, store.StateApproved, "has 1 member")
	w.contains(w.logged("change.put-off").Detail, "is open again")
	w.standsAt(billing, 6, 6)
	leave()
	w.ends(id, store.StateApplied)
	w.standsAt(billing, 0, 0)
}

func TestWhatTurnsAChangeStale(t *testing.T) {
	t.Parallel()
	readsAnother := func(w *world) error {
		return errors.Join(w.prod.CreateTopic("secret.plans", 1, nil), w.prod.Commit(w.ctx, billing, "secret.plans", 0))
	}
	resets := func(group string, asked groups.Reset) func(*world) int64 {
		return func(w *world) int64 { return w.reset(group, asked) }
	}
	for words, c := range map[string]struct {
		open   func(*world) int64
		meddle func(*world) error
	}{
		"deleted and created again": {resets(billing, toLatest), func(w *world) error {
			return errors.Join(w.prod.DeleteTopic(orders), w.prod.CreateTopic(orders, 1, nil))
		}},
		"there is no topic shop.orders": {resets(billing, on(orders, toLatest)), func(w *world) error { return w.prod.DeleteTopic(orders) }},
		"which has 2 now":               {resets(billing, toLatest), func(w *world) error { return w.prod.Grow(w.ctx, orders, 2) }},
		"now has offsets on 1 topic":    {resets(billing, toLatest), readsAnother},
		"didn't read when this was":     {func(w *world) int64 { return w.deletion() }, readsAnother},
		"and does now":                  {resets("new", on(orders, toLatest)), func(w *world) error { return w.prod.Commit(w.ctx, "new", orders, 1) }},
		"partition 0 takes 4 to 10": {
			resets(billing, groups.Reset{To: plan.ToOffset, Offset: new(int64(3)), Topic: orders}), func(w *world) error { return w.prod.DeleteRecords(orders, 0, 4) },
		},
	} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t)
			id := c.open(w)
			w.check(c.meddle(w))
			w.contains(strings.Join(must(w.OffsetsOf(w.ctx, w.admin, w.get(id))).Moved, "\n"), words)
			if change := w.ends(id, store.StateStale, words); strings.Contains(fmt.Sprint(change.Events), "secret") {
				t.Errorf("the events name a topic beyond the step: %v", change.Events)
			}
		})
	}
}

func TestAnAppliedChangeRetiresOnlyThoseThatItOverlaps(t *testing.T) {
	w := newWorld(t)
	w.check(errors.Join(w.dev.CreateTopic(orders, 1, nil), w.dev.Commit(w.ctx, billing, orders, 0), w.prod.Grow(w.ctx, orders, 2)))
	onDev := must(w.Propose(w.ctx, w.editor, must(groups.ResetRequest("dev", billing, toLatest)), "A test"))
	whole, deletion, otherTopic := w.reset(billing, toLatest), w.deletion(), w.reset(billing, on(ledger, toLatest))
	otherPartition := w.reset(billing, groups.Reset{To: plan.ToLatest, Topic: orders, Partitions: "1"})
	w.ends(w.reset(billing, groups.Reset{To: plan.ToEarliest, Topic: orders, Partitions: "0"}), store.StateApplied)
	w.ended(whole, store.StateStale, "has carried out the offset reset of group")
	w.ended(deletion, store.StateStale)
	w.ended(onDev, store.StateApproved)
	w.ends(otherTopic, store.StateApplied)
	w.ends(otherPartition, store.StateApplied)
	w.standsAt(billing, 10, 0, 0)
}

func TestADeletedGroupComesBackExceptOnATopicThatWasReplaced(t *testing.T) {
	w := newWorld(t)
	id := w.ends(w.deletion(), store.StateApplied).ID
	w.contains(w.logged("group.delete").Before, `"offsets on bank.ledger":"0=6"`)
	w.refused(errOf(w.Get(w.ctx, w.admin, "prod", billing)), service.NotFound, "no group")
	w.refused(errOf(w.propose(w.editor, "other", groups.Reset{To: plan.ToBefore, Change: id})), service.Invalid, "no change 1 that has reset or deleted group other")
	w.check(errors.Join(w.prod.DeleteTopic(ledger), w.prod.CreateTopic(ledger, 1, nil), w.prod.DeleteRecords(orders, 0, 8)))
	back := w.ends(w.reset(billing, groups.Reset{To: plan.ToBefore, Change: id}), store.StateApplied)
	w.finds(back.Plan.Findings, kafka.Warning, "bank.ledger has been deleted since")
	w.finds(back.Plan.Findings, kafka.Warning, "goes to the nearest")
	w.standsAt(billing, 8)
}

func TestAPreviewSaysWhatIsOdd(t *testing.T) {
	names := policy.Patterns{must(policy.NewPattern(`shop\..*`))}
	w := newWorld(t, policy.Shared{Rule: policy.Rule{Name: "names", Severity: kafka.Error, GroupNames: names}})
	tomorrow := groups.Reset{To: plan.ToTime, Time: time.Now().Add(24 * time.Hour).Format(time.RFC3339)}
	for _, c := range []struct {
		group    string
		asked    groups.Reset
		severity kafka.Severity
		words    string
	}{
		{billing, tomorrow, kafka.Warning, "is 1 day from now"},
		{billing, tomorrow, kafka.Warning, "goes to the end there"},
		{billing, groups.Reset{To: plan.ToOffset, Offset: new(int64(11)), Topic: orders}, kafka.Error, "takes 0 to 10"},
		{billing, groups.Reset{To: plan.ToLatest, Topic: orders, Partitions: "0-2"}, kafka.Error, "no partitions 1-2"},
		{billing, on("shop.typo", toLatest), kafka.Error, "no topic shop.typo"},
		{"shop.new", on(orders, toLatest), kafka.Warning, "so this creates it"},
		{"shop.new", on(orders, toLatest), kafka.Warning, "would start after 10 records in 1 partition where it has no commit"},
		{"stray", on(orders, toLatest), kafka.Error, `policy "names" asks for groups`},
	} {
		w.finds(must(w.Preview(w.ctx, w.editor, must(groups.ResetRequest("prod", c.group, c.asked)))).Findings, c.severity, c.words)
	}
	w.refused(errOf(w.propose(w.editor, "shop.new", toLatest)), service.NotFound, "no group")
	w.refused(w.changes.Apply(w.ctx, w.editor, must(w.propose(w.editor, billing, on("shop.typo", toLatest))), nil), service.Conflict, "blocked")
}

func TestAChangeTakesGrantsOnTheGroupAndItsTopics(t *testing.T) {
	w := newWorld(t)
	shop, bank := w.person("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), w.person("bank", grants.Grant{Role: grants.Approver, Prefix: "bank."})
	reviewer := w.person("reviewer", grants.Grant{Role: grants.Approver, Prefix: "shop."})
	for _, err := range []error{errOf(w.propose(shop, billing, toLatest)), errOf(w.Propose(w.ctx, shop, groups.DeletionRequest("prod", billing), "r"))} {
		if w.refused(err, service.Forbidden, "every topic"); strings.Contains(err.Error(), "bank") {
			t.Errorf("the refusal names the topic: %v", err)
		}
	}
	w.refused(errOf(w.propose(shop, billing, on(ledger, toLatest))), service.Forbidden, "editor role")
	w.refused(errOf(w.propose(bank, billing, on(ledger, toLatest))), service.NotFound, "no group")

	own, whole := must(w.propose(shop, billing, on(orders, toLatest))), w.get(must(w.propose(w.editor, billing, toLatest)))
	w.refused(w.changes.Approve(w.ctx, reviewer, whole.ID, whole.Digest, ""), service.NotFound, "no change")
	w.check(w.changes.Approve(w.ctx, reviewer, own, w.get(own).Digest, ""))
	w.ends(own, store.StateApplied)
	w.standsAt(billing, 6, 10)
	all := w.ends(w.reset(billing, toEarliest), store.StateApplied).ID
	w.refused(errOf(w.propose(shop, billing, groups.Reset{To: plan.ToBefore, Change: all})), service.Invalid, "there is no change")
	if ties := must(w.Ties(w.ctx, shop, "prod", billing)); len(ties.Changes) != 1 || ties.Changes[0].ID != own {
		t.Errorf("the team sees %v", ties.Changes)
	}
}

func TestTheGroupsOfStreams(t *testing.T) {
	w := newWorld(t)
	first := w.get(w.reset(billing, on(ledger, toLatest)))
	dev := must(w.clusters.Read(w.ctx, "dev", kafka.Scope{})).ClusterID
	w.check(w.prod.Commit(w.ctx, "shop.mirror", orders, 3))
	before := w.reset("shop.mirror", toEarliest)
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) error {
		return tx.PutStream(w.ctx, kafka.Stream{
			Name: "standby", Source: "prod", SourceID: first.ClusterID, Destination: "dev", DestinationID: dev, Topics: []string{orders}, GroupID: "shop.mirror", Groups: []string{billing},
		}, first.ID)
	}))
	w.ends(before, store.StateStale, "which stream keeps its checkpoints")
	w.finds(must(w.Preview(w.ctx, w.editor, groups.DeletionRequest("prod", "shop.mirror"))).Findings, kafka.Error, "stream standby keeps its checkpoints")
	w.finds(must(w.Preview(w.ctx, w.editor, must(groups.ResetRequest("dev", billing, on(orders, toLatest))))).Findings, kafka.Warning, "soon writes them again")

	onProd := grants.Grant{Role: grants.Editor, Cluster: "prod"}
	outsider, onlooker := w.person("outsider", onProd), w.person("onlooker", onProd, grants.Grant{Role: grants.Viewer})
	w.finds(must(w.Preview(w.ctx, outsider, must(groups.ResetRequest("prod", billing, toEarliest)))).Findings, kafka.Warning, "a stream carries this group's offsets over")
	w.refused(errOf(w.propose(outsider, "shop.mirror", toLatest)), service.Forbidden, "a stream that your grants don't cover")
	w.refused(errOf(w.propose(onlooker, "shop.mirror", toLatest)), service.Forbidden, "on dev")
	if seen, unseen := must(w.Ties(w.ctx, onlooker, "prod", "shop.mirror")), must(w.Ties(w.ctx, outsider, "prod", "shop.mirror")); seen.Checkpoints != "standby" || unseen.Checkpoints != "" {
		t.Errorf("the ties are %+v and %+v", seen, unseen)
	}

	skip := w.reset("shop.mirror", groups.Reset{To: plan.ToOffset, Offset: new(int64(4)), Topic: orders})
	w.refused(w.changes.Apply(w.ctx, w.editor, skip, nil), service.Conflict, "isn't stopped")
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) error {
		return tx.SetStreamControl(w.ctx, 1, kafka.StreamControl{Mode: kafka.ModeStopped})
	}))
	w.ends(skip, store.StateApplied)
	w.standsAt("shop.mirror", 4)
}
