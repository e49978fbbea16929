package policy

import (
	"fmt"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// Sentence is one thing that a rule asks, in plain words. The patterns, if any, follow the words.
type Sentence struct {
	Words    string
	Patterns Patterns
}

func (s Sentence) String() string {
	if s.Patterns == nil {
		return s.Words
	}
	return s.Words + " " + s.Patterns.String()
}

// Says is what the rule asks of the names that it covers.
func (r *Rule) Says() (all []Sentence) {
	say := func(format string, args ...any) { all = append(all, Sentence{Words: fmt.Sprintf(format, args...)}) }
	for _, names := range []Sentence{
		{"A new topic's name must match", r.TopicNames},
		{"A new stream's name must match", r.StreamNames},
		{"A group that gets access, or that a stream carries over, must match", r.GroupNames},
		{"A principal that gets access must match", r.PrincipalNames},
	} {
		if names.Patterns != nil {
			all = append(all, names)
		}
	}
	for _, bound := range r.Bounds {
		what := "A topic's " + bound.Field
		switch bound.Field {
		case spec.Partitions:
			what = "A topic's number of partitions"
		case spec.ReplicationFactor:
			what = "A topic's replication factor"
		}
		switch {
		case !bound.limitsValue():
			say("%s must be set, and not left to the broker.", what)
		case bound.Required:
			say("%s must be set, and be %s.", what, bound.wants())
		default:
			say("%s must be %s.", what, bound.wants())
		}
	}
	if r.NoWildcards {
		say("No ACL may allow everyone (%s). One may deny everyone.", kafka.Everyone)
	}
	if r.Protected {
		say("No topic may be deleted, recreated, or set to keep fewer records.")
	}
	if r.Approvals > 0 {
		say("A change that deletes or recreates a topic, or sets one to keep fewer records, needs %s.", usertext.Count(r.Approvals, "approval"))
	}
	return all
}
