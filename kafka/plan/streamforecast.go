package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// StreamRead is what was read for a step that widens a stream.
type StreamRead struct {
	// Problem is why nothing else is set.
	Problem string
	// Had are the topics that the stream has a record of.
	Had map[string]bool
	// Topics are those of the stream that are to join it, and the states cover their CopyScopes.
	Topics              []string
	Source, Destination *kafka.State
	Group               kafka.Group
	// Ranges and Sizes are of the topics on the source, and Held of their copies. Unmeasured is why they are missing, if they are.
	Ranges, Held map[string][]kafka.OffsetRange
	Sizes        map[kafka.TopicPartition]int64
	Unmeasured   string
	Judge        CopyJudge
}

// Joining lists the topics that a step makes join its stream, anew or again.
func (s Step) Joining(source *kafka.State, had map[string]bool) []string {
	topics := CopiedTopics(*s.Stream, source)
	if s.Redirects() {
		return topics
	}
	return s.NewTopics(topics, had)
}

// TakesOver reports whether a step makes its stream go on from the offsets of a group that it didn't have.
func (s Step) TakesOver(group kafka.Group) bool {
	return s.Afresh() && group.Exists
}

// SourceUnread follows the stream's name in the finding about a source that couldn't be read.
const SourceUnread = "can't be checked against its source"

type forecast struct {
	Input
	StreamRead
	steps    []Step
	step     Step
	stream   kafka.Stream
	at       kafka.Position
	findings kafka.Findings
}

// Forecast says what a step of a plan that widens a stream would do, and what stands in its way.
// It is all findings, since the figures move while a change is reviewed.
func Forecast(in Input, p *Plan, step Step, read StreamRead) kafka.Findings {
	f := forecast{Input: in, StreamRead: read, steps: p.Steps, step: step, stream: *step.Stream}
	if i := slices.IndexFunc(in.Desired.Streams, func(s spec.Stream) bool { return s.Name == step.Name }); i >= 0 {
		f.at = in.Desired.Streams[i].Position
	}
	if read.Problem != "" {
		f.refuse(SourceUnread, ": "+read.Problem)
		return f.findings
	}
	f.findings = ClashesBeside(f.stream, StreamsAfter(in.Streams.Existing, p.Steps), in.Streams.CutOver, slices.Collect(maps.Keys(read.Source.Topics)))
	for i := range f.findings {
		f.findings[i].Position = f.at
	}
	// What a stream that can't be made would copy is beside the point.
	if len(f.findings) == 0 && !in.Streams.CutOver[step.Name] {
		f.tellReturns()
		f.checkGroup()
		f.tellBacklog()
		f.tellCopies()
		f.tellGroups()
	}
	return f.findings
}

// tell is for what only those who may see the source are told.
func (f *forecast) tell(severity kafka.Severity, format string, args ...any) *kafka.Finding {
	finding := tellOf(&f.findings, severity, f.stream, f.at, format, args...)
	finding.Streams = f.stream.Name
	return finding
}

// refuse tells everyone why, and the details to those who may see the source.
func (f *forecast) refuse(why, details string) {
	f.tell(kafka.Error, "%s%s", why, details).Brief = "stream " + f.stream.Name + " " + why
}

func (f *forecast) checkGroup() {
	group := "group " + kafka.Visible(f.stream.GroupID) + " on " + f.stream.Source
	// The members are then the console's own, which leave when the plan takes the group from that stream.
	ours := slices.ContainsFunc(f.Streams.Existing, func(s kafka.Stream) bool { return s.SourceID == f.stream.SourceID && s.GroupID == f.stream.GroupID })
	switch {
	case f.Group.Denied:
		f.refuse("may not use "+group, "; the login "+f.Source.Principal+" needs read on it")
	case !f.step.TakesOver(f.Group):
	case len(f.Group.Members) > 0 && !ours:
		var clients []string
		for _, member := range f.Group.Members {
			clients = append(clients, kafka.Visible(member.ClientID))
		}
		f.refuse("can't take over "+group+" while that has other members", "; stop them first: "+usertext.JoinSome(slices.Compact(slices.Sorted(slices.Values(clients))), 5))
	default:
		f.tell(kafka.Warning, "takes over the existing %s, which has offsets for %s; where it has one, the stream goes on from there, whatever its start, and moves it",
			group, usertext.Count(len(f.Group.Offsets), "partition"))
	}
}

func (f *forecast) tellGroups() {
	var added []string
	for _, group := range f.stream.Groups {
		if f.step.Was == nil || !slices.Contains(f.step.Was.Groups, group) {
			added = append(added, kafka.Visible(group))
		}
	}
	if len(added) > 0 {
		f.tell(kafka.Note, "moves the offsets of %s forward in its copies on %s, whenever a group has no members there; it keeps a ledger of offsets in topic %s",
			usertext.JoinSome(added, 10), f.stream.Destination, kafka.LedgerTopic)
	}
}

// backlog counts offsets, so it includes transaction markers and what compaction removed.
type backlog struct {
	topics, partitions, resumed, overtaken, unplaced int
	records, skipped                                 int64
	bytes                                            float64
	unsized                                          bool
}

func (f *forecast) backlog() (b backlog) {
	for _, topic := range f.step.NewTopics(f.Topics, f.Had) {
		b.topics += min(1, len(f.Ranges[topic]))
		for i, held := range f.Ranges[topic] {
			partition := kafka.TopicPartition{Topic: topic, Partition: int32(i)}
			from, resumes := f.Group.Offsets[partition]
			turn, returns := f.step.returnOf(f.Source.Topics[topic], i)
			if returns = returns && from <= turn; returns {
				from, resumes = turn, true
			}
			switch {
			case resumes && (from < held.Oldest || from > held.End):
				b.overtaken++
			case returns:
			case resumes:
				b.resumed++
			case f.stream.Start == kafka.NoStart:
				from, b.unplaced = held.End, b.unplaced+1
			case f.stream.Start == kafka.Latest:
				from, b.skipped = held.End, b.skipped+held.End-held.Oldest
			}
			records := max(0, held.End-max(from, held.Oldest))
			b.partitions, b.records = b.partitions+1, b.records+records
			if size, sized := f.Sizes[partition]; records > 0 {
				b.bytes, b.unsized = b.bytes+float64(size)*float64(records)/float64(held.End-held.Oldest), b.unsized || !sized
			}
		}
	}
	return b
}

func (f *forecast) tellBacklog() {
	if f.stream.Pattern != "" && len(CopiedTopics(f.stream, f.Source)) == 0 {
		f.tell(kafka.Warning, "has a pattern that matches no topic on %s yet; it must match a whole name, and topics that come later are picked up", f.stream.Source)
	}
	if f.Unmeasured != "" {
		f.tell(kafka.Warning, "has a backlog that can't be measured: %s", f.Unmeasured)
	}
	b := f.backlog()
	if b.topics == 0 {
		return
	}
	words := usertext.Count(int(b.records), "record")
	if b.records > 0 && !b.unsized {
		words += ", about " + usertext.Bytes(int64(b.bytes)) + ","
	}
	words += fmt.Sprintf(" to copy from %s, in %s with %s", f.stream.Source, usertext.Count(b.topics, "topic"), usertext.Count(b.partitions, "partition"))
	if b.resumed > 0 {
		words += "; it goes on from the group's offset in " + usertext.Count(b.resumed, "partition")
	}
	if b.skipped > 0 {
		words += "; with start: latest, it leaves out what is there when this is applied, which is now " + usertext.Count(int(b.skipped), "record")
	}
	f.tell(kafka.Note, "has a backlog of %s", words)
	if b.unplaced > 0 {
		f.tell(kafka.Warning, "halts in %s until someone resets it, since it has start: none and the group has no offset there", usertext.Count(b.unplaced, "partition"))
	}
	if b.overtaken > 0 {
		f.tell(kafka.Warning, "halts in %s until someone resets it, since the group's offset is outside the records that the source has", usertext.Count(b.overtaken, "partition"))
	}
}

func (f *forecast) tellCopies() {
	destination, owners := f.destinationAfter()
	copies := MakeCopies(CopyInput{Stream: f.stream, Topics: f.Topics, Source: f.Source, Destination: destination, Owners: owners, Judge: f.Judge})
	const most = 20
	for _, finding := range copies.Findings.WorstFirst()[:min(most, len(copies.Findings))] {
		told := f.tell(kafka.Warning, "")
		told.Message, told.Owner = "stream "+f.stream.Name+": "+finding.Message, finding.Owner
		told.Ground, told.Rule = finding.Ground, finding.Rule
		// Under a pattern, a topic that can't be copied only waits, as one that came later would.
		if finding.Severity == kafka.Error && f.stream.Pattern == "" {
			told.Severity, told.Brief = kafka.Error, "stream "+f.stream.Name+" can't copy topic "+finding.Subject
		}
	}
	if more := len(copies.Findings) - most; more > 0 {
		f.tell(kafka.Warning, "has %s about its topics", usertext.Count(more, "more finding"))
	}
	names := map[Action][]string{}
	for _, step := range copies.Steps {
		names[step.Action] = append(names[step.Action], step.Name)
	}
	if created := names[Create]; len(created) > 0 {
		f.tell(kafka.Note, "creates %s on %s, with the source's partitions and configs: %s", usertext.Count(len(created), "topic"), f.stream.Destination, usertext.JoinSome(created, 10))
	}
	if grown := names[AddPartitions]; len(grown) > 0 {
		f.tell(kafka.Warning, "adds partitions on %s to match the source, which moves the keys of other producers: %s", f.stream.Destination, usertext.JoinSome(grown, 10))
	}
	var used []string
	for name, ranges := range f.Held {
		returns := slices.ContainsFunc(f.step.Returns, func(point kafka.TurningPoint) bool { return point.Origin == name })
		if !returns && destination.Topics[name].ID == f.Destination.Topics[name].ID && slices.ContainsFunc(ranges, func(r kafka.OffsetRange) bool { return r.End > r.Oldest }) {
			used = append(used, name)
		}
	}
	if slices.Sort(used); len(used) > 0 {
		f.tell(kafka.Warning, "writes after the records that %s already holds in %s", f.stream.Destination, usertext.JoinSome(used, 10))
	}
}

// destinationAfter is the destination as the plan's steps on topics leave it, with an owner of each owned topic.
func (f *forecast) destinationAfter() (*kafka.State, map[string]string) {
	after, owners := *f.Destination, map[string]string{}
	after.Topics, after.Absent = maps.Clone(after.Topics), map[string]bool{}
	maps.Copy(after.Absent, f.Destination.Absent)
	for _, claim := range f.Claims {
		if claim.Kind == KindTopic && claim.Spec != f.Spec {
			owners[claim.Key] = claim.Spec
		}
	}
	for _, topic := range f.Desired.Topics {
		if !topic.Disabled {
			owners[topic.Name] = cmp.Or(f.Spec, "(this one)")
		}
	}
	widest := mostPartitions(f.Source)
	for _, step := range f.steps {
		topic := after.Topics[step.Name]
		switch {
		case step.Kind != KindTopic || !step.Writes():
			continue
		case step.Destructive():
			delete(after.Topics, step.Name)
			after.Absent[step.Name] = true
			continue
		case step.Action == Create:
			// The broker's default number of partitions isn't known, so it is given the benefit of the doubt.
			topic = kafka.Topic{Name: step.Name, Partitions: widest}
		}
		set, removed := step.Configs()
		for name, value := range topic.Overrides {
			if !slices.Contains(removed, name) {
				set[name] = cmp.Or(set[name], value)
			}
		}
		topic.Overrides, topic.Partitions = set, cmp.Or(step.Count(spec.Partitions), topic.Partitions)
		after.Topics[step.Name] = topic
	}
	return &after, owners
}

func mostPartitions(state *kafka.State) (most int) {
	for _, topic := range state.Topics {
		most = max(most, topic.Partitions)
	}
	return most
}
