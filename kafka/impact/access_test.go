package impact_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
)

// bindings reads some such as "ALLOW a * read topic orders", parted by semicolons. A name that ends in + is a prefix.
func bindings(text string) (acls []kafka.ACL) {
	for line := range strings.SplitSeq(text, ";") {
		if w := strings.Fields(line); len(w) > 0 {
			w = append(w, kafka.ClusterResourceName)
			resource := kafka.Resource{Type: kafka.ResourceType(w[4]), Pattern: kafka.Literal, Name: strings.TrimSuffix(w[5], "+")}
			if resource.Name != w[5] {
				resource.Pattern = kafka.Prefixed
			}
			acls = append(acls, kafka.ACL{Resource: resource, Permission: kafka.Permission(w[0]), Principal: "User:" + w[1], Host: w[2], Operation: kafka.Operation(w[3])})
		}
	}
	return acls
}

// aclChange is a plan on a cluster that is closed by default, unless open is "true" or "unknown".
type aclChange struct {
	has, adds, removes, open string
}

func (c aclChange) input() impact.Input {
	return aclInput(bindings(c.has+";"+c.removes), bindings(c.adds), bindings(c.removes), c.open)
}

func aclInput(has, adds, removes []kafka.ACL, open string) impact.Input {
	state := &kafka.State{ClusterID: "here", ACLAccess: kafka.ACLsListed, ACLs: map[kafka.ACL]bool{}, MayBeOpen: open != "", Topics: map[string]kafka.Topic{"a.1": {}, "a.2": {}, "t": {}}}
	state.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: []string{"User:root"}, From: kafka.FromSettings}
	state.Authorizer.AllowEveryone.Value = open == "true"
	for _, acl := range has {
		state.ACLs[acl] = true
	}
	in := impact.Input{State: state}
	for i, acl := range slices.Concat(adds, removes) {
		step := plan.Step{Action: plan.Create, Kind: plan.KindACL, ACL: &acl}
		if i >= len(adds) {
			step.Action = plan.Delete
		}
		in.Steps = append(in.Steps, step)
	}
	slices.SortStableFunc(in.Steps, func(a, b plan.Step) int { return int(a.Phase() - b.Phase()) })
	return in
}

func accessLines(findings kafka.Findings) (lines []string) {
	for _, f := range findings {
		if lines = append(lines, string(f.Severity)+": "+f.Message); f.Wider != "" {
			lines = append(lines, "without "+f.Wider+": "+f.Brief)
		}
	}
	return lines
}

func TestAccessInWords(t *testing.T) {
	const stillOpen = "; a right on the cluster still allows create and delete on any topic"
	for name, c := range map[string]struct {
		aclChange
		want []string
	}{
		"an implied operation":     {aclChange{adds: "ALLOW a * read topic t"}, []string{"note: User:a gains read and describe on topic t"}},
		"describe outlasts a read": {aclChange{has: "ALLOW a * write topic t", removes: "ALLOW a * read topic t"}, []string{"warning: User:a loses read on topic t"}},
		"folded": {aclChange{adds: "ALLOW a * write topic t; ALLOW b * write topic t; ALLOW a * write topic u; ALLOW b * write topic u; ALLOW a 10.0.0.1 read group g+"}, []string{
			"note: User:a and User:b gain write and describe on topics t and u", `note: User:a gains read and describe on groups that start with "g" from 10.0.0.1`,
		}},
		"a prefix with a hole": {aclChange{has: "DENY a * read topic a.2", adds: "ALLOW a * read topic a.+"}, []string{
			`note: User:a gains read and describe on topics that start with "a." (2 listed now), except read on topic a.2`,
		}},
		"everyone, and the wildcard": {aclChange{has: "ALLOW b * all group *", adds: "ALLOW * * read topic t; ALLOW a * describe group *"}, []string{
			"warning: everyone gains read and describe on topic t", "warning: User:a gains describe on every group",
		}},
		"a DENY for everyone reaches those whom wider bindings name": {aclChange{has: "ALLOW backup * read topic *", adds: "DENY * * read topic t"}, []string{
			"warning: User:backup loses read on topic t", "without *: 1 principal that ACLs outside your grants name loses read on topic t",
		}},
		"a DENY of describe": {aclChange{has: "ALLOW a * read topic t", adds: "DENY a * describe topic t"}, []string{
			"warning: User:a loses describe on topic t; without describe, clients can't use the rights that are left",
		}},
		"a DENY removed": {aclChange{has: "ALLOW a * read topic a.1", removes: "DENY a * all topic a.+"}, []string{"note: User:a gains read and describe on topic a.1"}},
		"narrowed to a host": {aclChange{adds: "ALLOW a 10.0.0.1 read topic t", removes: "ALLOW a * read topic t"}, []string{
			"warning: User:a loses read and describe on topic t, except from 10.0.0.1",
			"note: adding ALLOW User:a read on topic t from 10.0.0.1 gives nothing new: ALLOW User:a read on topic t allows the same",
		}},
		"covered by another": {aclChange{has: "ALLOW a * all topic a.+", removes: "ALLOW a * read topic a.1; ALLOW a * read topic a.2"}, []string{
			"warning: removing ALLOW User:a read on topic a.1 and ALLOW User:a read on topic a.2 takes nothing away: ALLOW User:a all on topic prefix a. allows the same",
			"without a.: removing ALLOW User:a read on topic a.1 and ALLOW User:a read on topic a.2 takes nothing away: an ACL outside your grants allows the same",
		}},
		"all is one binding": {aclChange{has: "ALLOW a * read group g", removes: "ALLOW a * all group g"}, []string{
			"warning: User:a loses delete, describeconfigs and alterconfigs on group g",
			"warning: removing ALLOW User:a all on group g deletes that one binding only: User:a keeps read and describe there, as through ALLOW User:a read on group g",
		}},
		"an ALLOW under a DENY": {aclChange{has: "DENY * * all topic t", adds: "ALLOW a * read topic t"}, []string{
			"warning: adding ALLOW User:a read on topic t gives nothing new: DENY User:* all on topic t denies it",
		}},
		"a super user": {aclChange{adds: "DENY root * read topic t"}, []string{
			"warning: adding DENY User:root read on topic t takes nothing away: User:root is a super user",
			"without *: adding DENY User:root read on topic t takes nothing away: a rule outside your grants decides",
		}},
		"a host that no client has": {aclChange{adds: "ALLOW a localhost read topic t"}, []string{
			"warning: adding ALLOW User:a read on topic t from localhost gives nothing new: Kafka compares the host with the client's IP address, and localhost is none",
		}},
		"the cluster stands for any topic": {aclChange{adds: "ALLOW a * delete cluster", removes: "ALLOW a * delete topic t"}, []string{
			"warning: User:a gains delete and describe on the cluster; that is the right to delete any topic, whatever the topic's ACLs say",
			"warning: User:a loses delete and describe on topic t; a right on the cluster still allows delete on any topic",
		}},
		"the first ACL": {aclChange{adds: "ALLOW a * read topic t", open: "true"}, []string{
			"warning: the first ACL on topic t ends what was open to all: everyone but super users loses every operation there, except read and describe for User:a" + stillOpen,
		}},
		"the last ACL": {aclChange{removes: "DENY a * read topic t", open: "true"}, []string{
			"warning: removing the last ACL on topic t opens it to all: everyone gains every operation there",
		}},
		"unknown stays unknown": {aclChange{has: "ALLOW b * read group g", adds: "ALLOW a * read topic t; ALLOW a * read group g", open: "unknown"}, []string{
			"warning: if allow.everyone.if.no.acl.found is true, which is not known, the first ACL on topic t ends what was open to all: " +
				"everyone but super users loses every operation there, except read and describe for User:a" + stillOpen,
			"note: if allow.everyone.if.no.acl.found is false, which is not known, User:a gains read and describe on topic t",
			"note: User:a gains read and describe on group g",
		}},
	} {
		if diff := cmp.Diff(c.want, accessLines(impact.Access(c.input(), impact.Own{}))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAccessIsUnknownWithoutTheACLs(t *testing.T) {
	in := aclChange{adds: "ALLOW a * read topic t"}.input()
	in.State.ACLAccess = kafka.ACLsDenied
	if got := accessLines(impact.Access(in, impact.Own{})); len(got) != 1 || !strings.Contains(got[0], "is unknown") {
		t.Errorf("got %q", got)
	}
}

// The shifts themselves are proved in package authz. This is about what folding and wording leave of them.
func TestEverySentenceOnAccessIsTrueAndNoChangeIsUnsaid(t *testing.T) {
	names, who, operations := []string{"t1", "t2", "t3"}, []string{"a", "b", "c"}, []string{"read", "write", "describe", "all"}
	for seed := range uint64(300) {
		d := rand.New(rand.NewPCG(seed, 1))
		var all []kafka.ACL
		for range 10 {
			acl := bindings(fmt.Sprintf("%s %s * %s topic %s", []string{"ALLOW", "ALLOW", "DENY"}[d.IntN(3)], who[d.IntN(3)], operations[d.IntN(4)], names[d.IntN(3)]))[0]
			if !slices.Contains(all, acl) {
				all = append(all, acl)
			}
		}
		in := aclInput(all[3:], all[:3], all[3:5], "")
		before := authz.NewIndex(in.State.ACLs, kafka.Authorizer{})
		after := authz.NewIndex(aclInput(slices.Concat(all[:3], all[5:]), nil, nil, "").State.ACLs, kafka.Authorizer{})
		findings := impact.Access(in, impact.Own{})
		said := func(q authz.Question, verb string) bool {
			return slices.ContainsFunc(findings, func(f kafka.Finding) bool {
				sentence, _, _ := strings.Cut(f.Message, ";")
				words := strings.Fields(strings.ReplaceAll(sentence, ",", ""))
				has := func(word string) bool { return slices.Contains(words, word) }
				return (has(verb) || has(verb+"s")) && has(q.Principal) && has(q.Name) && (has(string(q.Operation)) || has("every"))
			})
		}
		for i := range len(names) * len(who) {
			for _, operation := range authz.Honoured(kafka.ResourceTopic) {
				q := authz.Question{Client: authz.Client{Principal: "User:" + who[i%3], Host: "10.0.0.1"}, Operation: operation, Type: kafka.ResourceTopic, Name: names[i/3]}
				if had, has := before.Decide(q).Allowed, after.Decide(q).Allowed; said(q, "gain") != (has && !had) || said(q, "lose") != (had && !has) {
					t.Fatalf("seed %d: %+v goes from %t to %t, but: %q", seed, q, had, has, accessLines(findings))
				}
			}
		}
	}
}

// crowdedACLs has 50,000 bindings of 1,000 principals, and 5,000 steps, one of which bears on every topic.
func crowdedACLs() (impact.Input, impact.Own) {
	has, own := bindings("ALLOW console * all cluster; ALLOW console * all topic *"), consoleOnly(nil)
	for i := range 50000 {
		has = append(has, bindings(fmt.Sprintf("ALLOW p%d * %s topic team%d.t%d", i%997, []string{"read", "write"}[i%2], i%100, i%10000))...)
	}
	adds := bindings("DENY * 192.0.2.7 all topic *")
	for i := range 10000 {
		own.Claims = append(own.Claims, plan.Claim{Object: plan.Object{Kind: plan.KindTopic, Key: fmt.Sprintf("team%d.t%d", i%100, i)}})
		if i < 2499 {
			adds = append(adds, bindings(fmt.Sprintf("ALLOW new%d * read topic team%d.t%d", i%300, i%100, i))...)
		}
	}
	return aclInput(has, adds, has[2:2502], ""), own
}

func TestThousandsOfStepsAreFoldedAndCounted(t *testing.T) {
	lines := accessLines(impact.Access(crowdedACLs()))
	if text := strings.Join(lines, "\n"); len(lines) > 60 || len(text) > 20000 || !strings.Contains(text, "more warnings on access, about User:") {
		t.Errorf("%d lines of %d bytes:\n%.3000s", len(lines), len(text), text)
	}
}

func BenchmarkAccess(b *testing.B) {
	in, own := crowdedACLs()
	b.Run("5000 steps, one on every topic", func(b *testing.B) {
		for b.Loop() {
			impact.Access(in, own)
		}
	})
	for _, steps := range []int{4999, 100} {
		in.Steps = in.Steps[len(in.Steps)-steps:]
		b.Run(fmt.Sprint(steps, " steps"), func(b *testing.B) {
			for b.Loop() {
				impact.Access(in, own)
			}
		})
	}
}
