package config_test

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"kastellan/kafka/conn"
	"kastellan/store/config"
)

const key = "sesame sesame sesame sesame"

var signingSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))

func TestWebhooks(t *testing.T) {
	t.Setenv("HOOK", "https://chat.example/hooks/sesame\n")
	t.Setenv("SIGNING", signingSecret+"\n")
	got, err := load(t, `public_url: https://kastellan.example/
webhooks:
  - &all
    name: all
    url: ${HOOK}
    secret: ${SIGNING}
  - <<: *all
    name: some
    secret: ["${SIGNING}", "${SIGNING}"]
    events: [change.failed, stream.halted]
    clusters: prod
    prefixes: [orders., 2024]`)
	const url = "https://chat.example/hooks/sesame"
	want := []config.Webhook{{Name: "all", URL: url, Keys: []conn.Secret{key}}, {
		Name: "some", URL: url, Keys: []conn.Secret{key, key},
		Events: []string{config.ChangeFailed, config.StreamHalted}, Clusters: []string{"prod"}, Prefixes: []string{"orders.", "2024"},
	}}
	if err != nil || got.PublicURL != "https://kastellan.example" || !reflect.DeepEqual(got.Webhooks, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if printed := fmt.Sprintf("%v %+v %#v", got, got, got); strings.Contains(printed, "sesame") {
		t.Errorf("the configuration prints as %s", printed)
	}
}

var webhookMistakes = map[string]string{
	"webhooks: https://chat.example/sesame":                      "k.yaml:1:11: webhooks must be a list",
	"webhooks: [https://chat.example/sesame]":                    `a webhook must be made of "key: value" lines`,
	"webhooks: [{URL, SECRET}]":                                  "k.yaml:1:12: this webhook has no name",
	"webhooks: [{name: a, SECRET}]":                              "webhook a needs url",
	"webhooks: [{name: a, URL}]":                                 "webhook a needs secret, to sign with; make one with",
	"webhooks:\n- {name: a, URL, SECRET}\n- {name: a}":           "k.yaml:3:3: there are two webhooks named a",
	"webhooks: [{name: 'https://chat.example/sesame'}]":          "a webhook's name has up to 63",
	"webhooks: [{url:https://chat.example/sesame}]":              "a colon needs a space after it",
	"webhooks:\n- name: a\n  event: a":                           `k.yaml:3:3: unknown key "event" in a webhook; did you mean`,
	"webhooks:\n- name: a\n  url: chat.example/sesame":           "k.yaml:3:8: url must start with https://",
	"webhooks: [{url: 'ftp://chat.example/sesame'}]":             "must start with https://",
	"webhooks: [{url: 'https:///sesame'}]":                       "name a host",
	"webhooks: [{url: 'https://chat.example/%sesame'}]":          "can't be read as an address",
	"webhooks: [{url: 'https://chat.example/a sesame'}]":         "can't be read as an address",
	"webhooks: [{url: 'https://chat.example:sesame'}]":           "can't be read as an address",
	"webhooks: [{url: 'https://chat.example:70000/sesame'}]":     "from 1 to 65535",
	"webhooks: [{url: '${KASTELLAN_UNSET}'}]":                    "KASTELLAN_UNSET, which is not set",
	"webhooks: [{secret: sesamesesamesesamesesamesesamesesame}]": "secret must be whsec_",
	"webhooks: [{secret: whsec_sesameAA}]":                       "24 to 64 bytes",
	"webhooks: [{secret: []}]":                                   "secret is an empty list",
	"webhooks: [{events: []}]":                                   "leave it out to mean all",
	"webhooks:\n- events:\n  - drift.found\n  - applied":         `k.yaml:4:5: unknown event "applied"; the events are change.review_requested, change.applied`,
	"webhooks: [{clusters: 'dev, prod'}]":                        "a cluster's name has",
	"webhooks: [{prefixes: [orders.*]}]":                         `did you mean "orders."?`,
	"webhooks: [{prefixes: ['']}]":                               "prefixes is empty",
	"public_url: kastellan.example":                              "k.yaml:1:13: public_url must start with https://",
	"public_url: https://me:sesame@kastellan.example":            "with no login",
	"public_url: https://kastellan.example/a|b":                  "is where people open the console",
}

func filledIn(text string) string {
	return strings.NewReplacer("URL", "url: 'https://chat.example/sesame'", "SECRET", "secret: "+signingSecret).Replace(text)
}

func TestMistakesInWebhooksHaveTheirPlaceAndNoSecret(t *testing.T) {
	for text, words := range webhookMistakes {
		if _, err := load(t, filledIn(text)); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func FuzzWebhooks(f *testing.F) {
	for text := range webhookMistakes {
		f.Add(filledIn(text))
	}
	f.Add(filledIn("webhooks: [{name: a, URL, SECRET}]"))
	f.Fuzz(func(t *testing.T, text string) {
		got, err := load(t, text)
		for _, webhook := range got.Webhooks {
			if err == nil && (webhook.Name == "" || webhook.URL == "" || len(webhook.Keys) == 0 || len(webhook.Keys[0]) < 24) {
				t.Errorf("%q gives a webhook that can't sign or send", text)
			}
		}
	})
}
