package replicas

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kafka throttles the replicas that a topic lists, at the rates that their brokers have.
const (
	LeaderRate       = "leader.replication.throttled.rate"
	FollowerRate     = "follower.replication.throttled.rate"
	LeaderReplicas   = "leader.replication.throttled.replicas"
	FollowerReplicas = "follower.replication.throttled.replicas"

	everyReplica = "*"
	// longestList stays under the 32,767 bytes that a controller takes for a value.
	longestList = 30_000
)

// Setting is one config of a throttle: a topic's list or, with no topic, a broker's rate.
type Setting struct {
	Topic  string
	Broker int32
	Name   string
}

// Holder names the topic or the broker.
func (s Setting) Holder() string {
	if s.Topic != "" {
		return "topic " + s.Topic
	}
	return "broker " + strconv.Itoa(int(s.Broker))
}

// CompareSettings puts brokers before topics.
func CompareSettings(a, b Setting) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.Name, b.Name))
}

// Throttles are the settings that running moves need.
type Throttles map[Setting]string

// Add has moves copy at a rate. Where they share a broker with others, the lowest rate holds.
func (t Throttles) Add(moves []Move, rate int64) {
	if rate == Unthrottled {
		return
	}
	brokers := map[int32]bool{}
	for _, move := range Open(moves) {
		lists := map[string][]string{}
		for _, shift := range move.Shifts {
			if len(shift.Added()) == 0 {
				continue
			}
			for _, broker := range shift.To {
				// Any old replica may come to lead while the new ones copy.
				side := FollowerReplicas
				if slices.Contains(shift.From, broker) {
					side = LeaderReplicas
				}
				lists[side], brokers[broker] = append(lists[side], fmt.Sprintf("%d:%d", shift.Partition, broker)), true
			}
		}
		for name, list := range lists {
			t[Setting{Topic: move.Topic, Name: name}] = strings.Join(list, ",")
		}
	}
	for broker := range brokers {
		for _, name := range []string{LeaderRate, FollowerRate} {
			setting := Setting{Broker: broker, Name: name}
			if other, err := strconv.ParseInt(t[setting], 10, 64); err != nil || rate < other {
				t[setting] = strconv.FormatInt(rate, 10)
			}
		}
	}
}

// Held is a setting that the console has written, or is about to. An empty value is not set.
type Held struct {
	Setting
	// Before is what is put back.
	Before string
	// Wanted is what moves need of it, and Ours are all the values that have been sent for that.
	Wanted string
	Ours   []string
	// Confirmed is set once the cluster has taken the last of them.
	Confirmed bool
}

// Want is the record to store before the last of its values is sent.
func (h Held) Want(wanted, live string) Held {
	h.Before, h.Wanted, h.Confirmed = h.Restored(live), wanted, false
	value := wanted
	if h.Topic != "" && h.Before != "" {
		value = strings.Join(slices.Concat(entries(h.Before), minus(entries(wanted), entries(h.Before))), ",")
	}
	if h.Topic != "" && (h.Before == everyReplica || len(value) > longestList) {
		value = everyReplica
	}
	h.Ours = append(without(h.Ours, []string{value}), value)
	return h
}

// Value is the last that was sent.
func (h Held) Value() string {
	return h.Ours[len(h.Ours)-1]
}

// Restored is the setting without the console's part in it. What someone else has written since stays.
func (h Held) Restored(live string) string {
	switch {
	case slices.Contains(h.Ours, live):
		return h.Before
	case h.Topic == "":
		return live
	}
	return strings.Join(minus(entries(live), minus(entries(h.Wanted), entries(h.Before))), ",")
}

func entries(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// minus is without for lists that may be long.
func minus(all, some []string) []string {
	unwanted := make(map[string]bool, len(some))
	for _, entry := range some {
		unwanted[entry] = true
	}
	return slices.DeleteFunc(all, func(entry string) bool { return unwanted[entry] })
}
