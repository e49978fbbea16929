// Package whocan turns a cluster's authz.Index into the lists and answers that one person may see. It is pure.
//
// Every decision is made with all the bindings. Only afterwards are those outside the person's names taken out.
package whocan

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

// Catalog is one read of a cluster, indexed. It is safe for concurrent use.
type Catalog struct {
	State *kafka.State
	Index *authz.Index
	// These sort when they are first needed, since an answer needs neither.
	listing func() *listing
	topics  func() []string
}

// New indexes a state. It takes over the work of an earlier catalog, which may be nil, as far as that still holds.
func New(state *kafka.State, settings kafka.Authorizer, earlier *Catalog) *Catalog {
	sameSettings := earlier != nil && reflect.DeepEqual(earlier.Index.Settings(), settings)
	if sameSettings && earlier.State == state {
		return earlier
	}
	acls := state.ACLs
	c := &Catalog{State: state, topics: sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(state.Topics)) })}
	if sameSettings && maps.Equal(earlier.State.ACLs, acls) {
		c.Index, c.listing = earlier.Index, earlier.listing
		return c
	}
	c.Index = authz.NewIndex(acls, settings)
	c.listing = sync.OnceValue(func() *listing { return newListing(acls) })
	return c
}

// View is a catalog for someone who may see some names.
type View struct {
	*Catalog
	covered grants.Names
	partial bool
}

// For makes a person's view.
func (c *Catalog) For(covered grants.Names) View {
	return View{c, covered, !covered.Cover(grants.All)}
}

// Sees reports whether the person's names cover all that a pattern matches.
func (v View) Sees(r kafka.Resource) bool {
	return !v.partial || v.covered.Cover(grants.NameOf(r))
}

// seen leaves its argument as it is.
func (v View) seen(acls []kafka.ACL) []kafka.ACL {
	if !v.partial {
		return acls
	}
	return keep(acls, func(acl kafka.ACL) bool { return v.Sees(acl.Resource) })
}

// eachSeen visits, by principal, the bindings that the person sees. They are the catalog's own.
func (v View) eachSeen(visit func(*kafka.ACL)) {
	acls := v.listing().acls
	for i := range acls {
		if !v.partial || v.Sees(acls[i].Resource) {
			visit(&acls[i])
		}
	}
}

func (v View) seenTopics() []string {
	if !v.partial {
		return v.topics()
	}
	return keep(v.topics(), v.covered.Cover)
}

// Basis is what an answer or a list rests on.
type Basis struct {
	ReadAt time.Time
	// Login is who the cluster takes the console for.
	Login        string
	NoAuthorizer bool
	// Prefixes are the person's, if their grants don't cover all names.
	Prefixes []string
	// Caveat is a sentence if the cluster's authorizer is not one of Kafka's own.
	Caveat string
}

// Partial reports whether the person's grants hide anything.
func (b Basis) Partial() bool {
	return len(b.Prefixes) > 0
}

// Basis describes the read.
func (v View) Basis() Basis {
	basis := Basis{ReadAt: v.State.ReadAt, Login: v.State.Principal, NoAuthorizer: v.State.ACLAccess == kafka.ACLsNoAuthorizer}
	if v.partial {
		basis.Prefixes = v.covered.Prefixes()
	}
	if settings := v.Index.Settings(); settings.IsForeign() {
		basis.Caveat = "The cluster's authorizer is " + kafka.Visible(settings.Class) + ", and its answers may differ from these, which are those of Kafka's StandardAuthorizer."
	}
	return basis
}

// lacksTopic is a sentence if the list of topics lacks the resource.
func (v View) lacksTopic(kind kafka.ResourceType, name string) string {
	if _, listed := v.State.Topics[name]; listed || kind != kafka.ResourceTopic || name == kafka.Wildcard {
		return ""
	}
	if err := kafka.CheckTopicName(name); err != nil {
		return "No topic can be named " + usertext.Quote(name) + ": " + err.Error() + "."
	}
	return "The console's list of topics lacks " + name + ": it doesn't exist, or " + kafka.Visible(v.State.Principal) + " may not describe it. ACLs hold for its name all the same."
}

// PageSize is the most items of a Page.
const PageSize = 50

// Page is a part of a list.
type Page[T any] struct {
	Items []T
	// Total counts the whole list. Number starts at 1.
	Total, Number int
}

// Pages counts the list's pages.
func (p Page[T]) Pages() int {
	return (p.Total + PageSize - 1) / PageSize
}

// pageOf gives the nearest page that there is. It copies the items, which may be the catalog's own.
func pageOf[T any](items []T, number int) Page[T] {
	page := Page[T]{Total: len(items)}
	page.Number = max(1, min(number, page.Pages()))
	page.Items = slices.Clone(items[(page.Number-1)*PageSize : min(page.Number*PageSize, len(items))])
	return page
}

// Window is a part of a list at any place and of any length, where a page has a number.
type Window struct{ Offset, Limit int }

// windowOf gives a Page with no Number, which is empty past the list's end. It copies the items too.
func windowOf[T any](items []T, window Window) Page[T] {
	rest := items[min(max(window.Offset, 0), len(items)):]
	return Page[T]{Items: slices.Clone(rest[:min(max(window.Limit, 0), len(rest))]), Total: len(items)}
}

func convert[S, T any](page Page[S], each func(S) T) Page[T] {
	converted := Page[T]{Items: make([]T, len(page.Items)), Total: page.Total, Number: page.Number}
	for i, item := range page.Items {
		converted.Items[i] = each(item)
	}
	return converted
}

func keep[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// searchFor ignores letter case, and the spaces around the text.
func searchFor(text string) func(name string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	return func(name string) bool { return text == "" || strings.Contains(strings.ToLower(name), text) }
}
