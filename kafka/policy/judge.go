package policy

import (
	"fmt"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// Input is all that a judgement depends on.
type Input struct {
	Steps []plan.Step
	// Topics are the cluster's, read with their configs where a step names them.
	Topics   map[string]kafka.Topic
	Defaults Defaults
	// Desired and Places give the findings their lines.
	Desired spec.Desired
	Places  spec.Places
	// Former are the topics that a spec has had on the cluster. One that is created again keeps its name.
	Former map[string]bool
}

// mostNotes keeps the adoption of a whole cluster from listing all that was ever wrong with it.
const mostNotes = 50

type judge struct {
	Input
	rules    Set
	findings kafka.Findings
	notes    int
	// reported keeps an ACL entry with many operations and hosts to one finding.
	reported map[kafka.Finding]bool
}

// Judge finds what steps would break. A breach that the cluster has already, and that they don't worsen, is only a note.
func (s Set) Judge(in Input) kafka.Findings {
	if len(s) == 0 {
		return nil
	}
	j := judge{Input: in, rules: s, reported: map[kafka.Finding]bool{}}
	j.judgeTopics()
	j.judgeAccess()
	j.judgeStreams()
	if j.notes > mostNotes {
		j.findings.Add(kafka.Note, kafka.Position{}, "not listed: %s on policies, none of which blocks this", usertext.Count(j.notes-mostNotes, "more note")).Ground = kafka.Breach
	}
	return j.findings
}

// site is a rule and an object that it is held against.
type site struct {
	*Rule
	subject string
	at      kafka.Position
}

func (r *Rule) advise(words string) string {
	if r.Message == "" {
		return words
	}
	return words + ". " + r.Message
}

// breach reads "<fact>, but policy <name> <asks>". An old one is a note.
func (j *judge) breach(s site, old bool, fact, asks string) {
	words := fmt.Sprintf("%s, but policy %q %s", fact, s.Name, asks)
	if old {
		j.report(s, kafka.Note, words+"; it broke that before, and this makes it no worse")
	} else {
		j.report(s, s.Severity, s.advise(words))
	}
}

func (j *judge) report(s site, severity kafka.Severity, message string) {
	finding := kafka.Finding{Severity: severity, Message: message, Position: s.at, Ground: kafka.Breach, Subject: s.subject, Rule: s.Name}
	if j.reported[finding] {
		return
	}
	j.reported[finding] = true
	if severity == kafka.Note {
		if j.notes++; j.notes > mostNotes {
			return
		}
	}
	j.findings = append(j.findings, finding)
}

func (j *judge) judgeTopics() {
	entries := make(map[string]kafka.Position, len(j.Desired.Topics))
	for _, topic := range j.Desired.Topics {
		entries[topic.Name] = topic.Position
	}
	for _, edit := range editsOf(j.Steps, j.Topics, j.Defaults) {
		for i := range j.rules {
			if rule := &j.rules[i]; rule.covers(edit.name) {
				j.judgeTopic(edit, func(key string) site { return site{rule, edit.name, j.Places.Of(entries[edit.name], key)} })
			}
		}
	}
}

func (j *judge) judgeTopic(edit *topicEdit, at func(key string) site) {
	named := at("name")
	if named.Protected {
		if key, how := edit.loss(); how != "" {
			j.breach(at(key), false, "this "+how, "protects its records")
		}
	}
	if edit.deletes && !edit.creates {
		return
	}
	if named.TopicNames != nil && !named.TopicNames.Match(edit.name) {
		isNew := edit.creates && !edit.deletes && !j.Former[edit.name]
		j.breach(named, !isNew, "a topic is named "+edit.name, "asks for names that match "+named.TopicNames.String())
	}
	for _, bound := range named.Bounds {
		j.judgeBound(edit, bound, at(bound.Field))
	}
}

func (j *judge) judgeBound(edit *topicEdit, bound Bound, at site) {
	field := bound.Field
	before, after := inEffect(field, edit.before), inEffect(field, edit.after)
	old := !edit.creates && before == after
	if bound.Required && !after.set {
		j.breach(at, !edit.creates && !before.set, "topic "+edit.name+" has no "+field+" of its own", "requires one")
		// The value that it inherits is beside the point, unless it is new and the missing one is not.
		if edit.creates || before.set || old {
			return
		}
	}
	switch {
	case !bound.limitsValue(), after.known && bound.allows(after.text):
	case after.known:
		verb := " would have "
		if old && edit.fields[field].After == nil {
			verb = " has "
		}
		j.breach(at, before.known && bound.noWorse(before.text, after.text) && !edit.lowersSome(bound),
			"topic "+edit.name+verb+field+" "+inWords(field, after.text)+edit.origin(field), "says that it must be "+bound.wants())
	case old, j.Defaults.Absent[field]:
		j.report(at, kafka.Note, fmt.Sprintf("policy %q bounds %s, which this cluster doesn't have, so topic %s was not checked for it", at.Name, field, edit.name))
	default:
		j.breach(at, false, "topic "+edit.name+" would get the broker's default for "+field+", which can't be read",
			"says that it must be "+bound.wants()+"; give the topic a value of its own")
	}
}

// lowersSome is for a topic whose partitions differ: its replication factor is that of the poorest, and the others can still lose replicas.
func (e *topicEdit) lowersSome(bound Bound) bool {
	written := e.fields[bound.Field].After
	return bound.Field == spec.ReplicationFactor && written != nil && !bound.noWorse(strconv.Itoa(max(e.live.MostReplicas, e.live.ReplicationFactor)), written.Text)
}

// origin says where a value comes from, if the spec doesn't show it.
func (e *topicEdit) origin(field string) string {
	_, named := e.named[field]
	switch after := e.after(field); {
	case after.text == "-2" && followed[field] != "":
		return " by following " + followed[field]
	case !after.set:
		return " from the broker's default"
	case e.deletes && !named:
		return " carried over from the old topic"
	}
	return ""
}
