package service

import (
	"strings"
	"unicode/utf8"

	"kastellan/kafka/usertext"
)

// MaxProse is the length of a reason, message or comment, in characters.
const MaxProse = 10_000

// Prose tidies a reason, message or comment.
func Prose(what, text string) (string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(strings.ToValidUTF8(text, usertext.Unreadable))
	if text = strings.TrimSpace(text); utf8.RuneCountInString(text) > MaxProse {
		return "", Errorf(Invalid, "the %s is longer than %s characters", what, usertext.Number(MaxProse))
	}
	return text, nil
}

// RequiredProse is Prose that can't be left out.
func RequiredProse(what, text string) (string, error) {
	text, err := Prose(what, text)
	if err == nil && text == "" {
		err = Errorf(Invalid, "a %s is required", what)
	}
	return text, err
}
