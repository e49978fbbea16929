package store

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// searchWords are those of a search. The short ones have no trigram.
type searchWords struct{ long, short []string }

func wordsOf(text string) (words searchWords) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "\x00", " ")) {
		if utf8.RuneCountInString(word) < 3 {
			words.short = append(words.short, word)
		} else {
			words.long = append(words.long, word)
		}
	}
	return words
}

const hasWord = "instr(lower(" + searchText + "), lower(?))"

func (w searchWords) checkShort(c *conditions) {
	for _, word := range w.short {
		c.add(hasWord, word)
	}
}

// checkUnsettled looks in each entry for the words that a match of the index leaves open.
func (w searchWords) checkUnsettled(c *conditions) {
	w.checkShort(c)
	for _, word := range w.long {
		if isSampled(word) {
			c.add(hasWord, word)
		}
	}
}

func isASCII(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isSampled(word string) bool { return len(word) >= 6 && isASCII(word) }

// sampled matches at least the entries with all the words. A long one is asked for by every third
// of its trigrams, in any order within its length, which is about twice as quick as by all.
func sampled(words []string) string {
	terms := make([]string, len(words))
	for i, word := range words {
		if terms[i] = phrases([]string{word}, ""); !isSampled(word) {
			continue
		}
		var trigrams []string
		for start := 0; start < len(word); start += 3 {
			trigrams = append(trigrams, word[min(start, len(word)-3):][:3])
		}
		terms[i] = fmt.Sprintf("NEAR(%s, %d)", phrases(trigrams, " "), len(word)-4)
	}
	return strings.Join(terms, " AND ")
}

// checkEach looks for the words in one entry at a time.
func (w searchWords) checkEach(c *conditions) {
	w.checkShort(c)
	for _, word := range w.long {
		if !isASCII(word) {
			// Only the index knows the letter case of other scripts.
			c.add("EXISTS (SELECT 1 FROM audit_text WHERE audit_text MATCH ? AND audit_text.rowid = audit.id)", phrases([]string{word}, ""))
		} else {
			c.add(hasWord, word)
		}
	}
}

func phrases(words []string, between string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	return strings.Join(quoted, between)
}

// mostTrigrams is how many may begin with a short word. With more it is so common that reading through the log soon fills a page.
const mostTrigrams = 32

// matchOf is a query of the index that finds at least the entries with all the words, or empty if the index is of no use.
func (r Reader) matchOf(ctx context.Context, words searchWords) (string, error) {
	var terms []string
	if len(words.long) > 0 {
		terms = append(terms, sampled(words.long))
	}
	for _, word := range words.short {
		if !beginsTrigrams(word) {
			continue
		}
		start := strings.ToLower(word)
		trigrams, err := r.trigramsFrom(ctx, start)
		if err != nil {
			return "", err
		}
		if len(trigrams) <= mostTrigrams {
			// With no trigram, the word itself matches nothing.
			terms = append(terms, "("+phrases(append(trigrams, start), " OR ")+")")
		}
	}
	return strings.Join(terms, " AND "), nil
}

// beginsTrigrams reports whether each occurrence of a short word is the start of a trigram that its lower case finds.
// An entry's text ends in spaces or in JSON's punctuation, so letters and digits always have more after them.
func beginsTrigrams(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.Is(unicode.Lo, r) && (r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	})
}

// trigramsFrom lists those that start with a text, up to one more than mostTrigrams.
func (r Reader) trigramsFrom(ctx context.Context, start string) (trigrams []string, err error) {
	// The table has a row for each occurrence, so this hops from one trigram to the next.
	for from := start; len(trigrams) <= mostTrigrams; {
		next, err := all(ctx, r, single[string], "SELECT term FROM audit_trigrams WHERE term >= ? LIMIT 1", from)
		if err != nil || len(next) == 0 || !strings.HasPrefix(next[0], start) {
			return trigrams, err
		}
		trigrams, from = append(trigrams, next[0]), next[0]+"\x01"
	}
	return trigrams, nil
}
