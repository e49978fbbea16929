package config_test

import (
	"reflect"
	"strings"
	"testing"

	"kastellan/kafka"
)

func TestTheAuthorizersSettings(t *testing.T) {
	users := func(names ...string) kafka.Authorizer {
		return kafka.Authorizer{SuperUsers: kafka.Setting[[]string]{Value: names, From: kafka.FromSettings}}
	}
	for text, want := range map[string]kafka.Authorizer{
		"":                                {},
		"  super_users: []":               users(),
		"  super_users: User:b; User:a ;": users("User:a", "User:b"),
		"  super_users:\n  - User:b\n  - User:CN=a,O=Some One": users("User:CN=a,O=Some One", "User:b"),
		"  allow_everyone_if_no_acl_found: false":              {AllowEveryone: kafka.Setting[bool]{From: kafka.FromSettings}},
		"  allow_everyone_if_no_acl_found: TRUE":               {AllowEveryone: kafka.Setting[bool]{Value: true, From: kafka.FromSettings}},
	} {
		if got, err := load(t, withOwnLogin+text); err != nil || !reflect.DeepEqual(got.Clusters[0].Authorizer, want) {
			t.Errorf("%q: got %+v, %v", text, got.Clusters, err)
		}
	}
	for text, want := range map[string]string{
		"  super_users:":                          "k.yaml:9:15: super_users has no value",
		"  super_users:\n  - User:a\n  - admin":   `k.yaml:11:5: super user "admin" must start with a type`,
		"  super_users:\n  - User: admin":         "k.yaml:10:5: super_users takes principals such as User:admin, with no space",
		"  super_users: [User:CN=a,OU=b]":         `k.yaml:9:27: super user "OU=b" must start with a type`,
		"  super_users: User:a, User:b":           `put ";" between super users`,
		"  super_users: [[User:a]]":               "super_users must be a single value",
		"  super_users: ['User:*']":               "is no wildcard",
		"  super_users: [user:a]":                 `did you mean "User:a"?`,
		"  super_users: [\"User:a\\u200b\"]":      "hidden characters",
		"  super.users: User:a":                   "super_users",
		"  allow_everyone_if_no_acl_found: maybe": "k.yaml:9:35: allow_everyone_if_no_acl_found is",
	} {
		if _, err := load(t, withOwnLogin+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
