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
	w.NoError(w.prod.CreateTopic("shop.refunds", 1, nil))
	leave := w.join(orders, "shop.refunds", "shop.missing")
	id := w.reset(billing, toLatest)
	w.Finds(w.get(id).Plan.Findings, kafka.Warning, "would never read 8 records")
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, id, nil), service.Conflict, "has 1 member")
	w.Ended(id, store.StateApproved)

	leave()
	w.produce(orders, 5)
	w.NoError(w.prod.Commit(w.Ctx, billing, orders, 12))
	now := must(w.OffsetsOf(w.Ctx, w.admin, w.get(id)))
	if skipped, _ := now.Shifts(); now.Basis != plan.AsOfNow || skipped != 7 || len(now.Holds) > 0 {
		t.Errorf("the change shows %+v", now)
	}
	w.Contains(w.Ends(id, store.StateApplied).Results[0].Detail, "skips 7 records", "read back")
	w.standsAt(billing, 10, 15, 0)
	entry := w.logged("group.reset")
	w.Contains(entry.Before, `"offsets on shop.orders":"0=12"`, `"offsets on shop.refunds":"0=none"`)
	w.Contains(entry.After, `"offsets on shop.orders":"0=15"`)

	back := w.reset(billing, groups.Reset{To: plan.ToBefore, Change: id})
	w.Finds(w.get(back).Plan.Findings, kafka.Warning, "had no commit in partition 0 of shop.refunds")
	w.Ends(back, store.StateApplied)
	w.standsAt(billing, 6, 12, 0)
}

func TestAConsumerThatJoinsWhileTheChangeWaitsItsTurnPutsItOff(t *testing.T) {
	w := newWorld(t)
	id, second := w.reset(billing, toEarliest), w.reset(billing, toLatest)
	release := must(w.Changes.TakeTurn(w.Ctx, w.get(id).ClusterID))
	w.NoError(w.Changes.Apply(w.Ctx, w.Editor, id, nil))
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, second, nil), service.Conflict, "another change to group")
	leave := w.join(orders)
	release()
	w.Ended(id, store.StateApproved, "has 1 member")
	w.Contains(w.logged("change.put-off").Detail, "is open again")
	w.standsAt(billing, 6, 6)
	leave()
	w.Ends(id, store.StateApplied)
	w.standsAt(billing, 0, 0)
}

func TestWhatTurnsAChangeStale(t *testing.T) {
	t.Parallel()
	readsAnother := func(w *world) error {
		return errors.Join(w.prod.CreateTopic("secret.plans", 1, nil), w.prod.Commit(w.Ctx, billing, "secret.plans", 0))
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
		"which has 2 now":               {resets(billing, toLatest), func(w *world) error { return w.prod.Grow(w.Ctx, orders, 2) }},
		"now has offsets on 1 topic":    {resets(billing, toLatest), readsAnother},
		"didn't read when this was":     {func(w *world) int64 { return w.deletion() }, readsAnother},
		"and does now":                  {resets("new", on(orders, toLatest)), func(w *world) error { return w.prod.Commit(w.Ctx, "new", orders, 1) }},
		"partition 0 takes 4 to 10": {
			resets(billing, groups.Reset{To: plan.ToOffset, Offset: new(int64(3)), Topic: orders}), func(w *world) error { return w.prod.DeleteRecords(orders, 0, 4) },
		},
	} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t)
			id := c.open(w)
			w.NoError(c.meddle(w))
			w.Contains(strings.Join(must(w.OffsetsOf(w.Ctx, w.admin, w.get(id))).Moved, "\n"), words)
			if change := w.Ends(id, store.StateStale, words); strings.Contains(fmt.Sprint(change.Events), "secret") {
				t.Errorf("the events name a topic beyond the step: %v", change.Events)
			}
		})
	}
}

func TestAnAppliedChangeRetiresOnlyThoseThatItOverlaps(t *testing.T) {
	w := newWorld(t)
	w.NoError(errors.Join(w.dev.CreateTopic(orders, 1, nil), w.dev.Commit(w.Ctx, billing, orders, 0), w.prod.Grow(w.Ctx, orders, 2)))
	onDev := must(w.Propose(w.Ctx, w.Editor, must(groups.ResetRequest("dev", billing, toLatest)), "A test"))
	whole, deletion, otherTopic := w.reset(billing, toLatest), w.deletion(), w.reset(billing, on(ledger, toLatest))
	otherPartition := w.reset(billing, groups.Reset{To: plan.ToLatest, Topic: orders, Partitions: "1"})
	w.Ends(w.reset(billing, groups.Reset{To: plan.ToEarliest, Topic: orders, Partitions: "0"}), store.StateApplied)
	w.Ended(whole, store.StateStale, "has carried out the offset reset of group")
	w.Ended(deletion, store.StateStale)
	w.Ended(onDev, store.StateApproved)
	w.Ends(otherTopic, store.StateApplied)
	w.Ends(otherPartition, store.StateApplied)
	w.standsAt(billing, 10, 0, 0)
}

func TestADeletedGroupComesBackExceptOnATopicThatWasReplaced(t *testing.T) {
	w := newWorld(t)
	id := w.Ends(w.deletion(), store.StateApplied).ID
	w.Contains(w.logged("group.delete").Before, `"offsets on bank.ledger":"0=6"`)
	w.Refused(errOf(w.Get(w.Ctx, w.admin, "prod", billing)), service.NotFound, "no group")
	w.Refused(errOf(w.propose(w.Editor, "other", groups.Reset{To: plan.ToBefore, Change: id})), service.Invalid, "no change 1 that has reset or deleted group other")
	w.NoError(errors.Join(w.prod.DeleteTopic(ledger), w.prod.CreateTopic(ledger, 1, nil), w.prod.DeleteRecords(orders, 0, 8)))
	back := w.Ends(w.reset(billing, groups.Reset{To: plan.ToBefore, Change: id}), store.StateApplied)
	w.Finds(back.Plan.Findings, kafka.Warning, "bank.ledger has been deleted since")
	w.Finds(back.Plan.Findings, kafka.Warning, "goes to the nearest")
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
		w.Finds(must(w.Preview(w.Ctx, w.Editor, must(groups.ResetRequest("prod", c.group, c.asked)))).Findings, c.severity, c.words)
	}
	w.Refused(errOf(w.propose(w.Editor, "shop.new", toLatest)), service.NotFound, "no group")
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, must(w.propose(w.Editor, billing, on("shop.typo", toLatest))), nil), service.Conflict, "blocked")
}

func TestAChangeTakesGrantsOnTheGroupAndItsTopics(t *testing.T) {
	w := newWorld(t)
	shop, bank := w.Holder("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), w.Holder("bank", grants.Grant{Role: grants.Approver, Prefix: "bank."})
	reviewer := w.Holder("reviewer", grants.Grant{Role: grants.Approver, Prefix: "shop."})
	for _, err := range []error{errOf(w.propose(shop, billing, toLatest)), errOf(w.Propose(w.Ctx, shop, groups.DeletionRequest("prod", billing), "r"))} {
		if w.Refused(err, service.Forbidden, "every topic"); strings.Contains(err.Error(), "bank") {
			t.Errorf("the refusal names the topic: %v", err)
		}
	}
	w.Refused(errOf(w.propose(shop, billing, on(ledger, toLatest))), service.Forbidden, "editor role")
	w.Refused(errOf(w.propose(bank, billing, on(ledger, toLatest))), service.NotFound, "no group")

	own, whole := must(w.propose(shop, billing, on(orders, toLatest))), w.get(must(w.propose(w.Editor, billing, toLatest)))
	w.Refused(w.Changes.Approve(w.Ctx, reviewer, whole.ID, whole.Digest, ""), service.NotFound, "no change")
	w.NoError(w.Changes.Approve(w.Ctx, reviewer, own, w.get(own).Digest, ""))
	w.Ends(own, store.StateApplied)
	w.standsAt(billing, 6, 10)
	all := w.Ends(w.reset(billing, toEarliest), store.StateApplied).ID
	w.Refused(errOf(w.propose(shop, billing, groups.Reset{To: plan.ToBefore, Change: all})), service.Invalid, "there is no change")
	if ties := must(w.Ties(w.Ctx, shop, "prod", billing)); len(ties.Changes) != 1 || ties.Changes[0].ID != own {
		t.Errorf("the team sees %v", ties.Changes)
	}
}

func TestTheGroupsOfStreams(t *testing.T) {
	w := newWorld(t)
	first := w.get(w.reset(billing, on(ledger, toLatest)))
	dev := must(w.Clusters.Read(w.Ctx, "dev", kafka.Scope{})).ClusterID
	w.NoError(w.prod.Commit(w.Ctx, "shop.mirror", orders, 3))
	before := w.reset("shop.mirror", toEarliest)
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		return tx.PutStream(w.Ctx, kafka.Stream{
			Name: "standby", Source: "prod", SourceID: first.ClusterID, Destination: "dev", DestinationID: dev, Topics: []string{orders}, GroupID: "shop.mirror", Groups: []string{billing},
		}, first.ID)
	}))
	w.Ends(before, store.StateStale, "which stream keeps its checkpoints")
	w.Finds(must(w.Preview(w.Ctx, w.Editor, groups.DeletionRequest("prod", "shop.mirror"))).Findings, kafka.Error, "stream standby keeps its checkpoints")
	w.Finds(must(w.Preview(w.Ctx, w.Editor, must(groups.ResetRequest("dev", billing, on(orders, toLatest))))).Findings, kafka.Warning, "soon writes them again")

	onProd := grants.Grant{Role: grants.Editor, Cluster: "prod"}
	outsider, onlooker := w.Holder("outsider", onProd), w.Holder("onlooker", onProd, grants.Grant{Role: grants.Viewer})
	w.Finds(must(w.Preview(w.Ctx, outsider, must(groups.ResetRequest("prod", billing, toEarliest)))).Findings, kafka.Warning, "a stream carries this group's offsets over")
	w.Refused(errOf(w.propose(outsider, "shop.mirror", toLatest)), service.Forbidden, "a stream that your grants don't cover")
	w.Refused(errOf(w.propose(onlooker, "shop.mirror", toLatest)), service.Forbidden, "on dev")
	if seen, unseen := must(w.Ties(w.Ctx, onlooker, "prod", "shop.mirror")), must(w.Ties(w.Ctx, outsider, "prod", "shop.mirror")); seen.Checkpoints != "standby" || unseen.Checkpoints != "" {
		t.Errorf("the ties are %+v and %+v", seen, unseen)
	}

	skip := w.reset("shop.mirror", groups.Reset{To: plan.ToOffset, Offset: new(int64(4)), Topic: orders})
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, skip, nil), service.Conflict, "isn't stopped")
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		return tx.SetStreamControl(w.Ctx, 1, kafka.StreamControl{Mode: kafka.ModeStopped})
	}))
	w.Ends(skip, store.StateApplied)
	w.standsAt("shop.mirror", 4)
}
