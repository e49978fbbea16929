package mirror

import (
	"fmt"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// arrange brings the feeds, flows and lanes in line with the assignment, the orders and the
// clusters' metadata. The caller holds mu, as for all in this file.
func (w *Worker) arrange() {
	for partition := range w.assigned {
		route, routed := w.orders.routes[partition.Topic]
		if routed && !w.stopping && w.feeds[partition] == nil && w.source.topics[partition.Topic].has(partition.Partition) {
			w.addFeed(partition, route)
		}
	}
	for _, f := range w.fetchers {
		f.feeds = nil
	}
	for _, s := range w.senders {
		s.sinks = nil
	}
	for key, fl := range w.flows {
		w.arrangeFlow(key, fl)
	}
	w.drop(func(f *feed) bool {
		// The topic was created again with fewer partitions.
		source := w.source.topics[f.Topic]
		return source.has(0) && !source.has(f.Partition) && (source.id.replaces(f.sourceID) || source.id == topicID{})
	})
	w.reportHidden()
	w.shareRate()
	w.wakeFetchers()
	w.loadSoon.ring()
}

func (w *Worker) flowKey(partition kafka.TopicPartition) kafka.TopicPartition {
	if w.job.Stream.Partitioning == kafka.ByKey {
		partition.Partition %= bundles
	}
	return partition
}

func (w *Worker) addFeed(partition kafka.TopicPartition, route kafka.Route) {
	key := w.flowKey(partition)
	fl := w.flows[key]
	if fl == nil {
		fl = &flow{destination: route.Destination, byKey: w.job.Stream.Partitioning == kafka.ByKey, producer: noProducer}
		if fl.byKey {
			fl.bundle = key.Partition
		}
		w.flows[key] = fl
	}
	// Otherwise the feeds of the topic's former copy are still leaving.
	if fl.destination == route.Destination {
		f := newFeed(partition, fl)
		w.feeds[partition], fl.feeds = f, append(fl.feeds, f)
	}
}

// drop forgets feeds, and what they have in flight.
func (w *Worker) drop(pick func(*feed) bool) {
	dropped := false
	for partition, f := range w.feeds {
		if !pick(f) {
			continue
		}
		fl := f.flow
		f.leaving, dropped = true, true
		delete(w.feeds, partition)
		if fl.feeds = slices.DeleteFunc(fl.feeds, func(other *feed) bool { return other == f }); len(fl.feeds) == 0 {
			delete(w.flows, w.flowKey(partition))
		}
		if len(f.rounds) > 0 {
			for _, s := range fl.sinks {
				w.endTrouble(s)
			}
			w.rewind(fl)
		}
	}
	if dropped {
		w.arrange()
	}
}

func (w *Worker) arrangeFlow(key kafka.TopicPartition, fl *flow) {
	target := w.destination.topics[fl.destination]
	if target.has(0) {
		w.aim(key, fl, target)
	}
	for _, s := range fl.sinks {
		s.sender = nil
		if leader := target.leaderOf(s.partition); leader.broker >= 0 && target.id == fl.destinationID {
			s.sender = w.senderOf(laneOf(leader.broker, fl.destination, s.partition))
			s.sender.sinks = append(s.sender.sinks, s)
			s.wake()
		} else if s.inFlight == 0 && len(s.parcels) > 0 {
			w.postpone(s, time.Now(), fmt.Sprintf("partition %d of %s has no leader on the destination", s.partition, fl.destination))
		}
	}
	for _, f := range fl.feeds {
		w.arrangeFeed(f, target)
	}
}

// aim points a flow at the destination topic as it is now.
func (w *Worker) aim(key kafka.TopicPartition, fl *flow, target topic) {
	if target.id != fl.destinationID {
		if len(fl.sinks) > 0 {
			// What was meant for the old topic must not reach the new one. If answers are still out, the next look does the rest.
			fl.producer = noProducer
			if w.rewind(fl); fl.rewinding {
				return
			}
		}
		fl.destinationID, fl.sinks, fl.failing = target.id, nil, 0
	}
	if target.batchLimit != fl.batchLimit {
		fl.batchLimit, fl.provenLimit = target.batchLimit, 0
		for _, f := range fl.feeds {
			f.halt.retryNow(kafka.HaltTooLarge)
		}
	}
	if !fl.byKey && len(fl.sinks) == 0 && target.has(key.Partition) {
		fl.sinks = []*sink{{flow: fl, partition: key.Partition}}
	}
	for fl.byKey && target.has(fl.partitions()) {
		fl.sinks = append(fl.sinks, &sink{flow: fl, partition: fl.partitions()})
		fl.generation++
	}
	fl.checkInheritance()
}

func (w *Worker) arrangeFeed(f *feed, target topic) {
	source := w.source.topics[f.Topic]
	f.paused = w.orders.allPaused || w.orders.paused[f.TopicPartition] || w.stopping
	f.leaving = f.leaving || !w.assigned[f.TopicPartition] || w.orders.routes[f.Topic].Destination != f.flow.destination
	f.leader = source.leaderOf(f.Partition)
	f.obstacle = w.obstacleOf(f, source, target)
	w.checkTopics(f, source, target)
	if f.leader.broker >= 0 {
		// What one fetch brings of a bundle can go into the same batches.
		fetcher := w.fetcherOf(laneOf(f.leader.broker, f.Topic, w.flowKey(f.TopicPartition).Partition))
		fetcher.feeds = append(fetcher.feeds, f)
	}
}

func (w *Worker) obstacleOf(f *feed, source, target topic) string {
	copyName := f.flow.destination
	switch {
	case w.source.topics == nil:
		return "waiting for the source to answer"
	case w.destination.topics == nil:
		return "waiting for the destination to answer"
	case source.denied:
		return fmt.Sprintf("%s may not describe topic %s", w.source.login(), f.Topic)
	case !source.has(f.Partition):
		return "the source no longer has this partition"
	case f.leader.broker < 0:
		return "the partition has no leader on the source"
	case target.denied:
		return fmt.Sprintf("%s may not describe topic %s; it needs write on it", w.destination.login(), copyName)
	case !target.has(0) || target.id != f.flow.destinationID:
		return fmt.Sprintf("waiting for topic %s to exist on the destination", copyName)
	case len(f.flow.sinks) == 0:
		return fmt.Sprintf("topic %s has only %s on the destination", copyName, usertext.Count(len(target.leaders), "partition"))
	case !f.flow.byKey && f.flow.sinks[0].sender == nil:
		return "the partition has no leader on the destination"
	}
	return ""
}

// reportHidden speaks for topics that have no feeds to say it, since the group can't share out what it can't see.
func (w *Worker) reportHidden() {
	var hidden []string
	for _, name := range w.source.wanted {
		if w.source.topics[name].denied {
			hidden = append(hidden, name)
		}
	}
	problem := ""
	if len(hidden) > 0 {
		problem = fmt.Sprintf("%s may not describe %s; it needs read on each topic", w.source.login(), usertext.JoinSome(hidden, 5))
	}
	w.setProblem(ofTopics, problem)
}

// laneOf spreads a broker's partitions evenly, though their numbers are often a multiple of the brokers apart.
func laneOf(broker int32, topic string, partition int32) lane {
	mixed := 0
	for _, letter := range []byte(topic) {
		mixed += int(letter)
	}
	for ; partition > 0; partition /= lanes {
		mixed += int(partition) % lanes
	}
	return lane{broker: broker, number: mixed % lanes}
}
