package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

const benchTopics, benchTeams, benchBindings = 10_000, 200, 50_000

func benchTopic(i int) string { return fmt.Sprintf("team-%03d.events-%d", i%benchTeams, i) }

// benchACLs gives 1,000 services some 45 bindings each, and User:wide 5,000 on as many topics, besides a few on prefixes.
func benchACLs() (acls []kafka.ACL) {
	add := func(permission kafka.Permission, principal string, operation kafka.Operation, kind kafka.ResourceType, pattern kafka.Pattern, name string) {
		acls = append(acls, kafka.ACL{Resource: kafka.Resource{Type: kind, Pattern: pattern, Name: name}, Principal: principal, Host: kafka.Wildcard, Operation: operation, Permission: permission})
	}
	add(kafka.Allow, "User:wide", kafka.OpDescribe, kafka.ResourceTopic, kafka.Literal, kafka.Wildcard)
	for i := range 1000 {
		service, team := fmt.Sprint("User:service-", i), fmt.Sprintf("team-%03d.", i%benchTeams)
		add(kafka.Allow, service, kafka.OpRead, kafka.ResourceTopic, kafka.Prefixed, team)
		add(kafka.Allow, service, kafka.OpRead, kafka.ResourceGroup, kafka.Prefixed, team)
		add(kafka.Deny, service, kafka.OpRead, kafka.ResourceTopic, kafka.Literal, benchTopic(i))
	}
	for i := range 20 {
		add(kafka.Allow, kafka.Everyone, kafka.OpRead, kafka.ResourceTopic, kafka.Literal, benchTopic(i*499))
	}
	for i := range 5000 {
		add(kafka.Allow, "User:wide", kafka.OpRead, kafka.ResourceTopic, kafka.Literal, benchTopic(2*i))
	}
	for i := 0; len(acls) < benchBindings; i++ {
		round := i / benchTopics
		add(kafka.Allow, fmt.Sprint("User:service-", (i+round*201)%1000), []kafka.Operation{kafka.OpWrite, kafka.OpRead}[round%2], kafka.ResourceTopic, kafka.Literal, benchTopic(i%benchTopics))
	}
	return acls
}

// BenchmarkPrincipalPage serves a principal's page, from the request to the HTML, once the state is read. The baseline only
// finds the topics that the principal may read, by going through every binding for each topic.
func BenchmarkPrincipalPage(b *testing.B) {
	fake, acls := fakeCluster(b), benchACLs()
	s := newSite(b, named(b, "prod", 1, fake.Properties()))
	for i := range benchTopics {
		s.check(fake.CreateTopic(benchTopic(i), 1, nil))
	}
	for chunk := range slices.Chunk(acls, 5000) {
		s.check(errors.Join(kafkatest.Open(b, fake.Properties()).CreateACLs(b.Context(), chunk)...))
	}
	cookies := s.signedIn(grants.Viewer).client.Jar.Cookies(must(url.Parse(s.url)))
	for _, c := range [][2]string{{"typical", "User:service-7"}, {"5000-bindings", "User:wide"}} {
		b.Run(c[0], func(b *testing.B) {
			var built, cached []time.Duration
			var reads string
			for b.Loop() {
				if state := must(s.Clusters.ReadWithin(b.Context(), "prod", kafka.Scope{ACLs: true}, 5*time.Second)); len(state.ACLs) != benchBindings {
					b.Fatalf("the cluster has %d bindings", len(state.ACLs))
				}
				// A new service has no index yet.
				s.Access = access.New(s.db, s.Clusters, s.Specs, s.Changes)
				routes := s.Routes()
				for _, took := range []*[]time.Duration{&built, &cached} {
					request, page := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/clusters/prod/principal?name="+c[1], nil), httptest.NewRecorder()
					request.AddCookie(cookies[0])
					start := time.Now()
					routes.ServeHTTP(page, request)
					*took = append(*took, time.Since(start))
					reads = reply{body: page.Body.String()}.page().Find("#reads").Text()
				}
			}
			start := time.Now()
			if want := scanReadable(acls, c[1]); strings.ReplaceAll(reads, ",", "") != fmt.Sprint(want) {
				b.Fatalf("the page counts %q topics, and the scan %d", reads, want)
			}
			b.ReportMetric(time.Since(start).Seconds()*1000, "scan-ms")
			b.ReportMetric(0, "ns/op")
			for unit, took := range map[string][]time.Duration{"index-built-ms": built, "index-cached-ms": cached} {
				b.ReportMetric(slices.Sorted(slices.Values(took))[len(took)/2].Seconds()*1000, unit)
			}
		})
	}
}

func scanReadable(acls []kafka.ACL, principal string) (count int) {
	for i := range benchTopics {
		topic, allowed, denied := benchTopic(i), false, false
		for j := range acls {
			if acl := &acls[j]; (acl.Principal == principal || acl.Principal == kafka.Everyone) && acl.Type == kafka.ResourceTopic && acl.Operation == kafka.OpRead &&
				(acl.Name == topic || acl.Name == kafka.Wildcard || acl.Pattern == kafka.Prefixed && strings.HasPrefix(topic, acl.Name)) {
				allowed, denied = allowed || acl.Permission == kafka.Allow, denied || acl.Permission == kafka.Deny
			}
		}
		if allowed && !denied {
			count++
		}
	}
	return count
}
