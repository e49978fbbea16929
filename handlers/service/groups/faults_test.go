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
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, id, nil), service.Conflict, "partition 0 of shop.orders can't be read, since a partition has no leader")
	fault.Remove()
	fault = w.fail(kmsg.DescribeGroups, kfake.Fault{})
	w.Refused(w.Changes.Apply(w.Ctx, w.Editor, id, nil), service.Unavailable, "can't be read")
	if shown := must(w.OffsetsOf(w.Ctx, w.admin, w.get(id))); shown.Basis != plan.WhenProposed || shown.Unread == "" {
		t.Errorf("the change shows %+v", shown)
	}
	fault.Remove()
	w.Ends(id, store.StateApplied)
}

func TestATopicThatCannotBeReadDoesNotPassForDeleted(t *testing.T) {
	w := newWorld(t)
	id, deletion := w.reset(billing, toLatest), w.deletion()
	release := must(w.Changes.TakeTurn(w.Ctx, w.get(id).ClusterID))
	w.NoError(w.Changes.Apply(w.Ctx, w.Editor, id, nil))
	fault := w.fail(kmsg.Metadata, kfake.Fault{Topic: ledger, Err: kerr.LeaderNotAvailable})
	release()
	w.Ended(id, store.StateApproved, "topic bank.ledger on prod can't be read")
	for _, waiting := range []int64{id, deletion} {
		w.Refused(w.Changes.Apply(w.Ctx, w.Editor, waiting, nil), service.Unavailable, "topic bank.ledger on prod can't be read")
	}
	w.Refused(errOf(w.propose(w.Holder("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), billing, toLatest)), service.Forbidden, "every topic")
	fault.Remove()
	w.Ends(id, store.StateApplied)
	w.standsAt(billing, 10, 10)
}

func TestACommitThatOutlivesItsTopicTurnsNothingStale(t *testing.T) {
	w := newWorld(t)
	w.fail(kmsg.Metadata, kfake.Fault{Topic: ledger, Err: kerr.UnknownTopicOrPartition})
	w.Ends(w.reset(billing, toLatest), store.StateApplied)
	w.standsAt(billing, 10)
	w.Ends(w.deletion(), store.StateApplied)
}

func TestADeletionThatArrivesTwiceIsApplied(t *testing.T) {
	w := newWorld(t)
	other := must(cluster.Open(kafkatest.Settings(t, w.prod.Properties())))
	defer other.Close()
	var repeated atomic.Bool
	w.prod.ControlKey(kmsg.DeleteGroups.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !repeated.Swap(true) {
			w.prod.SleepControl(func() {
				if err := other.DeleteGroup(w.Ctx, billing); err != nil {
					t.Error(err)
				}
			})
		}
		return nil, nil, false
	})
	w.Contains(w.Ends(w.deletion(), store.StateApplied).Results[0].Detail, "GROUP_ID_NOT_FOUND", "shows that it was done")
	w.Contains(w.logged("group.delete").Before, `"offsets on shop.orders":"0=6"`)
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
	if moves := must(w.Preview(w.Ctx, w.Editor, deletion)).Offsets.Moves; len(moves) != 2 || moves[0].From != 6 {
		t.Errorf("the deletion shows %+v", moves)
	}
	w.Refused(errOf(w.Preview(w.Ctx, w.Holder("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), deletion)), service.Forbidden, "every topic")
}

func TestAHalfWrittenResetCanBeTakenBack(t *testing.T) {
	w := newWorld(t)
	fault := w.fail(kmsg.OffsetCommit, kfake.Fault{Err: kerr.UnknownMemberID})
	if change := w.Ends(w.reset(billing, toLatest), store.StateFailed, "joined group shop.billing at the last moment", "is as it was"); change.Results[0].Outcome != apply.Failed {
		t.Errorf("the step is %s", change.Results[0].Outcome)
	}
	fault.Remove()

	fault = w.fail(kmsg.OffsetCommit, kfake.Fault{Topic: orders, Err: kerr.TopicAuthorizationFailed})
	change := w.Ends(w.reset(billing, toLatest), store.StateFailed, "at the new offset in 1 of 2 partitions", "can take it back")
	fault.Remove()
	w.standsAt(billing, 10, 6)
	w.Contains(w.logged("group.offsets").Before, `"offsets on bank.ledger":"0=6"`)
	w.Ends(w.reset(billing, groups.Reset{To: plan.ToBefore, Change: change.ID}), store.StateApplied)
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
			w.NoError(w.DB.Write(w.Ctx, func(tx *store.Tx) error {
				if c.recorded {
					w.NoError(tx.AddOffsetMoves(w.Ctx, change.ID, change.Plan.Offsets))
				}
				return errors.Join(tx.SetState(w.Ctx, change.ID, store.StateApplying), tx.SetApplier(w.Ctx, change.ID, w.Editor.ID, w.Editor.Origin()), tx.StartStep(w.Ctx, change.ID, 0))
			}))
			for _, topic := range c.written {
				w.NoError(w.prod.Commit(w.Ctx, billing, topic, 10))
			}
			writes := w.fail(kmsg.OffsetCommit, kfake.Fault{Observe: true})
			w.restart()
			if outcome := w.Ended(change.ID, c.state, c.words).Results[0].Outcome; outcome != c.outcome || writes.Hits() > 0 {
				t.Errorf("the step is %s, after %d writes", outcome, writes.Hits())
			}
			if c.state == store.StateApplied {
				w.Contains(w.logged("group.reset").Before, "0=6")
			}
		})
	}
}
