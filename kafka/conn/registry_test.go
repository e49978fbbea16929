package conn_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka/conn"
)

// Addresses are stored with commas between them, and compared as text, so a parsed one must parse as itself.
func FuzzRegistryURLs(f *testing.F) {
	for _, seed := range []string{"https://A.example:8081/apis/ccompat/v7/, http://[::1]", "http://u:p@h", "h:1", "http://h/a%2Cb c", "http://h?x", `http://h/%2C%40"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		urls, err := conn.ParseRegistryURLs(list)
		if err != nil {
			return
		}
		joined := strings.Join(urls, ",")
		if again, err := conn.ParseRegistryURLs(joined); err != nil || !slices.Equal(again, urls) || strings.Contains(joined, "@") {
			t.Errorf("%q gives %q, and then %q, %v", list, urls, again, err)
		}
	})
}
