package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// ReadLayout is the client's Layout, believed only of the cluster with this id.
func ReadLayout(ctx context.Context, c *cluster.Client, clusterID string, topics []string, load bool) (*replicas.Layout, error) {
	layout, err := c.Layout(ctx, topics, load)
	if err == nil {
		err = mustBe(clusterID, layout.ClusterID)
	}
	if err != nil {
		return nil, err
	}
	return layout, nil
}

// Assign settles which brokers a plan's moves take, once its earlier steps are done. It writes nothing.
func Assign(ctx context.Context, c *cluster.Client, p *plan.Plan, patience Patience) (moves []replicas.Move, err error) {
	goals := p.Goals()
	// Partitions that the plan has just added may not be listed yet, or have no leader.
	poll(ctx, patience.Doubted, func() bool {
		var layout *replicas.Layout
		if layout, err = ReadLayout(ctx, c, p.ClusterID, replicas.TopicsOf(goals), true); err != nil {
			return cluster.Refused(err)
		}
		var obstacles []replicas.Obstacle
		if moves, obstacles = replicas.Assign(layout, goals); len(obstacles) > 0 {
			err = obstacles[0]
		}
		for _, step := range p.Steps {
			if topic, moved := layout.Topics[step.Name]; moved && step.Action == plan.AddPartitions && len(topic.Partitions) < step.Count(spec.Partitions) {
				err = fmt.Errorf("the cluster doesn't list the new partitions of topic %s yet", step.Name)
			}
		}
		return err == nil
	})
	return moves, err
}

// StartMoves sends the shifts that the layout shows untouched, so calling it again repeats none. It notes in each
// move why any was refused. After an error, some may have been started.
func StartMoves(ctx context.Context, c *cluster.Client, layout *replicas.Layout, moves []replicas.Move) error {
	var all []cluster.Reassignment
	owners := map[string]*replicas.Move{}
	for i, move := range moves {
		if owners[move.Topic] = &moves[i]; move.Ended || move.Refusal != "" {
			continue
		}
		var own []cluster.Reassignment
		for _, shift := range layout.StandingOf(move).Untouched {
			own = append(own, cluster.Reassignment{Topic: move.Topic, Partition: shift.Partition, Replicas: shift.To})
			// A controller takes a broker that is down, and then waits for it.
			down := layout.Down(shift.To)
			if len(shift.To) > len(shift.From) {
				down = layout.Down(shift.Added())
			}
			if len(down) > 0 {
				moves[i].Refusal = replicas.Numbered("broker", down) + " went down before the move had started"
			}
		}
		if moves[i].Refusal == "" {
			all = append(all, own...)
		}
	}
	return reassign(ctx, c, all, func(r cluster.Reassignment, refusal error) {
		move := owners[r.Topic]
		move.Refusal = cmp.Or(move.Refusal, fmt.Sprintf("the cluster refused to move partition %d: %v", r.Partition, refusal))
	})
}

// CancelMoves takes back the shifts that are under way, and no one else's. The error says why some go on.
func CancelMoves(ctx context.Context, c *cluster.Client, layout *replicas.Layout, moves []replicas.Move) error {
	var all []cluster.Reassignment
	var goesOn error
	for _, move := range replicas.Open(moves) {
		for _, shift := range layout.StandingOf(move).Moving {
			if layout.MayCancel(move, shift) {
				all = append(all, cluster.Reassignment{Topic: move.Topic, Partition: shift.Partition})
			} else {
				goesOn = fmt.Errorf("no old replica of partition %d of topic %s is in sync, so going back could lose records", shift.Partition, move.Topic)
			}
		}
	}
	err := reassign(ctx, c, all, func(r cluster.Reassignment, refusal error) {
		goesOn = fmt.Errorf("the cluster refuses it for partition %d of topic %s: %w", r.Partition, r.Topic, refusal)
	})
	return cmp.Or(err, goesOn)
}

func reassign(ctx context.Context, c *cluster.Client, all []cluster.Reassignment, refused func(cluster.Reassignment, error)) error {
	for chunk := range slices.Chunk(all, recordsPerCall) {
		var unanswered error
		for i, err := range c.Reassign(ctx, chunk) {
			if cluster.Refused(err) {
				refused(chunk[i], err)
			} else if err != nil {
				unanswered = err
			}
		}
		if unanswered != nil {
			return unanswered
		}
	}
	return nil
}

// ForecastMoves says what a plan's moves would do now, and what the login lacks for them. It writes nothing.
func ForecastMoves(ctx context.Context, c *cluster.Client, p *plan.Plan, state *kafka.State) (kafka.Findings, error) {
	topics := replicas.TopicsOf(p.Goals())
	var findings kafka.Findings
	lacks := func(err error, what, needs string) error {
		if !cluster.Refused(err) {
			return err
		}
		if cluster.Unsupported(err) {
			findings.Add(kafka.Error, kafka.Position{}, "a replication factor can't be changed in place: %v; use that release's kafka-reassign-partitions.sh", err).
				Subject = grants.CommonPrefix(topics)
			return nil
		}
		findings.Add(kafka.Error, kafka.Position{}, "the login %s can't %s: %v. %s", state.Principal, what, err, needs).Subject = grants.CommonPrefix(topics)
		return nil
	}
	const forMoves = "Changing a replication factor takes describe and alter on the cluster"
	layout, err := ReadLayout(ctx, c, p.ClusterID, topics, true)
	if err != nil {
		err = lacks(err, "see reassignments", forMoves)
		return findings, err
	}
	moves, findings := plan.ForecastMoves(p, layout)
	if err := lacks(c.MayReassign(ctx), "reassign partitions", forMoves); err != nil {
		return findings, err
	}
	rate, _ := p.Throttle()
	wanted := replicas.Throttles{}
	if wanted.Add(moves, rate); len(wanted) == 0 {
		return findings, nil
	}
	live, failures := c.Throttles(ctx, slices.Collect(maps.Keys(wanted)))
	if err = Unthrottled(failures).First(wanted); err == nil {
		err = Unthrottled(c.SetThrottles(ctx, trialOf(wanted, live), cluster.ValidateOnly)).First(wanted)
	}
	err = lacks(err, "throttle the move", "That takes describeconfigs and alterconfigs on the cluster and on the topic; or choose no throttle")
	return append(findings, ratesInPlace(live, topics)...), err
}

func trialOf(wanted, live replicas.Throttles) replicas.Throttles {
	trial := replicas.Throttles{}
	for setting, value := range wanted {
		trial[setting] = replicas.Held{Setting: setting}.Want(value, live[setting]).Value()
	}
	return trial
}

func ratesInPlace(live replicas.Throttles, topics []string) (findings kafka.Findings) {
	var brokers []int32
	var rates []string
	for setting, value := range live {
		if setting.Topic == "" {
			brokers, rates = append(brokers, setting.Broker), append(rates, value)
		}
	}
	if slices.Sort(rates); len(brokers) > 0 {
		findings.Add(kafka.Warning, kafka.Position{}, "there is a throttle already on %s, of %s bytes a second, and a broker has one rate for all that it copies. "+
			"If it is for another change's move, the lower rate holds for both. If not, this move's rate replaces it until the move has ended",
			replicas.Numbered("broker", brokers), usertext.JoinSome(slices.Compact(rates), 3)).Subject = grants.CommonPrefix(topics)
	}
	return findings
}
