package streams

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/store/config"
)

func (w *world) restartWith(policies string) {
	w.policies = must(config.Policies("k.yaml", []byte("policies: "+policies), "a", "b"))
	w.restart()
}

func TestATopicJoinsAndGrowsOnlyWithinPolicy(t *testing.T) {
	w := fakeWorld(t)
	w.restartWith("[{name: small, clusters: b, partitions: {max: 2}}]")
	w.a.create(2, "t.fits")
	w.apply("b", `streams: [{name: s, source: a, pattern: 't\..*'}]`)
	w.caughtUp("s", 2)

	w.a.create(3, "t.wide")
	status := w.becomes("s", kafka.StreamHalted, "topic t.wide can't be copied to b")
	if found := status.Findings[0]; found.Rule != "small" || found.Ground != kafka.Breach || w.b.ends("t.wide") != nil {
		t.Errorf("got %+v, and the copy ends at %v", status.Findings, w.b.ends("t.wide"))
	}
	w.a.write("t.fits", 1, 4)
	w.b.comesToHave("t.fits", 0, 4)

	must(w.a.admin.UpdatePartitions(w.ctx, 3, "t.fits"))
	w.until("s", func(s kafka.StreamStatus) bool { return len(s.Findings.Of(kafka.Error)) == 2 })
	w.b.comesToHave("t.fits", 0, 4)

	w.restartWith("[{name: small, clusters: b, partitions: {max: 3}}]")
	w.caughtUp("s", 6)
}

func TestAConfigThatACopyMayNotFollowLeavesItCopying(t *testing.T) {
	w := fakeWorld(t)
	w.a.create(1, "t")
	w.apply("b", listedStream)
	w.caughtUp("s", 1)
	must(w.a.admin.AlterTopicConfigs(w.ctx, []kadm.AlterConfig{{Name: kafka.MaxMessageBytes, Value: new("9000000")}}, "t"))
	w.restartWith("[{name: small, configs: {max.message.bytes: {max: 2 MiB}}}]")
	status := w.until("s", func(s kafka.StreamStatus) bool { return len(s.Findings) > 0 })
	if status.Findings.HasError() || !strings.Contains(status.Findings[0].Message, "the copy of topic t is left as it is") {
		t.Errorf("got %+v", status.Findings)
	}
	w.a.write("t", 0, 2)
	w.b.comesToHave("t", 2)
	w.wantAudited("topic.alter", "ok")
}
