package plan

import (
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

func (p *groupPlanner) checkGroup() {
	resets := p.step.Action == Reset
	if p.Group == nil {
		if p.asked.To != ToBefore {
			p.find(kafka.Warning, "there is no group %s, so this creates it; check the spelling", p.name)
		}
		p.find(kafka.Note, "unless a consumer joins the group, Kafka drops these offsets after offsets.retention.minutes, which is 7 days by default")
		return
	}
	switch kind := p.Group.Type; {
	case kind == kafka.ShareGroup:
		p.find(kafka.Error, "group %s is a share group, whose place the console can't record or set; use Kafka's kafka-share-groups tool", p.name)
		return
	case resets && !kind.Commits():
		p.find(kafka.Error, "the members of group %s are no consumers, so the console resets no offsets for it", p.name)
		return
	case kind == kafka.StreamsGroup:
		p.find(kafka.Warning, "group %s is a Kafka Streams application, whose state stores and internal topics stay as they are", p.name)
	}
	if members := len(p.Group.Members); members > 0 {
		p.hold("group %s has %s, and Kafka allows this only for a group with none; stop its consumers before this is applied", p.name, usertext.Count(members, "member"))
	}
	others := map[string]bool{}
	for at := range p.offsets {
		if _, named := slices.BinarySearch(p.asked.Topics, at.Topic); !named && p.asked.Whole {
			others[at.Topic] = true
		}
	}
	// They go unnamed, since the change's readers may have no grant on them.
	if len(others) > 0 {
		p.find(kafka.Error, "group %s now has offsets on %s that it didn't read when this was proposed", p.name, usertext.Count(len(others), "topic"))
	}
}

// checkStreams says what the console's streams make of the step. A reader who may not see one is told of "a stream".
func (p *groupPlanner) checkStreams() {
	group := p.Request.Name
	for _, stream := range p.Streams {
		tell := func(severity kafka.Severity, words string) {
			finding := p.find(severity, "stream %s %s", stream.Name, words)
			finding.Streams, finding.Brief = stream.Name, "a stream "+words
		}
		keeps := stream.SourceID == p.ClusterID && stream.GroupID == group
		if keeps {
			p.step.Group.Checkpoints = stream.Name
		}
		carries := slices.Contains(stream.Groups, group) && !stream.Control.CutOver.Done()
		switch {
		case keeps && p.step.Action == Delete:
			tell(kafka.Error, "keeps its checkpoints in this group, and would halt without them; delete the stream first")
		case keeps:
			tell(kafka.Warning, "keeps its checkpoints in this group: what the reset skips is never copied, and what it reads again is copied twice")
			if stream.Control.Mode != kafka.ModeStopped {
				p.hold("the stream that keeps its checkpoints in group %s isn't stopped; stop it before this is applied", p.name)
			}
		case carries && stream.DestinationID == p.ClusterID:
			tell(kafka.Warning, "carries this group's offsets over from its source, and soon writes them again wherever the group is further there")
		case carries && stream.SourceID == p.ClusterID:
			tell(kafka.Warning, "carries this group's offsets over, and never moves them back or deletes them on its destination; do that there too, or the group skips records after a cut-over")
		}
	}
	if p.step.Group.Checkpoints == "" && strings.HasPrefix(group, "kastellan.") {
		p.find(kafka.Warning, "the name is that of a stream's checkpoints; no stream of this console has it, but one of another console may")
	}
}
