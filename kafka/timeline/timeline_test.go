package timeline_test

import (
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/timeline"
)

func FuzzUserIn(f *testing.F) {
	for _, user := range []string{"", "alice", "a,", "a, client-id b", `"a"`, "`a`", " a", "a\x00\xff"} {
		f.Add(user, "c")
		f.Add(user, "")
	}
	f.Fuzz(func(t *testing.T, user, clientID string) {
		words := kafka.QuotaEntity{User: kafka.QuotaName{Name: user}, ClientID: kafka.QuotaName{Name: clientID}}.String()
		if got := timeline.UserIn(words); got != user {
			t.Errorf("%s is for %q, not %q", words, user, got)
		}
	})
}
