package kafka

import (
	"cmp"
	"strings"
	"time"
)

// Registry is a cluster's Schema Registry, with all about it that may be shown.
type Registry struct {
	URLs []string
	// Login says how the console logs in, without the secret.
	Login  string
	Status Status
	// Problem says why it can't be read.
	Problem   string
	CheckedAt time.Time
}

// SubjectVersion names a version of a subject.
type SubjectVersion struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// CompareSubjectVersions orders by subject, and then by version.
func CompareSubjectVersions(a, b SubjectVersion) int {
	return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
}

// RegisteredSchema is a version of a subject, with its schema.
type RegisteredSchema struct {
	SubjectVersion
	ID int `json:"id"`
	Schema
}

// CompatibilityLevel is the rule that a subject's new versions must keep, as a registry writes it.
type CompatibilityLevel string

// CompatibilityLevels are all that there are.
var CompatibilityLevels = []CompatibilityLevel{"NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"}

// Transitive reports whether a new version is compared with all before it, rather than with the latest.
func (l CompatibilityLevel) Transitive() bool {
	return strings.HasSuffix(string(l), "_TRANSITIVE")
}

// SubjectCompatibility is the level that holds for a subject.
type SubjectCompatibility struct {
	Level CompatibilityLevel `json:"level"`
	// Own is false if the level is the registry's default.
	Own bool `json:"own"`
}

// SchemaVerdict is a registry's word on whether a schema may be a subject's next version.
type SchemaVerdict struct {
	Compatible bool
	// Reasons are the registry's own words. Not every registry gives any.
	Reasons []string
}

// ListedSubject is a subject with its latest version. Version is 0 if that couldn't be read.
type ListedSubject struct {
	Name        string
	Version, ID int
	Type        SchemaType
}

// RegistryLogin is a way to log in to a registry. A client certificate can go with each.
type RegistryLogin string

// The ways.
const (
	NoRegistryLogin RegistryLogin = "none"
	BasicLogin      RegistryLogin = "basic"
	BearerLogin     RegistryLogin = "bearer"
)

// RegistrySettings are what a registry's form may show. Without URLs, the cluster has none.
type RegistrySettings struct {
	URLs     []string
	Login    RegistryLogin
	Username string
	// Authorities and Certificate are PEM.
	Authorities, Certificate string
	// These say which secrets there are.
	HasPassword, HasToken, HasKey bool
}

// RegistryTrial is how a test of a registry's settings went.
type RegistryTrial struct {
	Status   Status
	Problem  string
	Subjects int
}
