package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// lopsided picks the first choice most of the time, and each later one half as often, so that searches range from dense to sparse.
func lopsided[T any](dice *rand.Rand, choices ...T) T {
	for _, choice := range choices {
		if dice.IntN(5) > 1 {
			return choice
		}
	}
	return choices[0]
}

var (
	firstDay = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	prefixes = []string{"shop.", "bank.", "shop.eu.", "ship", "", "库存.", "rare."}
	actions  = []string{"topic.alter", "acl.create", "session.login", "change.approve", "spec.save", "topic.delete", "quota.create"}
	reasons  = []string{"More room", "v2 rollout", "Удалить", "支付 退款", `a "quoted" 5%`, "zq", "ends in x"}
	names    = []string{"ops", "dev", "qa", "Rare Person"}
	places   = []string{"prod", "dev", "", "eu"}
)

// writeLog has a spec and a change for each prefix, and a clock that is sometimes set back.
func writeLog(t *testing.T, dice *rand.Rand) *store.Store {
	t.Helper()
	ctx, db := t.Context(), sure(store.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = db.Close() })
	sure(0, db.Write(ctx, func(tx *store.Tx) error {
		author := sure(tx.AddPerson(ctx, "ops", ""))
		for i, prefix := range prefixes {
			revision := sure(tx.AddRevision(ctx, store.Revision{Spec: fmt.Sprint("spec-", i), Scope: grants.Scope{Prefix: prefix}, Prefix: prefix, Number: 1, AuthorID: author.ID}, ""))
			touched := []string{prefix + "a", prefix + "b"}
			if prefix == "" {
				touched = []string{"rare.a", "库存.b"}
			}
			sure(tx.AddChange(ctx, store.Change{SpecID: revision.SpecID, Revision: 1, Cluster: "prod", AuthorID: author.ID}, &plan.Plan{}, touched))
		}
		return nil
	}))
	for turn := range 30 {
		db.Now = func() time.Time { return firstDay.Add(time.Duration(turn*9-lopsided(dice, 0, 0, 100)) * time.Hour) }
		sure(0, db.Write(ctx, func(tx *store.Tx) error {
			for range 100 {
				prefix := lopsided(dice, prefixes...)
				e := store.Entry{
					Origin: store.Origin{Actor: lopsided(dice, names...)}, Action: lopsided(dice, actions...), Cluster: lopsided(dice, places...), Prefix: prefix,
					Object: lopsided(dice, prefix+"orders", "qa", "v"), ChangeID: lopsided[int64](dice, 0, 1, 2, 3, 4, 5, 6, 7), Detail: lopsided(dice, reasons...),
					Outcome: lopsided(dice, store.OutcomeOK, store.OutcomeOK, store.OutcomeRefused), After: lopsided(dice, "", `{"n":"7"}`),
				}
				if e.Action == "spec.save" {
					e.SpecID, e.Cluster = int64(slices.Index(prefixes, prefix)+1), ""
				}
				sure(0, tx.Audit(ctx, e))
			}
			return nil
		}))
	}
	return db
}

func fits(e store.Entry, f store.AuditFilter) bool {
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	return e.HasWords(f.Text) && is(strings.ToLower(f.Actor), strings.ToLower(e.Actor)) && is(f.Cluster, e.Cluster) && is(f.Object, e.Object) &&
		(is(f.Action, e.Action) || strings.HasPrefix(e.Action, f.Action+".")) && (f.ChangeID == 0 || f.ChangeID == e.ChangeID) &&
		!e.At.Before(f.From) && (f.Until.IsZero() || e.At.Before(f.Until))
}

func sometimes(dice *rand.Rand, choices ...string) string {
	if dice.IntN(4) > 0 {
		return ""
	}
	return choices[dice.IntN(len(choices))]
}

func TestEachWayThroughTheLogFindsWhatReadingAllOfItDoes(t *testing.T) {
	ctx, dice := t.Context(), rand.New(rand.NewPCG(1, 2))
	db := writeLog(t, dice)
	log := sure(db.Entries(ctx, store.AuditFilter{Limit: -1}))
	holdings := [][]grants.Grant{
		{{}}, {{Prefix: "rare."}}, {{Prefix: "shop."}}, {{Cluster: "eu"}}, {{Prefix: "nothing."}}, {{Cluster: "dev", Prefix: "shop.eu."}},
		{{Prefix: "rare."}, {Cluster: "prod", Prefix: "库"}},
	}
	words := []string{"ROOM", "v2", "V2 orders", "удалить", "支付", "退", `"quoted"`, "5%", "zq", "qz", "x", "7", `"}`, "orders zq", "unheard", "o", "ersord", "SHOP.EU.orders", "rollout"}
	found := 0
	for round := range 400 {
		held := slices.Clone(holdings[round%len(holdings)])
		for i := range held {
			held[i].Role = grants.Viewer
		}
		actor := service.Actor{Person: store.Person{Name: "qa"}, Rights: grants.Of(held...)}
		query := Query{
			Text: sometimes(dice, words...) + " " + sometimes(dice, words...), Actor: sometimes(dice, "OPS", "qa", "rare person"), Cluster: sometimes(dice, places...),
			Action: sometimes(dice, "topic", "topic.alter", "quota", "stream"), Object: sometimes(dice, "", "shop.orders", "v"), Change: sometimes(dice, "", "1", "7"),
			From: sometimes(dice, "2026-01-03", "2026-01-09T05:00:00Z", "1960-01-01"), To: sometimes(dice, "2026-01-09", "2026-01-10T09:00:00Z"),
		}
		filter, judge := sure(query.filter()), sure(newReader(ctx, db.Reader, actor))
		sure(0, judge.lookUp(ctx, []int64{1, 2, 3, 4, 5, 6, 7}))
		var want, got []store.Entry
		for _, e := range log {
			if fits(e, filter) && (judge.everything || sure(judge.admit(ctx, &e, filter))) {
				want = append(want, e)
			}
		}
		size := max(3, len(want)/3)
		if round%2 == 0 {
			size, want = 3, want[:min(len(want), 12)]
		}
		for pages := 0; pages == 0 || query.Cursor != "" && pages < 4; pages++ {
			page := sure(New(db).Search(ctx, actor, query, size))
			got, query.Cursor = append(got, page.Entries...), page.Next
		}
		if found += min(len(want), 1); !slices.Equal(got, want) {
			t.Fatalf("with %v, %+v finds %d entries, and not the %d that fit", held, query, len(got), len(want))
		}
	}
	if found < 150 {
		t.Errorf("only %d searches had anything to find", found)
	}
}
