package conn_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kastellan/kafka/conn"
)

func checkRoundTrip(t *testing.T, want conn.Settings) {
	t.Helper()
	want.Ignored = nil
	edited, err := conn.FromPasted(want.Text(), &want)
	if diff := cmp.Diff(want, edited); err != nil || diff != "" {
		t.Errorf("pasting %q: %v %s", want.Text(), err, diff)
	}
	restored, err := conn.Restore(want.Text(), want.Secrets())
	if diff := cmp.Diff(want, restored); err != nil || diff != "" {
		t.Errorf("restoring %q: %v %s", want.Text(), err, diff)
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		oneServer: oneServer + "security.protocol=PLAINTEXT\n",
		scramFile: "bootstrap.servers=127.0.0.1:19092,127.0.0.1:29092\nsecurity.protocol=SASL_PLAINTEXT\n" +
			"sasl.mechanism=SCRAM-SHA-512\nsasl.username=svc-admin\nrequest.timeout.ms=20000\n",
		userStart + "sasl.password=\\ x \nclient.id=é\\\\\\nb": userStart + `client.id=é\\\u000ab` + "\n",
	} {
		settings, err := conn.FromPasted(text, nil)
		if err != nil || settings.Text() != want {
			t.Errorf("%q: got %q, %v", text, settings.Text(), err)
		}
		checkRoundTrip(t, settings)
	}
}

func TestWithLogin(t *testing.T) {
	sasl, err := read(scramFile)
	if err != nil {
		t.Fatal(err)
	}
	got, err := sasl.WithLogin(" b ", " ${X} ")
	if err != nil || got.Username != "b" || got.Password != " ${X} " {
		t.Error(got, err)
	}
	checkRoundTrip(t, got)
	for key, c := range map[string]struct {
		settings           conn.Settings
		username, password string
	}{
		"sasl.username":     {sasl, " ", "x"},
		"sasl.password":     {sasl, "b", ""},
		"security.protocol": {conn.Settings{}, "b", "x"},
	} {
		var bad *conn.PropertyError
		if _, err := c.settings.WithLogin(c.username, c.password); !errors.As(err, &bad) || bad.Key != key {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
