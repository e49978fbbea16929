package grants_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/grants"
)

func TestWhatAPrefixCovers(t *testing.T) {
	team := grants.Of(grants.Grant{Role: grants.Editor, Prefix: "team-a."}).On(grants.Editor, "prod")
	for _, c := range []struct {
		kind    kafka.ResourceType
		pattern kafka.Pattern
		name    string
		covered bool
	}{
		{kafka.ResourceTopic, kafka.Literal, "team-a.orders", true},
		{kafka.ResourceTopic, kafka.Prefixed, "team-a.", true},
		{kafka.ResourceGroup, kafka.Prefixed, "team-a.billing", true},
		{kafka.ResourceTransactionalID, kafka.Literal, "team-a.tx", true},
		{kafka.ResourceTopic, kafka.Literal, "*", false},
		{kafka.ResourceTopic, kafka.Prefixed, "team", false},
		{kafka.ResourceTopic, kafka.Prefixed, "team-a", false},
		{kafka.ResourceTopic, kafka.Literal, "Team-a.orders", false},
		{kafka.ResourceTopic, kafka.Literal, "team-a_orders", false},
		{kafka.ResourceCluster, kafka.Literal, "kafka-cluster", false},
		{kafka.ResourceUser, kafka.Literal, "team-a.app", false},
		{kafka.ResourceDelegationToken, kafka.Prefixed, "team-a.", false},
	} {
		resource := kafka.Resource{Type: c.kind, Pattern: c.pattern, Name: c.name}
		if team.Cover(grants.NameOf(resource)) != c.covered {
			t.Errorf("%s: want covered %t", resource, c.covered)
		}
	}
	cluster := kafka.Resource{Type: kafka.ResourceCluster, Pattern: kafka.Literal, Name: "kafka-cluster"}
	if grants.Of(grants.Grant{Role: grants.Admin, Prefix: "kafka"}).On(grants.Viewer, "prod").Cover(grants.NameOf(cluster)) {
		t.Error("the prefix kafka covers the cluster")
	}
}

func TestTheIndexAgreesWithEachGrantAskedInTurn(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 7))
	word := func(most int) string {
		letters := make([]byte, dice.IntN(most+1))
		for i := range letters {
			letters[i] = "ab."[dice.IntN(3)]
		}
		return string(letters)
	}
	clusters := []string{grants.All, "dev", "prod"}
	for range 3000 {
		given := make([]grants.Grant, dice.IntN(7))
		for i := range given {
			given[i] = grants.Grant{Role: grants.Roles()[dice.IntN(4)], Cluster: clusters[dice.IntN(3)], Prefix: word(3), Messages: dice.IntN(4) == 0}
		}
		rights, role, cluster, name := grants.Of(given...), grants.Roles()[dice.IntN(4)], clusters[dice.IntN(3)], word(4)
		var covers, meets, reads bool
		for _, g := range given {
			here := g.Cluster == grants.All || g.Cluster == cluster
			covers = covers || here && g.Role.Includes(role) && strings.HasPrefix(name, g.Prefix)
			meets = meets || covers || here && g.Role.Includes(role) && strings.HasPrefix(g.Prefix, name)
			reads = reads || here && (g.Messages || g.Role == grants.Admin) && strings.HasPrefix(name, g.Prefix)
		}
		names := rights.On(role, cluster)
		if names.Cover(name) != covers || names.Meet(name) != meets || rights.Messages(cluster).Cover(name) != reads {
			t.Fatalf("%v, as %s on %q of %q: want covers %t, meets %t, reads %t", given, role, name, cluster, covers, meets, reads)
		}
		list := []string{word(4), word(4), word(2), word(3), word(4), name}
		want := slices.DeleteFunc(slices.Sorted(slices.Values(list)), func(name string) bool { return !names.Cover(name) })
		if got := names.Sorted(list); !slices.Equal(got, want) {
			t.Fatalf("%v keep %q, want %q", given, got, want)
		}
		if slices.ContainsFunc(rights.Scopes(role), func(s grants.Scope) bool { return !rights.Cover(role, s) }) {
			t.Fatalf("%v don't cover their own scopes %v", given, rights.Scopes(role))
		}
	}
}

func TestScopes(t *testing.T) {
	rights := grants.Of(
		grants.Grant{Role: grants.Editor, Cluster: "dev"},
		grants.Grant{Role: grants.Approver, Cluster: "prod", Prefix: "a."},
		grants.Grant{Role: grants.Editor, Prefix: "b."},
		grants.Grant{Role: grants.Viewer, Prefix: "c."},
	)
	want := `[all names in dev names that start with "a." in dev, prod names that start with "b." in all clusters]`
	if got := fmt.Sprint(rights.Scopes(grants.Editor)); got != want {
		t.Errorf("got %s", got)
	}
	if rights.Cover(grants.Editor, grants.Scope{Prefix: "a."}) {
		t.Error("grants on two clusters cover all clusters, even those added later")
	}
	if (grants.Rights{}).Sees("dev") || (grants.Rights{}).Highest() != "" || rights.Highest() != grants.Approver {
		t.Error("wrong without grants, or of the highest role")
	}
}

func TestPrefixes(t *testing.T) {
	for prefix, want := range map[string]string{
		"": "", "team-a.": "", "заказы": "", "*": "leave it empty", "team-a.*": `did you mean "team-a."`,
		"a., b.": "one at a time", "a\u200b": "hidden", `"a."`: "quotes", "a\xff": "hidden", strings.Repeat("a", 250): "at most 249",
	} {
		if err := grants.CheckPrefix(prefix); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", prefix, err, want)
		}
	}
	for want, names := range map[string][]string{"a.": {"a.y", "a.x", "a."}, "": {"a", ""}, "é": {"éà", "éè"}} {
		if got := grants.CommonPrefix(names); got != want {
			t.Errorf("%q: got %q", names, got)
		}
	}
}
