package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// StreamInput is what the steps on streams depend on. No source is among it, so a source
// that is down holds up no plan that leaves its streams alone.
type StreamInput struct {
	// Cluster is the name that the plan is made under.
	Cluster string
	// IDs has the id of each name that stands for a cluster.
	IDs map[string]string
	// Existing are all of the console's streams, to any cluster.
	Existing []kafka.Stream
	// Stranded are the spec's streams to a cluster that no name stands for any more, so that no plan can be made there.
	Stranded map[string]bool
	// CutOver has those of Existing that are cut over, and Points are the turning points whose origin is on this cluster.
	CutOver map[string]bool
	Points  []kafka.TurningPoint
}

func (p *planner) planStreams() {
	declared := slices.SortedFunc(slices.Values(p.Desired.Streams), func(a, b spec.Stream) int { return cmp.Compare(a.Name, b.Name) })
	existing := map[string]*kafka.Stream{}
	for i, stream := range p.Streams.Existing {
		if p.Streams.Stranded[stream.Name] {
			p.deleteStranded(stream)
		} else {
			existing[stream.Name] = &p.Streams.Existing[i]
		}
	}
	for _, want := range declared {
		p.planStream(want, existing[want.Name])
		delete(existing, want.Name)
	}
	for _, live := range p.Streams.Existing {
		if existing[live.Name] != nil && live.DestinationID == p.State.ClusterID && p.owners.isMine(Object{KindStream, live.Name}) {
			p.deleteStream(live, kafka.Position{})
		}
	}
}

func (p *planner) planStream(want spec.Stream, live *kafka.Stream) {
	object := Object{KindStream, want.Name}
	claim, theirs := p.owners.other(object, "")
	elsewhere := live != nil && live.DestinationID != p.State.ClusterID
	switch {
	case want.Disabled && (live == nil || elsewhere):
	case elsewhere:
		p.find(kafka.Error, want.Position, "there is a stream named %s to another cluster, and a stream has one destination; "+
			"give this one another name, or limit the entry with clusters", want.Name)
	case theirs:
		p.find(kafka.Error, want.Position, "stream %s can't be declared here while spec %s owns it; use another name, or move it to this spec", want.Name, claim.Spec).Owner = claim.Spec
	case want.Disabled:
		p.deleteStream(*live, want.Position)
	default:
		p.writeStream(want, live, p.owners.isMine(object))
	}
}

func (p *planner) addStream(action Action, stream kafka.Stream, was *kafka.Stream) Step {
	step := Step{Action: action, Kind: KindStream, Name: stream.Name, Stream: &stream, Was: was}
	for _, row := range streamRows(step.sides()) {
		if row.Verdict != Unchanged {
			step.Fields = append(step.Fields, row.Field)
		}
	}
	reached, _ := p.pointsOf(step, p.plan.Steps)
	if reached = slices.DeleteFunc(reached, step.passes); len(reached) > 0 {
		step.Returns = reached
		step.Fields = append(step.Fields, returnRow(step.Returns).Field)
	}
	p.add(step)
	return step
}

// tellOf adds a finding about a stream, for those who may see its steps.
func tellOf(findings *kafka.Findings, severity kafka.Severity, stream kafka.Stream, at kafka.Position, format string, args ...any) *kafka.Finding {
	finding := findings.Add(severity, at, "stream %s %s", stream.Name, fmt.Sprintf(format, args...))
	finding.Subject = grants.NamesOf(stream).Destination[0]
	return finding
}

func (p *planner) deleteStream(live kafka.Stream, at kafka.Position) {
	p.addStream(Delete, live, nil)
	why := "is disabled"
	if at.Line == 0 {
		why = "is no longer declared"
	}
	tellOf(&p.plan.Findings, kafka.Warning, live, at, "%s, so it is deleted and copies no more; the topics that it wrote stay, and so does its group %s on %s",
		why, kafka.Visible(live.GroupID), live.Source)
}

// deleteStranded frees the name, so a stream that the spec declares under it is made anew.
func (p *planner) deleteStranded(live kafka.Stream) {
	p.addStream(Delete, live, nil)
	at, then := kafka.Position{}, ""
	if i := slices.IndexFunc(p.Desired.Streams, func(s spec.Stream) bool { return s.Name == live.Name && !s.Disabled }); i >= 0 {
		at, then = p.Desired.Streams[i].Position, " and made afresh, to "+p.Streams.Cluster
	}
	tellOf(&p.plan.Findings, kafka.Warning, live, at, "goes to cluster %s, once named %s, which the console no longer has, so it is deleted%s; its group %s stays on %s",
		live.DestinationID, live.Destination, then, kafka.Visible(live.GroupID), live.Source)
}

func (p *planner) writeStream(want spec.Stream, live *kafka.Stream, mine bool) {
	stream := want.Resolve(p.Streams.IDs[want.Source], p.Streams.Cluster, p.State.ClusterID)
	if live == nil {
		p.addStream(Create, stream, nil)
		return
	}
	if stream.SourceID == "" && stream.Source == live.Source {
		stream.SourceID = live.SourceID
		tellOf(&p.plan.Findings, kafka.Warning, stream, want.Position, "can't run, since the console no longer has a cluster named %s", stream.Source)
	}
	switch {
	case !stream.Equal(*live):
		p.warnOfCheckpoints(p.addStream(Alter, stream, live), want.Position)
	case mine:
		p.plan.Same.Streams = append(p.plan.Same.Streams, stream)
	default:
		p.addStream(Adopt, stream, nil)
	}
}

// warnOfCheckpoints says what a new definition does to what has been copied so far.
func (p *planner) warnOfCheckpoints(step Step, at kafka.Position) {
	was, is := *step.Was, *step.Stream
	tell := func(severity kafka.Severity, format string, args ...any) {
		tellOf(&p.plan.Findings, severity, is, at, format, args...)
	}
	if p.Streams.CutOver[step.Name] {
		tell(kafka.Note, "is cut over, and copies nothing until a change reopens it")
	}
	if step.Afresh() {
		changed, effect := "group", "records that it has copied are copied again"
		if was.SourceID != is.SourceID {
			changed, effect = "source", "what the new source holds is added to what it has copied"
		}
		switch is.Start {
		case kafka.Latest:
			effect = "records that it hasn't copied yet are left out"
		case kafka.NoStart:
			effect = "its partitions halt"
		case kafka.Earliest:
		}
		tell(kafka.Warning, "gets another %s, so it starts afresh: unless the group has offsets already, %s. Group %s stays on %s",
			changed, effect, kafka.Visible(was.GroupID), was.Source)
		return
	}
	if step.renames() {
		tell(kafka.Warning, "gets other destination topics, which lack what it has copied so far; each partition with a checkpoint halts "+
			"until someone chooses, on the stream's page, where it goes on. The old copies stay")
	}
	if was.Partitioning != is.Partitioning {
		tell(kafka.Warning, "goes on from its checkpoints with other partitioning, so a key's new records may land in another partition than its old ones")
	}
	if was.Partitioning == kafka.ByKey && len(is.Groups) > 0 {
		tell(kafka.Warning, "can't translate offsets in what it copied by key: until its groups have read all of that on the source, a failover can skip records")
	}
	if was.Start != is.Start && is.Start == kafka.NoStart {
		tell(kafka.Note, "goes on from its checkpoints; with start: none, every topic or partition that comes later halts until someone resets it")
	} else if was.Start != is.Start {
		tell(kafka.Note, "goes on from its checkpoints; start holds only for the topics that a change adds to it")
	}
	if was.Start == kafka.NoStart && is.Start != kafka.NoStart {
		tell(kafka.Warning, "copies each partition that has never had a checkpoint from its oldest record, whatever its start; to leave those records out, reset it to the end first")
	}
	if len(was.Groups) == 0 && len(is.Groups) > 0 {
		tell(kafka.Note, "translates offsets exactly only in what it copies from now on; a group that hasn't read that far yet is put at the start of the copy")
	}
	if dropped := slices.DeleteFunc(slices.Clone(was.Topics), is.Matcher()); len(dropped) > 0 {
		tell(kafka.Note, "no longer copies %s; the copies and the checkpoints stay", usertext.JoinSome(dropped, 10))
	} else if was.Pattern != "" && was.Pattern != is.Pattern {
		tell(kafka.Note, "no longer copies the topics that only its old pattern matches; their copies and checkpoints stay")
	}
}

// StreamClashes finds what keeps a stream from running beside all the others: a loop, a shared
// partition or a shared group. Topics are those that its source has. Each finding is an error.
func StreamClashes(stream kafka.Stream, all []kafka.Stream, topics []string) kafka.Findings {
	var findings kafka.Findings
	clash := clashOf(stream, &findings)
	for _, hazard := range StreamHazards(stream, all, topics) {
		switch {
		case !hazard.Loop:
			clash(hazard.Streams, hazard.Message, "would write a topic that another stream writes, and by identity a partition can have only one source")
		case stream.SourceID == stream.DestinationID && len(hazard.Streams) == 1:
			clash(hazard.Streams, hazard.Message+"; if it is meant for another cluster, limit its entry with clusters", "would be a mirror loop")
		default:
			clash(hazard.Streams, hazard.Message, "would be part of a mirror loop")
		}
	}
	return append(findings, groupClashes(stream, all)...)
}

func clashOf(stream kafka.Stream, findings *kafka.Findings) func(streams []string, message, brief string) {
	return func(streams []string, message, brief string) {
		finding := findings.Add(kafka.Error, kafka.Position{}, "%s", message)
		finding.Subject, finding.Streams = grants.NamesOf(stream).Destination[0], strings.Join(streams, " ")
		finding.Brief = "stream " + stream.Name + " " + brief
	}
}

func groupClashes(stream kafka.Stream, all []kafka.Stream) (findings kafka.Findings) {
	clash := clashOf(stream, &findings)
	for _, other := range all {
		if other.Name != stream.Name && other.SourceID == stream.SourceID && other.GroupID == stream.GroupID {
			clash([]string{stream.Name, other.Name},
				fmt.Sprintf("streams %s and %s would both keep their checkpoints in group %s on %s; give each its own", stream.Name, other.Name, kafka.Visible(stream.GroupID), stream.Source),
				"would keep its checkpoints in the group of another stream; give it its own")
		}
		for _, pair := range [][2]kafka.Stream{{stream, other}, {other, stream}} {
			if carrier, reader := pair[0], pair[1]; carrier.DestinationID == reader.SourceID && slices.Contains(carrier.Groups, reader.GroupID) {
				clash([]string{stream.Name, other.Name},
					fmt.Sprintf("stream %s would move the offsets of group %s on %s, which are the checkpoints of stream %s", carrier.Name, kafka.Visible(reader.GroupID), carrier.Destination, reader.Name),
					"would have a group in common with another stream, which would move that stream's checkpoints or its own")
				break
			}
		}
	}
	return findings
}
