package main

import (
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/store"
)

var (
	faultRounds = flag.Int("rounds", 0, "the `NUMBER` of kills, with a fifth as many rounds of each other fault (default: a few)")
	faultSeed   = flag.Uint64("seed", 1, "the `NUMBER` that seeds the first round of faults")
)

// inRounds runs each round with dice of its own, and logs how often each gave which words. Several run at once, since they mostly wait.
func inRounds(t *testing.T, few, share int, round func(*testing.T, *rand.Rand) string) {
	t.Helper()
	var rounds errgroup.Group
	rounds.SetLimit(6)
	var mu sync.Mutex
	var told []string
	for i := range max(few, *faultRounds/share) {
		seed := *faultSeed + uint64(i)
		rounds.Go(func() error {
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
				words := round(t, rand.New(rand.NewPCG(seed, 0)))
				t.Log(words)
				mu.Lock()
				defer mu.Unlock()
				told = append(told, strings.Split(words, "; ")...)
			})
			return nil
		})
	}
	_ = rounds.Wait()
	counts := occurrences(told)
	for _, words := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%3d  %s", counts[words], words)
	}
}

// anyDelay is as likely to be of one magnitude as of another, so it suits a quick machine and a slow one.
func anyDelay(dice *rand.Rand, least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), dice.Float64()))
}

func TestFaultKills(t *testing.T) {
	t.Parallel()
	inRounds(t, 4, 1, func(t *testing.T, dice *rand.Rand) string {
		o := newOrdeal(t, installing{})
		call, how, delay := dice.IntN(ordealCalls+1), dice.IntN(5), anyDelay(dice, 200*time.Microsecond, 50*time.Millisecond)
		dead, process := make(chan struct{}), o.Process
		kill := func() {
			_ = process.Kill()
			close(dead)
		}
		if call == 0 {
			time.AfterFunc(delay, kill)
		} else {
			o.tap.at(call, func() (lost bool) {
				if how < 2 {
					kill()
				} else {
					time.AfterFunc(delay, kill)
				}
				return how == 0
			})
		}
		o.begin(o.change)
		o.awaitStrike(dead)
		_ = o.Wait()
		words := o.whereItFell()
		if dice.IntN(4) == 0 {
			o.serve()
			time.Sleep(anyDelay(dice, 200*time.Microsecond, 50*time.Millisecond))
			o.kill()
			words += "; killed again just after the restart"
		}
		o.serve()
		return words + "; the restart left it " + string(o.judge(true).State)
	})
}

// whereItFell tells from the journal of a console that was killed.
func (o *ordeal) whereItFell() string {
	db := o.look()
	state, journal := must(db.Change(o.t.Context(), o.change.ID)).State, must(db.Journal(o.t.Context(), o.change.ID))
	switch {
	case state == store.StateOpen:
		return "fell before the apply had started"
	case state != store.StateApplying:
		return "fell after the apply had ended"
	case len(journal) == 0:
		return "fell while it planned again"
	}
	writes, _ := o.tap.record()
	for _, row := range journal {
		if step := o.change.Steps[row.Index]; row.Outcome == store.Sent {
			action, name := string(step.Kind)+"."+string(step.Action), step.Name
			if step.ACL != nil {
				name = step.ACL.Name
			}
			if slices.Contains(writes, action+" "+name) {
				return "fell after a write, before its record; in " + action
			}
			return "fell after the journal, before the write; in " + action
		}
	}
	return "fell between two calls"
}

func TestFaultSilentCluster(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	inRounds(t, 1, 5, func(t *testing.T, dice *rand.Rand) string {
		o := newOrdeal(t, installing{timeout: timeout})
		call, late, how := 1+dice.IntN(ordealCalls), dice.IntN(3) > 0, dice.IntN(4)
		// Waiting for a read-back takes a minute, so only a long run does.
		afterAnswer := how == 0 && *faultRounds > 0
		struck := o.tap.at(call, func() bool {
			if afterAnswer {
				time.AfterFunc(100*time.Microsecond, func() { o.tap.hush() })
				return false
			}
			return o.tap.hush()
		})
		o.begin(o.change)
		o.awaitStrike(struck)
		words := "silent until the apply gave up"
		switch {
		case how == 1:
			words = "silent for a while"
			time.Sleep(anyDelay(dice, timeout/4, 2*timeout))
		case afterAnswer:
			words = "silent after an answer, until the apply gave up"
			time.Sleep(10 * time.Millisecond)
			o.outcome(o.change)
		default:
			if change := o.outcome(o.change); change.State != store.StateFailed || !strings.Contains(lastWords(change), "can't tell whether the cluster did") {
				t.Errorf("the change is %s: %s", change.State, lastWords(change))
			}
		}
		o.tap.resume(late)
		return fmt.Sprintf("%s; what waited was carried out late: %v; it ended %s", words, late, o.judge(false).State)
	})
}

func TestFaultChecksCanFail(t *testing.T) {
	t.Parallel()
	o, ctx := newOrdeal(t, installing{}), t.Context()
	finds := func(faults []string, wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			if !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, want) }) {
				t.Errorf("no %q in %q", want, faults)
			}
		}
	}
	finds(o.goalFaults(), "never done: topic.create new.0", "still planned: ")
	o.carryOut(o.change)
	if _, calls := o.tap.record(); calls != ordealCalls || len(o.recordFaults(true))+len(o.goalFaults()) > 0 {
		t.Fatalf("with no fault, it took %d calls, and left %q and %q", calls, o.recordFaults(true), o.goalFaults())
	}

	fake := o.tap.fake
	must(0, fake.Configure(ctx, "tune.0", "retention.ms", new("2000000")))
	must(0, fake.Allow(ctx, "User:app", kafka.Resource{Type: "topic", Pattern: kafka.Literal, Name: "stray"}, "read"))
	must(0, fake.Configure(ctx, "redo.1", keptConfig, nil))
	finds(o.recordFaults(true), "done 2 times: topic.alter tune.0", "no audit entry: topic.alter tune.0", "never approved: acl.create stray")
	finds(o.recordFaults(false), "no audit entry: acl.create stray")
	finds(o.goalFaults(), "lost its config: redo.1")
	o.tap.restart()
	finds(o.recordFaults(true), "audited, but not done: topic.delete drop.0")

	o.stop(t)
	path := o.path("data", store.FileName)
	alterDatabase(t, path, "DROP TRIGGER audit_is_never_changed; UPDATE audit SET actor = 'nobody' WHERE id = 7")
	finds(o.recordFaults(true), "the audit chain is broken: entry 7")
	damageDatabase(t, path)
	finds(o.recordFaults(true), "the database is damaged")
}

func alterDatabase(t *testing.T, path, statements string) {
	t.Helper()
	raw := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(30000)"))
	must(raw.ExecContext(t.Context(), statements))
	must(0, raw.Close())
}

// damageDatabase wipes the first page of a table.
func damageDatabase(t *testing.T, path string) {
	t.Helper()
	raw := must(sql.Open("sqlite", path))
	var page, size int64
	must(0, raw.QueryRowContext(t.Context(), "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'people'").Scan(&page, &size))
	must(0, raw.Close())
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	must(file.WriteAt(make([]byte, size), (page-1)*size))
	must(0, file.Close())
}
