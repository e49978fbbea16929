package changes_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

func sharingARegistry(t *testing.T, approvals int) (dev, prod config.Cluster, fake *embedded.Registry) {
	t.Helper()
	t.Parallel()
	fake = embedded.StartRegistry()
	t.Cleanup(fake.Close)
	dev, prod = configured(t, "dev", 0, servicetest.Fake(t).Properties()), configured(t, "prod", approvals, servicetest.Fake(t).Properties())
	dev.Registry, prod.Registry = fake.Settings(), fake.Settings()
	return dev, prod, fake
}

func TestASandboxIsNoSideDoorToASharedRegistry(t *testing.T) {
	dev, prod, fake := sharingARegistry(t, 1)
	w := newWorld(t, dev, prod)
	must(fake.Add(w.own("NS-A"), avroRecord("A", idField)))
	const gone = "schemas: [{subject: NS-A, disabled: true}]"

	sandboxer := w.Holder("sandboxer", grants.Grant{Role: grants.Approver, Cluster: "dev"})
	w.saveAs(sandboxer, "mine", gone)
	_, err := w.Propose(w.Ctx, sandboxer, changes.Proposal{Spec: "mine", Cluster: "dev", Reason: "A test"})
	w.Refused(err, service.Forbidden, "shared with another cluster")

	// What only adopts writes nothing, so it takes nothing of prod, and doesn't hold prod up.
	w.saveAs(sandboxer, "mine", "schemas:"+subject("A", "", idField))
	w.ends(w.proposeAs(sandboxer, changes.Proposal{Spec: "mine", Cluster: "dev"}), store.StateApplied, "")
	onProd := w.propose("schemas:" + subject("A", "", idField, optionalField))
	w.NoError(w.approve(w.approver, onProd))
	w.ends(onProd, store.StateApplied, "")

	w.saveAs(w.Editor, "mine", gone)
	w.finds(w.proposeAs(w.Editor, changes.Proposal{Spec: "mine", Cluster: "dev"}), kafka.Error, "spec shop owns it")

	change := w.proposeTo("dev", "shop", "schemas:"+subject("B", "", idField))
	w.finds(change, kafka.Warning, "shared with 1 other cluster")
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 1 approval")
	onlooker := w.Holder("onlooker", grants.Grant{Role: grants.Approver, Cluster: "dev"}, grants.Everything(grants.Viewer))
	w.Refused(w.approve(onlooker, change), service.Forbidden, "on prod")
	w.NoError(w.approve(w.approver, change))
	w.ends(change, store.StateApplied, "")
}

func TestASharersRulesCountAlsoIfTheyComeLater(t *testing.T) {
	dev, prod, fake := sharingARegistry(t, 0)
	w := newWorld(t, dev)
	must(fake.Add(w.own("NS-A"), avroRecord("A", idField)))
	const gone = "schemas: [{subject: NS-A, disabled: true}]"
	early := w.proposeTo("dev", "shop", gone)

	w.restartUnder("[{name: careful, clusters: [prod], destructive_approvals: 2}]", dev, prod)
	w.ends(early, store.StateStale, "another cluster that shares the Schema Registry")
	if again := w.proposeTo("dev", "shop", gone); again.Needed != 2 || !strings.Contains(again.WhyMore, "careful") {
		t.Errorf("it needs %d approvals, since %q", again.Needed, again.WhyMore)
	}
}

func TestADeletionThatAnotherInstanceHasMadeIsDone(t *testing.T) {
	w, fake := onFakeRegistry(t)
	w.converge("schemas:" + subject("A", "", idField))
	var deleted atomic.Bool
	fake.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, "/subjects/") || r.Method != http.MethodDelete && !deleted.Load() {
			return false
		}
		deleted.Store(true)
		http.Error(out, `{"error_code": 40404, "message": "Subject was soft deleted."}`, http.StatusNotFound)
		return true
	})
	w.ends(w.propose("schemas: [{subject: NS-A, disabled: true}]"), store.StateApplied, "")
}

func TestAnExportSaysThatItHasNoSubjects(t *testing.T) {
	w, _ := onFakeRegistry(t)
	if text := must(w.Clusters.Export(w.Ctx, w.Editor, clusters.Selection{Cluster: "prod"})).Text; !strings.Contains(text, "Schema Registry are not exported") {
		t.Errorf("got %s", text)
	}
}
