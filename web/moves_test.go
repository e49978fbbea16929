package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/api"
	"kastellan/handlers/service/changes"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// unreplicated has topics whose last partition takes ten minutes to copy at 1 kB/s. Their others are empty.
func unreplicated(t testing.TB, topics ...string) *embedded.Cluster {
	t.Helper()
	fake := must(embedded.Start(3))
	t.Cleanup(fake.Close)
	for _, topic := range topics {
		if err := fake.CreateUnreplicated(t.Context(), topic, 0, 0, 600_000); err != nil {
			t.Fatal(err)
		}
	}
	return fake
}

func blind(fake *embedded.Cluster) *kfake.FaultHandle {
	return fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListPartitionReassignments}, Err: kerr.UnknownServerError, Count: -1})
}

// onMove has a change that is moving replicas. If stuck, it has been cancelled, and the cluster doesn't answer.
func onMove(stuck bool, path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		ctx, editor, fake := s.t.Context(), s.actors[grants.Editor], unreplicated(s.t, "a")
		s.check(s.Clusters.Add(ctx, s.actors[grants.Admin], "extra", pasted(fake.Properties()), 0))
		s.save("shop", "topics: [{name: a, replication.factor: 2}]")
		id := must(s.Changes.Propose(ctx, editor, changes.Proposal{Spec: "shop", Cluster: "extra", Reason: "A test", Options: plan.Options{Throttle: new(int64(1000))}}))
		until := func(holds func(*store.Moving) bool) {
			eventually(s.t, "the move has got there", func() bool {
				moving := must(s.Changes.Get(ctx, editor, id)).Moving
				return moving != nil && holds(moving)
			})
		}
		s.check(s.Changes.Apply(ctx, editor, id, nil))
		if until(func(m *store.Moving) bool { return m.PartitionsDone == 2 }); stuck {
			blind(fake)
			until(func(m *store.Moving) bool { return m.Problem != "" })
			s.check(s.Changes.CancelMove(ctx, editor, id, ""))
		}
		return fmt.Sprintf(path, id), body
	}
}

func TestAMoveIsFollowedAndCancelledInTheBrowser(t *testing.T) {
	t.Parallel()
	fake := unreplicated(t, "orders", "refunds")
	s := newSite(t, named(t, "prod", 0, fake.Properties()))
	s.save("shop", "defaults: {replication.factor: 3}\ntopics: [{name: orders, others: {min.insync.replicas: 2}}, {name: refunds}]")
	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/specs/shop/preview?cluster=prod")
	b.see("#consequences", "Topic orders gains 6 replicas: about 1.1 MiB to copy", "at 50 MB/s")
	b.fill("[name=reason]", "Survive a broker")
	b.fill("[name=throttle]", "slow")
	b.follow("aside button.primary")
	b.see("aside", `"slow" is no throttle`)
	b.fill("[name=throttle]", "1kB")
	b.follow("#replan")
	b.see("#consequences", "about 20 minutes at 1 kB/s")
	b.inspect("move-preview")
	b.follow("aside button.primary")
	b.see("main", "Survive a broker", "Throttle 1 kB/s")

	b.follow("#apply")
	b.see("#move", "Partitions done 4 of 6", " of 2.3 MiB", "Throttle 1 kB/s", "refunds 2 of 3")
	b.see("aside", "Cancel the move")
	b.inspect("move")
	b.fill("[name=throttle]", "2 kB/s")
	b.follow("#set-throttle")
	b.see("main", "Throttle 2 kB/s", "admin changed the throttle")

	unread := blind(fake)
	b.see("#move", "The cluster can't be read", "4 of 6")
	b.withoutScripts()
	b.fill("input[name=comment]", "The disks are busy")
	b.follow("#cancel")
	b.see("main", "cancelling", "Stop waiting for prod", "The disks are busy")
	b.inspect("move-stuck")
	unread.Remove()
	s.ended(1)
	b.open("/changes/1")
	b.see("main", "admin cancelled the move: topic orders has 2 partitions with 3 replicas and 1 partition with 1 replica", "1 skipped")
	b.inspect("move-cancelled")
	b.follow("#plan-again")
	b.see("main", "1 to 3", "Topic orders gains 2 replicas", "at 1 kB/s")
}

func TestAMoveIsFollowedAndSteeredThroughTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t, named(t, "prod", 0, unreplicated(t, "orders").Properties()))
	s.save("shop", "topics: [{name: orders, replication.factor: 2}]")
	script := s.script(grants.Editor)
	post := func(path, body string) reply { return script.send(http.MethodPost, "/api/v1/changes"+path, body) }
	const proposal = `{"spec": "shop", "cluster": "prod", "reason": "r", "throttle": 1000}`
	post("", strings.Replace(proposal, "1000", "-1", 1)).want(t, http.StatusUnprocessableEntity, "a throttle is from")
	post("", proposal).want(t, http.StatusCreated, `"action":"reassign"`, `"throttle":1000`)
	post("/1/cancel", "").want(t, http.StatusConflict, "is not moving replicas")
	post("/1/apply", "").want(t, http.StatusAccepted)
	eventually(t, "the empty partitions are done, and bytes are copied", func() bool {
		move := decode[api.Change](script.get("/api/v1/changes/1")).Move
		return move != nil && move.Progress != nil && move.Progress.PartitionsDone == 2 && *move.Progress.BytesCopied > 0 && *move.Progress.Bytes >= 600_000
	})
	post("/1/throttle", `{"throttle": 0}`).want(t, http.StatusAccepted)
	s.ended(1)
	script.get("/api/v1/changes/1").want(t, http.StatusOK, `"state":"applied"`, `"move":{"running":false,"throttle":0}`)
}
