package views

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// How many results of a kind are shown: while typing, on the page of all kinds, and on a page of one.
const (
	SuggestedOfEachKind = 3
	FoundOfEachKind     = 8
	FoundPerPage        = 100
)

func finderURL(text string, kind kafka.FoundKind) string {
	return address("/search", url.Values{}, "q", text, "kind", string(kind))
}

func foundURL(found kafka.Found) string {
	switch found.Kind {
	case kafka.FoundTopic:
		return TopicURL(found.Cluster, found.Name, "")
	case kafka.FoundGroup:
		return GroupURL(found.Cluster, found.Name, "")
	case kafka.FoundPrincipal:
		return PrincipalURL(found.Cluster, found.Name)
	case kafka.FoundSubject:
		return SubjectURL(found.Cluster, found.Name, "")
	case kafka.FoundStream:
		return StreamURL(found.Name, "")
	case kafka.FoundSpec:
		return SpecURL(found.Name, "")
	}
	return ChangeURL(found.ID)
}

func foundHeading(kind kafka.FoundKind) string {
	return capital(string(kind)) + "s"
}

func foundCount(list kafka.FoundList) string {
	if list.More {
		return usertext.Number(list.Total) + "+"
	}
	return usertext.Number(list.Total)
}

// textPart is a piece of a name, which is marked if it was searched for.
type textPart struct {
	text   string
	marked bool
}

// markWords goes by characters, since a letter's two cases can differ in bytes.
func markWords(name, text string) (parts []textPart) {
	characters, lower := []rune(name), []rune(strings.ToLower(name))
	marked := make([]bool, len(characters))
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		wanted := []rune(word)
		for start := 0; start+len(wanted) <= len(lower); start++ {
			if slices.Equal(lower[start:start+len(wanted)], wanted) {
				copy(marked[start:], slices.Repeat([]bool{true}, len(wanted)))
				break
			}
		}
	}
	for start, end := 0, 0; start < len(characters); start = end {
		for end < len(characters) && marked[end] == marked[start] {
			end++
		}
		parts = append(parts, textPart{string(characters[start:end]), marked[start]})
	}
	return parts
}

// shortfall is some lists of one cluster that were missing or stale for the same reason.
type shortfall struct {
	cluster, verdict, reason string
	kinds                    []string
	// readAt is set for those that are stale.
	readAt time.Time
}

func shortfalls(searched []kafka.Searched) (all []shortfall) {
	for _, s := range searched {
		next := shortfall{cluster: s.Cluster, verdict: "weren't searched", reason: s.Problem}
		switch {
		case s.Whole():
			continue
		case s.ReadAt.IsZero() && s.Problem == "":
			next.reason = "they are still being read; try again in a moment"
		case s.ReadAt.IsZero():
		case s.Problem != "":
			next.verdict, next.readAt = "are as they were", s.ReadAt
		default:
			next.verdict, next.reason = "may be missing some", strings.Join(s.Gaps, "; ")
		}
		i := slices.IndexFunc(all, func(o shortfall) bool {
			return o.cluster == next.cluster && o.verdict == next.verdict && o.reason == next.reason
		})
		if i < 0 {
			i, all = len(all), append(all, next)
		}
		all[i].kinds = append(all[i].kinds, string(s.Kind)+"s")
		if next.readAt.Before(all[i].readAt) {
			all[i].readAt = next.readAt
		}
	}
	return all
}

// oldestLists has the oldest list of each cluster that has any.
func oldestLists(searched []kafka.Searched) (oldest []kafka.Searched) {
	for _, s := range searched {
		switch last := len(oldest) - 1; {
		case s.ReadAt.IsZero():
		case last < 0 || oldest[last].Cluster != s.Cluster:
			oldest = append(oldest, s)
		case s.ReadAt.Before(oldest[last].ReadAt):
			oldest[last] = s
		}
	}
	return oldest
}
