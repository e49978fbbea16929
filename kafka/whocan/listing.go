package whocan

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"kastellan/kafka"
)

// listing is the bindings of a cluster, laid out so that a search compares each distinct text once, and sorts nothing.
type listing struct {
	// acls are by principal.
	acls []kafka.ACL
	// words are the distinct names, principals and hosts, in lower case. wordsOf has those of each binding.
	words   []string
	wordsOf []bindingWords
	// orders have the places of the bindings by each column but the principal.
	orders map[string]func() []int
}

type bindingWords struct{ name, principal, host int }

func newListing(acls map[kafka.ACL]bool) *listing {
	l := &listing{acls: slices.AppendSeq(make([]kafka.ACL, 0, len(acls)), maps.Keys(acls)), wordsOf: make([]bindingWords, len(acls)), orders: map[string]func() []int{}}
	slices.SortFunc(l.acls, kafka.CompareACLs)
	places := map[string]int{}
	word := func(text string) int {
		place, known := places[text]
		if !known {
			place = len(l.words)
			places[text], l.words = place, append(l.words, strings.ToLower(text))
		}
		return place
	}
	for i, acl := range l.acls {
		l.wordsOf[i] = bindingWords{word(acl.Name), word(acl.Principal), word(acl.Host)}
	}
	for column, compare := range orders {
		l.orders[column] = sync.OnceValue(func() []int { return l.sortedBy(compare) })
	}
	return l
}

func (l *listing) sortedBy(compare func(a, b kafka.ACL) int) []int {
	places := make([]int, len(l.acls))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int {
		if order := compare(l.acls[a], l.acls[b]); order != 0 {
			return order
		}
		return a - b
	})
	return places
}

// inOrder visits the places of the bindings as a Filter's Order has them.
func (l *listing) inOrder(order string, visit func(place int)) {
	column, backwards := strings.CutPrefix(order, "-")
	var places []int
	if sorted := l.orders[column]; sorted != nil {
		places = sorted()
	}
	for i := range l.acls {
		if backwards {
			i = len(l.acls) - 1 - i
		}
		if places != nil {
			i = places[i]
		}
		visit(i)
	}
}

// having says of each word whether it contains a text, as searchFor would.
func (l *listing) having(text string) []bool {
	has, text := make([]bool, len(l.words)), strings.ToLower(strings.TrimSpace(text))
	for i, word := range l.words {
		has[i] = strings.Contains(word, text)
	}
	return has
}
