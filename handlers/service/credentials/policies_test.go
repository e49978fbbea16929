package credentials_test

import (
	"testing"

	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
	"kastellan/store/config"
)

func TestANewUserKeepsToThePolicyOnPrincipals(t *testing.T) {
	fake := must(embedded.Start(1))
	t.Cleanup(fake.Close)
	prod := servicetest.Cluster(t, "prod", fake.Properties())
	prod.Policies = prod.Policies.With(must(config.Policies("k.yaml", []byte("policies: [{name: r, principal_names: 'User:svc-.*'}]")))[0].Rule)
	w := newWorld(t, prod)
	for name, blocked := range map[string]bool{"bob": true, "svc-shop": false} {
		id := must(w.Changes.Request(w.Ctx, w.Editor, plan.Request{Form: plan.CreationForm, Kind: plan.KindScramUser, Name: name, Cluster: "prod", Options: &both}, "A test"))
		change := must(w.Changes.Get(w.Ctx, w.Editor, id))
		if change.Blocked != blocked || blocked && len(change.Plan.Findings.On(kafka.Breach)) != 1 {
			t.Errorf("%s: got %v", name, change.Plan.Findings)
		}
	}
}
