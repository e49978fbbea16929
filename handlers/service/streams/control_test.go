package streams

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func TestOrdersOutlastARestart(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(2, "t")
	w.apply("b", listedStream)
	w.caughtUp("s", 2)
	whole := Order{Stream: "s"}
	lags := func(state kafka.StreamState, lag int64) {
		t.Helper()
		w.until("s", func(s kafka.StreamStatus) bool {
			return s.State == state && s.LagKnown && s.Now.Lag == lag && s.Now.Delay > 0
		})
	}

	w.check(w.Pause(w.ctx, w.admin, Order{Stream: "s", Partitions: at("t", 1, 1)}))
	w.restart()
	w.a.write("t", 1, 4)
	w.a.write("t", 0, 1)
	w.b.comesToHave("t", 1, 0)
	lags(kafka.StreamRunning, 4)

	w.check(w.Pause(w.ctx, w.admin, whole))
	w.a.write("t", 0, 2)
	w.restart()
	lags(kafka.StreamPaused, 6)

	w.check(w.Stop(w.ctx, w.admin, whole))
	w.refused(w.Pause(w.ctx, w.admin, whole), service.Conflict, "is stopped")
	w.a.write("t", 0, 3)
	w.restart()
	lags(kafka.StreamStopped, 9)
	w.b.comesToHave("t", 1, 0)

	w.check(w.Resume(w.ctx, w.admin, whole))
	w.b.comesToHave("t", 6, 0)
	w.check(w.Resume(w.ctx, w.admin, whole))
	w.b.comesToHave("t", 6, 4)
	w.wantAudited("stream.pause", store.OutcomeOK, "paused t:1 of stream s", "paused stream s")
}

func TestWhoMayDoWhat(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "shop.t")
	w.apply("b", "streams: [{name: s, source: a, topics: [shop.t], prefix: dr.}]")
	source, reader := grants.Grant{Role: grants.Viewer, Cluster: "a", Prefix: "shop."}, grants.Grant{Role: grants.Viewer, Cluster: "a", Prefix: "shop.", Messages: true}
	viewer, editor := grants.Grant{Role: grants.Viewer, Cluster: "b", Prefix: "dr.shop."}, grants.Grant{Role: grants.Editor, Cluster: "b", Prefix: "dr.shop."}
	for _, c := range []struct {
		held         []grants.Grant
		pause, reset service.Kind
	}{
		{[]grants.Grant{editor}, service.NotFound, service.NotFound},
		{[]grants.Grant{{Role: grants.Admin, Prefix: "shop."}}, service.NotFound, service.NotFound},
		{[]grants.Grant{reader, viewer, {Role: grants.Editor, Cluster: "a"}}, service.Forbidden, service.Forbidden},
		// Invalid and Conflict are what is wrong with the order itself.
		{[]grants.Grant{source, editor}, service.Invalid, service.Forbidden},
		{[]grants.Grant{reader, editor}, service.Invalid, service.Conflict},
	} {
		actor := service.Actor{Rights: grants.Of(c.held...)}
		w.refused(w.Pause(w.ctx, actor, Order{Stream: "s", Partitions: at("shop.t", -1)}), c.pause, "")
		w.refused(w.Reset(w.ctx, actor, Order{Stream: "s"}, []kafka.Reset{{TopicPartition: at("shop.t", 0)[0], To: kafka.FromEnd}}), c.reset, "")
		status, err := w.Get(w.ctx, actor, "s")
		_, historyErr := w.History(w.ctx, actor, "s", recentHistory)
		seen, may := c.pause != service.NotFound, kafka.StreamRights{Control: c.pause == service.Invalid, Reset: c.reset == service.Conflict}
		if (err == nil) != seen || (historyErr == nil) != seen || (len(must(w.List(w.ctx, actor))) == 1) != seen || status.May != may || status.Spec != "" {
			t.Errorf("%v: got %+v, %v, %v", c.held, status, err, historyErr)
		}
	}
	if pauses, resets := w.audited("stream.pause", store.OutcomeRefused), w.audited("stream.reset", store.OutcomeRefused); len(pauses) != 3 || len(resets) != 5 {
		t.Errorf("the refusals in the log are %q and %q", pauses, resets)
	}
	if owner := must(w.Get(w.ctx, w.admin, "s")).Spec; owner != "on-b" {
		t.Errorf("the owner is %q", owner)
	}
}

func pasted(properties map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		lines = append(lines, key+"="+properties[key])
	}
	return strings.Join(lines, "\n")
}

func TestAStreamFollowsItsDefinitionAndItsLogin(t *testing.T) {
	w := fakeWorld(t)
	c := fakeSide(t)
	c.create(1, "t", "u")
	c.write("t", 0, 3)
	c.write("u", 0, 4)
	w.check(w.clusters.Add(w.ctx, w.admin, "c", pasted(c.properties), 0))
	w.apply("b", "streams: [{name: s, source: c, topics: [t]}]")
	w.caughtUp("s", 1)
	w.apply("b", "streams: [{name: s, source: c, topics: [t, u]}]")
	group := w.caughtUp("s", 2).GroupID

	w.check(w.clusters.Edit(w.ctx, w.admin, "c", pasted(c.properties)+"\nclient.id=edited"))
	w.until("s", func(kafka.StreamStatus) bool {
		members := must(c.admin.DescribeGroups(w.ctx, group))[group].Members
		return len(members) == 1 && strings.HasPrefix(members[0].ClientID, "edited")
	})
	c.write("t", 0, 1)
	w.b.comesToHave("t", 4)
	w.until("s", func(s kafka.StreamStatus) bool { return s.Total.Records == 8 })
	const series = "kastellan_stream_records_total"
	w.check(testutil.CollectAndCompare(w.Collector(), strings.NewReader(
		"# HELP "+series+" Records that the destination has acknowledged.\n# TYPE "+series+" counter\n"+series+`{stream="s"} 8`+"\n"), series))
	if problems := must(testutil.CollectAndLint(w.Collector())); len(problems) > 0 {
		t.Errorf("Prometheus's linter says %v", problems)
	}

	w.refused(w.clusters.Remove(w.ctx, w.admin, "c", "c"), service.Conflict, "is used by 1 stream (s)")
	w.check(w.clusters.Edit(w.ctx, w.admin, "c", pasted(w.a.properties)))
	w.becomes("s", kafka.StreamHalted, "now answers as cluster")
	other := must(w.clusters.Overview(w.ctx, w.admin, "c")).Cluster.AnswersAs
	w.refused(w.clusters.ConfirmID(w.ctx, w.admin, "c", other), service.Conflict, "delete or stop each first")
	w.check(errors.Join(w.Stop(w.ctx, w.admin, Order{Stream: "s"}), w.clusters.ConfirmID(w.ctx, w.admin, "c", other), w.Resume(w.ctx, w.admin, Order{Stream: "s"})))
	w.becomes("s", kafka.StreamHalted, "c is now cluster "+other)
}

func TestADeadClusterHoldsUpOnlyItsOwnStreams(t *testing.T) {
	w := fakeWorld(t)
	c := fakeSide(t)
	w.a.create(1, "t")
	w.check(w.clusters.Add(w.ctx, w.admin, "c", pasted(c.properties)+"\nrequest.timeout.ms=1000", 0))
	w.apply("c", "streams: [{name: doomed, source: a, topics: [t]}]")
	w.apply("b", "streams: [{name: s, source: a, pattern: '.*'}]")
	w.caughtUp("doomed", 1)
	c.fake.Close()
	w.restart()
	w.a.create(1, "later")
	w.a.write("later", 0, 2)
	w.a.write("t", 0, 5)
	w.b.comesToHave("later", 2)
	w.until("doomed", func(s kafka.StreamStatus) bool {
		return s.State == kafka.StreamWaiting && s.Now.Lag == 5 && len(s.Incidents) > 0
	})
}
