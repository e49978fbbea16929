package changes_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func TestAfterACrashQuotasAreReadAndNeverWrittenAgain(t *testing.T) {
	w, fake := onFake(t, 0)
	const text = "quotas: [{user: a, producer-byte-rate: 1}, {user: b, producer-byte-rate: 2}, {user: c, producer-byte-rate: 3}]"
	change := w.propose(text)
	w.crash(change, 2)
	w.check(errors.Join(fake.Limit(w.ctx, "a", kafka.ProducerByteRate, 1), fake.Limit(w.ctx, "b", kafka.ProducerByteRate, 9)))
	writes := count(fake, kmsg.AlterClientQuotas)

	denied := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeClientQuotas}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	w.check(w.Recover(w.ctx))
	if got := w.await(change.ID); got.State != store.StateFailed || outcomes(got) != "in-doubt in-doubt skipped" {
		t.Errorf("while quotas can't be listed, the change is %s: %s", got.State, outcomes(got))
	}
	denied.Remove()
	w.check(w.SettleDoubts(w.ctx))
	if got := outcomes(w.get(change.ID)); got != "done failed skipped" || writes.Hits() > 0 {
		t.Errorf("got %s, after %d writes", got, writes.Hits())
	}
	// With no step to adopt the first, the spec is known to own it.
	if got := w.steps("shop"); !slices.Equal(got, []string{"alter the quota of user b", "create the quota of user c"}) {
		t.Errorf("the next plan has %q", got)
	}
}

func TestALimitThatMovesStaysIfItsNewEntryIsRefused(t *testing.T) {
	w, fake := onFake(t, 0)
	w.converge("quotas: [{user: a, producer-byte-rate: 1, consumer-byte-rate: 2}]")
	change := w.propose("quotas: [{user: a, consumer-byte-rate: 2}, {user: a, default-client-id: true, producer-byte-rate: 1}]")
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AlterClientQuotas}, Err: kerr.InvalidRequest, When: func(request kmsg.Request) bool {
		alter, ok := request.(*kmsg.AlterClientQuotasRequest)
		return ok && !alter.ValidateOnly
	}})
	w.ends(change, store.StateFailed, "could not create the quota")
	if left := must(w.clusters.Quotas(w.ctx, w.editor, "prod")).Quotas.Sorted(); len(left) != 1 || left[0].Values[kafka.ProducerByteRate] != 1 {
		t.Errorf("the cluster has %v", left)
	}
}

func TestQuotasAreAuditedAndHandedOver(t *testing.T) {
	w, fake := onFake(t, 0)
	w.check(fake.Limit(w.ctx, "b", kafka.ConsumerByteRate, 5))
	w.converge("quotas: [{user: a, producer-byte-rate: 1}, {user: b, consumer-byte-rate: 5}]")
	w.converge("quotas: [{user: a, producer-byte-rate: 2}, {user: b, consumer-byte-rate: 5}]")
	must(w.specs.Save(w.ctx, w.editor, specs.Draft{Name: "narrow", Text: "topics: []", Scope: &specs.Scope{Prefix: "user"}}))
	w.refused(w.moveFromShop("narrow", "quota:user=a"), service.Invalid, "a grant with no prefix")
	w.saveAs(w.editor, "team", "topics: []")
	writes := count(fake, kmsg.AlterClientQuotas)
	w.check(w.moveFromShop("team", "quota:user=a"))
	if steps := slices.Concat(w.steps("shop"), w.steps("team")); len(steps) > 0 || writes.Hits() > 0 {
		t.Errorf("after the move, the plans have %q, with %d writes", steps, writes.Hits())
	}
	w.saveAs(w.editor, "team", "quotas: []")
	w.refused(w.specs.SetScope(w.ctx, w.editor, "team", specs.Scope{Prefix: "user"}), service.Invalid, "still owns quota user a")
	w.ends(w.proposeAs(w.editor, proposal("team", "prod")), store.StateApplied, "")
	w.saveAs(w.editor, "shop", "quotas: []")
	release := proposal("shop", "prod")
	release.Options.Release = true
	w.ends(w.proposeAs(w.editor, release), store.StateApplied, "")

	var got []string
	for _, entry := range slices.Backward(must(w.db.Entries(w.ctx, store.AuditFilter{Action: "quota", Limit: 10}))) {
		got = append(got, fmt.Sprint(entry.Action, " ", entry.Object, ": ", entry.Before, " > ", entry.After))
	}
	if diff := cmp.Diff([]string{
		`quota.create user a:  > {"producer-byte-rate":"1","spec":"shop"}`,
		`quota.adopt user b:  > {"consumer-byte-rate":"5","spec":"shop"}`,
		`quota.alter user a: {"producer-byte-rate":"1"} > {"producer-byte-rate":"2"}`,
		`quota.move user a: {"spec":"shop"} > {"spec":"team"}`,
		`quota.delete user a: {"producer-byte-rate":"2","spec":"team"} > `,
		`quota.release user b: {"spec":"shop"} > `,
	}, got); diff != "" {
		t.Error(diff)
	}
	// The entries' objects start with this prefix.
	team, log := w.holder("team", on(grants.Editor, "", "user")), audit.New(w.db)
	if all, own := must(log.Search(w.ctx, w.editor, audit.Query{Text: "quota"}, 50)), must(log.Search(w.ctx, team, audit.Query{Text: "quota"}, 50)); len(all.Entries) < len(got) || len(own.Entries) > 0 {
		t.Errorf("of %d entries, a team sees %+v", len(all.Entries), own.Entries)
	}
}

// No save would take this text, so the test writes it to the store, with no count of its quotas.
func TestStoredQuotasUnderAPrefixOpenAndCannotBeApplied(t *testing.T) {
	w, _ := onFake(t, 0)
	team := w.holder("team", on(grants.Editor, "", "a."))
	w.saveAs(team, "shop", "topics: [{name: a.x}]")
	next := must(w.db.Revision(w.ctx, "shop", store.Latest))
	next.Number++
	const text = "quotas: [{user: a.x, producer-byte-rate: 1}]"
	w.check(w.db.Write(w.ctx, func(tx *store.Tx) error {
		_, err := tx.AddRevision(w.ctx, next, text)
		return err
	}))
	if _, got, err := w.specs.Get(w.ctx, team, "shop", store.Latest); err != nil || got != text {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := w.Propose(w.ctx, team, changes.Proposal{Spec: "shop", Cluster: "prod", Reason: "r"})
	w.refused(err, service.Forbidden, "your grants don't cover")
	_, err = w.Preview(w.ctx, team, specs.Draft{Name: "shop", Text: text, Base: next.Number}, "prod")
	w.refused(err, service.Forbidden, "a grant with no prefix")
}
