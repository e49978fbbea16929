package changes_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/store"
)

func withRegistry(t *testing.T, settings *conn.Registry) *world {
	t.Helper()
	prod := configured(t, "prod", 0, servicetest.Fake(t).Properties())
	prod.Registry = settings
	return newWorld(t, prod)
}

func onFakeRegistry(t *testing.T) (*world, *embedded.Registry) {
	t.Helper()
	t.Parallel()
	fake := embedded.StartRegistry()
	t.Cleanup(fake.Close)
	return withRegistry(t, fake.Settings()), fake
}

const (
	idField       = `{"name": "id", "type": "string"}`
	optionalField = `{"name": "note", "type": "string", "default": ""}`
	neededField   = `{"name": "rank", "type": "int"}`
)

func avroRecord(name string, fields ...string) kafka.Schema {
	return kafka.Schema{Type: kafka.Avro, Text: fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ", "))}
}

// subject is an entry for a record that is named after it. More are further keys, each with a comma after it.
func subject(name, more string, fields ...string) string {
	return fmt.Sprintf("\n- {subject: NS-%s, %s schema: '%s'}", name, more, avroRecord(name, fields...).Text)
}

func (w *world) hasSteps(change changes.Detail, want ...string) {
	w.TB.Helper()
	if got, want := fmt.Sprint(change.Plan.Steps), w.own(fmt.Sprint(want)); got != want {
		w.TB.Errorf("got %s, want %s; %v", got, want, change.Plan.Findings)
	}
}

func (w *world) blocked(text, words string) {
	w.TB.Helper()
	change := w.propose(text)
	w.finds(change, kafka.Error, words)
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, change.Plan.ToConfirm()), service.Conflict, "")
}

func TestSchemasOnARealRegistry(t *testing.T) {
	t.Parallel()
	apicurio := kafkatest.SharedRegistry(t)
	w := withRegistry(t, apicurio.Settings())
	answers := func(path, want string) {
		t.Helper()
		if _, body := apicurio.Ask(t, http.MethodGet, w.own(path), ""); !strings.Contains(body, w.own(want)) {
			t.Errorf("%s answers %s, want %s", path, body, want)
		}
	}
	order := func(level string, fields ...string) string {
		return "schemas:" + subject("Order", "compatibility: "+level+",", fields...)
	}
	w.hasSteps(w.converge(order("backward", idField)), "create subject NS-Order", "set the compatibility of subject NS-Order")
	answers("/config/NS-Order", "BACKWARD")
	w.hasSteps(w.propose(strings.ReplaceAll(order("backward", idField), `": `, `"  :`)))

	w.blocked(order("backward", idField, neededField), "incompatible with version 1 under BACKWARD (")
	w.finds(w.converge(order("backward", idField, optionalField)), kafka.Note, "compatible with version 1 under BACKWARD")
	answers("/subjects/NS-Order/versions", "[1,2]")

	older := w.propose(order("backward", idField))
	w.hasSteps(older)
	w.finds(older, kafka.Warning, "is its version 1, and the latest is version 2")

	// Without its default, the note suits version 2 and not version 1.
	strict := `{"name": "note", "type": "string"}`
	w.finds(w.propose(order("backward", idField, strict)), kafka.Note, "compatible with version 2")
	tightened := w.propose(order("backward_transitive", idField, strict))
	w.finds(tightened, kafka.Warning, "not checked under BACKWARD_TRANSITIVE")
	if got := servicetest.Outcomes(w.ends(tightened, store.StateFailed, "the registry refuses it")); got != "done failed" {
		t.Errorf("got %s", got)
	}
	w.blocked(order("backward_transitive", idField, strict), "incompatible with its 2 versions under BACKWARD_TRANSITIVE")

	loosened := w.converge(order("none", idField, neededField))
	w.hasSteps(loosened, "set the compatibility of subject NS-Order", "register a new version of subject NS-Order")
	w.finds(loosened, kafka.Warning, "will take any schema")
	answers("/subjects/NS-Order/versions", "[1,2,3]")
	// Apicurio has no call for this.
	w.ends(w.propose("schemas:"+subject("Order", "", idField, neededField)), store.StateFailed, "can't take a subject's own level away")

	const total, money = `{"name": "total", "type": "Money"}`, "references: [{name: Money, subject: NS-Money}],"
	cart := subject("Cart", money, total)
	others := "\n- {subject: NS-card, type: protobuf, schema: 'syntax = \"proto3\";  message Card{string   a=1;}'}\n- {subject: NS-view, type: json, schema: {$schema: 'http://json-schema.org/draft-07/schema#', type: object}}"
	w.hasSteps(w.converge("schemas:"+cart+subject("Money", "", idField)+others),
		"create subject NS-Money", "create subject NS-Cart", "create subject NS-card", "create subject NS-view", "release subject NS-Order")
	answers("/subjects/NS-Order/versions", "[1,2,3]")
	cart = subject("Cart", money, total, optionalField)
	w.converge("schemas:" + cart + subject("Money", "", idField, optionalField))
	answers("/subjects/NS-Cart/versions/2", `"subject":"NS-Money","version":2`)
	// Apicurio tells schemas apart by their texts alone.
	sameText := "schemas:" + cart + subject("Money", "", idField, optionalField, neededField)
	w.ends(w.propose(sameText), store.StateFailed, "takes it for version 2, and registered nothing")
	w.finds(w.propose(sameText), kafka.Warning, "which has other references")

	w.blocked("schemas: [{subject: NS-Money, disabled: true}]", "referred to by NS-Cart")
	gone := "schemas: [{subject: NS-Money, disabled: true}, {subject: NS-Cart, disabled: true}]"
	w.Refused(w.Apply(w.Ctx, w.Editor, w.propose(gone).ID, []string{w.own("NS-Cart")}), service.Conflict, "each subject's name")
	deleted := w.converge(gone)
	w.hasSteps(deleted, "delete subject NS-Cart", "delete subject NS-Money")
	w.finds(deleted, kafka.Warning, "may become unreadable")
	answers("/subjects/NS-Money/versions", "error_code")
	w.hasSteps(w.converge("schemas:"+subject("Money", "", idField)), "create subject NS-Money")
}

func TestAnothersVersionMakesASchemaChangeStale(t *testing.T) {
	w, fake := onFakeRegistry(t)
	w.converge("schemas:" + subject("A", "", idField))
	change := w.propose("schemas:" + subject("A", "", idField, optionalField))
	must(fake.Add(w.own("NS-A"), avroRecord("A", idField, neededField)))
	w.ends(change, store.StateStale, "reviewed against version 1, and the latest is now version 2")

	change = w.converge("schemas:" + subject("A", "", idField, optionalField))
	entry := must(w.DB.Entries(w.Ctx, store.AuditFilter{Action: "schema.register", Limit: 1}))[0]
	if !strings.Contains(entry.Before, "rank") || !strings.Contains(entry.Before, `"version":"2"`) || !strings.Contains(entry.After, "note") ||
		!strings.Contains(entry.After, `"version":"3"`) || entry.ChangeID != change.ID {
		t.Errorf("the audit log has %+v", entry)
	}
}

func TestANewVersionReachesThoseThatReferToIt(t *testing.T) {
	w, _ := onFakeRegistry(t)
	referrers := "schemas:" + subject("Shop", "references: [{name: Cart, subject: NS-Cart}],", `{"name": "cart", "type": "Cart"}`) +
		subject("Cart", "references: [{name: Money, subject: NS-Money}],", `{"name": "total", "type": "Money"}`)
	w.converge(referrers + subject("Money", "", idField))
	change := w.converge(referrers + subject("Money", "", idField, optionalField))
	w.hasSteps(change, "register a new version of subject NS-Money", "register a new version of subject NS-Cart", "register a new version of subject NS-Shop")
	w.finds(change, kafka.Warning, "not checked, since it refers to a version of NS-Money that this change registers first")
}

func TestALevelThatIsNoLongerDeclaredIsRemovedOrReleased(t *testing.T) {
	w, _ := onFakeRegistry(t)
	w.converge("schemas:" + subject("A", "compatibility: full,", idField))
	w.saveAs(w.Editor, "shop", "schemas:"+subject("A", "", idField))
	w.hasSteps(w.proposeAs(w.Editor, changes.Proposal{Spec: "shop", Cluster: "prod", Options: plan.Options{Release: true}}), "release subject NS-A")
	removed := w.converge("schemas:" + subject("A", "", idField))
	w.hasSteps(removed, "remove the compatibility of subject NS-A")
	w.finds(removed, kafka.Warning, "goes from FULL to BACKWARD")
}

func TestARegistryThatIsDownOrMissingBlocksOnlySchemas(t *testing.T) {
	w, fake := onFakeRegistry(t)
	w.converge("schemas:" + subject("A", "", idField))
	change := w.propose("schemas:" + subject("A", "", idField, optionalField))
	w.crash(change, 1)
	fake.Close()
	w.NoError(w.Recover(w.Ctx))
	if got := servicetest.Outcomes(w.Await(change.ID)); got != "in-doubt" {
		t.Errorf("got %s", got)
	}
	w.blocked("schemas: [{subject: NS-A, disabled: true}]", "Schema Registry can't be read")
	w.hasSteps(w.converge("topics: [{name: a}]"), "create topic a", "release subject NS-A")

	without, _ := onFake(t, 0)
	without.blocked("schemas:"+subject("A", "", idField), "has no Schema Registry")
}

func TestASchemaInDoubtIsSettledByReading(t *testing.T) {
	w, fake := onFakeRegistry(t)
	text := "schemas:" + subject("A", "", idField) + subject("B", "", idField)
	change := w.propose(text)
	w.crash(change, 2)
	must(fake.Add(w.own("NS-A"), avroRecord("A", idField)))
	w.NoError(w.Recover(w.Ctx))
	if got := servicetest.Outcomes(w.Await(change.ID)); got != "done failed" {
		t.Errorf("got %s", got)
	}
	// With no step to adopt the first, the spec is known to own its version.
	w.hasSteps(w.converge(text), "create subject NS-B")
}

func TestARefusedSchemaSkipsThoseAfterIt(t *testing.T) {
	w, fake := onFakeRegistry(t)
	fake.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost || r.URL.Path != w.own("/subjects/NS-A/versions") {
			return false
		}
		http.Error(out, `{"error_code": 42205, "message": "read-only mode"}`, http.StatusUnprocessableEntity)
		return true
	})
	change := w.ends(w.propose("schemas:"+subject("A", "compatibility: full,", idField)+subject("B", "", idField)), store.StateFailed, "read-only mode")
	if got := servicetest.Outcomes(change); got != "failed skipped skipped" {
		t.Errorf("got %s", got)
	}
}

func TestTwoSpecsAndOneSubject(t *testing.T) {
	w, _ := onFakeRegistry(t)
	text := "schemas:" + subject("A", "compatibility: full,", idField)
	w.saveAs(w.Editor, "other", text)
	w.ends(w.proposeAs(w.Editor, changes.Proposal{Spec: "other", Cluster: "prod"}), store.StateApplied, "")
	w.hasSteps(w.converge(text), "adopt subject NS-A")
	w.blocked("schemas:"+subject("A", "", idField, optionalField), "new version here, but spec other owns it")
	w.blocked("schemas:"+subject("A", "compatibility: none,", idField), "spec other owns it with the value FULL")
	w.blocked("schemas: [{subject: NS-A, disabled: true}]", "disabled here, but spec other owns it")
	w.hasSteps(w.converge("schemas:"+subject("A", "", idField)), "release subject NS-A")
}

func TestASubjectThatIsPutBackKeepsItsLevelOwned(t *testing.T) {
	w, fake := onFakeRegistry(t)
	text := "schemas:" + subject("A", "compatibility: full,", idField)
	w.converge(text)
	outsider := must(registry.Open(*fake.Settings()))
	defer outsider.Close()
	w.NoError(outsider.Delete(w.Ctx, w.own("NS-A")), outsider.SetCompatibility(w.Ctx, w.own("NS-A"), "FULL"))
	w.hasSteps(w.converge(text), "create subject NS-A")
}

func TestGrantsCoverSubjectsAndWhatTheyReferTo(t *testing.T) {
	w, fake := onFakeRegistry(t)
	team := w.Holder("team", grants.Grant{Role: grants.Editor, Prefix: w.prefix})
	for _, text := range []string{"schemas: [{subject: theirs, disabled: true}]", "schemas:" + subject("A", "references: [{name: T, subject: theirs}],", idField)} {
		_, err := w.Specs.Save(w.Ctx, team, specs.Draft{Name: "mine", Text: w.own(text), Base: specs.AnyBase})
		w.Refused(err, service.Forbidden, "subject theirs reaches outside")
	}
	w.blocked("schemas:"+subject("A", "references: [{name: T, subject: theirs}],", idField), "neither the registry nor this spec has")

	must(fake.Add(w.own("NS-A"), avroRecord("A", idField)))
	referrer := avroRecord("T", `{"name": "a", "type": "A"}`)
	referrer.References = []kafka.SchemaReference{{Name: "A", Subject: w.own("NS-A"), Version: 1}}
	must(fake.Add("theirs", referrer))
	w.saveAs(team, "mine", "schemas: [{subject: NS-A, disabled: true}]")
	id := w.proposeAs(team, changes.Proposal{Spec: "mine", Cluster: "prod"}).ID
	w.finds(w.get(id), kafka.Error, "referred to by theirs")
	w.finds(must(w.Get(w.Ctx, team, id)), kafka.Error, "referred to by 1 other subject")

	change := w.propose("schemas:" + subject("B", "references: [{name: T, subject: theirs}],", `{"name": "t", "type": "T"}`))
	w.Refused(w.Apply(w.Ctx, team, change.ID, nil), service.NotFound, "")
}
