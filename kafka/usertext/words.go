package usertext

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
)

// Fold drops letter case and separators, so that replication.factor, replication-factor
// and replicationFactor are one word.
func Fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// Nearest is the choice that takes the fewest edits to reach from word, and their number.
func Nearest[S ~string](word string, choices []S) (nearest S, edits int) {
	word = Fold(Shorten(word))
	for i, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, Fold(string(choice))); i == 0 || distance < edits {
			nearest, edits = choice, distance
		}
	}
	return nearest, edits
}

// Suggest ends a message about an unknown word: it asks whether the nearest choice was
// meant, or lists them all when none is near.
func Suggest[S ~string](word string, choices []S) string {
	nearest, edits := Nearest(word, choices)
	if edits <= max(2, len(nearest)/3) {
		return "did you mean " + strconv.Quote(string(nearest)) + "?"
	}
	return "the nearest is " + strconv.Quote(string(nearest)) + ", of " + Join(choices)
}

// HasCurlyQuotes reports whether a text starts with a word processor's quote, which parsers take for a letter.
func HasCurlyQuotes(text string) bool {
	return text != strings.TrimLeft(text, "“”‘’„«")
}

// Join lists words with commas.
func Join[S ~string](words []S) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}

// JoinSome lists the first words, and counts the rest.
func JoinSome[S ~string](words []S, most int) string {
	if len(words) <= most {
		return Join(words)
	}
	return Join(words[:most]) + " and " + strconv.Itoa(len(words)-most) + " more"
}

// Count is a number with its noun, such as "1 topic" or "1,200 topics".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Shorten cuts a text that is too long to repeat in a message.
func Shorten(text string) string {
	const most = 80
	characters := 0
	for offset := range text {
		if characters++; characters > most {
			return text[:offset] + "…"
		}
	}
	return text
}

// Quote is a user's text as a message shows it.
func Quote(text string) string {
	return strconv.Quote(Shorten(text))
}

// Number writes a number with commas between its thousands.
func Number(n int) string {
	return humanize.Comma(int64(n))
}

// Bytes is a size, rounded for reading. Sizes count in powers of two, as Kafka's own limits do; only rates may count in thousands.
func Bytes(size int64) string {
	return humanize.IBytes(uint64(max(size, 0)))
}
