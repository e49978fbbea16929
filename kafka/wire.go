package kafka

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// Enum maps one of the protocol's enums, whose ids count up from first. The metadata log uses the same ids.
type Enum[S ~string] struct {
	first int8
	words []S
}

// The enums of ACLs and credentials.
var (
	WireResourceTypes   = Enum[ResourceType]{2, ResourceTypes()}
	WireOperations      = Enum[Operation]{2, Operations()}
	WirePatterns        = Enum[Pattern]{3, []Pattern{Literal, Prefixed}}
	WirePermissions     = Enum[Permission]{2, []Permission{Deny, Allow}}
	WireScramMechanisms = Enum[ScramMechanism]{1, ScramMechanisms()}
)

// Word keeps the ids of a later Kafka apart from each other and from the known ones.
func (e Enum[S]) Word(id int8) S {
	if i := int(id) - int(e.first); i >= 0 && i < len(e.words) {
		return e.words[i]
	}
	return S(fmt.Sprintf("unknown-%d", id))
}

// ID gives an unknown word UNKNOWN, which brokers refuse. It must never give ANY, which matches all.
func (e Enum[S]) ID(word S) int8 {
	i := slices.Index(e.words, word)
	if i < 0 {
		return 0
	}
	return e.first + int8(i) //nolint:gosec // The lists are short.
}

// TopicIDText is an id as Kafka's tools print it. It is empty for a broker that has no ids.
func TopicIDText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// ParseTopicID reads an id as Kafka's tools print it.
func ParseTopicID(text string) (id [16]byte, ok bool) {
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(decoded) != len(id) {
		return id, false
	}
	return [16]byte(decoded), true
}

// Wire is the key as brokers spell it.
func (k QuotaKey) Wire() string {
	if slices.Contains(QuotaKeys(), k) {
		return strings.ReplaceAll(string(k), "-", "_")
	}
	return string(k)
}

// QuotaKeyOf reverses Wire.
func QuotaKeyOf(wire string) QuotaKey {
	if key := QuotaKey(strings.ReplaceAll(wire, "_", "-")); key.Wire() == wire {
		return key
	}
	return QuotaKey(wire)
}

// QuotaPartOf takes a null name, which is the default.
func QuotaPartOf(kind string, name *string) QuotaPart {
	if name == nil {
		return QuotaPart{Type: kind, QuotaName: QuotaName{Default: true}}
	}
	return QuotaPart{Type: kind, QuotaName: QuotaName{Name: *name}}
}
