package mirror

import (
	"maps"
	"slices"

	"kastellan/kafka"
)

// standingOrders are Orders, indexed.
type standingOrders struct {
	routes    map[string]kafka.Route
	allPaused bool
	paused    map[kafka.TopicPartition]bool
	resets    map[haltOf]kafka.ResetTo
}

type haltOf struct {
	kafka.TopicPartition
	key string
}

func index(orders Orders) standingOrders {
	mode := orders.Control.Mode
	s := standingOrders{
		routes: map[string]kafka.Route{}, allPaused: mode != "" && mode != kafka.ModeRunning,
		paused: map[kafka.TopicPartition]bool{}, resets: map[haltOf]kafka.ResetTo{},
	}
	for _, route := range orders.Routes {
		s.routes[route.Source] = route
	}
	for _, partition := range orders.Control.Paused {
		s.paused[partition] = true
	}
	for _, reset := range orders.Control.Resets {
		s.resets[haltOf{reset.TopicPartition, reset.HaltKey}] = reset.To
	}
	return s
}

// take puts new orders in force. The watchers then find the new topics, and have the group follow.
func (w *Worker) take(orders Orders) (affected []*feed) {
	standing := index(orders)
	var copies []string
	for _, route := range standing.routes {
		copies = append(copies, route.Destination)
	}
	if w.keepsLedger() {
		copies = append(copies, kafka.LedgerTopic)
	}
	return w.rearrange(func() {
		w.orders = standing
		w.source.want(slices.Collect(maps.Keys(w.orders.routes)))
		w.destination.want(copies)
	})
}
