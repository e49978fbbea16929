package kafka_test

import (
	"testing"

	"kastellan/kafka"
)

func TestACLKeyKeepsItsStoredForm(t *testing.T) {
	acl := kafka.ACL{
		Resource:  kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "a."},
		Principal: "User:CN=a,O=b", Host: "*", Operation: kafka.OpRead, Permission: kafka.Allow,
	}
	if got, want := acl.Key(), "5:topic8:PREFIXED2:a.13:User:CN=a,O=b1:*4:read5:ALLOW"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVisible(t *testing.T) {
	for name, want := range map[string]string{
		"User:CN=a,O=Example Ltd": "User:CN=a,O=Example Ltd",
		"User:Ünal":               "User:Ünal",
		"User:a ":                 `"User:a "`,
		"User: a":                 `"User: a"`,
		"User:a\u200b":            `"User:a\u200b"`,
		`"User:a "`:               `"\"User:a \""`,
	} {
		if got := kafka.Visible(name); got != want {
			t.Errorf("Visible(%q) = %s, want %s", name, got, want)
		}
	}
}

func FuzzACLKey(f *testing.F) {
	f.Add("orders", "User:a", "*")
	f.Add("1:a", "", "9:\x00")
	f.Fuzz(func(t *testing.T, name, principal, host string) {
		acl := kafka.ACL{Resource: kafka.Resource{Name: name}, Principal: principal, Host: host}
		if got, err := kafka.ParseACLKey(acl.Key()); err != nil || got != acl {
			t.Errorf("got %+v, %v; want %+v", got, err, acl)
		}
		_, _ = kafka.ParseACLKey(name)
	})
}
