package history_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/kafka/revert"
	"kastellan/store"
)

func onRegistry(t *testing.T) (*world, *embedded.Cluster, *embedded.Registry) {
	t.Helper()
	t.Parallel()
	fake, subjects := servicetest.Fake(t), embedded.StartRegistry()
	t.Cleanup(subjects.Close)
	prod := servicetest.Cluster(t, "prod", fake.Properties())
	prod.Registry = subjects.Settings()
	return newWorld(t, t.TempDir(), prod), fake, subjects
}

func typed(level, kind string) string {
	if level != "" {
		level = "\n    compatibility: " + level
	}
	return fmt.Sprintf("topics: [{name: a, others: {retention.ms: 5}}]\nschemas:\n  - subject: a-value%s\n    schema: '\"%s\"'\n", level, kind)
}

func (w *world) tells(id int64, choices revert.Choices, want ...string) {
	w.TB.Helper()
	got := told(w.inverse(id, choices))
	for _, part := range want {
		if !strings.Contains(got, part) {
			w.TB.Errorf("no %q in:\n%s", part, got)
		}
	}
}

func TestRevertingSchemas(t *testing.T) {
	w, _, fake := onRegistry(t)
	w.apply("shop", "topics: [{name: a, others: {retention.ms: 5}}]")
	created := w.apply("shop", typed("BACKWARD", "int"))
	w.tells(created, revert.Choices{}, "delete subject a-value", "lost: subject a-value is deleted, and")
	w.tells(created, revert.Choices{KeepTopics: true}, "release subject a-value")

	altered := w.apply("shop", typed("NONE", "long"))
	w.tells(altered, revert.Choices{}, "compatibility=NONE>BACKWARD", "lost: the version of subject a-value that the original change registered stays")
	w.revert(altered, revert.Choices{})
	w.same(w.text("shop"), typed("BACKWARD", "long"))
	w.tells(created, revert.Choices{}, "conflict: the entry of subject a-value has been edited")

	w.revert(w.apply("shop", "topics: [{name: a, others: {retention.ms: 5}}]"), revert.Choices{})
	deleted := w.apply("shop", "topics: [{name: a, others: {retention.ms: 5}}]\nschemas: [{subject: a-value, disabled: true}]")
	w.tells(deleted, revert.Choices{}, "create subject a-value", "comes back with the schema of its version 2 alone")
	w.revert(deleted, revert.Choices{})

	history := story(w.page(w.admin, "prod", plan.KindSchema, "a-value"))
	for _, want := range []string{"applied shop: subject created type=>avro schema=>\"int\" compatibility=>BACKWARD", `compatibility=BACKWARD>NONE schema="int">"long"`, "subject released", "subject adopted", "subject deleted"} {
		if !strings.Contains(history, want) {
			t.Errorf("no %q in:\n%s", want, history)
		}
	}
	fake.Close()
	_, err := w.PlanRevert(w.Ctx, w.Editor, w.get(altered), revert.Choices{})
	w.Refused(err, service.Unavailable, "subject a-value can't be read")
}

func TestDriftOfSubjects(t *testing.T) {
	w, prod, fake := onRegistry(t)
	checks := drift.New(w.DB, w.Specs, w.Clusters, w.Changes, slog.New(slog.DiscardHandler), time.Hour)
	finds := func(want string) drift.Report {
		t.Helper()
		report := must(checks.CheckNow(w.Ctx, w.admin, "prod"))
		var got []string
		for _, item := range report.Items {
			got = append(got, item.String())
		}
		w.same(strings.Join(got, "\n"), want)
		return report
	}
	settle := func(way drift.Way) {
		t.Helper()
		id, err := checks.Propose(w.Ctx, w.Editor, drift.Choice{Way: way, Cluster: "prod", Spec: "shop"}, drift.Acceptance{Reason: "A test"})
		w.NoError(err)
		w.ends(id, store.StateApplied)
		finds("")
	}
	w.apply("shop", typed("FULL", "int"))
	finds("")
	w.NoError(fake.SetLevel("a-value", "NONE"))
	finds("subject a-value has changed: compatibility from FULL to NONE")
	settle(drift.PutBack)

	must(fake.Add("a-value", kafka.Schema{Type: kafka.Avro, Text: `"long"`}))
	w.NoError(fake.SetLevel("a-value", "FORWARD"))
	finds("subject a-value has changed: compatibility from FULL to FORWARD, schema id from 1 to 2, version from 1 to 2")
	if offer := must(checks.Offer(w.Ctx, w.Editor, drift.Choice{Way: drift.PutBack, Cluster: "prod", Spec: "shop"})); !strings.Contains(offer.Obstacle, "deletes no single version") {
		t.Errorf("the obstacle is %q", offer.Obstacle)
	}
	settle(drift.Adopt)
	w.same(w.text("shop"), typed("FORWARD", "long"))

	w.NoError(w.Clusters.UseRegistry("prod", func(client *registry.Client) error { return client.Delete(w.Ctx, "a-value") }))
	finds("subject a-value is gone")
	settle(drift.PutBack)

	w.apply("shop", "topics: [{name: a, others: {retention.ms: 5}}]\nschemas: [{subject: a-value, disabled: true}]")
	must(fake.Add("a-value", kafka.Schema{Type: kafka.Avro, Text: `"string"`}))
	finds("subject a-value is back, although it is disabled")
	settle(drift.Adopt)
	if history := story(w.page(w.admin, "prod", plan.KindSchema, "a-value")); !strings.Contains(history, "drift.found: subject a-value is gone") {
		t.Errorf("the history is:\n%s", history)
	}

	fake.Close()
	w.NoError(prod.Configure(w.Ctx, "a", "retention.ms", new("6")))
	if unread := finds("topic a has changed: retention.ms from 5 to 6").Unread; len(unread.Subjects) != 1 || unread.Registry == "" {
		t.Errorf("unread is %+v", unread)
	}
}

func TestAMovedSubjectIsTheOtherSpecs(t *testing.T) {
	w, _, _ := onRegistry(t)
	w.apply("shop", typed("FULL", "int"))
	w.Save("other", "topics: []")
	w.NoError(w.Specs.Move(w.Ctx, w.Editor, specs.Move{Source: "shop", Target: "other", Keys: []string{"schema:a-value"}, SourceBase: 1}))
	w.NoError(w.Specs.Rename(w.Ctx, w.Editor, "other", "renamed"))
	for _, name := range []string{"shop", "renamed"} {
		if change := w.get(w.propose(name, "prod")); change.Steps > 0 || change.Blocked {
			t.Errorf("%s has %v, %v", name, change.Plan.Steps, change.Plan.Findings)
		}
	}
	w.same(fmt.Sprint(w.page(w.admin, "prod", plan.KindSchema, "a-value").Owners), "[renamed]")
}
