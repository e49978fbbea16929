package whocan

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/grants"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stateOf takes bindings as "ALLOW User:a read topic orders", maybe with a host. A name that ends in "…" is a prefix.
func stateOf(topics string, bindings ...string) *kafka.State {
	state := &kafka.State{ACLAccess: kafka.ACLsListed, Principal: "User:console", ACLs: map[kafka.ACL]bool{}, Topics: map[string]kafka.Topic{}}
	for topic := range strings.FieldsSeq(topics) {
		state.Topics[topic] = kafka.Topic{Name: topic}
	}
	for _, binding := range bindings {
		words := append(strings.Fields(binding), kafka.Wildcard)
		acl := kafka.ACL{
			Resource:   kafka.Resource{Type: kafka.ResourceType(words[3]), Pattern: kafka.Literal, Name: words[4]},
			Permission: kafka.Permission(words[0]), Principal: words[1], Operation: kafka.Operation(words[2]), Host: words[5],
		}
		if prefix, prefixed := strings.CutSuffix(acl.Name, "…"); prefixed {
			acl.Pattern, acl.Name = kafka.Prefixed, prefix
		}
		state.ACLs[acl] = true
	}
	return state
}

func under(prefix string) grants.Names {
	return grants.Of(grants.Grant{Role: grants.Viewer, Prefix: prefix}).On(grants.Viewer, "prod")
}

func viewOf(topics string, bindings ...string) View {
	return New(stateOf(topics, bindings...), kafka.Authorizer{}, nil).For(under(grants.All))
}

func query(text string) url.Values {
	return must(url.ParseQuery(text))
}

func firstPage(authz.FlawKind) int { return 1 }

func TestAnInquiryTakesEverySpelling(t *testing.T) {
	for text, want := range map[string]string{
		"operation=Read&resource_type=Topic&name=a":                         "read topic a",
		"operation=READ&resource_type=GROUP&name=a+&host=*":                 `read group "a "`,
		"operation=DescribeConfigs&resource_type=cluster":                   "do describeconfigs on the cluster",
		"operation=describe_configs&resource_type=Cluster&name=":            "do describeconfigs on the cluster",
		"operation=WRITE&resource_type=TransactionalId&name=a&host=::1":     "write to transactional-id a from 0:0:0:0:0:0:0:1",
		"operation=write&resource_type=transactional_id&name=a&job=&topic=": "write to transactional-id a",
		"operation=All&resource_type=DELEGATION_TOKEN&name=a":               "do everything to delegation-token a",
		"job=Produce&topic=a&group=ignored&operation=nonsense":              "produce to topic a",
		"job=consume&topic=a&group=g":                                       "consume topic a with group g",
		"job=transact&topic=a&transactional_id=x":                           "produce to topic a in transactions with id x",
	} {
		if q, err := ParseInquiry(query("principal=User:a&" + text)); err != nil || q.Deed() != want {
			t.Errorf("%s is %q (%v), want %q", text, q.Deed(), err, want)
		}
	}
}

func TestAMistakeNamesItsField(t *testing.T) {
	for text, want := range map[string]string{
		"job=produce&topic=a":                                   "principal: the principal is missing",
		"principal=a&job=produce&topic=a":                       `principal: principal "a" has no type; write it as "User:a"`,
		"principal=User:a&job=produce&topic=a&host=app.example": `host: host "app.example" is not an IP address`,
		"principal=User:a&job=prodxce":                          `job: unknown job "prodxce"; did you mean "produce"?`,
		"principal=User:a&job=consume&topic=a":                  "group: the name of the group is missing",
		"principal=User:a&job=transact&topic=a":                 "transactional_id: the name of the transactional-id is missing",
		"principal=User:a&resource_type=topic&name=a":           "operation: the operation is missing",
		"principal=User:a&operation=any&resource_type=topic":    `operation: unknown operation "any"`,
		"principal=User:a&operation=read&resource_type=topics":  `resource_type: unknown resource type "topics"; did you mean "topic"?`,
		"principal=User:a&operation=read&resource_type=topic":   "name: the name of the topic is missing",
	} {
		_, err := ParseInquiry(query(text))
		if mistake, found := errors.AsType[*Mistake](err); !found || !strings.HasPrefix(mistake.Field+": "+mistake.Message, want) {
			t.Errorf("%s: got %#v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("principal=User:a&job=consume&topic=a&group=g&host=::1")
	f.Add("principal=User:*&operation=All&resource_type=Cluster&type=topic&name=kafka-cluster&q=a&sort=-host&permission=deny")
	v := viewOf("a", "ALLOW User:* read topic a…", "DENY User:a all group * 10.0.0.1")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := url.ParseQuery(text)
		if q, err := ParseInquiry(values); err == nil {
			if again, err := ParseInquiry(q.Values()); err != nil || again != q {
				t.Fatalf("%+v came back as %+v, %v", q, again, err)
			}
			if reply := v.Answer(q); len(reply.Decisive()) == 0 || reply.Reason() == "" {
				t.Fatalf("no reason for %+v", q)
			}
		}
		if filter, err := ParseFilter(values); err == nil && v.Search(filter, len(text)).Bindings.Total > len(v.State.ACLs) {
			t.Fatalf("%+v finds a binding twice", filter)
		}
		narrowing, _ := ParseNarrowing(values)
		if r, err := ParseResource(values); err == nil && v.Resource(r, narrowing, -1).Rights.Number != 1 {
			t.Fatal("there is a page before the first")
		}
	})
}

func TestSearch(t *testing.T) {
	v := viewOf("shop.orders alice",
		"ALLOW User:alice read topic shop.orders", "ALLOW User:bob write topic shop.…", "DENY User:carol all topic * 10.0.0.1",
		"ALLOW User:dave read group *", "ALLOW User:erin read group shop.billing", "ALLOW User:frank read topic shop.orders.old…",
	)
	for text, want := range map[string]string{
		"":                                "alice bob carol dave erin frank",
		"q=shop.orders":                   "alice bob carol frank",
		"q=+shop.refunds+":                "bob carol",
		"q=unheard-of":                    "carol",
		"q=shop.billing&type=group":       "dave erin",
		"q=unheard-of&type=group":         "dave",
		"q=BOB":                           "bob",
		"q=User:alice":                    "alice",
		"q=alice":                         "alice carol",
		"q=10.0.0":                        "carol",
		"principal=erin":                  "erin",
		"principal=User:erin+":            "",
		"permission=deny":                 "carol",
		"operation=Write":                 "bob carol",
		"sort=resource":                   "carol bob alice frank dave erin",
		"sort=-principal&type=TOPIC":      "frank carol bob alice",
		"sort=operation&permission=allow": "alice dave erin frank bob",
	} {
		var got []string
		for _, binding := range v.Search(must(ParseFilter(query(text))), 1).Bindings.Items {
			got = append(got, strings.TrimPrefix(binding.Principal, "User:"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s finds %v, want %s", text, got, want)
		}
	}
}

func TestPagesHaveEachBindingOnce(t *testing.T) {
	var bindings []string
	for i := range 2*PageSize + 1 {
		bindings = append(bindings, fmt.Sprintf("ALLOW User:%d read topic a", i))
	}
	v, seen := viewOf("", bindings...), map[kafka.ACL]bool{}
	for number := 1; number <= 3; number++ {
		for _, binding := range v.Search(Filter{Order: "-operation"}, number).Bindings.Items {
			seen[binding.ACL] = true
		}
	}
	if last := v.Search(Filter{}, 99).Bindings; len(seen) != len(bindings) || last.Number != 3 || len(last.Items) != 1 {
		t.Errorf("saw %d bindings, and the last page is %+v", len(seen), last)
	}
}

func TestAPrincipalsTopics(t *testing.T) {
	state := stateOf("a.open a.secret a.office b.closed free",
		"ALLOW User:app write topic a.…", "DENY User:app all topic a.secret", "ALLOW User:* read topic a.office 10.0.0.1", "ALLOW User:other read topic b.…")
	describe := func(open bool, principal string, narrowing Narrowing) string {
		p := New(state, kafka.Authorizer{AllowEveryone: kafka.Setting[bool]{Value: open, From: kafka.FromBroker}}, nil).For(under(grants.All)).Principal(principal, narrowing, 1, 1)
		text := fmt.Sprintf("%t %d %d", p.Named, p.Reads, p.Writes)
		for _, right := range slices.Concat(p.Topics.Items...) {
			text += fmt.Sprintf("; %s %s %d", right.Name, right.Host, len(right.Operations))
		}
		return text
	}
	for _, c := range [][2]string{
		{describe(false, "User:app", Narrowing{}), "true 1 2; a.office * 2; a.office 10.0.0.1 3; a.open * 2"},
		{describe(false, "User:app", Narrowing{Operation: kafka.OpRead}), "true 1 2; a.office * 2; a.office 10.0.0.1 3"},
		{describe(false, "User:app", Narrowing{Text: "OPEN"}), "true 1 2; a.open * 2"},
		{describe(false, "User:stranger", Narrowing{}), "false 1 0; a.office 10.0.0.1 2"},
		{describe(true, "User:stranger", Narrowing{}), "false 2 1; a.office 10.0.0.1 2; free * 8"},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
}

func TestAReplySaysWhatMayBeWrong(t *testing.T) {
	state := stateOf("a", "ALLOW User:App read topic a")
	v := New(state, kafka.Authorizer{Class: "com.example.Authorizer"}, nil).For(under(grants.All))
	for text, want := range map[string]string{
		"operation=read&resource_type=topic&name=a":  "names User:App, which Kafka takes for another principal",
		"job=produce&topic=b":                        "list of topics lacks b",
		"job=produce&topic=a+":                       `No topic can be named "a "`,
		"operation=write&resource_type=group&name=g": "Kafka never checks write on a group",
	} {
		r := v.Answer(must(ParseInquiry(query("principal=User:app&" + text))))
		if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], want) || !strings.Contains(r.Reason(), "com.example.Authorizer, and its answers may differ") {
			t.Errorf("%s has the notes %q, and the reason %q", text, r.Notes, r.Reason())
		}
	}
	for _, class := range []string{"", "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "kafka.security.authorizer.AclAuthorizer"} {
		if caveat := New(state, kafka.Authorizer{Class: class}, nil).For(under(grants.All)).Basis().Caveat; caveat != "" {
			t.Error(caveat)
		}
	}
}

func TestOnlyAProvenAbsenceMatchesNothing(t *testing.T) {
	v := viewOf("there.one",
		"ALLOW User:a read topic there.…", "ALLOW User:a read topic gone", "ALLOW User:a read topic gone.…", "ALLOW User:a read topic unseen",
		"ALLOW User:a read topic unseen.…", "ALLOW User:a read topic holed.…", "DENY User:b describe topic holed.x", "ALLOW User:a read group g", "ALLOW User:a read group h")
	absent := map[string]bool{}
	for _, name := range v.Probes() {
		absent[name] = !strings.HasPrefix(name, "unseen") && name != "holed.x"
	}
	unused := func(survey Survey) string {
		checkup := v.Hygiene(survey, "", firstPage)
		var names []string
		for _, flaw := range checkup.Groups[slices.Index(FlawKinds(), authz.MatchesNothing)].Items {
			names = append(names, flaw.Name)
		}
		return fmt.Sprint(names, checkup.Unsettled)
	}
	if got := unused(Survey{Absent: absent, Groups: []string{"g"}}); got != "[gone gone. h] 4" {
		t.Errorf("got %s", got)
	}
	if got := unused(Survey{GroupsProblem: "a broker is down"}); got != "[] 6" {
		t.Errorf("with nothing known, got %s", got)
	}
}

func TestAnImpliedDescribeIsListedApart(t *testing.T) {
	v := viewOf("a.b", "ALLOW User:a read topic a.…", "ALLOW User:a describe topic a.…", "ALLOW User:a describe topic a.b", "ALLOW User:b all topic a.b", "ALLOW User:b describe topic a.b")
	counts := map[authz.FlawKind]int{}
	for _, group := range v.Hygiene(Survey{}, "", firstPage).Groups {
		counts[group.Kind] = group.Total
	}
	if counts[Implied] != 1 || counts[authz.Covered] != 2 {
		t.Errorf("got %v", counts)
	}
}

func TestAnIndexIsKeptOnlyWhileItHolds(t *testing.T) {
	const binding = "ALLOW User:a read topic a"
	first := New(stateOf("a", binding), kafka.Authorizer{}, nil)
	if again := New(stateOf("a b", binding), kafka.Authorizer{}, first); again.Index != first.Index || len(again.topics()) != 2 {
		t.Errorf("with the same bindings, the index is new or the topics are old: %v", again.topics())
	}
	if New(stateOf("a", binding+" 10.0.0.1"), kafka.Authorizer{}, first).Index == first.Index {
		t.Error("the index outlived its bindings")
	}
	if New(first.State, kafka.Authorizer{AllowEveryone: kafka.Setting[bool]{From: kafka.FromSettings}}, first).Index == first.Index {
		t.Error("the index outlived its settings")
	}
}
