package web

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/grants"
	"kastellan/store"
)

// BenchmarkGrants asks for lists of 10,000 objects as two people in turn. One has a grant on
// everything; the other has 200 that together cover every object, so both get the same list.
func BenchmarkGrants(b *testing.B) {
	const objects, teams = 10_000, 200
	s := newSite(b, named(b, "prod", 1, fakeCluster(b).Properties()))
	ctx, editor := b.Context(), s.actors[grants.Editor]
	prefix := func(i int) string { return fmt.Sprintf("team-%03d.", i%teams) }
	s.person("granted", grants.Grant{})
	for i := range teams {
		s.check(s.Accounts.AddGrant(ctx, s.actors[grants.Admin], store.Holder{Person: "granted"}, grants.Grant{Role: grants.Viewer, Prefix: prefix(i)}))
	}
	for team := range teams {
		var text strings.Builder
		for i := team; i < objects; i += teams {
			fmt.Fprintf(&text, "  - name: %sevents-%d\n", prefix(i), i)
		}
		s.script(grants.Editor).send(http.MethodPut, fmt.Sprintf("/api/v1/specs/team-%d?prefix=%s", team, prefix(team)), "topics:\n"+text.String())
		s.applied(editor, fmt.Sprint("team-", team), "A benchmark")
	}
	compare := func(path, last string, as func(grants.Role) *caller) func(*testing.B) {
		return func(b *testing.B) {
			callers, took := []*caller{as(grants.Viewer), as("granted")}, make([][]time.Duration, 2)
			dice := rand.New(rand.NewPCG(1, 2))
			for b.Loop() {
				// In a fixed order, the garbage collector falls into step with one of the two.
				for _, i := range dice.Perm(len(callers)) {
					start := time.Now()
					r := callers[i].get(path)
					took[i] = append(took[i], time.Since(start))
					if !strings.Contains(r.body, last) {
						b.Fatalf("no %s in %.1000s", last, r.body)
					}
				}
			}
			median := func(i int) float64 { return slices.Sorted(slices.Values(took[i]))[len(took[i])/2].Seconds() * 1000 }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(0), "one-grant-ms")
			b.ReportMetric(median(1), "200-grants-ms")
			b.ReportMetric(median(1)/median(0), "ratio")
		}
	}
	b.Run("topics", compare("/clusters/prod/topics?page=200", "team-199.events-9999", s.signedIn))
	b.Run("audit", compare("/audit/export?format=json&action=topic", "team-000.events-0", s.signedIn))
	s.check(s.db.Write(ctx, func(tx *store.Tx) (err error) {
		for i := teams; i < objects && err == nil; i++ {
			scope := grants.Scope{Prefix: prefix(i)}
			_, err = tx.AddRevision(ctx, store.Revision{Spec: fmt.Sprint("spec-", i), Scope: scope, Prefix: scope.Prefix, Number: 1, AuthorID: editor.ID}, "topics: []")
		}
		return err
	}))
	b.Run("specs", compare("/api/v1/specs", "spec-9999", s.script))
}
