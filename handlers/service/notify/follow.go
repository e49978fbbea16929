package notify

import (
	"context"
	"crypto/rand"
	"maps"
	"math"
	"slices"
	"time"

	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// events has the event for each action of the audit log that can be one.
var events = map[string]string{
	"change.propose": config.ReviewRequested,
	"change.applied": config.ChangeApplied,
	"change.failed":  config.ChangeFailed,
	"change.stale":   config.ChangeFailed,
	"drift.found":    config.DriftFound,
	"stream.halt":    config.StreamHalted,
}

// follow turns all that is new in the audit log into deliveries.
func (s *Service) follow(ctx context.Context) error {
	actions := slices.Collect(maps.Keys(events))
	for {
		after := int64(math.MaxInt64)
		for _, w := range s.webhooks {
			after = min(after, w.cursor)
		}
		head, err := s.db.AuditHead(ctx)
		if err != nil || head <= after {
			return err
		}
		entries, err := s.db.NextEntries(ctx, after, actions)
		if err != nil {
			return err
		}
		// Entries that are no events need no write: reading them again after a restart does no harm.
		if len(entries) > 0 {
			if err := s.queue(ctx, entries); err != nil {
				return err
			}
			head = entries[len(entries)-1].ID
		}
		for _, w := range s.webhooks {
			w.cursor = max(w.cursor, head)
		}
	}
}

// queue stores the messages for the entries of one transaction.
func (s *Service) queue(ctx context.Context, entries []store.Entry) error {
	var deliveries []store.Delivery
	for _, group := range gathered(entries) {
		first := group[0]
		told, err := s.tellingOf(ctx, group)
		if err != nil {
			return err
		}
		for _, w := range s.webhooks {
			if told == nil || first.ID <= w.cursor || len(w.Events) > 0 && !slices.Contains(w.Events, events[first.Action]) {
				continue
			}
			m, err := told(w)
			if err != nil {
				return err
			}
			if m != nil {
				deliveries = append(deliveries, s.deliveryOf(w, events[first.Action], first.At, m))
			}
		}
	}
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		for _, d := range deliveries {
			d.GiveUpAt = tx.Now.Add(s.pace.GiveUp)
			if _, err := tx.AddDelivery(ctx, d); err != nil {
				return err
			}
		}
		return tx.AdvanceWebhooks(ctx, entries[len(entries)-1].ID)
	})
	for _, w := range s.webhooks {
		w.wakeUp.Raise()
	}
	return err
}

// gathered puts the drift of each cluster together. Any other entry is alone.
func gathered(entries []store.Entry) (groups [][]store.Entry) {
	drift := map[string]int{}
	for _, entry := range entries {
		if events[entry.Action] == config.DriftFound {
			if i, begun := drift[entry.Cluster]; begun {
				groups[i] = append(groups[i], entry)
				continue
			}
			drift[entry.Cluster] = len(groups)
		}
		groups = append(groups, []store.Entry{entry})
	}
	return groups
}

// telling puts an event to one webhook. It gives nil if the event is outside the webhook's clusters or prefixes.
type telling func(*webhook) (*message, error)

// tellingOf gives nil for entries that turn out to be no event.
func (s *Service) tellingOf(ctx context.Context, entries []store.Entry) (telling, error) {
	switch events[entries[0].Action] {
	case config.DriftFound:
		return s.tellDrift(entries), nil
	case config.StreamHalted:
		return s.tellHalt(ctx, entries[0])
	}
	return s.tellChange(ctx, entries[0])
}

// watches reports whether a webhook asks for one of some clusters, under any of its names.
func (s *Service) watches(w *webhook, clusters ...string) bool {
	asked := func(name string) bool { return slices.Contains(w.Clusters, name) }
	return len(w.Clusters) == 0 || slices.ContainsFunc(clusters, func(name string) bool {
		return asked(name) || slices.ContainsFunc(s.clusters.Aliases(name), asked)
	})
}

// covers reports whether a name starts with one of the webhook's prefixes. grants.All does only where there are none.
func (w *webhook) covers(name string) bool {
	return w.reader.Rights.On(grants.Viewer, grants.All).Cover(name)
}

func (w *webhook) coversEach(names []string) bool {
	return w.reader.Rights.On(grants.Viewer, grants.All).CoverEach(names)
}

func (s *Service) deliveryOf(w *webhook, event string, at time.Time, m *message) store.Delivery {
	if s.publicURL != "" {
		m.data.URL = s.publicURL + m.page
	}
	body := Body{Text: m.text(), ID: "msg_" + rand.Text(), Event: event, Timestamp: at, Data: m.data}
	return store.Delivery{Webhook: w.Name, MessageID: body.ID, Event: event, At: at, Summary: m.summary(), Page: m.page, Body: body.json()}
}
