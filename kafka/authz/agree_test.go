package authz_test

import (
	"strings"
	"testing"

	"kastellan/kafka/authz"
)

// A Guard needs none of the broker's settings, so it must hold under all of them.
func TestAGuardAllowsNothingThatTheIndexRefuses(t *testing.T) {
	allowed := 0
	for seed := range uint64(200) {
		w := newWorld(seed, seed%3 == 0)
		bindings := authz.New(setOf(w.acls))
		for range 100 {
			q, _ := w.question()
			// No topic's name starts so, and StandardAuthorizer has a way of its own with those that do.
			if strings.HasPrefix(q.Name, "*") || !bindings.Guard(q.Type, q.Name).Decide(authz.Client{Principal: q.Principal, Host: q.Host}, q.Operation).Allowed() {
				continue
			}
			if allowed++; !w.Decide(q).Allowed {
				t.Fatalf("in world %d, only the guard allows %+v", seed, q)
			}
		}
	}
	if allowed < 100 {
		t.Errorf("only %d questions were allowed", allowed)
	}
}
