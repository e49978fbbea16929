package conn

import (
	"maps"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

// PropertyLines says on which lines each key of a properties file starts. The last one counts.
func PropertyLines(file []byte) map[string][]int {
	lines := map[string][]int{}
	for _, e := range splitEntries(usertext.Decode(file)) {
		if !e.comment {
			lines[e.key] = append(lines[e.key], e.line)
		}
	}
	return lines
}

var escapeKey = strings.NewReplacer(" ", `\ `, "=", `\=`, ":", `\:`, "#", `\#`, "!", `\!`)

// FormatProperties writes a file that ParseProperties reads back, secrets and all.
func FormatProperties(properties map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		value := escapeValue(properties[key])
		if strings.HasPrefix(value, " ") {
			value = `\` + value
		}
		text.WriteString(escapeKey.Replace(escapeValue(key)) + "=" + value + "\n")
	}
	return text.String()
}

// NamesSecret reports whether a key's value is likely to be a password, or to hold one.
func NamesSecret(key string) bool {
	return isSecretKey(key) || strings.HasSuffix(key, keyJAAS)
}
