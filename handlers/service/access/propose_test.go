package access_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/changes"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/whocan"
	"kastellan/store"
)

var (
	app       = authz.Client{Principal: "User:app", Host: "*"}
	producing = access.Inquiry{Client: app, Job: authz.Job{Kind: authz.Produce, Topic: "shop.orders"}}
	consuming = access.Inquiry{Client: app, Job: authz.Job{Kind: authz.Consume, Topic: "shop.orders", Group: "shop.billing"}}
)

const shop = `# The shop's own.
topics: [{name: shop.orders}]
acls:
  - {resource-type: topic, mask: shop.orders, principals: [User:other], operations: [read]} # reports
`

// offer asks first, as the page does.
func (w *world) offer(actor service.Actor, inquiry access.Inquiry) whocan.Offer {
	must(w.Ask(w.Ctx, actor, "prod", inquiry))
	return must(w.Offer(w.Ctx, actor, "prod", inquiry))
}

func (w *world) click(actor service.Actor, offer whocan.Offer) (int64, error) {
	return w.Propose(w.Ctx, actor, "prod", access.Proposal{Inquiry: offer.Inquiry, Saw: offer.Fingerprint(), Spec: offer.Spec, NewSpec: offer.NewSpec, Reason: offer.Reason()})
}

// stored describes every spec's latest revision, and counts the changes.
func (w *world) stored() string {
	var words []string
	for _, r := range must(w.DB.Specs(w.Ctx)) {
		words = append(words, fmt.Sprint(r.Spec, " r", r.Number))
	}
	return fmt.Sprint(words, len(must(w.DB.Changes(w.Ctx, store.ChangeFilter{}))))
}

func (w *world) steps(id int64) (words []string) {
	for _, step := range must(w.DB.Plan(w.Ctx, id)).Steps {
		words = append(words, step.String())
	}
	return words
}

// setBehind creates or deletes a binding behind the console's back, and waits until the broker goes by that.
func (w *world) setBehind(acl kafka.ACL, exists bool) {
	w.TB.Helper()
	w.NoError(w.Clusters.Use("prod", func(client *cluster.Client) error {
		if exists {
			return errors.Join(client.CreateACLs(w.Ctx, []kafka.ACL{acl})...)
		}
		return errors.Join(client.DeleteACLs(w.Ctx, []kafka.ACL{acl})...)
	}))
	w.Until("the cluster shows it", func() bool { return must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{ACLs: true})).ACLs[acl] == exists })
}

func TestAClickAddsToTheSpecThatOwnsTheNeighbours(t *testing.T) {
	w := onFake(t)
	w.deploy("shop", shop)
	w.Save("unrelated", "topics: []")
	offer := w.offer(w.Editor, consuming)
	if offer.Spec != "shop" || !slices.Equal(offer.Specs, []string{"shop", "unrelated"}) || len(offer.Closes) > 0 {
		t.Fatalf("the offer is %+v", offer)
	}
	id := must(w.click(w.Editor, offer))
	if got := w.steps(id); !slices.Equal(got, []string{"create ACL ALLOW User:app read on topic shop.orders", "create ACL ALLOW User:app read on group shop.billing"}) {
		t.Errorf("the steps are %q", got)
	}
	revision, text, err := w.Specs.Get(w.Ctx, w.Editor, "shop", store.Latest)
	if err != nil || !strings.HasPrefix(text, shop) || strings.Count(text, "clusters: [prod]") != 2 || !revision.Scope.Equal(grants.Scope{}) {
		t.Errorf("the spec is for %s, %v:\n%s", revision.Scope, err, text)
	}
	if again := w.offer(w.Editor, consuming); again.Pending != id {
		t.Errorf("with change %d open, the offer is %+v", id, again)
	}
	w.Ends(id, store.StateApplied)
	if after := w.offer(w.Editor, consuming); len(after.Bindings) > 0 || after.Obstacle != "" {
		t.Errorf("afterwards the offer is %+v", after)
	}
	_, err = w.click(w.Editor, offer)
	w.Refused(err, service.Conflict, "allowed already")

	// What the spec declares, and someone has deleted, needs no new revision.
	w.setBehind(offer.Bindings[0], false)
	must(w.click(w.Editor, w.offer(w.Editor, consuming)))
	if got := w.stored(); got != "[shop r2 unrelated r1] 3" {
		t.Errorf("stored %s", got)
	}
}

func TestNothingRidesAlong(t *testing.T) {
	for why, spoil := range map[string]func(*world){
		"would also create topic shop.new": func(w *world) { w.Save("shop", strings.Replace(shop, "}]", "}, {name: shop.new}]", 1)) },
		"would also create ACL ALLOW User:other": func(w *world) {
			w.setBehind(kafka.ACL{Resource: producing.Questions()[0].Resource(), Principal: "User:other", Host: "*", Operation: kafka.OpRead, Permission: kafka.Allow}, false)
		},
		"would also create ACL ALLOW User:app write": func(w *world) {
			id := must(w.click(w.Editor, w.offer(w.Editor, producing)))
			w.NoError(w.Changes.Reject(w.Ctx, w.Holder("approver", grants.Everything(grants.Approver)), id, "No"))
		},
		"it has an open change":            func(w *world) { must(w.click(w.Editor, w.offer(w.Editor, producing))) },
		"expectations don't list User:app": func(w *world) { w.Save("shop", shop+"expectations: {principals: [User:other]}") },
		"as disabled": func(w *world) {
			w.Save("shop", shop+"  - {resource-type: group, mask: shop.billing, principals: [User:app], operations: [read], disabled: true}")
		},
	} {
		t.Run(why, func(t *testing.T) {
			w := onFake(t)
			w.deploy("shop", shop)
			spoil(w)
			offer, before := w.offer(w.Editor, consuming), w.stored()
			if offer.Spec != "" || len(offer.Specs) > 0 || len(offer.PassedOver) != 1 || !strings.Contains(offer.PassedOver[0], why) {
				t.Fatalf("the offer is %+v", offer)
			}
			insisting := offer
			insisting.Spec = "shop"
			_, err := w.click(w.Editor, insisting)
			if w.Refused(err, service.Conflict, why); w.stored() != before {
				t.Errorf("a refusal turned %s into %s", before, w.stored())
			}
			id := must(w.click(w.Editor, offer))
			made := must(w.Specs.Revision(w.Ctx, w.Editor, "access-app-shop.orders", store.Latest))
			if len(w.steps(id)) != 2 || !made.Scope.Equal(grants.ScopeOn("prod", "shop.")) {
				t.Errorf("the new spec is for %s, and has %q", made.Scope, w.steps(id))
			}
		})
	}
}

func TestClicksAtOnceMakeOneChange(t *testing.T) {
	w := onFake(t)
	clicks := func(want string) int64 {
		offer := w.offer(w.Editor, producing)
		ids := make([]int64, 6)
		var clicking sync.WaitGroup
		for i := range ids {
			clicking.Go(func() { ids[i] = must(w.click(w.Editor, offer)) })
		}
		clicking.Wait()
		if got := w.stored(); got != want || len(slices.Compact(ids)) != 1 {
			t.Errorf("stored %s, and went to %v", got, ids)
		}
		return ids[0]
	}
	w.NoError(w.Changes.Withdraw(w.Ctx, w.Editor, clicks("[access-app-shop.orders r1] 1"), ""))
	// This time the spec is there, so no save can collide.
	clicks("[access-app-shop.orders r1] 2")
}

func TestOnlyWhatWasSeenIsProposed(t *testing.T) {
	w := onFake(t)
	w.Save("taken", "topics: []")
	offer := w.offer(w.Editor, consuming)
	for part, c := range map[string]struct {
		kind     service.Kind
		proposal access.Proposal
	}{
		"a reason is required":       {service.Invalid, access.Proposal{NewSpec: "new"}},
		"can't be a spec's name":     {service.Invalid, access.Proposal{NewSpec: "a b", Reason: "r"}},
		"already a spec named taken": {service.Outdated, access.Proposal{NewSpec: "taken", Reason: "r"}},
		"no spec named":              {service.NotFound, access.Proposal{Spec: "gone", Reason: "r"}},
	} {
		c.proposal.Inquiry, c.proposal.Saw = consuming, offer.Fingerprint()
		_, err := w.Propose(w.Ctx, w.Editor, "prod", c.proposal)
		w.Refused(err, c.kind, part)
	}
	w.setBehind(offer.Bindings[0], true)
	_, err := w.click(w.Editor, offer)
	if w.Refused(err, service.Conflict, "have changed since"); w.stored() != "[taken r1] 0" {
		t.Errorf("stored %s", w.stored())
	}
}

func TestNoButtonIsOfferedThatWouldNotWork(t *testing.T) {
	w := onFake(t)
	w.deploy("bans", "acls: [{resource-type: topic, mask: shop.secret, principals: [User:app], operations: [describe], permission: DENY}]")
	on := func(role grants.Role, prefix string) grants.Grant {
		return grants.Grant{Role: role, Cluster: "prod", Prefix: prefix}
	}
	to := func(topic string) access.Inquiry {
		return access.Inquiry{Client: app, Job: authz.Job{Kind: authz.Produce, Topic: topic}}
	}
	half := w.Holder("half", on(grants.Viewer, ""), on(grants.Editor, "shop.o"))
	for why, c := range map[string]struct {
		actor   service.Actor
		inquiry access.Inquiry
		parts   int
	}{
		"a DENY wins":             {w.Editor, to("shop.secret"), 0},
		"no wildcard":             {w.Editor, to("*"), 0},
		"lets in every client":    {w.Editor, access.Inquiry{Client: authz.Client{Principal: kafka.Everyone, Host: "*"}, Job: producing.Job}, 0},
		"no topic can be named":   {w.Editor, to("shop.orders "), 0},
		"a spec can't hold this":  {w.Editor, access.Inquiry{Client: app, Operation: kafka.OpWrite, Type: kafka.ResourceGroup, Name: "g"}, 0},
		"for shop.billing, which": {half, consuming, 1},
		"with no prefix":          {half, access.Inquiry{Client: app, Operation: kafka.OpAlter, Type: kafka.ResourceCluster, Name: kafka.ClusterResourceName}, 0},
		"each ACL on its own":     {w.Holder("split", on(grants.Editor, "shop.o"), on(grants.Editor, "shop.b")), consuming, 2},
	} {
		offer := w.offer(c.actor, c.inquiry)
		if _, err := w.click(c.actor, offer); !strings.Contains(offer.Obstacle, why) || len(offer.Parts) != c.parts || err == nil || err.Error() != offer.Obstacle {
			t.Errorf("%s: the offer is %+v, and a click gives %v", why, offer, err)
		}
		for _, part := range offer.Parts {
			w.NoError(w.Changes.Withdraw(w.Ctx, c.actor, must(w.click(c.actor, w.offer(c.actor, part))), ""))
		}
	}
	if denies := w.offer(w.Editor, to("shop.secret")).Denies; len(denies) != 1 || !slices.Equal(denies[0].Owners, []string{"bans"}) {
		t.Errorf("in the way are %+v", denies)
	}
	if denies := w.offer(w.Holder("team", on(grants.Editor, "shop.")), to("shop.secret")).Denies; len(denies) != 1 || !denies[0].Managed || len(denies[0].Owners) > 0 {
		t.Errorf("someone who may not read its spec is told of %+v", denies)
	}
}

func TestASpecOutsideTheGrantsIsNeitherNamedNorChanged(t *testing.T) {
	w := onFake(t)
	w.deploy("shop", shop)
	team := w.Holder("team", grants.Grant{Role: grants.Editor, Cluster: "prod", Prefix: "shop."})
	offer := w.offer(team, producing)
	if offer.Spec != "" || len(offer.Specs)+len(offer.PassedOver) > 0 {
		t.Errorf("the offer is %+v", offer)
	}
	offer.Spec = "shop"
	_, err := w.click(team, offer)
	w.Refused(err, service.NotFound, "no spec named")

	// Nor does the scope of a spec of their own grow.
	offer.Spec = ""
	id := must(w.click(team, offer))
	if got := must(w.Changes.List(w.Ctx, team, store.ChangeFilter{ID: id})); len(got) != 1 || got[0].State != store.StateApproved {
		t.Errorf("with no approval needed, the change is %+v", got)
	}
	w.Ends(id, store.StateApplied)
	next := w.offer(team, consuming)
	next.Spec = offer.NewSpec
	_, err = w.click(team, next)
	w.Refused(err, service.Conflict, "its scope is")
	if p := must(w.Changes.Rehearse(w.Ctx, team, changes.Proposal{Spec: offer.NewSpec, Cluster: "prod"})).Plan; len(p.Steps) > 0 {
		t.Errorf("the refusal left %v behind", p.Steps)
	}
}

func TestOddNamesAreProposedAsTheyWereShown(t *testing.T) {
	w := onFake(t)
	for i, name := range []string{"null", "a*", " a, b ", "x: [y] #z", "${HOME}{{a}}", `"q'\`, "é\u200b\u00a0"} {
		client := authz.Client{Principal: "User:CN=" + name + ".", Host: []string{"*", "10.0.0.1", must(authz.Host("::1"))}[i%3]}
		offer := w.offer(w.Editor, access.Inquiry{Client: client, Job: authz.Job{Kind: authz.Consume, Topic: "1e3", Group: name}})
		id, err := w.click(w.Editor, offer)
		if err != nil {
			t.Errorf("%q: %v", name, err)
			continue
		}
		var got []kafka.ACL
		for _, step := range must(w.DB.Plan(w.Ctx, id)).Steps {
			got = append(got, *step.ACL)
		}
		if len(got) != 2 || !slices.Equal(got, offer.Bindings) || got[1].Name != name || got[1].Pattern != kafka.Literal || got[1].Principal != client.Principal || got[1].Host != client.Host {
			t.Errorf("%q: proposed %v, shown %v", name, got, offer.Bindings)
		}
	}
}
