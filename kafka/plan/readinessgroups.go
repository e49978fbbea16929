package plan

import (
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// HasMoved reports whether a group's consumers have gone over by themselves, and are past all that they read on the source.
func HasMoved(group kafka.CarriedGroup) bool {
	return group.DestinationMembers > 0 && !slices.ContainsFunc(group.Offsets, func(o kafka.CarriedOffset) bool { return o.Destination < o.Translated })
}

func isAhead(group kafka.CarriedGroup, o kafka.CarriedOffset) bool {
	return o.Translated != kafka.NoOffset && o.Destination > o.Translated && group.DestinationMembers == 0
}

func pastEpochOf(group kafka.CarriedGroup) (past places) {
	for _, o := range group.Offsets {
		past.addIf(o.PastEpoch, o.TopicPartition)
	}
	return past
}

func (r Readiness) judgeGroups(cs *Concerns) {
	if len(r.Stream.Groups) == 0 {
		cs.mention(Caveat, "the stream carries no groups, so consumers start on %s where their own offsets there, or auto.offset.reset, put them", r.Stream.Destination)
	}
	for _, name := range r.Stream.Groups {
		if slices.Contains(r.Reading, name) && !slices.ContainsFunc(r.Groups, func(g kafka.CarriedGroup) bool { return g.Name == name && g.SourceMembers > 0 }) {
			cs.hold(Traffic, "group %s is still committing offsets on %s", kafka.Visible(name), r.Stream.Source)
		}
	}
	partitions := make(map[kafka.TopicPartition]Backlog, len(r.Partitions))
	for _, p := range r.Partitions {
		partitions[p.TopicPartition] = p
	}
	for _, group := range r.Groups {
		if group.Problem != "" {
			cs.hold(Trouble, "group %s can't be carried over: %s", kafka.Visible(group.Name), group.Problem)
			continue
		}
		r.judgeMembers(cs, group)
		if !HasMoved(group) {
			r.judgeOffsets(cs, group, partitions)
		}
	}
}

func (r Readiness) judgeMembers(cs *Concerns, group kafka.CarriedGroup) {
	name, from, to := kafka.Visible(group.Name), r.Stream.Source, r.Stream.Destination
	if group.SourceMembers > 0 {
		cs.hold(Traffic, "group %s has %s on %s", name, usertext.Count(group.SourceMembers, "member"), from)
	}
	switch members := usertext.Count(group.DestinationMembers, "member"); {
	case HasMoved(group):
		cs.mention(Caveat, "group %s already has %s on %s, and is no further back there than on %s; its offsets are left alone", name, members, to, from)
	case group.DestinationMembers > 0:
		cs.hold(Trouble, "group %s has %s on %s, so its offsets can't be written there; stop those, or let them catch up", name, members, to)
	case len(group.Offsets) == 0:
		cs.mention(Caveat, "group %s has no offsets in these topics on %s, so none are carried over", name, from)
	}
}

func (r Readiness) judgeOffsets(cs *Concerns, group kafka.CarriedGroup, partitions map[kafka.TopicPartition]Backlog) {
	var ahead, early, behind, untranslated, unrecorded, uncopied, strays places
	for _, o := range group.Offsets {
		p, known := partitions[o.TopicPartition]
		untranslated.addIf(o.Translated == kafka.NoOffset, o.TopicPartition)
		ahead.addIf(isAhead(group, o), o.TopicPartition)
		early.addIf(o.Translated != kafka.NoOffset && o.Fit == kafka.FitEarlier, o.TopicPartition)
		// While the stream has lag, it goes without saying.
		behind.addIf(o.Translated != kafka.NoOffset && o.Fit == kafka.FitBehind && o.Source > p.Written && !p.Growing, o.TopicPartition)
		// The ledger is written before the checkpoint, so only a round that came after that can show it to be missing.
		unrecorded.addIf(o.Translated != kafka.NoOffset && o.Fit == kafka.FitBehind && known && o.Source <= p.Checkpoint && r.GroupsAreNewer, o.TopicPartition)
		uncopied.addIf(o.Uncopied > 0, o.TopicPartition)
	}
	for _, stray := range group.Strays {
		strays.addIf(group.DestinationMembers == 0, stray.TopicPartition)
	}
	why := ""
	if r.WorkersProblem != "" {
		why = ": " + r.WorkersProblem
	}
	name, from, to := kafka.Visible(group.Name), r.Stream.Source, r.Stream.Destination
	if len(untranslated) > 0 {
		cs.hold(Trouble, "the offset of group %s in %s can't be translated yet%s", name, untranslated, why)
	}
	if len(unrecorded) > 0 {
		cs.hold(Trouble, "the ledger lags behind what is copied of %s, so group %s would read records again%s", unrecorded, name, why)
	}
	if len(strays) > 0 {
		cs.hold(Trouble, "group %s has no offset in %s on %s, but has one on %s, so it would skip records; delete those on %[4]s", name, strays, from, to)
	}
	if len(ahead) > 0 {
		cs.hold(Trouble, "group %s is further on %s than its translation in %s, so it would skip records; an offset is never moved back, so delete or reset those on %[2]s", name, to, ahead)
	}
	if len(early) > 0 {
		cs.mention(Caveat, "the translation of group %s isn't exact in %s, so it may read some records again", name, early)
	}
	if len(behind) > 0 {
		cs.mention(Caveat, "group %s has committed past the end of %s, and is put at the end of the copy", name, behind)
	}
	if pastEpoch := pastEpochOf(group); len(pastEpoch) > 0 {
		cs.mention(Caveat, "the offset of group %s in %s is past the end of its leader epoch. That is harmless if its client commits old epochs, as Sarama can; "+
			"after an unclean leader election it may skip records, so let it read and commit on %s first", name, pastEpoch, from)
	}
	if len(uncopied) > 0 {
		cs.hold(Trouble, "group %s would skip records in %s that it hasn't read and %s doesn't have; "+
			"let it read them on %s, move its offsets past them there, or drop it from the stream's groups", name, uncopied, to, from)
	}
}
