package groups_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/store"
)

func (w *world) fail(key kmsg.Key, fault kfake.Fault) *kfake.FaultHandle {
	fault.Keys, fault.Count = []kmsg.Key{key}, -1
	return w.prod.Fault(fault)
}

func TestAResetWaitsForAnEndThatCannotBeRead(t *testing.T) {
	w := newWorld(t)
	id := w.reset(billing, toLatest)
	fault := w.fail(kmsg.ListOffsets, kfake.Fault{Topic: orders, Err: kerr.NotLeaderForPartition})
	w.refused(w.changes.Apply(w.ctx, w.editor, id, nil), service.Conflict, "partition 0 of shop.orders can't be read, since a partition has no leader")
	fault.Remove()
	fault = w.fail(kmsg.DescribeGroups, kfake.Fault{})
	w.refused(w.changes.Apply(w.ctx, w.editor, id, nil), service.Unavailable, "can't be read")
	if shown := must(w.OffsetsOf(w.ctx, w.admin, w.get(id))); shown.Basis != plan.WhenProposed || shown.Unread == "" {
		t.Errorf("the change shows %+v", shown)
	}
	fault.Remove()
	w.ends(id, store.StateApplied)
}

func TestATopicThatCannotBeReadDoesNotPassForDeleted(t *testing.T) {
	w := newWorld(t)
	id, deletion := w.reset(billing, toLatest), w.deletion()
	release := must(w.changes.TakeTurn(w.ctx, w.get(id).ClusterID))
	w.check(w.changes.Apply(w.ctx, w.editor, id, nil))
	fault := w.fail(kmsg.Metadata, kfake.Fault{Topic: ledger, Err: kerr.LeaderNotAvailable})
	release()
	w.ended(id, store.StateApproved, "topic bank.ledger on prod can't be read")
	for _, waiting := range []int64{id, deletion} {
		w.refused(w.changes.Apply(w.ctx, w.editor, waiting, nil), service.Unavailable, "topic bank.ledger on prod can't be read")
	}
	w.refused(errOf(w.propose(w.person("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), billing, toLatest)), service.Forbidden, "every topic")
	fault.Remove()
	w.ends(id, store.StateApplied)
	w.standsAt(billing, 10, 10)
}

func TestACommitThatOutlivesItsTopicTurnsNothingStale(t *testing.T) {
	w := newWorld(t)
	w.fail(kmsg.Metadata, kfake.Fault{Topic: ledger, Err: kerr.UnknownTopicOrPartition})
	w.ends(w.reset(billing, toLatest), store.StateApplied)
	w.standsAt(billing, 10)
	w.ends(w.deletion(), store.StateApplied)
}

func TestADeletionThatArrivesTwiceIsApplied(t *testing.T) {
	w := newWorld(t)
	other := must(cluster.Open(kafkatest.Settings(t, w.prod.Properties())))
	defer other.Close()
	var repeated atomic.Bool
	w.prod.ControlKey(kmsg.DeleteGroups.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !repeated.Swap(true) {
			w.prod.SleepControl(func() {
				if err := other.DeleteGroup(w.ctx, billing); err != nil {
					t.Error(err)
				}
			})
		}
		return nil, nil, false
	})
	w.contains(w.ends(w.deletion(), store.StateApplied).Results[0].Detail, "GROUP_ID_NOT_FOUND", "shows that it was done")
	w.contains(w.logged("group.delete").Before, `"offsets on shop.orders":"0=6"`)
}

func TestTheDeletionOfAGroupOfAnotherProtocolCoversItsOffsets(t *testing.T) {
	w := newWorld(t)
	w.prod.ControlKey(kmsg.DescribeGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		w.prod.KeepControl()
		return &kmsg.DescribeGroupsResponse{
			Version: request.GetVersion(), Groups: []kmsg.DescribeGroupsResponseGroup{{Group: billing, State: kafka.GroupEmpty, ProtocolType: "homemade"}},
		}, nil, true
	})
	deletion := groups.DeletionRequest("prod", billing)
	if moves := must(w.Preview(w.ctx, w.editor, deletion)).Offsets.Moves; len(moves) != 2 || moves[0].From != 6 {
		t.Errorf("the deletion shows %+v", moves)
	}
	w.refused(errOf(w.Preview(w.ctx, w.person("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), deletion)), service.Forbidden, "every topic")
}

func TestAHalfWrittenResetCanBeTakenBack(t *testing.T) {
	w := newWorld(t)
	fault := w.fail(kmsg.OffsetCommit, kfake.Fault{Err: kerr.UnknownMemberID})
	if change := w.ends(w.reset(billing, toLatest), store.StateFailed, "joined group shop.billing at the last moment", "is as it was"); change.Results[0].Outcome != apply.Failed {
		t.Errorf("the step is %s", change.Results[0].Outcome)
	}
	fault.Remove()

	fault = w.fail(kmsg.OffsetCommit, kfake.Fault{Topic: orders, Err: kerr.TopicAuthorizationFailed})
	change := w.ends(w.reset(billing, toLatest), store.StateFailed, "at the new offset in 1 of 2 partitions", "can take it back")
	fault.Remove()
	w.standsAt(billing, 10, 6)
	w.contains(w.logged("group.offsets").Before, `"offsets on bank.ledger":"0=6"`)
	w.ends(w.reset(billing, groups.Reset{To: plan.ToBefore, Change: change.ID}), store.StateApplied)
	w.standsAt(billing, 6, 6)
}

func TestACrashIsSettledByReadingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		recorded bool
		written  []string
		state    store.State
		outcome  apply.Outcome
		words    string
	}{
		"before the record": {false, nil, store.StateFailed, apply.Failed, "nothing had been sent"},
		"before the call":   {true, nil, store.StateFailed, apply.InDoubt, "the group is as it was"},
		"midway":            {true, []string{orders}, store.StateFailed, apply.InDoubt, "1 of 2 partitions"},
		"after the call":    {true, []string{orders, ledger}, store.StateApplied, apply.Done, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			change := w.get(w.reset(billing, toLatest))
			w.check(w.db.Write(w.ctx, func(tx *store.Tx) error {
				if c.recorded {
					w.check(tx.AddOffsetMoves(w.ctx, change.ID, change.Plan.Offsets))
				}
				return errors.Join(tx.SetState(w.ctx, change.ID, store.StateApplying), tx.SetApplier(w.ctx, change.ID, w.editor.ID, w.editor.Origin()), tx.StartStep(w.ctx, change.ID, 0))
			}))
			for _, topic := range c.written {
				w.check(w.prod.Commit(w.ctx, billing, topic, 10))
			}
			writes := w.fail(kmsg.OffsetCommit, kfake.Fault{Observe: true})
			w.restart()
			if outcome := w.ended(change.ID, c.state, c.words).Results[0].Outcome; outcome != c.outcome || writes.Hits() > 0 {
				t.Errorf("the step is %s, after %d writes", outcome, writes.Hits())
			}
			if c.state == store.StateApplied {
				w.contains(w.logged("group.reset").Before, "0=6")
			}
		})
	}
}
