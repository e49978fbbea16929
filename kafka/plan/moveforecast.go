package plan

import (
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/replicas"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// moveForecast says what a plan's moves would do to the cluster as it is now. None of it enters the digest.
type moveForecast struct {
	plan     *Plan
	layout   *replicas.Layout
	findings kafka.Findings
}

// ForecastMoves assigns the plan's moves as an apply would now, and says what stands in their way and what they cost.
func ForecastMoves(p *Plan, layout *replicas.Layout) ([]replicas.Move, kafka.Findings) {
	f := moveForecast{plan: p, layout: layout}
	moves, obstacles := replicas.Assign(layout, p.Goals())
	for _, obstacle := range obstacles {
		f.say(kafka.Error, obstacle.Topic, "%v", obstacle)
	}
	var copying []replicas.Move
	for _, move := range moves {
		f.checkPlacement(move)
		if progress := layout.ProgressOf(move); progress.Copies > 0 {
			copying = append(copying, move)
			f.say(kafka.Note, move.Topic, "topic %s gains %s", move.Topic, f.cost(progress))
		}
		f.sayDrops(move)
	}
	if len(copying) > 1 {
		f.say(kafka.Note, grants.CommonPrefix(replicas.Names(copying)), "the %d topics share the brokers, and together gain %s", len(copying), f.cost(layout.ProgressOf(copying...)))
	}
	return moves, f.findings
}

func (f *moveForecast) say(severity kafka.Severity, subject, format string, args ...any) {
	f.findings.Add(severity, kafka.Position{}, format, args...).Subject = subject
}

func (f *moveForecast) cost(progress replicas.Progress) string {
	rate, _ := f.plan.Throttle()
	words := usertext.Count(progress.Copies, "replica") + ": about " + usertext.Bytes(progress.Bytes) + " to copy"
	if !progress.Sized {
		words = usertext.Count(progress.Copies, "replica") + ", whose size is unknown, since a broker didn't tell it"
	}
	switch takes, known := progress.Takes(rate); {
	case rate == replicas.Unthrottled:
		return words + ". With no throttle, the copying competes with clients for the brokers' disks and network"
	case !known:
		return words + ". So is how long that takes at " + replicas.RateText(rate) + " for each broker"
	default:
		return fmt.Sprintf("%s, which takes %s at %s for each broker, and longer while producers write", words, replicas.Roughly(takes), replicas.RateText(rate))
	}
}

func (f *moveForecast) sayDrops(move replicas.Move) {
	dropped := 0
	for _, shift := range move.Shifts {
		dropped += max(0, len(shift.From)-len(shift.To))
	}
	switch {
	case dropped == 0:
	case move.Factor == 1:
		f.say(kafka.Warning, move.Topic, "topic %s drops %s and keeps one of each partition: it is offline while that broker is down, and lost with its disk",
			move.Topic, usertext.Count(dropped, "replica"))
	default:
		f.say(kafka.Note, move.Topic, "topic %s drops %s, which copies nothing; each partition keeps its leader, and in-sync replicas before others",
			move.Topic, usertext.Count(dropped, "replica"))
	}
}

func (f *moveForecast) checkPlacement(move replicas.Move) {
	racks := f.layout.RacksOf(f.layout.Brokers())
	var narrow, lagging, down []int32
	for _, shift := range move.Shifts {
		dead, inSync := f.layout.Down(shift.To), f.layout.Topics[move.Topic].Partitions[shift.Partition].InSync
		if down = append(down, dead...); f.layout.RacksOf(shift.To) < min(racks, move.Factor-len(dead)) {
			narrow = append(narrow, shift.Partition)
		}
		if len(shift.Added()) == 0 && len(inSync) < move.Factor {
			lagging = append(lagging, shift.Partition)
		}
	}
	if len(narrow) > 0 {
		f.say(kafka.Warning, move.Topic, "%s of topic %s will be in fewer racks than %s %d allows, since no replica that stays is moved",
			replicas.Numbered("partition", narrow), move.Topic, spec.ReplicationFactor, move.Factor)
	}
	if len(lagging) > 0 {
		f.say(kafka.Warning, move.Topic, "%s of topic %s must keep a replica that is not in sync, and the move waits until it is", replicas.Numbered("partition", lagging), move.Topic)
	}
	if len(down) > 0 {
		f.say(kafka.Warning, move.Topic, "topic %s keeps its replicas on %s, now down, and they count towards its replication factor", move.Topic, replicas.Numbered("broker", down))
	}
	bare := slices.DeleteFunc(f.layout.Brokers(), func(broker int32) bool { return f.layout.Racks[broker] != "" })
	if len(bare) > 0 && racks > 1 {
		f.say(kafka.Warning, move.Topic, "no broker.rack is set on %s; for placing topic %s, that counts as one more rack", replicas.Numbered("broker", bare), move.Topic)
	}
}
