package kafka_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
)

// What is accepted is stored as a broker's file has it, and must read back the same.
func FuzzParseSuperUsers(f *testing.F) {
	for _, seed := range []string{"", "super.users=User:a; User:b;", "User:CN=a,O=b c\r\nGroup:x", "User:*", "a", "User:\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		users, err := kafka.ParseSuperUsers(text)
		if again := kafka.SplitSuperUsers(strings.Join(users, ";")); err == nil && !slices.Equal(users, again) {
			t.Errorf("%q gives %q, and then %q", text, users, again)
		}
	})
}
