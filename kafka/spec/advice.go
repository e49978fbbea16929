package spec

import (
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// adviceForKey says what to do about an unknown key.
func adviceForKey(key string, known keys) string {
	if cause := invisibleCause(key); cause != "" {
		return strings.TrimPrefix(cause, "; ")
	}
	if known.has("others") && (kafka.TypeOfConfig(key) != kafka.ConfigUnknown || isConfigsWord(key)) {
		return `topic configs go under "others"`
	}
	if known.has(kafka.QuotaClientID) && slices.Contains([]string{"name", "principal", "principals", "username"}, usertext.Fold(key)) {
		return `a quota's user goes under "user", without "User:"`
	}
	if known.has(SchemaText) {
		if meant, found := map[string]string{"name": "subject", "schematype": SchemaType, "format": SchemaType}[usertext.Fold(key)]; found {
			return "did you mean " + usertext.Quote(meant) + "?"
		}
	}
	return usertext.Suggest(key, known.names)
}

// isConfigsWord knows what other tools call others.
func isConfigsWord(key string) bool {
	return key == "config" || key == "configs"
}

// invisibleCause names what word processors and web pages put into a text, as the end of a message.
func invisibleCause(text string) string {
	switch {
	case strings.Contains(text, "\u00a0"):
		return "; it contains a no-break space, as copying from a web page leaves; use plain spaces"
	case usertext.HasCurlyQuotes(text):
		return "; it has curly quotes, which YAML takes for letters; use straight ones"
	}
	return ""
}
