// Package notify tells webhooks what happens. It follows the audit log with a stored cursor, and stores
// each message in the transaction that moves the cursor, so a crash neither loses an event nor invents one.
package notify

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// Pace is how often the service does things, and for how long.
type Pace struct {
	// Look is for new entries of the audit log.
	Look time.Duration
	// Timeout is the deadline of one attempt.
	Timeout time.Duration
	// The pause after a failed attempt doubles from FirstPause up to LongestPause, and the first to fail after GiveUp is the last.
	FirstPause, LongestPause, GiveUp time.Duration
}

// DefaultPace suits a production console.
var DefaultPace = Pace{Look: time.Second, Timeout: 15 * time.Second, FirstPause: 5 * time.Second, LongestPause: 10 * time.Minute, GiveUp: 24 * time.Hour}

// kept is how long a delivery stays after it has ended.
const kept = 30 * 24 * time.Hour

// Service is safe for concurrent use.
type Service struct {
	db        *store.Store
	clusters  *clusters.Service
	changes   *changes.Service
	log       *slog.Logger
	pace      Pace
	client    *http.Client
	publicURL string
	webhooks  []*webhook
}

// webhook has a goroutine of its own, so none waits for another's receiver.
type webhook struct {
	config.Webhook
	// reader is told as much as a viewer of its prefixes would be shown.
	reader service.Actor
	// cursor is the last audit entry that it has no more need of. Only follow uses it.
	cursor int64
	wakeUp service.Signal

	delivered, failed, failedAttempts atomic.Int64
}

func newWebhook(configured config.Webhook) *webhook {
	seen := []grants.Grant{grants.Everything(grants.Viewer)}
	if len(configured.Prefixes) > 0 {
		seen = nil
	}
	for _, prefix := range configured.Prefixes {
		seen = append(seen, grants.Grant{Role: grants.Viewer, Prefix: prefix})
	}
	return &webhook{Webhook: configured, reader: service.Actor{Rights: grants.Of(seen...)}, wakeUp: service.NewSignal()}
}

// Open makes the service. A webhook that is new hears of what happens from now, and nothing is sent until Run is called.
func Open(ctx context.Context, db *store.Store, clusters *clusters.Service, changes *changes.Service, configuration config.Config, log *slog.Logger, pace Pace) (*Service, error) {
	s := &Service{db: db, clusters: clusters, changes: changes, log: log, pace: pace, client: newClient(), publicURL: configuration.PublicURL}
	var names []string
	for _, configured := range configuration.Webhooks {
		s.webhooks, names = append(s.webhooks, newWebhook(configured)), append(names, configured.Name)
	}
	return s, db.Write(ctx, func(tx *store.Tx) error {
		err := tx.SetWebhooks(ctx, names, "its webhook was taken out of the configuration")
		for i := 0; i < len(names) && err == nil; i++ {
			s.webhooks[i].cursor, err = tx.WebhookCursor(ctx, names[i])
		}
		return err
	})
}

// Run follows the audit log and sends, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for _, w := range s.webhooks {
		if unknown := s.unknownClusters(w); len(unknown) > 0 {
			s.log.Warn("a webhook's filter names clusters that this console doesn't have", "webhook", w.Name, "clusters", unknown)
		}
		jobs.Go(func() { s.keepSending(ctx, w) })
	}
	if len(s.webhooks) > 0 {
		jobs.Go(func() { s.repeat(ctx, s.pace.Look, "following the audit log for webhooks", s.follow) })
	}
	s.repeat(ctx, time.Hour, "pruning deliveries", s.prune)
}

func (s *Service) prune(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error { return tx.PruneDeliveries(ctx, tx.Now.Add(-kept)) })
}

func (s *Service) repeat(ctx context.Context, pause time.Duration, what string, work func(context.Context) error) {
	service.Repeat(ctx, pause, nil, func(bool) {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			s.log.Error(what, "error", err)
		}
	})
}

// unknownClusters are no mistake in the file, since an admin can add a cluster in the browser.
func (s *Service) unknownClusters(w *webhook) []string {
	known := s.clusters.Names()
	return slices.DeleteFunc(slices.Clone(w.Clusters), func(name string) bool { return slices.Contains(known, name) })
}
