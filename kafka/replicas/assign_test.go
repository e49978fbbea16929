package replicas_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka/replicas"
)

// dice makes a cluster with uneven racks and load, some dead brokers, and topics with mixed counts of replicas, not all in sync.
func dice(seed uint64, mostBrokers, mostTopics, mostPartitions int) (*replicas.Layout, []replicas.Goal) {
	r := rand.New(rand.NewPCG(seed, 1))
	l := &replicas.Layout{Racks: map[int32]string{}, Load: map[int32]int{}, Topics: map[string]replicas.Topic{}}
	racks := []string{"", "a", "b", "c"}[r.IntN(2):][:1+r.IntN(3)]
	var all []int32
	for broker := range int32(2 + r.IntN(mostBrokers-1)) {
		if all = append(all, broker); broker == 0 || r.IntN(8) > 0 {
			l.Racks[broker], l.Load[broker] = racks[r.IntN(len(racks))], r.IntN(4)
		}
	}
	var goals []replicas.Goal
	for i := range 1 + r.IntN(mostTopics) {
		var topic replicas.Topic
		for range 1 + r.IntN(mostPartitions) {
			r.Shuffle(len(all), func(a, b int) { all[a], all[b] = all[b], all[a] })
			p := replicas.Partition{Replicas: slices.Clone(all[:1+r.IntN(min(len(all), 5))])}
			if len(l.Down(p.Replicas)) == len(p.Replicas) {
				p.Replicas = append(p.Replicas, 0)
			}
			for _, broker := range p.Replicas {
				if l.Load[broker]++; l.Live(broker) && (len(p.InSync) == 0 || r.IntN(4) > 0) {
					p.InSync = append(p.InSync, broker)
				}
			}
			p.Leader = p.InSync[r.IntN(len(p.InSync))]
			topic.Partitions = append(topic.Partitions, p)
		}
		name := fmt.Sprint("t", i)
		l.Topics[name], goals = topic, append(goals, replicas.Goal{Topic: name, Factor: 1 + r.IntN(min(len(l.Racks), 4))})
	}
	return l, goals
}

func count(brokers, among []int32) (n int) {
	for _, broker := range brokers {
		if slices.Contains(among, broker) {
			n++
		}
	}
	return n
}

// allowed is the rules that come before racks and balance, stated apart from the code.
func allowed(l *replicas.Layout, p replicas.Partition, to []int32) bool {
	if len(to) > len(p.Replicas) {
		return count(to, p.Replicas) == len(p.Replicas) && len(l.Down(to)) == len(l.Down(p.Replicas))
	}
	return count(to, p.Replicas) == len(to) && slices.Contains(to, p.Leader) && count(to, p.InSync) == min(len(to), len(p.InSync)) && len(l.Down(to)) == 0
}

// crowding is least when replicas are spread most evenly over racks.
func crowding(l *replicas.Layout, brokers []int32) (pairs int) {
	for _, a := range brokers {
		for _, b := range brokers {
			if l.Live(a) && l.Live(b) && l.Racks[a] == l.Racks[b] {
				pairs++
			}
		}
	}
	return pairs
}

// best tries every set of brokers, and keeps the allowed ones that crowd racks least.
func best(l *replicas.Layout, p replicas.Partition, factor, brokers int) (sets [][]int32) {
	for bits := range 1 << brokers {
		var set []int32
		for broker := range int32(brokers) {
			if bits>>broker&1 == 1 {
				set = append(set, broker)
			}
		}
		switch {
		case len(set) != factor || !allowed(l, p, set):
		case len(sets) == 0 || crowding(l, set) < crowding(l, sets[0]):
			sets = [][]int32{set}
		case crowding(l, set) == crowding(l, sets[0]):
			sets = append(sets, set)
		}
	}
	return sets
}

// unevenness is the least sum of squared loads that any pick of one set for each partition gives.
func unevenness(load map[int32]int, options [][][]int32) int {
	if len(options) == 0 {
		sum := 0
		for _, replicas := range load {
			sum += replicas * replicas
		}
		return sum
	}
	least := math.MaxInt
	for _, set := range options[0] {
		for _, broker := range set {
			load[broker]++
		}
		least = min(least, unevenness(load, options[1:]))
		for _, broker := range set {
			load[broker]--
		}
	}
	return least
}

// check holds each shift against all sets, and gives the picks and the options, with the load that doesn't move.
func check(t *testing.T, seed uint64, l *replicas.Layout, goals []replicas.Goal, brokers int) (picked, options [][][]int32) {
	t.Helper()
	moves, obstacles := replicas.Assign(l, goals)
	if len(moves)+len(obstacles) != len(goals) {
		t.Fatalf("seed %d: %d goals have %d moves and %v", seed, len(goals), len(moves), obstacles)
	}
	for _, goal := range goals {
		possible := !slices.ContainsFunc(l.Topics[goal.Topic].Partitions, func(p replicas.Partition) bool {
			return len(p.Replicas) != goal.Factor && len(best(l, p, goal.Factor, brokers)) == 0
		})
		if possible != slices.Contains(replicas.Names(moves), goal.Topic) {
			t.Fatalf("seed %d: %v is possible: %t, but got %v", seed, goal, possible, obstacles)
		}
	}
	for _, move := range moves {
		for number, p := range l.Topics[move.Topic].Partitions {
			at := slices.IndexFunc(move.Shifts, func(s replicas.Shift) bool { return int(s.Partition) == number })
			if (at < 0) != (len(p.Replicas) == move.Factor) {
				t.Fatalf("seed %d: partition %d has %v, and the move is %v", seed, number, p.Replicas, move)
			} else if at < 0 {
				continue
			}
			to, sets := move.Shifts[at].To, best(l, p, move.Factor, brokers)
			if !slices.ContainsFunc(sets, func(set []int32) bool { return slices.Equal(set, slices.Sorted(slices.Values(to))) }) {
				t.Fatalf("seed %d: %+v goes to %v in racks %v, not to one of %v", seed, p, to, l.Racks, sets)
			}
			if slices.Contains(to, p.Replicas[0]) && to[0] != p.Replicas[0] {
				t.Fatalf("seed %d: %v goes to %v, which has another preferred leader", seed, p.Replicas, to)
			}
			for _, broker := range p.Replicas {
				l.Load[broker]--
			}
			picked, options = append(picked, [][]int32{to}), append(options, sets)
		}
	}
	return picked, options
}

func TestNoAssignmentOfASmallClusterIsBetter(t *testing.T) {
	for seed := range uint64(1500) {
		l, goals := dice(seed, 6, 2, 3)
		picked, options := check(t, seed, l, goals, 6)
		if got, least := unevenness(l.Load, picked), unevenness(l.Load, options); got != least {
			t.Fatalf("seed %d: the squared loads add up to %d with %v, and %d is possible", seed, got, picked, least)
		}
	}
}

func TestEachPartitionOfALargerClusterKeepsTheRules(t *testing.T) {
	for seed := range uint64(25) {
		l, goals := dice(seed, 9, 5, 40)
		check(t, seed, l, goals, 9)
	}
}

// striped has one topic whose partitions go to the brokers in turn, in three racks.
func striped(brokers, partitions, factor int32) *replicas.Layout {
	l := &replicas.Layout{Racks: map[int32]string{}, Load: map[int32]int{}}
	var topic replicas.Topic
	for broker := range brokers {
		l.Racks[broker] = fmt.Sprint(broker % 3)
	}
	for i := range partitions {
		p := replicas.Partition{Leader: i % brokers}
		for j := range factor {
			p.Replicas = append(p.Replicas, (i+j)%brokers)
			l.Load[(i+j)%brokers]++
		}
		p.InSync = p.Replicas
		topic.Partitions = append(topic.Partitions, p)
	}
	l.Topics = map[string]replicas.Topic{"t": topic}
	return l
}

func TestALargeEvenClusterStaysEven(t *testing.T) {
	for _, factors := range [][2]int32{{1, 3}, {3, 2}, {2, 5}} {
		l, load := striped(30, 3000, factors[0]), map[int32]int32{}
		moves, _ := replicas.Assign(l, []replicas.Goal{{Topic: "t", Factor: int(factors[1])}})
		for _, shift := range moves[0].Shifts {
			for _, broker := range shift.To {
				load[broker]++
			}
		}
		for broker := range l.Racks {
			if load[broker] != 100*factors[1] {
				t.Fatalf("going from %d to %d, broker %d has %d replicas", factors[0], factors[1], broker, load[broker])
			}
		}
	}
}

func BenchmarkAssign(b *testing.B) {
	for _, factors := range [][2]int32{{1, 3}, {3, 2}} {
		b.Run(fmt.Sprint(factors[0], "to", factors[1]), func(b *testing.B) {
			l := striped(60, 10_000, factors[0])
			for b.Loop() {
				replicas.Assign(l, []replicas.Goal{{Topic: "t", Factor: int(factors[1])}})
			}
		})
	}
}

func TestObstacles(t *testing.T) {
	for want, change := range map[string]func(*replicas.Layout, *replicas.Goal){
		"the cluster has 3 live brokers":           func(_ *replicas.Layout, g *replicas.Goal) { g.Factor = 4 },
		"has been deleted":                         func(_ *replicas.Layout, g *replicas.Goal) { g.TopicID = "another" },
		"a reassignment of partition 1 is running": func(l *replicas.Layout, _ *replicas.Goal) { l.Topics["t"].Partitions[1].Target = []int32{0} },
		"no leader for partition 2":                func(l *replicas.Layout, _ *replicas.Goal) { l.Topics["t"].Partitions[2].Leader = replicas.NoLeader },
	} {
		l, goal := striped(3, 3, 1), replicas.Goal{Topic: "t", Factor: 2}
		change(l, &goal)
		if moves, obstacles := replicas.Assign(l, []replicas.Goal{goal}); len(moves) > 0 || !strings.Contains(obstacles[0].Error(), want) {
			t.Errorf("got %v and %v, want %q", moves, obstacles, want)
		}
	}
}
