package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kastellan/kafka/cluster"
	"kastellan/kafka/replicas"
)

// ThrottleLedger records the throttles that the console has on one cluster, durably.
type ThrottleLedger interface {
	Held(ctx context.Context) ([]replicas.Held, error)
	// Hold comes before a setting is sent, and again once it is confirmed.
	Hold(ctx context.Context, held []replicas.Held) error
	// Release comes once the cluster shows the settings as they are in restored.
	Release(ctx context.Context, held []replicas.Held, restored replicas.Throttles) error
}

// Unthrottled has the error of each setting that could not be written or put back.
type Unthrottled map[replicas.Setting]error

// First is the error of the first of the settings that has one, other than that its broker is down.
func (u Unthrottled) First(settings replicas.Throttles) error {
	for _, setting := range slices.SortedFunc(maps.Keys(u), replicas.CompareSettings) {
		if _, needed := settings[setting]; needed && !errors.Is(u[setting], cluster.ErrBrokerDown) {
			return u[setting]
		}
	}
	return nil
}

// Throttle gives a cluster the throttles that are wanted, and puts back all others that the ledger holds. It can be
// stopped anywhere and called again. The caller keeps other calls for that cluster out. The error is the ledger's.
func Throttle(ctx context.Context, c *cluster.Client, ledger ThrottleLedger, wanted replicas.Throttles, patience Patience) (Unthrottled, error) {
	all, err := ledger.Held(ctx)
	if err != nil {
		return nil, err
	}
	due := map[replicas.Setting]replicas.Held{}
	for setting := range wanted {
		due[setting] = replicas.Held{Setting: setting}
	}
	for _, held := range all {
		if due[held.Setting] = held; held.Confirmed && held.Wanted == wanted[held.Setting] {
			delete(due, held.Setting)
		}
	}
	if len(due) == 0 {
		return Unthrottled{}, nil
	}
	settings := slices.SortedFunc(maps.Keys(due), replicas.CompareSettings)
	live, failures := c.Throttles(ctx, settings)
	writes := replicas.Throttles{}
	var intents []replicas.Held
	for _, setting := range settings {
		held := due[setting]
		switch {
		case failures[setting] != nil:
			continue
		case wanted[setting] != "":
			held = held.Want(wanted[setting], live[setting])
			writes[setting] = held.Value()
		default:
			// It is written even if it looks right: the broker that answered may not have heard of the throttle yet.
			held.Confirmed, writes[setting] = false, held.Restored(live[setting])
		}
		due[setting], intents = held, append(intents, held)
	}
	if err := ledger.Hold(ctx, intents); err != nil {
		return nil, err
	}
	maps.Copy(failures, writeThrottles(ctx, c, writes, live, patience))
	var confirmed, released []replicas.Held
	for _, setting := range settings {
		held, err := due[setting], failures[setting]
		switch {
		case wanted[setting] == "" && (err == nil || errors.Is(err, cluster.ErrTopicGone)):
			released = append(released, held)
			delete(failures, setting)
		case err == nil:
			held.Confirmed = true
			confirmed = append(confirmed, held)
		}
	}
	ctx = context.WithoutCancel(ctx)
	return failures, errors.Join(ledger.Hold(ctx, confirmed), ledger.Release(ctx, released, writes))
}

// NoticeRemovals has the next Throttle set again what something else has removed, as Kafka's reassignment tool does
// to every broker's rate when its own move ends. A value that someone has changed is left alone.
func NoticeRemovals(ctx context.Context, c *cluster.Client, ledger ThrottleLedger, wanted replicas.Throttles) error {
	all, err := ledger.Held(ctx)
	if err != nil || len(wanted) == 0 {
		return err
	}
	live, failures := c.Throttles(ctx, slices.Collect(maps.Keys(wanted)))
	var removed []replicas.Held
	for _, held := range all {
		if held.Confirmed && wanted[held.Setting] != "" && failures[held.Setting] == nil && live[held.Setting] == "" {
			held.Confirmed = false
			removed = append(removed, held)
		}
	}
	return ledger.Hold(ctx, removed)
}

// writeThrottles reads back, so that the next move doesn't take a value of ours for one that was there before.
func writeThrottles(ctx context.Context, c *cluster.Client, writes, was replicas.Throttles, patience Patience) Unthrottled {
	failures := c.SetThrottles(ctx, writes, cluster.Write)
	var unseen []replicas.Setting
	for setting, value := range writes {
		switch {
		case failures[setting] == nil:
			unseen = append(unseen, setting)
		case cluster.Refused(failures[setting]) && value == was[setting]:
			// A login that was refused the throttle is also refused its removal, and there is nothing to remove.
			delete(failures, setting)
		}
	}
	poll(ctx, patience.Doubted, func() bool {
		live, unread := c.Throttles(ctx, unseen)
		unseen = slices.DeleteFunc(unseen, func(s replicas.Setting) bool { return unread[s] == nil && live[s] == writes[s] })
		return len(unseen) == 0
	})
	for _, setting := range unseen {
		failures[setting] = fmt.Errorf("%s doesn't show its %s yet", setting.Holder(), setting.Name)
	}
	return failures
}
