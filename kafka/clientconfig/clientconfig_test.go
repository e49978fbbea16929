package clientconfig_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"kastellan/kafka"
	"kastellan/kafka/clientconfig"
	"kastellan/kafka/conn"
)

var listener = kafka.Listener{Servers: []string{"a:9092", "[::1]:9092"}, Mechanism: conn.Plain}

func textsOf(c clientconfig.Client) map[string]string {
	texts := map[string]string{}
	for _, snippet := range c.Snippets() {
		texts[snippet.ID] = snippet.Text
	}
	return texts
}

func TestEachLanguageEscapesInItsOwnWay(t *testing.T) {
	texts := textsOf(clientconfig.Client{Listener: listener, User: `Zoë "O'\ 😀`, Group: "it's"})
	for id, want := range map[string]string{
		"shell-file":      `=org.apache.kafka.common.security.plain.PlainLoginModule required username="Zo\u00eb \\"O'\\\\ \ud83d\ude00" password="<PASSWORD>";`,
		"shell-commands":  `'a:9092,[::1]:9092' \` + "\n" + `  --consumer.config client.properties --topic my-topic --group 'it'\''s'`,
		"java":            `username=\"Zo\u00eb \\\"O'\\\\ \ud83d\ude00\" password=\"<PASSWORD>\";");`,
		"flink":           `"org.apache.kafka.common.security.plain.PlainLoginModule required username=\"Zo\u00eb \\\"O'\\\\ \ud83d\ude00\"`,
		"flink-sql":       `'org.apache.flink.kafka.shaded.org.apache.kafka.common.security.plain.PlainLoginModule required username="Zoë \"O''\\ 😀"`,
		"confluent-kafka": `"sasl.username": "Zoë \"O'\\ 😀",`,
		"kafka-python":    `sasl_plain_username="Zoë \"O'\\ 😀",`,
	} {
		if !strings.Contains(texts[id], want) {
			t.Errorf("%s lacks %s:\n%s", id, want, texts[id])
		}
	}
}

func TestTokensAndCertificates(t *testing.T) {
	secure := kafka.Listener{Servers: []string{"a:9093"}, TLS: true, PrivateAuthority: true, ClientCertificate: true}
	for id, text := range textsOf(clientconfig.Client{Listener: secure}) {
		if id != "shell-commands" && (strings.Contains(strings.ToLower(text), "sasl") || strings.Count(text, "_PATH>") < 2) {
			t.Errorf("%s with a certificate:\n%s", id, text)
		}
	}
	secure.Mechanism = conn.ScramSHA256
	texts := textsOf(clientconfig.Client{Listener: secure, Token: true})
	if !strings.Contains(texts["shell-file"], `username="<TOKEN_ID>" password="<TOKEN_HMAC>" tokenauth="true";`) || texts["confluent-kafka"]+texts["kafka-python"] != "" {
		t.Errorf("with a token: %v", texts)
	}
}

func FuzzThePropertiesFileGivesTheUserBack(f *testing.F) {
	for _, user := range []string{"app", ` a"b\`, `\u0041`, "é😀", "a\nb", `"; x="`} {
		f.Add(user)
	}
	f.Fuzz(func(t *testing.T, user string) {
		if user == "" || !utf8.ValidString(user) || strings.ContainsAny(user, "\x00\ufffd") {
			t.Skip()
		}
		text := textsOf(clientconfig.Client{Listener: listener, User: user})["shell-file"]
		properties, err := conn.ParseProperties([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		settings, err := conn.FromProperties(properties)
		if err != nil || settings.Username != user || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
			t.Errorf("%q came back as %q (%v) from %s", user, settings.Username, err, text)
		}
	})
}

func TestEachPlaceForAPasswordSaysHowToEscapeIt(t *testing.T) {
	for _, snippet := range (clientconfig.Client{Listener: kafka.Listener{Mechanism: "PLAIN"}}).Snippets() {
		if strings.Contains(snippet.Text, clientconfig.Password) != strings.Contains(snippet.Note, `write \ as`) {
			t.Errorf("%s has the note %q", snippet.ID, snippet.Note)
		}
	}
}
