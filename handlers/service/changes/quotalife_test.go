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
	"kastellan/handlers/service/servicetest"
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
	w.NoError(errors.Join(fake.Limit(w.Ctx, "a", kafka.ProducerByteRate, 1), fake.Limit(w.Ctx, "b", kafka.ProducerByteRate, 9)))
	writes := count(fake, kmsg.AlterClientQuotas)

	denied := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeClientQuotas}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	w.NoError(w.Recover(w.Ctx))
	if got := w.Await(change.ID); got.State != store.StateFailed || servicetest.Outcomes(got) != "in-doubt in-doubt skipped" {
		t.Errorf("while quotas can't be listed, the change is %s: %s", got.State, servicetest.Outcomes(got))
	}
	denied.Remove()
	w.NoError(w.SettleDoubts(w.Ctx))
	if got := servicetest.Outcomes(w.get(change.ID)); got != "done failed skipped" || writes.Hits() > 0 {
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
	if left := must(w.Clusters.Quotas(w.Ctx, w.Editor, "prod")).Quotas.Sorted(); len(left) != 1 || left[0].Values[kafka.ProducerByteRate] != 1 {
		t.Errorf("the cluster has %v", left)
	}
}

func TestQuotasAreAuditedAndHandedOver(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(fake.Limit(w.Ctx, "b", kafka.ConsumerByteRate, 5))
	w.converge("quotas: [{user: a, producer-byte-rate: 1}, {user: b, consumer-byte-rate: 5}]")
	w.converge("quotas: [{user: a, producer-byte-rate: 2}, {user: b, consumer-byte-rate: 5}]")
	must(w.Specs.Save(w.Ctx, w.Editor, specs.Draft{Name: "narrow", Text: "topics: []", Scope: &specs.Scope{Prefix: "user"}}))
	w.Refused(w.moveFromShop("narrow", "quota:user=a"), service.Invalid, "a grant with no prefix")
	w.saveAs(w.Editor, "team", "topics: []")
	writes := count(fake, kmsg.AlterClientQuotas)
	w.NoError(w.moveFromShop("team", "quota:user=a"))
	if steps := slices.Concat(w.steps("shop"), w.steps("team")); len(steps) > 0 || writes.Hits() > 0 {
		t.Errorf("after the move, the plans have %q, with %d writes", steps, writes.Hits())
	}
	w.saveAs(w.Editor, "team", "quotas: []")
	w.Refused(w.Specs.SetScope(w.Ctx, w.Editor, "team", specs.Scope{Prefix: "user"}), service.Invalid, "still owns quota user a")
	w.ends(w.proposeAs(w.Editor, proposal("team", "prod")), store.StateApplied, "")
	w.saveAs(w.Editor, "shop", "quotas: []")
	release := proposal("shop", "prod")
	release.Options.Release = true
	w.ends(w.proposeAs(w.Editor, release), store.StateApplied, "")

	var got []string
	for _, entry := range slices.Backward(must(w.DB.Entries(w.Ctx, store.AuditFilter{Action: "quota", Limit: 10}))) {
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
	team, log := w.Holder("team", on(grants.Editor, "", "user")), audit.New(w.DB)
	if all, own := must(log.Search(w.Ctx, w.Editor, audit.Query{Text: "quota"}, 50)), must(log.Search(w.Ctx, team, audit.Query{Text: "quota"}, 50)); len(all.Entries) < len(got) || len(own.Entries) > 0 {
		t.Errorf("of %d entries, a team sees %+v", len(all.Entries), own.Entries)
	}
}

// No save would take this text, so the test writes it to the store, with no count of its quotas.
func TestStoredQuotasUnderAPrefixOpenAndCannotBeApplied(t *testing.T) {
	w, _ := onFake(t, 0)
	team := w.Holder("team", on(grants.Editor, "", "a."))
	w.saveAs(team, "shop", "topics: [{name: a.x}]")
	next := must(w.DB.Revision(w.Ctx, "shop", store.Latest))
	next.Number++
	const text = "quotas: [{user: a.x, producer-byte-rate: 1}]"
	w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
		_, err := tx.AddRevision(w.Ctx, next, text)
		return err
	}))
	if _, got, err := w.Specs.Get(w.Ctx, team, "shop", store.Latest); err != nil || got != text {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := w.Propose(w.Ctx, team, changes.Proposal{Spec: "shop", Cluster: "prod", Reason: "r"})
	w.Refused(err, service.Forbidden, "your grants don't cover")
	_, err = w.Preview(w.Ctx, team, specs.Draft{Name: "shop", Text: text, Base: next.Number}, "prod")
	w.Refused(err, service.Forbidden, "a grant with no prefix")
}
