package changes

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/replicas"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// throttleLedger is the throttles that running moves need of one cluster, and the store's record of those that it has.
type throttleLedger struct {
	db        *store.Store
	clusterID string
	wanted    replicas.Throttles
	// changes has the last change that needs, or needed, each setting.
	changes map[replicas.Setting]int64
}

func newThrottleLedger(ctx context.Context, db *store.Store, clusterID string) (*throttleLedger, error) {
	l := &throttleLedger{db: db, clusterID: clusterID, wanted: replicas.Throttles{}, changes: map[replicas.Setting]int64{}}
	running, err := db.RunningMoves(ctx, clusterID)
	for _, moves := range running {
		l.wanted.Add(moves.Topics, moves.Throttle)
		for setting := range needsOf(moves) {
			l.changes[setting] = moves.ChangeID
		}
	}
	return l, err
}

func needsOf(moves store.Moves) replicas.Throttles {
	needs := replicas.Throttles{}
	needs.Add(moves.Topics, moves.Throttle)
	return needs
}

func (l *throttleLedger) Held(ctx context.Context) ([]replicas.Held, error) {
	rows, err := l.db.Throttles(ctx, l.clusterID)
	held := make([]replicas.Held, len(rows))
	for i, row := range rows {
		held[i], l.changes[row.Setting] = row.Held, cmp.Or(l.changes[row.Setting], row.ChangeID)
	}
	return held, err
}

func (l *throttleLedger) Hold(ctx context.Context, held []replicas.Held) error {
	return l.write(ctx, held, "throttle.set", "throttled ", func(tx *store.Tx, h replicas.Held) (before, after string, audited bool, err error) {
		return h.Before, h.Value(), h.Confirmed, tx.HoldThrottle(ctx, l.clusterID, store.Throttle{Held: h, ChangeID: l.changes[h.Setting]})
	})
}

func (l *throttleLedger) Release(ctx context.Context, held []replicas.Held, restored replicas.Throttles) error {
	return l.write(ctx, held, "throttle.clear", "cleared the throttle on ", func(tx *store.Tx, h replicas.Held) (before, after string, audited bool, err error) {
		return h.Value(), restored[h.Setting], true, tx.ReleaseThrottle(ctx, l.clusterID, h.Setting)
	})
}

// write stores each setting, and audits them in one row for each change.
func (l *throttleLedger) write(ctx context.Context, held []replicas.Held, action, did string, each func(*store.Tx, replicas.Held) (string, string, bool, error)) error {
	if len(held) == 0 {
		return nil
	}
	type row struct {
		holders       []string
		before, after service.Values
	}
	return l.db.Write(ctx, func(tx *store.Tx) error {
		rows := map[int64]*row{}
		for _, h := range held {
			before, after, audited, err := each(tx, h)
			if err != nil {
				return err
			}
			if !audited {
				continue
			}
			r := cmp.Or(rows[l.changes[h.Setting]], &row{before: service.Values{}, after: service.Values{}})
			rows[l.changes[h.Setting]], r.holders = r, append(r.holders, h.Holder())
			if before != "" {
				r.before[h.Holder()+" "+h.Name] = before
			}
			if after != "" {
				r.after[h.Holder()+" "+h.Name] = after
			}
		}
		for id, r := range rows {
			change, err := tx.Change(ctx, id)
			entry := changeEntry(service.Console().Origin(), action, change)
			entry.Detail, entry.Before, entry.After = did+usertext.JoinSome(slices.Compact(r.holders), 100), r.before.JSON(), r.after.JSON()
			if err := errors.Join(err, tx.Audit(ctx, entry)); err != nil {
				return err
			}
		}
		return nil
	})
}

// settleThrottles gives a cluster the throttles that all running moves need, and no others of the console's. The client leads to that cluster.
// Unless it rechecks, it makes no call while the store has them as they should be.
func (s *Service) settleThrottles(ctx context.Context, client *cluster.Client, clusterID string, recheck bool) (apply.Unthrottled, error) {
	// This is a turn of its own, so that no apply holds up a throttle.
	release, err := s.TakeTurn(ctx, "throttles of "+clusterID)
	if err != nil {
		return nil, err
	}
	defer release()
	ledger, err := newThrottleLedger(ctx, s.db, clusterID)
	if err == nil && recheck {
		err = apply.NoticeRemovals(ctx, client, ledger, ledger.wanted)
	}
	if err != nil {
		return nil, err
	}
	return apply.Throttle(ctx, client, ledger, ledger.wanted, s.patience)
}

// throttle is settleThrottles for a change, which fails only by the settings that it needs.
func (s *Service) throttle(ctx context.Context, client *cluster.Client, change store.Change) error {
	moves, err := s.db.Moves(ctx, change.ID)
	if err != nil {
		return err
	}
	failures, err := s.settleThrottles(ctx, client, change.ClusterID, false)
	return cmp.Or(err, failures.First(needsOf(moves)))
}

func (s *Service) clearThrottles(ctx context.Context, clusterID string) error {
	if held, err := s.db.Throttles(ctx, clusterID); err != nil || len(held) == 0 {
		return err
	}
	name := s.clusters.NameOf(clusterID, "")
	if name == "" {
		return nil
	}
	return s.clusters.UseToWrite(ctx, name, clusterID, func(client *cluster.Client) error {
		_, err := s.settleThrottles(ctx, client, clusterID, true)
		return err
	})
}

// ClearThrottles tries, once, to put back the throttles that no move needs any more, and to set again those that one needs and has lost.
func (s *Service) ClearThrottles(ctx context.Context) error {
	clusterIDs, err := s.db.ThrottledClusters(ctx)
	var group errgroup.Group
	for _, clusterID := range clusterIDs {
		group.Go(func() error { return s.clearThrottles(ctx, clusterID) })
	}
	return errors.Join(err, group.Wait())
}

// uncleared names the brokers and topics that still have a throttle from a change, which no running move needs.
func uncleared(ctx context.Context, r store.Reader, change store.Change) (holders []string, err error) {
	rows, rowsErr := r.Throttles(ctx, change.ClusterID)
	running, err := r.RunningMoves(ctx, change.ClusterID)
	wanted := replicas.Throttles{}
	for _, moves := range running {
		wanted.Add(moves.Topics, moves.Throttle)
	}
	for _, row := range rows {
		if row.ChangeID == change.ID && wanted[row.Setting] == "" {
			holders = append(holders, row.Holder())
		}
	}
	return slices.Compact(holders), errors.Join(rowsErr, err)
}
