package authz_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

func lines(rights []authz.Right) string {
	var text strings.Builder
	for _, r := range rights {
		fmt.Fprintln(&text, r.Principal, r.Host, r.Resource, r.Operations, r.Denied, r.Except)
	}
	return text.String()
}

var sample = authz.NewIndex(setOf(parse(`ALLOW User:a * read topic ord+; DENY User:a * read topic orders.secret; ALLOW User:a 10.0.0.1 write topic orders;
	DENY User:* 10.0.0.9 all topic *; ALLOW User:a db.example all topic x; ALLOW User:a * delete cluster kafka-cluster; ALLOW User:a * alter cluster prod;
	ALLOW User:b * write topic orders`)), closed)

func TestProfile(t *testing.T) {
	const want = `User:a 10.0.0.9 topic * [] [read write create delete alter describe describeconfigs alterconfigs] []
User:a * topic prefix ord [read describe] [] [DENY User:* all on topic * from 10.0.0.9 DENY User:a read on topic orders.secret]
User:a 10.0.0.1 topic orders [read write describe] [] []
User:a * topic orders.secret [describe] [read] [DENY User:* all on topic * from 10.0.0.9]
User:a * cluster kafka-cluster [delete describe] [] []
`
	profile := sample.Profile("User:a")
	if got := lines(profile.Rights); got != want {
		t.Errorf("rights:\n%s", got)
	}
	if len(profile.Powers) != 1 || !strings.Contains(profile.Powers[0], "delete any topic") {
		t.Errorf("powers: %q", profile.Powers)
	}
}

func TestAudience(t *testing.T) {
	const all, except = " [] [read write create delete alter describe describeconfigs alterconfigs] []\n", " [] [DENY User:* all on topic * from 10.0.0.9]\n"
	const want = "User:a * topic orders [read describe]" + except + "User:a 10.0.0.1 topic orders [read write describe] [] []\nUser:a 10.0.0.9 topic orders" + all +
		"User:b * topic orders [write describe]" + except + "User:b 10.0.0.9 topic orders" + all
	if got := lines(sample.Audience(kafka.ResourceTopic, "orders").Rights); got != want {
		t.Errorf("rights:\n%s", got)
	}
}

func fitsName(r kafka.Resource, q authz.Question) bool {
	return slices.Contains(q.Resource().Covering(), r)
}

// No access is missing from either list, and none in them is refused without saying so.
func TestProfilesAndAudiencesAgreeWithDecisions(t *testing.T) {
	for seed := range uint64(200) {
		w := newWorld(seed, seed%3 == 0)
		for range 50 {
			q, _ := w.question()
			if !slices.Contains(authz.Honoured(q.Type), q.Operation) || q.Type == kafka.ResourceCluster && q.Name != kafka.ClusterResourceName || w.IsSuperUser(q.Principal) || q.Name == kafka.Wildcard {
				continue
			}
			compareLists(t, seed, w, q)
		}
	}
}

func compareLists(t *testing.T, seed uint64, w world, q authz.Question) {
	answer, profile, audience := w.Decide(q), w.Profile(q.Principal), w.Audience(q.Type, q.Name)
	named := slices.ContainsFunc(audience.Rights, func(r authz.Right) bool { return r.Principal == q.Principal })
	lists := func(r authz.Right) bool {
		probe := kafka.ACL{Resource: r.Resource, Principal: q.Principal, Host: r.Host, Operation: q.Operation, Permission: kafka.Allow}
		return (r.Principal == q.Principal || !named && r.Principal == kafka.Everyone) && slices.Contains(r.Operations, q.Operation) &&
			fitsName(r.Resource, q) && w.with([]kafka.ACL{probe}).Decide(q).Ground == authz.ByRule
	}
	for name, rights := range map[string][]authz.Right{"profile": profile.Rights, "audience": audience.Rights} {
		rights = slices.DeleteFunc(rights, func(r authz.Right) bool { return !lists(r) })
		if answer.Allowed && answer.Ground == authz.ByRule && len(rights) == 0 {
			t.Fatalf("seed %d: the %s lacks %+v: %s", seed, name, q, answer.Reason())
		}
		for _, r := range rights {
			if !answer.Allowed && w.with(r.Except).Decide(q).Ground != authz.ByRule {
				t.Fatalf("seed %d: the %s has %+v, but for %+v: %s", seed, name, r, q, answer.Reason())
			}
		}
	}
	if reach := w.Reacher(q.Principal, q.Type)(q.Name); answer.Allowed && (answer.Ground == authz.ByRule || answer.Ground == authz.NoBindings) && !reach.Has(q.Operation) {
		t.Fatalf("seed %d: the reach lacks %+v: %s", seed, q, answer.Reason())
	}
	if open := answer.Allowed && answer.Ground == authz.NoBindings; open != audience.Open || open && !profile.Open {
		t.Fatalf("seed %d: %s But: %+v", seed, answer.Reason(), audience)
	}
}
