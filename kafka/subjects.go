package kafka

import "strings"

// Subjects is the part of a registry that one person may see.
type Subjects struct {
	// All are sorted by name.
	All []ListedSubject
	// Owners has, by subject, the specs that own it, of those that the person may know of.
	Owners map[string][]string
	// Default is empty if it couldn't be read.
	Default CompatibilityLevel
	// Partial is set if the person's grants cover only some names.
	Partial bool
	Freshness
}

// Subject is a subject with one of its versions, as far as one person may see them.
type Subject struct {
	// RegisteredSchema is the version that was asked for. A reference to a subject outside the person's grants has only its name.
	RegisteredSchema
	// Versions are all, newest first.
	Versions []ListedVersion
	// Compatibility and ReferencedBy can be unknown where the rest isn't, for a login's rights or a registry's age.
	Compatibility Fact[SubjectCompatibility]
	ReferencedBy  Fact[[]SubjectVersion]
	// MoreReferrers is set if not all that refer to it were looked up.
	MoreReferrers bool
	// Owners are the specs that own it, of those that the person may know of. Managed counts the others too.
	Owners  []string
	Managed bool
}

// ListedVersion is a version of a subject. ID is 0 if it wasn't read.
type ListedVersion struct {
	Version, ID int
}

// SchemaWithID is what an id stands for.
type SchemaWithID struct {
	ID int
	Schema
	// Uses are the versions that have it, within a person's grants.
	Uses []SubjectVersion
}

// The parts of a record that have a subject each.
const (
	KeyPart   = "key"
	ValuePart = "value"
)

// SubjectOf names the subject of a topic's keys or values, as serializers do by default.
func SubjectOf(topic, part string) string {
	return topic + "-" + part
}

// TopicOf reverses SubjectOf. It gives nothing for a name of another shape.
func TopicOf(subject string) (topic, part string) {
	for _, part := range []string{KeyPart, ValuePart} {
		if topic, found := strings.CutSuffix(subject, "-"+part); found && CheckTopicName(topic) == nil {
			return topic, part
		}
	}
	return "", ""
}
