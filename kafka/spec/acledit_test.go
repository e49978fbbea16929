package spec_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

func readOn(kind kafka.ResourceType, name, principal string) kafka.ACL {
	return kafka.ACL{Resource: kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}, Principal: principal, Host: "*", Operation: kafka.OpRead, Permission: kafka.Allow}
}

func TestAddingACLsKeepsTheRestOfTheText(t *testing.T) {
	const (
		entry = "  - resource-type: topic\n    mask: a\n    principals: [\"User:a\"]\n    operations: [read]\n    clusters: [prod]\n"
		other = "  - {resource-type: topic, mask: b, principals: [User:a], operations: [read]} # why\n"
		same  = "acls: [{resource-type: topic, mask: a, principals: [User:a], operations: [consumer]"
	)
	for text, want := range map[string]string{
		"":                                     "acls:\n" + entry,
		"# Ours\ntopics: [{name: a}]":          "# Ours\ntopics: [{name: a}]\nacls:\n" + entry,
		"acls:\n" + other + "\ntopics: []\n":   "acls:\n" + other + entry + "\ntopics: []\n",
		"expectations: {principals: [User:a]}": "expectations: {principals: [User:a]}\nacls:\n" + entry,
		"quotas: [{user: a, producer_byte_rate: 1}]": "quotas: [{user: a, producer_byte_rate: 1}]\nacls:\n" + entry,
		same + "}]":                             same + "}]",
		same + ", disabled: true}]":             "error: it declares ALLOW User:a",
		"expectations: {principals: [User:b]}":  "error: its expectations don't list User:a",
		"clusters: [dev]\ntopics: [{name: a}]":  "error: its clusters don't include prod",
		"topics: [{name: a, partitions: many}]": "error: the chosen spec has errors",
	} {
		got, err := spec.AddACLs(text, "prod", []kafka.ACL{readOn(kafka.ResourceTopic, "a", "User:a")})
		if err != nil && !strings.HasPrefix("error: "+err.Error(), want) || err == nil && got != want {
			t.Errorf("%q gives %v and\n%s\nwant\n%s", text, err, got, want)
		}
	}
}

// Whatever the text and the names, prod gains just the bindings, and another cluster nothing.
func FuzzAddACLs(f *testing.F) {
	for _, text := range []string{
		"", "topics: []", `{"acls": [{"resource-type": "topic", "mask": "b", "principals": ["User:b"], "operations": ["all"]}]}`,
		"acls: &all\n- {resource-type: topic, mask: a, principals: [User:a], operations: [read], clusters: [dev], disabled: true}\n---\nclusters: [dev]\r\n",
	} {
		f.Add(text, "a", "User:a")
		f.Add(text, "no: [x], #\n- y", "User:CN=a b,O=\"c\"\u2028")
	}
	f.Fuzz(func(t *testing.T, text, name, principal string) {
		acls := []kafka.ACL{readOn(kafka.ResourceTopic, "a", principal), readOn(kafka.ResourceGroup, name, principal)}
		added, err := spec.AddACLs(text, "prod", acls)
		if err != nil {
			return
		}
		bindings := func(text, cluster string, more ...kafka.ACL) []kafka.ACL {
			if parsed, _ := spec.Parse([]byte(text)); parsed != nil {
				for _, binding := range parsed.For(cluster).ACLs {
					more = append(more, binding.ACL)
				}
			}
			return slices.Compact(slices.SortedFunc(slices.Values(more), kafka.CompareACLs))
		}
		if !slices.Equal(bindings(added, "prod"), bindings(text, "prod", acls...)) || !slices.Equal(bindings(added, "dev"), bindings(text, "dev")) {
			t.Errorf("%q became %q", text, added)
		}
	})
}

func TestAClusterWithAnOddNameGetsItsACLsAlone(t *testing.T) {
	for _, cluster := range []string{"null", "true", "no", "1e3", "0x10", "010", "2026-01-02", "all"} {
		for _, text := range []string{"", "topics: []"} {
			added, err := spec.AddACLs(text, cluster, []kafka.ACL{readOn(kafka.ResourceTopic, "a", "User:a")})
			if parsed, _ := spec.Parse([]byte(added)); err != nil || len(parsed.For(cluster).ACLs) != 1 || len(parsed.For("dev").ACLs) > 0 {
				t.Errorf("%s gives %v and\n%s", cluster, err, added)
			}
		}
	}
}
