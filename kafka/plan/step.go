package plan

import (
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
)

// Action is what a step does.
type Action string

// Adopt and Release change only who owns an object; the others write to the cluster, or to the console's streams.
const (
	Create        Action = "create"
	Alter         Action = "alter"
	AddPartitions Action = "add-partitions"
	Delete        Action = "delete"
	Adopt         Action = "adopt"
	Release       Action = "release"
)

// These are the actions of a cut-over and of a reopening.
const (
	Drain     Action = "drain"
	Stop      Action = "stop"
	CarryOver Action = "carry-over"
	Keep      Action = "keep"
	CutOver   Action = "cut-over"
	Reopen    Action = "reopen"
)

// Kind is the sort of object that a step is about.
type Kind string

// The kinds.
const (
	KindTopic  Kind = "topic"
	KindACL    Kind = "acl"
	KindQuota  Kind = "quota"
	KindStream Kind = "stream"
	KindGroup  Kind = "group"
)

// Step is one thing to do to one object. It succeeds or fails whole. Its JSON is stored and
// hashed, so a new field must be left out when it is empty.
type Step struct {
	Action Action `json:"action"`
	Kind   Kind   `json:"kind"`
	// Name is the topic's or the stream's name, or the binding or the quota's entity in words.
	Name string     `json:"name"`
	ACL  *kafka.ACL `json:"acl,omitempty"`
	// Stream is the definition that the step leaves, or that it deletes. Was is the one that an alter replaces.
	Stream *kafka.Stream `json:"stream,omitempty"`
	Was    *kafka.Stream `json:"was,omitempty"`
	// Quota is whom a quota is for. Disowns marks a step after which the spec owns nothing of it.
	Quota   *kafka.QuotaEntity `json:"quota,omitempty"`
	Disowns bool               `json:"disowns,omitempty"`
	// Schema is set for a step on a subject.
	Schema *SubjectStep `json:"schema,omitempty"`
	// TopicID is the topic that was there when the plan was made.
	TopicID string `json:"topic_id,omitempty"`
	// Recreate marks both halves of a replacement: the delete and the create.
	Recreate bool `json:"recreate,omitempty"`
	// Gone marks the release of a binding that the cluster no longer has.
	Gone bool `json:"gone,omitempty"`
	// Fields are the values that the step changes.
	Fields []Field `json:"fields,omitempty"`
	// Owns are the topic's or the quota's fields that become the spec's, with their values. Releases are
	// those that stop being the spec's.
	Owns     map[string]string `json:"owns,omitempty"`
	Releases []string          `json:"releases,omitempty"`
	// Says is what a step of a change without a spec does, in plain words.
	Says string `json:"says,omitempty"`
	// Returns are the turning points from which the step has its stream start.
	Returns []kafka.TurningPoint `json:"returns,omitempty"`
	// Credential is set for a SCRAM user or a delegation token.
	Credential *Credential `json:"credential,omitempty"`
	// Group is set for the reset or the deletion of one.
	Group *GroupStep `json:"group,omitempty"`
	// Throttle is set for a reassignment that copies replicas: bytes a second, or 0 for no limit. AfterMove marks a step that waits for one.
	Throttle  *int64 `json:"throttle,omitempty"`
	AfterMove bool   `json:"after_move,omitempty"`
}

// Field is a topic's partitions, its replication factor or one config, or a key of a stream or a quota. A nil value is not set.
type Field struct {
	Name   string `json:"name"`
	Before *Value `json:"before,omitempty"`
	After  *Value `json:"after,omitempty"`
}

// Value is a field's value.
type Value struct {
	Text string `json:"text"`
	// Inherited marks a value that comes from the broker, and is not set on the topic.
	Inherited bool `json:"inherited,omitempty"`
}

// IsConfig tells a config from the topic's shape.
func (f Field) IsConfig() bool {
	return f.Name != spec.Partitions && f.Name != spec.ReplicationFactor
}

func fieldNamed(fields []Field, name string) (Field, bool) {
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
	if i < 0 {
		return Field{}, false
	}
	return fields[i], true
}

// Phase orders steps. A failure in one phase skips all later ones.
type Phase int

// DENY comes first and goes last, so that access is never wider on the way than at either end.
// A stream ends before its topics do, and starts once they and its access are there.
const (
	PhaseDeleteStreams Phase = iota
	PhaseDeleteTopics
	// PhaseDeleteReplaced comes apart, so that another delete that fails leaves these topics whole.
	PhaseDeleteReplaced
	PhaseWriteTopics
	PhaseCreateDeny
	PhaseCreateAllow
	PhaseDeleteAllow
	PhaseDeleteDeny
	// PhaseWriteQuotas comes first, so that a client whose limit moves to another entry is never without one.
	PhaseWriteQuotas
	// PhaseDeleteQuotas has every step that removes a limit, also if its entry stays.
	PhaseDeleteQuotas
	// PhaseWriteSchemas keeps the order of its steps, since one may need another's version or level.
	PhaseWriteSchemas
	PhaseDeleteSchemas
	PhaseWriteStreams
	PhaseOwnership
	// PhaseMove can take hours, so only what depends on it comes later.
	PhaseMove
	PhaseAfterMove
)

// Phase is when the step runs.
func (s Step) Phase() Phase {
	switch {
	case !s.Writes():
		return PhaseOwnership
	case s.Action == Reassign:
		return PhaseMove
	case s.AfterMove:
		return PhaseAfterMove
	case s.DeletesSubject():
		return PhaseDeleteSchemas
	case s.Kind == KindSchema:
		return PhaseWriteSchemas
	case s.Kind == KindQuota && slices.ContainsFunc(s.Fields, func(f Field) bool { return f.After == nil }):
		return PhaseDeleteQuotas
	case s.Kind == KindQuota:
		return PhaseWriteQuotas
	case s.Kind == KindStream && s.Action == Delete:
		return PhaseDeleteStreams
	case s.Kind == KindStream, s.Kind == KindGroup, s.Credential != nil:
		return PhaseWriteStreams
	case s.Destructive() && s.Recreate:
		return PhaseDeleteReplaced
	case s.Destructive():
		return PhaseDeleteTopics
	case s.Kind == KindTopic:
		return PhaseWriteTopics
	case s.Action == Create && s.ACL.Permission == kafka.Deny:
		return PhaseCreateDeny
	case s.Action == Create:
		return PhaseCreateAllow
	case s.ACL.Permission == kafka.Allow:
		return PhaseDeleteAllow
	}
	return PhaseDeleteDeny
}

// Writes reports whether the step changes more than ownership.
func (s Step) Writes() bool {
	return s.Action != Adopt && s.Action != Release
}

// Calls reports whether the step is a call to the cluster. Any other is done in the transaction that journals it.
func (s Step) Calls() bool {
	return s.Writes() && s.Kind != KindStream
}

// LeavesStream reports whether the step, once done, leaves a stream to look at.
func (s Step) LeavesStream() bool {
	return s.Kind == KindStream && slices.Contains([]Action{Create, Alter, CutOver, Reopen}, s.Action)
}

// Destructive reports whether the step deletes data.
func (s Step) Destructive() bool {
	return s.Kind == KindTopic && s.Action == Delete
}

// Subject is the name of the topic or the stream, or of the resource that the binding is about.
func (s Step) Subject() string {
	if s.ACL != nil {
		return s.ACL.Name
	}
	return s.Name
}

// Needs is the name that a person's grants must cover to see, propose, approve or apply the step.
// For a stream it is what all its AllNeeds start with.
func (s Step) Needs() string {
	switch {
	case s.ACL != nil:
		return grants.NameOf(s.ACL.Resource)
	case s.Kind == KindQuota:
		return grants.All
	case s.Stream != nil:
		return grants.CommonPrefix(s.AllNeeds())
	case s.Credential != nil:
		return grants.All
	}
	return s.Name
}

// AllNeeds lists the names on the plan's cluster that the step touches. Those of a stream are its copies and groups, before and after.
func (s Step) AllNeeds() []string {
	if s.Group != nil {
		return append(s.Group.TopicNames(), s.Name)
	}
	if s.Schema != nil {
		return s.schemaNeeds()
	}
	if s.Stream == nil {
		return []string{s.Needs()}
	}
	names := grants.NamesOf(*s.Stream).Written()
	if s.Was != nil {
		names = append(names, grants.NamesOf(*s.Was).Written()...)
	}
	return names
}

func (s Step) String() string {
	switch {
	case s.Kind == KindACL:
		return string(s.Action) + " ACL " + s.Name
	case s.Kind == KindQuota:
		return string(s.Action) + " the quota of " + s.Name
	case s.Kind == KindSchema:
		return s.schemaString()
	case s.Action == AddPartitions:
		return "add partitions to topic " + s.Name
	case s.AfterMove:
		return "alter topic " + s.Name + " after its move"
	case s.Kind == KindGroup:
		return string(s.Action) + " group " + kafka.Visible(s.Name)
	case s.Credential != nil:
		return s.credentialString()
	}
	return string(s.Action) + " " + string(s.Kind) + " " + s.Name
}

// Count is the number that the step gives to partitions or the replication factor, or 0.
func (s Step) Count(name string) int {
	for _, field := range s.Fields {
		if field.Name == name && field.After != nil {
			count, _ := strconv.Atoi(field.After.Text)
			return count
		}
	}
	return 0
}

// Configs are the overrides that the step sets, and those that it removes.
func (s Step) Configs() (set map[string]string, remove []string) {
	set = map[string]string{}
	for _, field := range s.Fields {
		switch {
		case !field.IsConfig():
		case field.After == nil:
			remove = append(remove, field.Name)
		default:
			set[field.Name] = field.After.Text
		}
	}
	return set, remove
}

// ScopeOf is what must be read to see whether steps have taken effect.
func ScopeOf(steps []Step) kafka.Scope {
	var scope kafka.Scope
	for _, step := range steps {
		scope.ACLs = scope.ACLs || step.Kind == KindACL
		scope.Quotas = scope.Quotas || step.Kind == KindQuota
		if step.Kind == KindTopic {
			scope.Topics = append(scope.Topics, step.Name)
		}
	}
	return scope
}
