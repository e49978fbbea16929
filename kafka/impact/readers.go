package impact

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// mostMentions is how many groups one finding lists.
const mostMentions = 10

// groups are the topic's consumer groups, apart from those of streams.
func (j *topicJudge) groups() (live, idle []kafka.Reader) {
	if !j.measured() {
		return nil, nil
	}
	if last := len(j.surveyed) - 1; last < 0 || j.surveyed[last] != j.Name {
		j.surveyed = append(j.surveyed, j.Name)
	}
	for _, group := range j.Facts.Readers[j.Name] {
		switch {
		case j.checkpoints[group.Group]:
		case group.Live:
			live = append(live, group)
		default:
			idle = append(idle, group)
		}
	}
	return live, idle
}

func (j *topicJudge) checkpointsOf(stream kafka.Stream) (kafka.Reader, bool) {
	if j.measured() {
		groups := j.Facts.Readers[j.Name]
		if i := slices.IndexFunc(groups, func(group kafka.Reader) bool { return group.Group == stream.GroupID }); i >= 0 {
			return groups[i], len(groups[i].Offsets) > 0
		}
	}
	return kafka.Reader{}, false
}

// unread counts what a group hasn't committed below an offset of each partition. A partition where it has
// never committed counts only if whole is set, as with the lag that Kafka's tools show.
func (j *topicJudge) unread(group kafka.Reader, below func(kafka.PartitionFacts) kafka.Fact[int64], whole bool) (t total) {
	for i, p := range j.facts.Partitions {
		if offset, committed := group.Offsets[int32(i)]; committed || whole {
			from := p.Oldest
			from.Value = max(from.Value, offset)
			t.add(offsetsBetween(from, below(p)))
		}
	}
	return t
}

func (j *topicJudge) lag(group kafka.Reader) total {
	return j.unread(group, func(p kafka.PartitionFacts) kafka.Fact[int64] { return p.End }, false)
}

// standing is a group's members and lag.
func (j *topicJudge) standing(group kafka.Reader) string {
	var parts []string
	if group.Members > 0 {
		parts = append(parts, usertext.Count(group.Members, "member"))
	}
	switch lag := j.lag(group); {
	case lag.unknown > 0 || group.OffsetsUnknown:
		parts = append(parts, "lag unknown")
	case len(group.Offsets) == 0:
		parts = append(parts, "no offsets")
	default:
		parts = append(parts, "lag "+usertext.Number(int(lag.sum)))
	}
	return strings.Join(parts, ", ")
}

// sayOfGroups keeps the names out of the message, since a reader's grants may not cover them.
func (j *topicJudge) sayOfGroups(severity kafka.Severity, groups []kafka.Reader, words func(kafka.Reader) string, format string, args ...any) {
	if len(groups) == 0 {
		return
	}
	mentions := &kafka.Mentions{More: max(len(groups)-mostMentions, 0)}
	for _, group := range groups[:len(groups)-mentions.More] {
		mentions.Groups = append(mentions.Groups, kafka.Mention{Name: group.Group, Words: words(group)})
	}
	j.say(severity, format, args...).Mentions = mentions
}

// groupsDo is a number of groups with the verb that agrees with it.
func groupsDo(count int, one, many string) string {
	if count == 1 {
		return "1 group " + one
	}
	return usertext.Count(count, "group") + " " + many
}

// tellUnseenGroups speaks once for all topics, after the worst of those that it is about.
func (r *topicReport) tellUnseenGroups() {
	if len(r.surveyed) == 0 || r.Facts.Unseen == "" {
		return
	}
	severity, at, topics := kafka.Note, rank{harm: harmRisks}, "topic "+r.surveyed[0]
	if len(r.deletions) > 0 {
		severity, at.harm = kafka.Warning, harmDeletes
	}
	if len(r.deletions) >= fewestSummarized {
		at.harm = harmOverall
	}
	if len(r.surveyed) > 1 {
		topics = "topics " + usertext.JoinSome(r.surveyed, 3)
	}
	r.tell(severity, at, r.surveyed[0], fmt.Sprintf("whether groups that aren't told of here read %s is unknown, since %s", topics, r.Facts.Unseen))
}
