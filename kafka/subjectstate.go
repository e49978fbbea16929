package kafka

import (
	"errors"
	"strings"
	"unicode"
)

// CheckSubject says why a text can't be a subject's name.
func CheckSubject(name string) error {
	switch {
	case name == "":
		return errors.New("it is empty")
	case name != strings.TrimSpace(name):
		return errors.New("it starts or ends with a space")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("it has a control character")
	case name == "." || name == "..":
		return errors.New("it can't be part of a registry's address")
	case name == "__GLOBAL" || name == "__EMPTY" || name == Wildcard:
		return errors.New("registries keep that name for themselves")
	case strings.HasPrefix(name, ":.:") || strings.HasPrefix(name, ":*:"):
		return errors.New("registries take it for another subject; leave out the " + name[:3])
	case strings.HasPrefix(name, ":."):
		// A level for a context alone would hold for all its subjects.
		if _, inContext, _ := strings.Cut(name[2:], ":"); inContext == "" || inContext == "__GLOBAL" || inContext == "__EMPTY" {
			return errors.New("it stands for a whole context of a registry")
		}
	}
	return nil
}

// SubjectStates is what a cluster's registry held of some subjects at one time.
type SubjectStates struct {
	// Registry tells one registry from another. It is empty if the cluster has none.
	Registry string
	// Problem is why the registry couldn't be read at all.
	Problem string
	// Default is the level of a subject that has none of its own. It is empty if the login may not read it.
	Default CompatibilityLevel
	ByName  map[string]SubjectState
}

// SubjectState is one subject. It exists if it has versions; soft-deleted ones are left out.
type SubjectState struct {
	// Problem is why it couldn't be read. Nothing else is then known.
	Problem  string
	Versions []int
	// Latest and ID are of the highest version.
	Latest Schema
	ID     int
	// Level is its own, or empty.
	Level CompatibilityLevel
	// Referrers are the other subjects that refer to it. They are read only for one that is to be deleted.
	Referrers []string
	// Trial is set for a subject that a spec declares.
	Trial *SchemaTrial
}

// SchemaTrial is what a registry says of a declared schema. All is zero if it couldn't be asked yet, for a reference that isn't there.
type SchemaTrial struct {
	// Version is the one that has this schema already, or 0.
	Version int
	// Judged is set if there is a verdict, which is under the level in force.
	Judged, Compatible bool
	Messages           []string
	// Invalid is the registry's reason for not taking the text as a schema.
	Invalid string
}

// Version is the latest, or 0 if the subject doesn't exist.
func (s SubjectState) Version() int {
	if len(s.Versions) == 0 {
		return 0
	}
	return s.Versions[len(s.Versions)-1]
}

// Unread says why nothing is known of a subject, or is empty.
func (s SubjectStates) Unread(subject string) string {
	state, read := s.ByName[subject]
	switch {
	case s.Problem != "":
		return s.Problem
	case s.Registry == "":
		return "the cluster has no Schema Registry"
	case !read:
		return "it was not read"
	}
	return state.Problem
}
