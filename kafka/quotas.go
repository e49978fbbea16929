package kafka

import (
	"maps"
	"slices"
	"strings"
)

// Quotas are all of a cluster's. No entity is there without a value.
type Quotas map[QuotaEntity]QuotaValues

// Sorted lists them in the order of their words, which puts a user's entries together.
func (q Quotas) Sorted() []Quota {
	byWords := make(map[string]Quota, len(q))
	for entity, values := range q {
		byWords[entity.String()] = Quota{entity, values}
	}
	sorted := make([]Quota, 0, len(q))
	for _, words := range slices.Sorted(maps.Keys(byWords)) {
		sorted = append(sorted, byWords[words])
	}
	return sorted
}

// Limit is a value that holds for a client, and the entry that it comes from.
type Limit struct {
	Value float64
	From  QuotaEntity
}

// Limits has no key for which there is no limit.
type Limits map[QuotaKey]Limit

// Keys lists them as QuotaValues.Keys does.
func (l Limits) Keys() []QuotaKey {
	return keysInOrder(l)
}

// Unlisted stands for a user or a client id that no entry names.
var Unlisted = QuotaName{Default: true}

// LimitsOf is what a broker enforces on a user's client. Each key is looked up on its own, and the
// first entry that has it decides. A zero clientID is an empty one, for which brokers skip every entry with a client id.
func (q Quotas) LimitsOf(user, clientID QuotaName) Limits {
	all := QuotaName{Default: true}
	order := []QuotaEntity{
		{User: user, ClientID: clientID}, {User: user, ClientID: all}, {User: user},
		{User: all, ClientID: clientID}, {User: all, ClientID: all}, {User: all},
		{ClientID: clientID}, {ClientID: all},
	}
	if !clientID.IsSet() {
		order = []QuotaEntity{{User: user}, {User: all}}
	}
	limits := Limits{}
	for _, entity := range slices.Backward(order) {
		for key, value := range q[entity] {
			limits[key] = Limit{value, entity}
		}
	}
	return limits
}

// ClientLimits are those of a user's clients with one client id, which may be Unlisted or empty.
type ClientLimits struct {
	ClientID QuotaName
	Limits   Limits
}

// LimitsOfUser starts with the limits of any Unlisted client id. Each client id that has others follows, and last the empty one if it does.
func (q Quotas) LimitsOfUser(user QuotaName) []ClientLimits {
	var ids []QuotaName
	for entity := range q {
		if entity.ClientID.Name != "" && (entity.User.Name == "" || entity.User == user) {
			ids = append(ids, entity.ClientID)
		}
	}
	slices.SortFunc(ids, func(a, b QuotaName) int { return strings.Compare(a.Name, b.Name) })
	all := []ClientLimits{{Unlisted, q.LimitsOf(user, Unlisted)}}
	for _, id := range append(slices.Compact(ids), QuotaName{}) {
		if limits := q.LimitsOf(user, id); !maps.EqualFunc(limits, all[0].Limits, func(a, b Limit) bool { return a.From == b.From }) {
			all = append(all, ClientLimits{id, limits})
		}
	}
	return all
}

// QuotaUserOf is a principal's name as quotas have it: without its type.
func QuotaUserOf(principal string) QuotaName {
	if principal == Everyone {
		return Unlisted
	}
	_, name, _ := strings.Cut(principal, ":")
	return QuotaName{Name: name}
}

// QuotaListing is a cluster's quotas as a page shows them.
type QuotaListing struct {
	Access QuotaAccess
	// Principal is the console's login.
	Principal string
	Quotas    Quotas
	// Owners has each entity that a spec owns, with those of its specs that the person may know of.
	Owners map[QuotaEntity][]string
}
