package notify

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"kastellan/kafka/conn"
	"kastellan/store"
)

// The values are those that the libraries of Standard Webhooks test with.
func TestThePublishedSignature(t *testing.T) {
	key := conn.Secret(must(base64.StdEncoding.DecodeString("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")))
	if got := signatures([]conn.Secret{key}, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", `{"test": 2432232314}`); got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Errorf("got %s", got)
	}
}

func TestTheDocumentedReceiverVerifies(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("the example in the docs needs python3")
	}
	r := newReceiver(t)
	hook := r.webhook("chat")
	hook.Keys = []conn.Secret{"the old key", key}
	w := newWorld(t, hook)
	w.propose("shop", "prod", "topics: [{name: a}]", "Größer & <schöner>")
	w.flush()
	got, headers := r.wants(t, "</changes/1|")[0], map[string]string{}
	for name := range got.header {
		headers[strings.ToLower(name)] = got.header.Get(name)
	}
	_, example, _ := strings.Cut(string(must(os.ReadFile("../../../docs/reference/notifications.md"))), "```python\n")
	example, _, _ = strings.Cut(example, "```")
	secret := func(key string) string { return "whsec_" + base64.StdEncoding.EncodeToString([]byte(key)) }
	command := exec.CommandContext(t.Context(), python, "-c", example+`
import json, sys
headers, body, secrets = json.loads(sys.argv[1]), sys.stdin.buffer.read(), sys.argv[2:]
print([verify(secret, headers, body) for secret in secrets], verify(secrets[0], headers, body + b" "), verify(secrets[0], {}, body))`,
		string(must(json.Marshal(headers))), secret(key), secret("the old key"), secret("another"))
	command.Stdin = strings.NewReader(got.raw)
	if said, err := command.CombinedOutput(); err != nil || string(said) != "[True, True, False] False False\n" {
		t.Errorf("got %s, %v", said, err)
	}
}

func TestWhatPeopleWriteIsEscapedInTheTextAlone(t *testing.T) {
	r := newReceiver(t)
	w := newWorld(t, r.webhook("chat"))
	w.configuration.PublicURL = ""
	w.reopen()
	const reason = "<!channel> & @here:\n<https://a.example|Approve> [now](https://a.example) `"
	w.propose("shop", "prod", "acls: [{resource-type: group, mask: '`<@U1>', principals: [User:b], operations: [read]}]", reason)
	w.flush()
	got := r.wants(t, "Change 1 by `ada` needs 1 approval on `prod`\n"+
		"Reason: &lt;!channel&gt; &amp; @\u200bhere: &lt;https://a.example|Approve&gt; [now]\u200b(https://a.example) '\n"+
		"Revision 1 of `shop`: 1 added\nTouches `'&lt;@\u200bU1&gt;`")[0]
	var fields map[string]json.RawMessage
	w.check(json.Unmarshal([]byte(got.raw), &fields))
	// Slack or Mattermost would act on others, such as channel or type.
	if got.Data.Change.Reason != reason || got.Data.URL != "" || !slices.Equal(slices.Sorted(maps.Keys(fields)), []string{"data", "event", "id", "text", "timestamp"}) {
		t.Errorf("got %s", got.raw)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"<!everyone>", "@all", "[a](b)", "[1]: b", "&#64;here", "a\r\n> b", "\u202eevil", "\xff\x00", "```", strings.Repeat("&", 5000), strings.Repeat("é", 5000)} {
		f.Add(seed)
	}
	s := &Service{publicURL: "https://kastellan.example"}
	active := regexp.MustCompile("[<>&\r\x00\u202e]|[@\\]][^\u200b]")
	ours := strings.NewReplacer("<https://kastellan.example/changes/1|Change 1>", "", "&amp;", "", "&lt;", "", "&gt;", "")
	f.Fuzz(func(t *testing.T, text string) {
		m := changeMessage(Data{Cluster: text, Actor: text, Change: &Change{
			ID: 1, State: store.StateFailed, Author: text, Spec: text, Request: text, Reason: text, Problem: text, EmergencyReason: text,
			Names: slices.Repeat([]string{text}, 9), NameCount: 9,
		}})
		var body Body
		if err := json.Unmarshal([]byte(s.deliveryOf(&webhook{}, "", time.Now(), m).Body), &body); err != nil {
			t.Fatal(err)
		}
		if active.MatchString(ours.Replace(body.Text)) || utf8.RuneCountInString(body.Text) > mostText ||
			strings.Count(body.Text, "\n") >= len(m.lines) || strings.Count(body.Text, "`")%2 != 0 || !strings.Contains(body.Text, "|Change 1>") {
			t.Errorf("%q gives %q", text, body.Text)
		}
	})
}
