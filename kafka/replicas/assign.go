package replicas

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka/usertext"
)

// Goal asks for a topic to have a replication factor.
type Goal struct {
	Topic, TopicID string
	Factor         int
}

// TopicsOf lists the topics of goals.
func TopicsOf(goals []Goal) []string {
	names := make([]string, len(goals))
	for i, goal := range goals {
		names[i] = goal.Topic
	}
	return names
}

// Obstacle is why a topic can't be moved now.
type Obstacle struct {
	Topic, Reason string
}

func (o Obstacle) Error() string {
	return "the replication factor of topic " + o.Topic + " can't be changed now: " + o.Reason
}

// TooFew is the one obstacle that takes no layout to see.
func (g Goal) TooFew(brokers int) (Obstacle, bool) {
	return Obstacle{g.Topic, fmt.Sprintf("%d replicas take as many brokers, and the cluster has %s", g.Factor, usertext.Count(brokers, "live broker"))}, g.Factor > brokers
}

// choice is a partition that keeps some replicas for sure, and picks the rest from a pool.
type choice struct {
	shift              *Shift
	kept, pool, picked []int32
	places             int
}

// Assign finds a move for each goal that has no obstacle. A partition only gains replicas, or only loses some.
// Within that, and in this order: it keeps its leader and the replicas that are in sync; it is spread as evenly
// as can be over the racks; and the brokers end with numbers of replicas that are as even as can be.
func Assign(layout *Layout, goals []Goal) (moves []Move, obstacles []Obstacle) {
	b := balancer{racks: layout.Racks, load: map[int32]int{}, brokers: layout.Brokers()}
	maps.Copy(b.load, layout.Load)
	for _, goal := range goals {
		if reason := layout.obstacle(goal); reason != "" {
			obstacles = append(obstacles, Obstacle{goal.Topic, reason})
			continue
		}
		partitions := layout.Topics[goal.Topic].Partitions
		move := Move{Topic: goal.Topic, TopicID: goal.TopicID, Factor: goal.Factor}
		for i, partition := range partitions {
			if len(partition.Replicas) != goal.Factor {
				move.Shifts = append(move.Shifts, Shift{Partition: int32(i), From: partition.Replicas})
			}
		}
		for i, shift := range move.Shifts {
			c := layout.choiceFor(partitions[shift.Partition], goal.Factor, b.brokers)
			c.shift = &move.Shifts[i]
			b.add(c)
		}
		moves = append(moves, move)
	}
	b.balance()
	for _, c := range b.choices {
		// The order stays, so the preferred leader does unless it is dropped.
		all := slices.Concat(c.kept, c.picked)
		c.shift.To = append(within(c.shift.From, all), without(all, c.shift.From)...)
	}
	return moves, obstacles
}

func (l *Layout) choiceFor(p Partition, factor int, live []int32) *choice {
	if factor > len(p.Replicas) {
		return &choice{kept: p.Replicas, pool: without(live, p.Replicas), places: factor - len(p.Replicas)}
	}
	c, up := &choice{}, within(p.Replicas, live)
	for _, best := range [][]int32{{p.Leader}, within(up, p.InSync), up} {
		if c.pool = without(best, c.kept); len(c.kept)+len(c.pool) >= factor {
			break
		}
		c.kept = append(c.kept, c.pool...)
	}
	c.places = factor - len(c.kept)
	return c
}

func (l *Layout) obstacle(goal Goal) string {
	topic, exists := l.Topics[goal.Topic]
	if !exists || topic.ID != goal.TopicID {
		return "the topic has been deleted"
	}
	if obstacle, tooFew := goal.TooFew(len(l.Racks)); tooFew {
		return obstacle.Reason
	}
	var moving, offline, short []int32
	for i, p := range topic.Partitions {
		switch number := int32(i); {
		case p.Target != nil:
			moving = append(moving, number)
		case !l.Live(p.Leader):
			offline = append(offline, number)
		case len(p.Replicas) > goal.Factor && len(p.Replicas)-len(l.Down(p.Replicas)) < goal.Factor:
			short = append(short, number)
		}
	}
	switch {
	case len(moving) > 0:
		return "a reassignment of " + Numbered("partition", moving) + " is running; propose this when it has ended"
	case len(offline) > 0:
		return "there is no leader for " + Numbered("partition", offline) + "; bring the brokers back first"
	case len(short) > 0:
		return Numbered("partition", short) + " would have to keep a replica on a broker that is down; bring it back first"
	}
	return ""
}

// Numbered names some partitions or brokers.
func Numbered(noun string, numbers []int32) string {
	var words []string
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		words = append(words, strconv.Itoa(int(number)))
	}
	if len(words) > 1 {
		noun += "s"
	}
	return noun + " " + usertext.JoinSome(words, 8)
}
