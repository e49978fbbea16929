package spec

import (
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// maxItems bounds the items of all lists together. YAML takes about 170 bytes of memory for each.
const maxItems = 4 * MaxObjects

// checkSize refuses, from a quick look at the text, a spec that would take long to parse only
// to pass a limit. What aliases and expansion add is counted during the parse.
func checkSize(text string) kafka.Findings {
	var findings kafka.Findings
	if len(text) > MaxBytes {
		findings.Add(kafka.Error, usertext.PositionOf(text, MaxBytes), "the spec passes the limit of %d MiB here; split it into several specs", MaxBytes>>20)
		return findings
	}
	if len(text) < maxItems {
		return nil
	}
	entries, items, at := 0, 0, kafka.Position{Column: 1}
	for line := range strings.Lines(text) {
		at.Line++
		line, _, _ = strings.Cut(line, "#")
		for _, key := range []string{"name:", `name":`, "mask:", `mask":`, "user: ", `user":`} {
			entries += strings.Count(line, key)
		}
		if items += strings.Count(line, ","); strings.HasPrefix(strings.TrimLeft(line, " "), "-") {
			items++
		}
		if entries > MaxObjects {
			findings.Add(kafka.Error, at, "on this line the spec passes the limit of %s topics, ACL bindings and quotas", usertext.Number(MaxObjects))
			break
		}
		if items > maxItems {
			findings.Add(kafka.Error, at, "on this line the spec passes the limit of %s list items", usertext.Number(maxItems))
			break
		}
	}
	return findings
}
