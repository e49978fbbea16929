package conn

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var placeholder = regexp.MustCompile(regexp.QuoteMeta(stars) + `\d+`)

// Mask replaces every secret in a pasted text, which may be broken in any way, with a
// numbered placeholder such as ******1, so that a refused form can be shown again. A secret
// gets one for each line that it is on, so that an error's line number still holds.
func Mask(text string) (masked string, secrets []string) {
	spans := findSecrets(text)
	// What already looks like a placeholder is masked too, so that Unmask meets only Mask's own.
	for _, match := range placeholder.FindAllStringIndex(text, -1) {
		spans = append(spans, span{match[0], match[1]})
	}
	var out strings.Builder
	done := 0
	for _, secret := range mergeSpans(text, spans) {
		secrets = append(secrets, text[secret.start:secret.end])
		out.WriteString(text[done:secret.start] + stars + strconv.Itoa(len(secrets)))
		done = secret.end
	}
	return out.String() + text[done:], secrets
}

// mergeSpans joins the spans that touch. Each takes in the digits after it, which would
// change its placeholder's number.
func mergeSpans(text string, spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, next := range spans {
		if len(merged) == 0 || next.start > merged[len(merged)-1].end {
			merged = append(merged, next)
		}
		last := &merged[len(merged)-1]
		last.end = len(text) - len(strings.TrimLeft(text[max(last.end, next.end):], "0123456789"))
	}
	return merged
}

// Unmask puts Mask's secrets back, after the person has edited the text around them. A
// placeholder with no secret stays, for FromPasted to refuse.
func Unmask(masked string, secrets []string) string {
	return placeholder.ReplaceAllStringFunc(masked, func(match string) string {
		number, err := strconv.Atoi(match[len(stars):])
		if err != nil || number < 1 || number > len(secrets) {
			return match
		}
		return secrets[number-1]
	})
}
