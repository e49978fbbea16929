package authz_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

var closed = kafka.Authorizer{
	SuperUsers:    kafka.Setting[[]string]{Value: []string{"User:root"}, From: kafka.FromSettings},
	AllowEveryone: kafka.Setting[bool]{From: kafka.FromBroker},
	HostRanges:    kafka.Setting[bool]{From: kafka.FromBroker},
}

func TestReasons(t *testing.T) {
	index := authz.NewIndex(setOf(parse(`ALLOW User:a * read topic ord+; ALLOW User:a * read topic orders; DENY User:* 10.0.0.9 all topic o+;
		ALLOW User:b * create cluster kafka-cluster; ALLOW User:c * all group g; DENY User:c * delete group g; ALLOW User:d * all group g; ALLOW User:e * read group *;
		ALLOW User:f * read topic shop.+; DENY User:f * write topic shop.+`)), closed)
	for question, want := range map[string]string{
		"User:a * read topic orders":           "Allowed by ALLOW User:a read on topic orders.",
		"User:a * describe topic order":        "Allowed by ALLOW User:a read on topic prefix ord, which implies describe.",
		"User:a 10.0.0.9 read topic orders":    "Denied by DENY User:* all on topic prefix o from 10.0.0.9. A DENY wins over every ALLOW.",
		"User:a 10.0.0.1 write topic orders":   "No ACL allows User:a to write to topic orders from 10.0.0.1.",
		"User:a * read topic x":                "No ACL fits topic x, so nothing allows read.",
		"User:root 10.0.0.9 read topic orders": "User:root is a super user, so no ACL holds for it.",
		"User:b 10.0.0.9 create topic orders":  "Allowed by ALLOW User:b create on cluster kafka-cluster. Who may create on the cluster may create any topic, whatever the topic's ACLs say.",
		"User:c * all group g":                 "Denied by DENY User:c delete on group g. A DENY wins over every ALLOW.",
		"User:e * read group *g":               "No ACL fits group *g, so nothing allows read.",
		"User:f * read topic shop.a":           `Allowed by ALLOW User:f read on topic prefix "shop.".`,
		"User:f * write topic shop.a":          `Denied by DENY User:f write on topic prefix "shop.". A DENY wins over every ALLOW.`,
		"User:d * all group g":                 "Allowed by ALLOW User:d all on group g.",
	} {
		if got := index.Can(ask(question)).Reason(); got != want {
			t.Errorf("%s: %s", question, got)
		}
	}
}

// Each assumption is named exactly when the other value of that setting would give the other answer.
func TestAnAnswerSaysWhatItAssumes(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(seed, false)
		unknown := authz.NewIndex(setOf(w.acls), kafka.Authorizer{})
		others := map[authz.Assumptions]*authz.Index{
			authz.NoSuperUser:     authz.NewIndex(setOf(w.acls), kafka.Authorizer{SuperUsers: kafka.Setting[[]string]{Value: principals}}),
			authz.ClosedByDefault: authz.NewIndex(setOf(w.acls), kafka.Authorizer{AllowEveryone: kafka.Setting[bool]{Value: true}}),
			authz.NoRanges:        authz.NewIndex(setOf(w.acls), kafka.Authorizer{HostRanges: kafka.Setting[bool]{Value: true}}),
		}
		for range 100 {
			q, _ := w.question()
			if q.Principal == kafka.Everyone {
				continue
			}
			answer := unknown.Decide(q)
			for assumption, other := range others {
				matters := other.Decide(q).Allowed != answer.Allowed
				if says := strings.Contains(answer.Reason(), assumption.Clauses()[0]); says != matters {
					t.Fatalf("seed %d, %+v: %q matters: %v, but: %s", seed, q, assumption, matters, answer.Reason())
				}
			}
			if known := w.Decide(q); known.Assumed != 0 {
				t.Fatalf("seed %d: with known settings: %s", seed, known.Reason())
			}
		}
	}
}

func TestTheRuleDecidesAloneAndOperationsAgree(t *testing.T) {
	for seed := range uint64(100) {
		w := newWorld(seed, seed%3 == 0)
		for range 100 {
			q, _ := w.question()
			answer := w.Decide(q)
			if answer.Rule != nil {
				alone := w.with([]kafka.ACL{*answer.Rule}).Decide(q)
				if !slices.Contains(w.acls, *answer.Rule) || alone.Ground != authz.ByRule || alone.Allowed != answer.Allowed {
					t.Fatalf("seed %d, %+v: %s Alone: %s", seed, q, answer.Reason(), alone.Reason())
				}
			}
			if q.Operation != kafka.OpAll && slices.Contains(q.Type.Operations(), q.Operation) {
				if listed := w.Operations(q.Client, q.Type, q.Name); slices.Contains(listed, q.Operation) != answer.Allowed {
					t.Fatalf("seed %d, %+v: %v, but: %s", seed, q, listed, answer.Reason())
				}
			}
		}
	}
}

func TestTheMissingBindingsAreEnoughAndTheLeast(t *testing.T) {
	proposals := 0
	for seed := range uint64(300) {
		w := newWorld(seed, seed%3 == 0)
		for range 10 {
			q, _ := w.question()
			job := authz.Job{Kind: pick(w.dice, []authz.JobKind{authz.Produce, authz.Consume, authz.Transact, ""}), Topic: w.name(""), Group: w.name(""), TransactionalID: w.name("")}
			check := func(w world) authz.Verdict {
				if job.Kind == "" {
					return w.CheckOne(q)
				}
				return w.Check(q.Client, job)
			}
			verdict := check(w)
			if verdict.Allowed != (len(verdict.Missing)+len(verdict.Blocking) == 0) {
				t.Fatalf("seed %d: %+v", seed, verdict)
			}
			granted := w.mended(verdict)
			if !check(granted).Allowed {
				t.Fatalf("seed %d, %+v: %v without %v is not enough", seed, job, verdict.Missing, verdict.Blocking)
			}
			for _, acl := range verdict.Missing {
				proposals++
				if acl.Principal != q.Principal || acl.Host != q.Host || acl.Pattern == kafka.Literal && acl.Name == kafka.Wildcard {
					t.Fatalf("seed %d: %v is too wide for %+v", seed, acl, q.Client)
				}
				if len(verdict.Blocking) == 0 && check(granted.without(acl)).Allowed {
					t.Fatalf("seed %d, %+v: %v is not needed", seed, job, acl)
				}
			}
		}
	}
	if proposals < 1000 {
		t.Errorf("only %d bindings were proposed", proposals)
	}
}

// mended turns each DENY on another principal, since to remove it could leave its resource open.
func (w world) mended(verdict authz.Verdict) world {
	acls := slices.Concat(w.without(verdict.Blocking...).acls, verdict.Missing)
	for _, deny := range verdict.Blocking {
		deny.Principal = "User:other"
		acls = append(acls, deny)
	}
	return w.with(acls)
}

func TestAJobNamesWhatItLacksAndTheHostsThatDiffer(t *testing.T) {
	index := authz.NewIndex(setOf(parse(`ALLOW User:a 10.0.0.1 read topic t; ALLOW User:a 10.0.0.1 read group g; ALLOW User:a 10.0.0.2 read topic t;
		ALLOW User:a * write topic t; DENY User:a 10.0.0.3 describe topic *; ALLOW User:a app.example all group g`)), closed)
	for _, c := range []struct {
		host string
		kind authz.JobKind
		want string
	}{
		{"*", authz.Consume, "false [ALLOW User:a read on topic t ALLOW User:a read on group g] [] [10.0.0.1]"},
		{"10.0.0.1", authz.Consume, "true [] [] [* 10.0.0.2 10.0.0.3]"},
		{"*", authz.Produce, "true [] [] [10.0.0.3]"},
		{"10.0.0.3", authz.Transact, "false [ALLOW User:a write on transactional-id x from 10.0.0.3] [DENY User:a describe on topic * from 10.0.0.3] []"},
	} {
		v := index.Check(authz.Client{Principal: "User:a", Host: c.host}, authz.Job{Kind: c.kind, Topic: "t", Group: "g", TransactionalID: "x"})
		if got := fmt.Sprint(v.Allowed, v.Missing, v.Blocking, v.OtherHosts); got != c.want {
			t.Errorf("%s from %s: %s", c.kind, c.host, got)
		}
	}
}

func TestWhatPeopleType(t *testing.T) {
	for typed, want := range map[string]string{
		"": "*", " * ": "*", " 10.0.0.1 ": "10.0.0.1", "::1": "0:0:0:0:0:0:0:1", "[2001:DB8::00a]": "2001:db8:0:0:0:0:0:a", "::ffff:10.0.0.1": "10.0.0.1",
		"localhost": "", "10.0.0.0/8": "", "10.0.0.1:9092": "", "010.0.0.1": "",
	} {
		if got, err := authz.Host(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("host %q: %q, %v", typed, got, err)
		}
	}
	if err := authz.Principal("billing"); err == nil || !strings.Contains(err.Error(), "User:billing") {
		t.Errorf("a principal without a type: %v", err)
	}
	if name, err := authz.Name(kafka.ResourceCluster, ""); name != kafka.ClusterResourceName || err != nil {
		t.Errorf("the cluster without a name: %q, %v", name, err)
	}
}

func FuzzHost(f *testing.F) {
	for _, address := range addresses {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		host, err := authz.Host(typed)
		if err != nil || host == kafka.Wildcard {
			return
		}
		again, _ := authz.Host(host)
		if again != host || netip.MustParseAddr(host) != netip.MustParseAddr(strings.Trim(strings.TrimSpace(typed), "[]")).Unmap() {
			t.Errorf("%q becomes %q, and then %q", typed, host, again)
		}
	})
}
