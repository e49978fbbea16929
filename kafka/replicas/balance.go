package replicas

import (
	"cmp"
	"maps"
	"slices"
)

// balancer fills the places of all choices together.
type balancer struct {
	racks   map[int32]string
	brokers []int32
	load    map[int32]int
	choices []*choice
}

// add takes off the load what the partition may lose.
func (b *balancer) add(c *choice) {
	for _, broker := range without(c.shift.From, c.kept) {
		b.load[broker]--
	}
	b.choices = append(b.choices, c)
}

// inRackOf counts the partition's replicas in a broker's rack. One that is down is in none.
func (b *balancer) inRackOf(c *choice, broker int32) (count int) {
	for _, held := range [][]int32{c.kept, c.picked} {
		for _, other := range held {
			if rack, live := b.racks[other]; live && rack == b.racks[broker] {
				count++
			}
		}
	}
	return count
}

// balance picks greedily, which settles the racks, and then passes replicas on until no broker can relieve another.
func (b *balancer) balance() {
	for _, c := range b.choices {
		for range c.places {
			best := slices.MinFunc(without(c.pool, c.picked), func(x, y int32) int {
				return cmp.Or(b.inRackOf(c, x)-b.inRackOf(c, y), b.load[x]-b.load[y])
			})
			c.picked = append(c.picked, best)
			b.load[best]++
		}
	}
	holders := map[int32][]*choice{}
	for _, c := range b.choices {
		for _, broker := range c.picked {
			holders[broker] = append(holders[broker], c)
		}
	}
	// What a busiest broker reaches without finding relief can neither give nor take any more.
	settled := map[int32]bool{}
	for open := slices.Clone(b.brokers); len(open) > 0; {
		busiest := slices.MaxFunc(open, func(x, y int32) int { return b.load[x] - b.load[y] })
		if reached, relieved := b.relieve(busiest, holders, settled); !relieved {
			for broker := range maps.Keys(reached) {
				settled[broker] = true
			}
			open = slices.DeleteFunc(open, func(broker int32) bool { return settled[broker] })
		}
	}
}

// swap has a partition give up a broker for another.
type swap struct {
	choice *choice
	from   int32
}

// relieve looks for a chain of swaps from a broker to one with at least two replicas fewer. It takes a shortest one,
// since only then do two swaps of one partition leave its racks as even as each does alone.
func (b *balancer) relieve(busy int32, holders map[int32][]*choice, settled map[int32]bool) (reached map[int32]swap, relieved bool) {
	reached = map[int32]swap{busy: {}}
	for queue := []int32{busy}; len(queue) > 0 && len(reached)+len(settled) < len(b.brokers); queue = queue[1:] {
		from := queue[0]
		for _, c := range holders[from] {
			for _, to := range c.pool {
				if _, seen := reached[to]; seen || settled[to] || !b.maySwap(c, from, to) {
					continue
				}
				reached[to], queue = swap{c, from}, append(queue, to)
				if b.load[to]+1 < b.load[busy] {
					b.passOn(busy, to, reached, holders)
					return nil, true
				}
			}
		}
	}
	return reached, false
}

func (b *balancer) maySwap(c *choice, from, to int32) bool {
	return !slices.Contains(c.picked, to) && (b.racks[from] == b.racks[to] || b.inRackOf(c, to) < b.inRackOf(c, from))
}

func (b *balancer) passOn(first, last int32, chain map[int32]swap, holders map[int32][]*choice) {
	b.load[first]--
	b.load[last]++
	for to := last; to != first; to = chain[to].from {
		c, from := chain[to].choice, chain[to].from
		c.picked[slices.Index(c.picked, from)] = to
		at := slices.Index(holders[from], c)
		holders[from], holders[to] = slices.Delete(holders[from], at, at+1), append(holders[to], c)
	}
}
