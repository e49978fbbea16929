package whocan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/grants"
)

func pick(dice *rand.Rand, words string) string {
	choices := strings.Fields(words)
	return choices[dice.IntN(len(choices))]
}

// twoTeams has the names of team "ours.", and others. The principal and the host that only hidden bindings name are secret.
func twoTeams(dice *rand.Rand) *Catalog {
	var bindings []string
	for range dice.IntN(25) {
		principal, host, resource := pick(dice, "User:a User:b User:* User:root"), pick(dice, "* * 10.0.0.1"), pick(dice, "ours.… ours.a ours.b ours.a… ours.gone")
		kind := pick(dice, "topic topic group transactional-id")
		if dice.IntN(2) == 0 {
			principal, host, resource = pick(dice, "User:a User:* User:secret"), pick(dice, "* * 10.0.0.1 10.6.6.6"), pick(dice, "* ou… secret.… secret.a")
			if dice.IntN(5) == 0 {
				kind, resource = "cluster", kafka.ClusterResourceName
			}
		}
		bindings = append(bindings, strings.Join([]string{pick(dice, "ALLOW ALLOW DENY"), principal, pick(dice, "all read write describe create"), kind, resource, host}, " "))
	}
	return New(stateOf("ours.a ours.b ours.c secret.a", bindings...), kafka.Authorizer{
		SuperUsers:    kafka.Setting[[]string]{Value: []string{"User:root", "User:secret-root"}, From: kafka.FromSettings},
		AllowEveryone: kafka.Setting[bool]{Value: dice.IntN(2) == 0, From: kafka.FromBroker},
	}, nil)
}

// inquiries are about team ours.
func inquiries(principal string) (all []Inquiry) {
	for _, text := range []string{
		"job=produce&topic=ours.a", "job=consume&topic=ours.b&group=ours.a", "job=transact&topic=ours.c&transactional_id=ours.a&host=10.0.0.1",
		"operation=create&resource_type=topic&name=ours.new", "operation=all&resource_type=topic&name=ours.a",
	} {
		all = append(all, must(ParseInquiry(query(text+"&principal="+principal))))
	}
	return all
}

// everything is all that a view tells of team ours.
func everything(v View) string {
	told := []any{v.Principals("", 1), v.Hints(""), v.Search(Filter{}, 1), v.Search(Filter{Text: "ours.a"}, 1), v.Probes(), v.Hygiene(Survey{}, "", firstPage)}
	for _, principal := range []string{"User:a", "User:b", "User:root", kafka.Everyone} {
		told = append(told, v.Principal(principal, Narrowing{}, 1, 1))
		for _, q := range inquiries(principal) {
			told = append(told, v.Answer(q), v.Answer(q).Reason())
		}
	}
	for _, kind := range []kafka.ResourceType{kafka.ResourceTopic, kafka.ResourceGroup} {
		told = append(told, v.Resource(kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: "ours.a"}, Narrowing{}, 1))
	}
	return string(must(json.Marshal(told)))
}

func TestATeamGetsRightAnswersAndNoOtherName(t *testing.T) {
	hidden := []string{"secret", "10.6.6.6", `"name":"ou"`, `"name":"*"`, "prefix ou ", "topic *", "kafka-cluster", "on the cluster", "super user", "super-user", `"SuperUser":true`}
	toldToAll := map[string]bool{}
	for seed := range uint64(150) {
		catalog := twoTeams(rand.New(rand.NewPCG(seed, 7)))
		team, whole := catalog.For(under("ours.")), catalog.For(under(grants.All))
		toTeam, toAll := everything(team), everything(whole)
		for _, text := range hidden {
			if at := strings.Index(toTeam, text); at >= 0 {
				t.Fatalf("seed %d tells the team %s in …%s", seed, text, toTeam[max(0, at-400):at+len(text)])
			}
			toldToAll[text] = toldToAll[text] || strings.Contains(toAll, text)
		}
		for _, q := range slices.Concat(inquiries("User:a"), inquiries("User:root")) {
			if got, want := team.Answer(q), whole.Answer(q); got.Allowed != want.Allowed || got.Blocked() != want.Blocked() || !slices.Equal(got.Missing, want.Missing) {
				t.Fatalf("seed %d: the team is told %+v, and others %+v", seed, got, want)
			}
		}
	}
	for text, told := range toldToAll {
		if !told {
			t.Errorf("nobody is ever told %s, so its absence proves nothing", text)
		}
	}
}

func TestAPrincipalsTopicsAgreeWithTheAnswers(t *testing.T) {
	for seed := range uint64(300) {
		v := twoTeams(rand.New(rand.NewPCG(seed, 8))).For(under(grants.All))
		for _, principal := range []string{"User:a", "User:root", "User:stranger"} {
			var got, want []string
			for _, rights := range v.Principal(principal, Narrowing{Operation: kafka.OpRead}, 1, 1).Topics.Items {
				if slices.ContainsFunc(rights, func(r Right) bool { return slices.Contains(r.Operations, kafka.OpRead) }) {
					got = append(got, rights[0].Name)
				} else {
					t.Fatalf("seed %d lists %+v as readable", seed, rights)
				}
			}
			for _, topic := range v.topics() {
				if slices.ContainsFunc([]string{"10.0.0.1", "10.6.6.6", "192.0.2.1"}, func(host string) bool {
					return v.Index.Decide(authz.Question{Client: authz.Client{Principal: principal, Host: host}, Operation: kafka.OpRead, Type: kafka.ResourceTopic, Name: topic}).Allowed
				}) {
					want = append(want, topic)
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("seed %d: %s reads %v, want %v", seed, principal, got, want)
			}
		}
	}
}
