package authz

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
)

// cluster reads bindings such as "ALLOW User:a * read topic orders". A name that ends in + is a prefix.
func cluster(lines ...string) *kafka.State {
	state := &kafka.State{ACLs: map[kafka.ACL]bool{}}
	for _, line := range lines {
		w := strings.Fields(line)
		resource := kafka.Resource{Type: kafka.ResourceType(w[4]), Pattern: kafka.Literal, Name: w[5]}
		if prefix, cut := strings.CutSuffix(w[5], "+"); cut {
			resource.Pattern, resource.Name = kafka.Prefixed, prefix
		}
		state.ACLs[kafka.ACL{Resource: resource, Permission: kafka.Permission(w[0]), Principal: w[1], Host: w[2], Operation: kafka.Operation(w[3])}] = true
	}
	return state
}

func TestWhoMayConsume(t *testing.T) {
	const allowed = "ALLOW User:a * read topic orders;"
	for bindings, want := range map[string]bool{
		allowed:                                         true,
		"ALLOW User:a * all topic orders+":              true,
		"ALLOW User:* * read topic *":                   true,
		"ALLOW User:a 10.0.0.1 read topic o+":           true,
		allowed + "DENY User:a * write topic orders":    true,
		allowed + "DENY User:a 10.0.0.2 all topic *":    true,
		"ALLOW User:A * read topic orders":              false,
		"ALLOW User:a * write topic orders":             false,
		"ALLOW User:a * read group orders":              false,
		"ALLOW User:a * read topic *+":                  false,
		"ALLOW User:a * read topic ord*":                false,
		"ALLOW User:a 10.0.0.2 read topic orders":       false,
		"ALLOW User:a 10.0.0.0/8 read topic orders":     false,
		allowed + "DENY User:a 10.0.0.0/8 read topic *": false,
		allowed + "DENY User:* * all topic o+":          false,
		allowed + "DENY User:a * describe topic orders": false,
	} {
		guard := New(cluster(strings.Split(strings.TrimSuffix(bindings, ";"), ";")...).ACLs).Guard(kafka.ResourceTopic, "orders")
		if got := guard.Consume(Client{"User:a", "10.0.0.1"}).Allowed(); got != want {
			t.Errorf("%s: allowed is %v", bindings, got)
		}
	}
}

func TestOnlyAnAllowImpliesOtherOperations(t *testing.T) {
	guard := New(cluster("ALLOW User:a * write topic t", "DENY User:a * read topic t", "ALLOW User:a * alterconfigs topic t").ACLs).Guard(kafka.ResourceTopic, "t")
	for operation, want := range map[kafka.Operation]bool{kafka.OpDescribe: true, kafka.OpDescribeConfigs: true, kafka.OpRead: false, kafka.OpAlter: false} {
		if got := guard.Decide(Client{"User:a", "::1"}, operation).Allowed(); got != want {
			t.Errorf("%s: allowed is %v", operation, got)
		}
	}
}

func TestReaders(t *testing.T) {
	move := Move{
		Source: cluster("ALLOW User:ready * read topic ord+", "ALLOW User:ready * read group g", "ALLOW User:writer * write topic orders",
			"ALLOW User:groupless * read topic *", "ALLOW User:groupless * read group *", "ALLOW User:barred * all topic orders",
			"ALLOW User:new * read topic orders", "DENY User:new 10.0.0.9 read topic o+", "ALLOW User:bystander * read group g"),
		Destination: cluster("ALLOW User:ready * read topic dr.+", "ALLOW User:ready * read group g", "ALLOW User:groupless * read topic dr.orders",
			"ALLOW User:barred * read topic dr.orders", "DENY User:barred 10.0.0.1 describe topic *"),
		Copies: map[string]string{"orders": "dr.orders"}, Groups: []string{"g"},
	}
	var got []string
	for _, reader := range move.Readers().All {
		got = append(got, fmt.Sprint(reader.Principal, " ", len(reader.Gaps), reader.Missing))
	}
	want := []string{
		"User:barred 1 []", "User:groupless 1 [ALLOW User:groupless read on group g]",
		"User:new 1 [ALLOW User:new read on topic dr.orders DENY User:new read on topic dr.orders from 10.0.0.9]", "User:ready 0 []",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatNoBindingGuardsMayBeOpen(t *testing.T) {
	move := Move{Source: cluster("ALLOW User:a * read topic a"), Destination: cluster(), Copies: map[string]string{"a": "a", "b": "b"}}
	if readers := move.Readers(); len(readers.Unguarded) > 0 || readers.All[0].Unsure() {
		t.Errorf("got %+v", readers)
	}
	move.Source.MayBeOpen, move.Destination.MayBeOpen = true, true
	if readers := move.Readers(); len(readers.Unguarded) != 1 || readers.Unguarded[0].Name != "b" || !readers.All[0].Unsure() {
		t.Errorf("got %+v", readers)
	}
}

// Whoever would be shut out has a gap, and the missing bindings let in nobody whom the source keeps out.
func TestGapsAreFoundAndClosedNoWiderThanTheSource(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[dice.IntN(len(words))] }
	some := func() (lines []string) {
		for range dice.IntN(6) {
			lines = append(lines, strings.Join([]string{
				pick("ALLOW", "ALLOW", "DENY"), pick("User:a", "User:b", "User:*"), pick("*", "*", "h1", "h2"), pick("read", "all", "describe"), "topic", pick("t", "t+", "*", "u"),
			}, " "))
		}
		return lines
	}
	for range 20_000 {
		source, destination := some(), some()
		move := Move{Source: cluster(source...), Destination: cluster(destination...), Copies: map[string]string{"t": "t"}}
		mended, gaps := maps.Clone(move.Destination.ACLs), 0
		for _, reader := range move.Readers().All {
			gaps += len(reader.Gaps)
			for _, acl := range reader.Missing {
				mended[acl] = true
			}
		}
		shutOut := false
		for _, principal := range []string{"User:a", "User:b", "User:c"} {
			for _, host := range []string{"h1", "h2", "h3"} {
				on := func(acls map[kafka.ACL]bool) Decision {
					return New(acls).Guard(kafka.ResourceTopic, "t").Consume(Client{principal, host})
				}
				before, after, then := on(move.Source.ACLs).Allowed(), on(move.Destination.ACLs), on(mended).Allowed()
				shutOut = shutOut || before && !after.Allowed()
				if then && !before && !after.Allowed() || before && !then && len(after.Denies) == 0 {
					t.Fatalf("%s from %s: allowed is %v on %q, and %v on %q once mended", principal, host, before, source, then, destination)
				}
			}
		}
		if shutOut != (gaps > 0) {
			t.Fatalf("%d gaps from %q to %q", gaps, source, destination)
		}
	}
}

func TestAnAllowFromARangeKeepsTheDeniesInsideIt(t *testing.T) {
	const allow = "ALLOW User:a read on topic t from 10.1.0.0/16"
	for denied, want := range map[string]string{
		"10.1.0.9":    "[" + allow + " DENY User:a read on topic t from 10.1.0.9]",
		"10.1.2.0/24": "[" + allow + " DENY User:a read on topic t from 10.1.2.0/24]",
		"10.2.0.9":    "[" + allow + "]",
		"::1":         "[" + allow + "]",
		"10.0.0.0/8":  "",
	} {
		source := cluster("ALLOW User:a 10.1.0.0/16 read topic t", "DENY User:* "+denied+" read topic t")
		got := ""
		for _, reader := range (Move{Source: source, Destination: cluster(), Copies: map[string]string{"t": "t"}}).Readers().All {
			got += fmt.Sprint(reader.Missing)
		}
		if got != want {
			t.Errorf("with a DENY from %s, got %s", denied, got)
		}
	}
}
