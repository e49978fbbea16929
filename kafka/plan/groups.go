package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// GroupInput is all that the reset or the deletion of a group depends on.
type GroupInput struct {
	// Request has its topics filled in.
	Request   Request
	ClusterID string
	// Group is nil if it doesn't exist.
	Group *kafka.DescribedGroup
	// Logs has those of the request's topics that exist. For a reset, none of them is Unread.
	Logs map[string]kafka.TopicLog
	// Earlier is what the change did that ToBefore goes back on.
	Earlier *OffsetMoves
	Streams []GroupStream
	Now     time.Time
}

// GroupStream is a stream with how it runs.
type GroupStream struct {
	kafka.Stream
	Control kafka.StreamControl
}

type groupPlanner struct {
	GroupInput
	asked    GroupOptions
	name     string
	offsets  map[kafka.TopicPartition]int64
	step     Step
	moves    OffsetMoves
	findings kafka.Findings
}

// ForGroup plans the reset or the deletion of a group. It has one step even if it is blocked, since that says who may see it.
func ForGroup(in GroupInput) *Plan {
	p := groupPlanner{GroupInput: in, asked: *in.Request.Group, name: kafka.Visible(in.Request.Name)}
	p.step = Step{Action: Reset, Kind: KindGroup, Name: in.Request.Name, Group: &GroupStep{OffsetTarget: p.asked.OffsetTarget, Creates: in.Group == nil}}
	p.moves = OffsetMoves{Moves: []OffsetMove{}, TopicIDs: map[string]string{}, ReadAt: in.Now}
	if in.Group != nil {
		p.offsets = in.Group.Offsets
	}
	if in.Request.Form == GroupDeletionForm {
		p.planDeletion()
	} else {
		p.planReset()
	}
	p.checkGroup()
	p.checkStreams()
	planned := Of(in.ClusterID, string(in.Request.Form), []Step{p.step}, p.findings)
	planned.Offsets = &p.moves
	return planned
}

func (p *groupPlanner) find(severity kafka.Severity, format string, args ...any) *kafka.Finding {
	return p.findings.Add(severity, kafka.Position{}, format, args...)
}

// hold is for what may be over by the time of the apply, and so must not cost the change its approvals.
func (p *groupPlanner) hold(format string, args ...any) {
	if words := fmt.Sprintf(format, args...); !slices.Contains(p.moves.Holds, words) {
		p.moves.Holds = append(p.moves.Holds, words)
		p.find(kafka.Warning, "%s", words)
	}
}

func orNone(fact kafka.Fact[int64]) int64 {
	if fact.Known {
		return fact.Value
	}
	return kafka.None
}

// standing is a move that leads nowhere yet.
func (p *groupPlanner) standing(at kafka.TopicPartition) (OffsetMove, kafka.PartitionFacts) {
	var facts kafka.PartitionFacts
	log := p.Logs[at.Topic]
	if int(at.Partition) < len(log.Partitions) {
		facts = log.Partitions[at.Partition]
	}
	move := OffsetMove{TopicPartition: at, From: kafka.None, To: kafka.None, Oldest: orNone(facts.Oldest), End: orNone(facts.End)}
	if offset, committed := p.offsets[at]; committed {
		move.From = offset
	}
	p.moves.TopicIDs[at.Topic] = log.ID
	return move, facts
}

func (p *groupPlanner) planDeletion() {
	p.step.Action, p.step.Says = Delete, "delete group "+p.name+" with its committed offsets, which the change keeps a record of"
	for _, topic := range p.asked.Topics {
		p.step.Group.Topics = append(p.step.Group.Topics, GroupTopic{Name: topic})
		p.step.Fields = append(p.step.Fields, Field{Name: offsetsField(topic), Before: textValue("as committed")})
	}
	for _, at := range slices.SortedFunc(maps.Keys(p.offsets), kafka.TopicPartition.Compare) {
		if _, covered := slices.BinarySearch(p.asked.Topics, at.Topic); covered {
			move, _ := p.standing(at)
			p.moves.Moves = append(p.moves.Moves, move)
		}
	}
	if len(p.moves.Moves) > 0 {
		p.find(kafka.Warning, "a consumer that joins group %s afterwards starts where its auto.offset.reset says: latest skips what is unread, and earliest reads everything again", p.name)
	}
}

func (p *groupPlanner) planReset() {
	for _, topic := range p.asked.Topics {
		p.resetTopic(topic)
	}
	partitions := 0
	for _, topic := range p.step.Group.Topics {
		partitions += len(topic.Partitions)
		p.step.Fields = append(p.step.Fields, Field{Name: offsetsField(topic.Name), Before: textValue("as committed"),
			After: textValue(p.asked.String() + ", in " + partitionsInWords(topic.Partitions))})
	}
	p.step.Says = fmt.Sprintf("move group %s to %s, in %s", p.name, p.asked.OffsetTarget, usertext.Count(partitions, "partition"))
	if len(p.step.Group.Topics) > 0 {
		p.step.Says += " of " + usertext.JoinSome(p.step.Group.TopicNames(), 5)
	}
	if partitions == 0 && !p.findings.HasError() {
		p.find(kafka.Error, "there is no offset to set; name a topic for group %s", p.name)
	}
	if p.asked.To == ToTime && p.asked.Time.After(p.Now) {
		p.find(kafka.Warning, "that time is %s from now; check its time zone", usertext.Duration(p.asked.Time.Sub(p.Now).Round(time.Minute).Milliseconds()))
	}
	if skipped, _ := p.moves.Shifts(); skipped > 0 {
		p.find(kafka.Warning, "group %s would never read %s that it hasn't read yet", p.name, usertext.Count(int(skipped), "record"))
	}
	p.checkFirstCommits()
}

// checkFirstCommits tells of the records that Shifts can't count, since nobody knows whether the group has read them.
func (p *groupPlanner) checkFirstCommits() {
	partitions, records := 0, int64(0)
	for _, move := range p.moves.Moves {
		if move.From == kafka.None && move.To > move.Oldest {
			partitions, records = partitions+1, records+move.To-move.Oldest
		}
	}
	if partitions > 0 && p.asked.To != ToBefore {
		p.find(kafka.Warning, "group %s would start after %s in %s where it has no commit, which the count of skipped records leaves out",
			p.name, usertext.Count(int(records), "record"), usertext.Count(partitions, "partition"))
	}
}

func (p *groupPlanner) resetTopic(name string) {
	log, exists := p.Logs[name]
	topic := GroupTopic{Name: name, ID: log.ID}
	if p.asked.To == ToBefore && (!exists || p.Earlier.TopicIDs[name] != log.ID) {
		p.find(kafka.Warning, "topic %s has been deleted since change %d, so its offsets from then mean nothing now, and are left out", name, p.asked.Change).Subject = name
		// It stays in the step, whose readers are told its name.
		p.step.Group.Topics = append(p.step.Group.Topics, GroupTopic{Name: name})
		return
	}
	if exists {
		targets := p.targetsIn(name, len(log.Partitions))
		topic.Partitions = slices.Sorted(maps.Keys(targets))
		p.resolve(topic, targets)
	} else {
		p.find(kafka.Error, "there is no topic %s", name)
	}
	p.step.Group.Topics = append(p.step.Group.Topics, topic)
}

// targetsIn has the partitions to reset, each with its offset if that is fixed.
func (p *groupPlanner) targetsIn(topic string, count int) map[int32]int64 {
	targets := map[int32]int64{}
	var left []int32
	switch {
	case p.asked.To == ToBefore:
		for _, move := range p.Earlier.Moves {
			if move.Topic == topic && move.From == kafka.None {
				left = append(left, move.Partition)
			} else if move.Topic == topic {
				targets[move.Partition] = move.From
			}
		}
		if len(left) > 0 {
			p.find(kafka.Warning, "the group had no commit in %s of %s before change %d, and stays where it is there", partitionsInWords(left), topic, p.asked.Change)
		}
	case p.asked.Partitions == nil:
		for partition := int32(0); int(partition) < count; partition++ {
			targets[partition] = p.asked.Offset
		}
	default:
		for _, partition := range p.asked.Partitions {
			if int(partition) < count {
				targets[partition] = p.asked.Offset
			} else {
				left = append(left, partition)
			}
		}
		if len(left) > 0 {
			p.find(kafka.Error, "topic %s has %s, counted from 0, and so no %s", topic, usertext.Count(count, "partition"), partitionsInWords(left))
		}
	}
	return targets
}

// resolve turns the target into offsets. An offset that a person gave is never moved into range unasked.
func (p *groupPlanner) resolve(topic GroupTopic, targets map[int32]int64) {
	var unknown, late, outside []int32
	var why string
	var example OffsetMove
	for _, partition := range topic.Partitions {
		move, facts := p.standing(kafka.TopicPartition{Topic: topic.Name, Partition: partition})
		switch fixed := targets[partition]; {
		case move.Oldest == kafka.None || move.End == kafka.None || p.asked.To == ToTime && !facts.Kept.Known:
			unknown, why = append(unknown, partition), cmp.Or(why, facts.Oldest.Why, facts.End.Why, facts.Kept.Why)
		case p.asked.To == ToEarliest:
			move.To = move.Oldest
		case p.asked.To == ToLatest:
			move.To = move.End
		case p.asked.To == ToTime && facts.Kept.Value == kafka.None:
			move.To, late = move.End, append(late, partition)
		case p.asked.To == ToTime:
			move.To = min(facts.Kept.Value, move.End)
		case fixed >= move.Oldest && fixed <= move.End:
			move.To = fixed
		case p.asked.To == ToBefore:
			move.To, outside = min(max(fixed, move.Oldest), move.End), append(outside, partition)
		default:
			example, outside = cmp.Or(example, move), append(outside, partition)
		}
		p.moves.Moves = append(p.moves.Moves, move)
	}
	of := func(partitions []int32) string { return partitionsInWords(partitions) + " of " + topic.Name }
	if len(unknown) > 0 {
		p.hold("the offsets of %s can't be read, since %s", of(unknown), why)
	}
	if len(late) > 0 {
		p.find(kafka.Warning, "there is no record from that time on in %s, so the group goes to the end there", of(late))
	}
	if len(outside) > 0 && p.asked.To == ToBefore {
		p.find(kafka.Warning, "the offsets from before change %d are no longer inside %s, so the group goes to the nearest that is", p.asked.Change, of(outside))
	} else if len(outside) > 0 {
		p.find(kafka.Error, "offset %d is outside %s; partition %d takes %d to %d", p.asked.Offset, of(outside), example.Partition, example.Oldest, example.End)
	}
}
