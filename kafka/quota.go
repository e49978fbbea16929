package kafka

import (
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// QuotaKey is what a quota limits, as a spec spells it. A key that Apache Kafka lacks keeps the broker's spelling.
type QuotaKey string

// The last is for addresses, and the others for users and client ids.
const (
	ProducerByteRate       QuotaKey = "producer-byte-rate"
	ConsumerByteRate       QuotaKey = "consumer-byte-rate"
	RequestPercentage      QuotaKey = "request-percentage"
	ControllerMutationRate QuotaKey = "controller-mutation-rate"
	ConnectionCreationRate QuotaKey = "connection-creation-rate"
)

// ClientQuotaKeys lists the keys of users and client ids.
func ClientQuotaKeys() []QuotaKey {
	return []QuotaKey{ProducerByteRate, ConsumerByteRate, RequestPercentage, ControllerMutationRate}
}

// QuotaKeys lists all of Apache Kafka's keys.
func QuotaKeys() []QuotaKey {
	return append(ClientQuotaKeys(), ConnectionCreationRate)
}

// QuotaValues are limits, which Kafka holds as floats even where it wants whole numbers.
type QuotaValues map[QuotaKey]float64

// Keys lists them in the order of QuotaKeys, and then any others.
func (v QuotaValues) Keys() []QuotaKey {
	return keysInOrder(v)
}

func keysInOrder[T any](v map[QuotaKey]T) []QuotaKey {
	known := QuotaKeys()
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(key QuotaKey) bool { return slices.Contains(known, key) })
	return append(slices.DeleteFunc(known, func(key QuotaKey) bool { _, set := v[key]; return !set }), others...)
}

// QuotaText writes a limit. Equal limits have equal texts, and a spec reads the text as the same limit.
func QuotaText(value float64) string {
	switch {
	case value == math.MaxInt64:
		// As a float, the largest whole number that Kafka takes is one larger.
		return strconv.FormatInt(math.MaxInt64, 10)
	case value > math.MaxInt64 || value < 1e-6:
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// QuotaName is one part of an entity: a name, the default for all names, or, as the zero value, not a part of it.
type QuotaName struct {
	Name    string `json:"name,omitempty"`
	Default bool   `json:"default,omitempty"`
}

// IsSet reports whether the entity has this part.
func (n QuotaName) IsSet() bool {
	return n != QuotaName{}
}

// The types of an entity's parts, as Kafka and specs spell them.
const (
	QuotaUser     = "user"
	QuotaClientID = "client-id"
	QuotaIP       = "ip"
)

// QuotaEntity is whom a quota is for: a user, a client id, both, or an address.
type QuotaEntity struct {
	User     QuotaName `json:"user,omitzero"`
	ClientID QuotaName `json:"client_id,omitzero"`
	IP       QuotaName `json:"ip,omitzero"`
	// Foreign has, in words, the parts that Apache Kafka wouldn't take. They keep such an entity apart from all that a spec can name.
	Foreign string `json:"foreign,omitempty"`
}

// QuotaPart is a part that an entity has.
type QuotaPart struct {
	Type string
	QuotaName
}

// Parts lists them, without the foreign ones.
func (e QuotaEntity) Parts() []QuotaPart {
	all := []QuotaPart{{QuotaUser, e.User}, {QuotaClientID, e.ClientID}, {QuotaIP, e.IP}}
	return slices.DeleteFunc(all, func(part QuotaPart) bool { return !part.IsSet() })
}

// With is the entity with one more part.
func (e QuotaEntity) With(part QuotaPart) QuotaEntity {
	field := map[string]*QuotaName{QuotaUser: &e.User, QuotaClientID: &e.ClientID, QuotaIP: &e.IP}[part.Type]
	if field != nil && part.IsSet() {
		*field = part.QuotaName
	} else {
		e.Foreign = strings.TrimPrefix(e.Foreign+", "+part.String(), ", ")
	}
	return e
}

func (p QuotaPart) String() string {
	switch {
	case p.Default:
		return "default " + Visible(p.Type)
	case strings.Contains(p.Name, " "):
		// It could otherwise read as two parts.
		return Visible(p.Type) + " " + strconv.Quote(p.Name)
	}
	return Visible(p.Type) + " " + Visible(p.Name)
}

// String is the entity in words, such as "user alice, default client-id". No two have the same.
func (e QuotaEntity) String() string {
	var words []string
	for _, part := range e.Parts() {
		words = append(words, part.String())
	}
	if e.Foreign != "" {
		words = append(words, e.Foreign)
	}
	return strings.Join(words, ", ")
}

// Key names an entity in the ownership table, so its form must stay. A default has the empty name, which nothing else can.
func (e QuotaEntity) Key() string {
	key := url.Values{}
	for _, part := range e.Parts() {
		key.Set(part.Type, part.Name)
	}
	if e.Foreign != "" {
		key.Set("foreign", e.Foreign)
	}
	return key.Encode()
}

// ParseQuotaKey reverses the Key of an entity that a spec can name.
func ParseQuotaKey(key string) (QuotaEntity, error) {
	var entity QuotaEntity
	parts, err := url.ParseQuery(key)
	for kind := range parts {
		entity = entity.With(QuotaPart{kind, QuotaName{Name: parts.Get(kind), Default: parts.Get(kind) == ""}})
	}
	if err != nil || key == "" || entity.Foreign != "" || entity.Key() != key {
		return QuotaEntity{}, fmt.Errorf("%q is not the key of a quota", key)
	}
	return entity, nil
}

// Quota is the limits of one entity.
type Quota struct {
	QuotaEntity
	Values QuotaValues `json:"values,omitempty"`
}

// QuotaAccess says whether State.Quotas can be believed.
type QuotaAccess string

// Only QuotasListed means that an empty set is "no quotas".
const (
	QuotasNotRead     QuotaAccess = ""
	QuotasListed      QuotaAccess = "listed"
	QuotasDenied      QuotaAccess = "denied"
	QuotasUnsupported QuotaAccess = "unsupported"
)
