package authz_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

// largeCluster has 50,000 bindings of 2,000 principals, on 10,000 topics of 200 teams, their groups, prefixes and the wildcard.
func largeCluster() (acls []kafka.ACL, questions []authz.Question) {
	d, seen := dice{rand.New(rand.NewPCG(1, 1))}, map[kafka.ACL]bool{}
	for len(acls) < 50_000 {
		team := d.IntN(200)
		acl := kafka.ACL{
			Resource:  kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: fmt.Sprintf("team%03d.events.%02d", team, d.IntN(50))},
			Principal: fmt.Sprintf("User:team%03d-app%d", team, d.IntN(10)), Host: kafka.Wildcard, Permission: kafka.Allow,
			Operation: pick(d, []kafka.Operation{kafka.OpRead, kafka.OpWrite, kafka.OpDescribe}),
		}
		if d.IntN(5) == 0 {
			acl.Type, acl.Operation = kafka.ResourceGroup, kafka.OpRead
		}
		q := authz.Question{Client: authz.Client{Principal: acl.Principal, Host: "10.0.0.1"}, Operation: kafka.OpRead, Type: acl.Type, Name: acl.Name}
		switch n := d.IntN(1000); {
		case n == 0:
			acl.Name = kafka.Wildcard
		case n < 100:
			acl.Pattern, acl.Name = kafka.Prefixed, acl.Name[:pick(d, []int{8, 15, 16})]
		case n < 120:
			acl.Permission = kafka.Deny
		case n < 170:
			acl.Host = "10.0.0.2"
		}
		if d.IntN(4) == 0 {
			q.Name += ".new"
		}
		if !seen[acl] {
			seen[acl], acls, questions = true, append(acls, acl), append(questions, q)
		}
	}
	d.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	return acls, questions
}

// scan is the baseline: one pass over a slice, the cheapest refusals first, and no further than a DENY. It answers only questions about read.
func scan(acls []kafka.ACL, q authz.Question) (allowed bool) {
	for i := range acls {
		acl := &acls[i]
		if acl.Principal != q.Principal && acl.Principal != kafka.Everyone || acl.Type != q.Type || acl.Operation != q.Operation && acl.Operation != kafka.OpAll {
			continue
		}
		named := acl.Pattern == kafka.Prefixed && strings.HasPrefix(q.Name, acl.Name) || acl.Pattern == kafka.Literal && (acl.Name == q.Name || acl.Name == kafka.Wildcard)
		if named && (acl.Host == kafka.Wildcard || acl.Host == q.Host) {
			if allowed = acl.Permission == kafka.Allow; !allowed {
				break
			}
		}
	}
	return allowed
}

func BenchmarkDecision(b *testing.B) {
	const scans = 500
	acls, questions := largeCluster()
	set, answers := setOf(acls), make([]bool, len(questions))
	var building, indexed, linear time.Duration
	for b.Loop() {
		start := time.Now()
		index := authz.NewIndex(set, closed)
		building += time.Since(start)
		start = time.Now()
		for i, q := range questions {
			answers[i] = index.Decide(q).Allowed
		}
		indexed += time.Since(start)
		start = time.Now()
		for i, q := range questions[:scans] {
			if scan(acls, q) != answers[i] {
				b.Fatalf("the scan disagrees on %+v", q)
			}
		}
		linear += time.Since(start)
	}
	one, oneScan := float64(indexed)/float64(b.N*len(questions)), float64(linear)/float64(b.N*scans)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(one, "ns/decision")
	b.ReportMetric(oneScan, "ns/scan")
	b.ReportMetric(one/oneScan, "decision/scan")
	b.ReportMetric(float64(building.Milliseconds())/float64(b.N), "ms/index")
}
