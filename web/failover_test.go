package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/worker"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
	"kastellan/store"
	"kastellan/store/config"
)

func TestFromReadinessToTheWayBackOnRealKafka(t *testing.T) {
	edge, prod := kafkatest.Pair(t)
	prefix := kafkatest.Prefix()
	topic, group := prefix+"orders", prefix+"billing"
	edge.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 3})
	producer := edge.Producer(t, map[string]string{"transactional.id": prefix})
	send := func() {
		producer.Begin(t)
		producer.Fill(t, topic, kafkatest.Load{Records: 30, Size: 50, Partitions: 3})
	}
	send()
	producer.Commit(t)
	must(edge.Admin.CreateACLs(t.Context(), kadm.NewACLs().Topics(topic).Groups(group).ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:billing").Operations(kadm.OpRead)))
	must(edge.Consume(t, kafkatest.Admin, group, topic, 14))
	s := newSite(t, named(t, "prod", 0, prod.Properties(kafkatest.Admin)), named(t, "edge", 1, edge.Properties(kafkatest.Admin)))
	s.letApproverRead()
	admin := s.actors[grants.Admin]
	s.saveAs(admin, "mirrors", fmt.Sprintf("streams: [{name: copy, source: edge, topics: [%s], groups: [%s], max-workers: 2, labels: {owner: shop}}]", topic, group))
	s.applied(admin, "mirrors", "Keep a standby")
	s.streamHasCopied(30)
	send()

	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/streams/copy")
	b.see("#definition", group, "At most 2 at once", "owner: shop")
	b.follow("#failover")
	b.see("#verdict", "Not ready")
	b.see("#concerns", "ACLs are missing: 1 principal", "A transaction is open")
	b.see("#groups", group, "Exact")
	b.see("#missing", "User:billing", "mask: "+topic)
	b.inspect("readiness")
	b.fill("#cut-over [name=reason]", "Move to the new site")
	b.follow("#propose")
	b.see("main", "Needs review", "the cut-over of stream copy", "Write the final offsets of group "+group, "cut over to prod")

	b.follow(".account button")
	b.signIn("approver", password)
	b.see("main", "Waiting for your review 1", "cut-over copy")
	b.open("/changes/2")
	b.inspect("cut-over-review")
	b.follow("#approve")
	b.follow("#apply")
	b.see("#progress", "under way", "a transaction is open")
	b.inspect("cut-over-waiting")
	producer.Abort(t)
	b.see("main", "Applied", "3 offsets written and read back, all exact")
	b.inspect("cut-over-applied")
	if rest := must(prod.Consume(t, kafkatest.Admin, group, topic, 100)); len(rest) != 16 {
		t.Errorf("the consumer reads %d more records", len(rest))
	}

	b.follow("#streams a")
	b.see("#advice", "Cut over to prod")
	if b.has("#resume") {
		t.Error("a stream that is cut over offers a resume")
	}
	b.inspect("stream-cut-over")
	b.follow("#failover")
	b.see("#points", "10, 10, 10")
	b.inspect("way-back")
	b.follow("#draft")
	b.see("#preview", "copy-back is the way back for "+topic, "starts at the cut-over in")
	b.inspect("way-back-draft")
}

func TestACutOverTakesGrantsOnBothClustersAndShowsOnlyWhatTheyCover(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	edge, admin, ctx := s.addOrigin(1), s.actors[grants.Admin], t.Context()
	const markup = `User:<img id="hostile" src=x>`
	s.check(edge.Allow(ctx, markup, kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "orders"}, kafka.OpRead))
	s.check(edge.Allow(ctx, "User:auditors", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: kafka.Wildcard}, kafka.OpRead))
	s.check(s.Clusters.SetApprovals(ctx, admin, "edge", 2))
	s.person("second", grants.Everything(grants.Admin))
	s.saveAs(admin, "mirrors", "streams: [{name: copy, source: edge, topics: [orders], groups: [orders.billing]}]")
	made := s.proposeAs(admin, "mirrors", "prod", "Keep a standby")
	s.check(s.Changes.ApplyInEmergency(ctx, admin, made.ID, "A test", nil))
	s.streamRuns()
	with := func(name string, onProd, onEdge grants.Role) *caller {
		s.person(name, grants.Grant{Role: onProd, Cluster: "prod", Prefix: "orders"})
		if onEdge != "" {
			s.check(s.Accounts.AddGrant(ctx, service.Operator(), store.Holder{Person: name}, grants.Grant{Role: onEdge, Cluster: "edge", Prefix: "orders"}))
		}
		return s.script(grants.Role(name))
	}
	team, onlyProd, watcher := with("team", grants.Editor, grants.Editor), with("only-prod", grants.Approver, ""), with("watcher", grants.Approver, grants.Viewer)

	page := s.signedIn("team").get("/streams/copy/failover").want(t, http.StatusOK, markup, "Not shown: 1 reader", "ACLs are missing: 2 principals")
	if strings.Contains(page.body, "auditors") || page.page().Find("#hostile").Length() > 0 {
		t.Error("the page names a reader outside the team's grants, or has markup as an element")
	}
	readiness := decode[api.Readiness](team.get("/api/v1/streams/copy/readiness").want(t, http.StatusOK))
	if access := readiness.Access; readiness.Verdict != "not-ready" || len(access.Readers) != 1 || access.HiddenReaders != 1 || strings.Contains(access.MissingACLs, "auditors") {
		t.Errorf("got %+v with %+v", readiness, access)
	}
	const propose, body = "/api/v1/streams/copy/cut-over", `{"reason":"A drill","source_lost":true}`
	onlyProd.get("/api/v1/streams/copy/readiness").want(t, http.StatusNotFound)
	onlyProd.send(http.MethodPost, propose, body).want(t, http.StatusNotFound)
	watcher.send(http.MethodPost, propose, body).want(t, http.StatusForbidden, "editor role on orders, orders.billing on edge")
	team.send(http.MethodPost, propose, `{"reason":" "}`).want(t, http.StatusUnprocessableEntity, "reason")
	s.signedIn("team").form("/streams/copy/cut-over", url.Values{"form": {"cut-over"}, "way": {"soon"}, "reason": {"Kept"}}).want(t, http.StatusUnprocessableEntity, "clean or lost", "Kept")
	s.signedIn("team").get("/streams/copy/way-back").want(t, http.StatusConflict, "not cut over")

	change := decode[api.Change](team.send(http.MethodPost, propose, body).want(t, http.StatusCreated, `"approvals_needed":2`, `"spec":""`, `"form":"cut-over"`))
	path, approval := fmt.Sprint("/api/v1/changes/", change.ID), `{"digest":"`+change.Digest+`"}`
	onlyProd.get(path).want(t, http.StatusNotFound)
	if listed := onlyProd.get("/api/v1/changes").body + onlyProd.get("/api/v1/audit").body; strings.Contains(listed, "A drill") {
		t.Errorf("someone with no grant on the source reads %s", listed)
	}
	watcher.send(http.MethodPost, path+"/approve", approval).want(t, http.StatusForbidden, "approver role on orders, orders.billing on edge")
	s.script(grants.Approver).send(http.MethodPost, path+"/approve", approval).want(t, http.StatusOK)
	team.send(http.MethodPost, path+"/apply", "").want(t, http.StatusConflict, "needs 2 approvals and has 1")
	s.script("second").send(http.MethodPost, path+"/approve", approval).want(t, http.StatusOK)
	s.signedIn("team").get("/").want(t, http.StatusOK, "Ready for you to apply", "cut-over copy")
	s.signedIn("team").get("/changes?q=cut-over").want(t, http.StatusOK, "A drill")
	team.send(http.MethodPost, path+"/apply", "").want(t, http.StatusAccepted)
	s.ended(change.ID)
	team.get(path).want(t, http.StatusOK, `"state":"applied"`, `"link":"/streams/copy"`)
	team.get("/api/v1/audit?q=cut-over").want(t, http.StatusOK, `"stream.cut-over"`, "the cut-over of stream copy without its source, is applied")
	team.get("/api/v1/streams/copy").want(t, http.StatusOK, `"state":"stopped"`, `"phase":"done"`)
	team.get("/api/v1/streams/copy/readiness").want(t, http.StatusOK, `"verdict":"cut-over"`, `"ends":[0]`)
	team.send(http.MethodPost, "/api/v1/streams/copy/resume", "").want(t, http.StatusConflict, "propose a reopening")
	team.send(http.MethodPost, "/api/v1/streams/copy/reopen", `{"reason":"r"}`).want(t, http.StatusForbidden, "the right to read the messages")

	// A blocked one waits for its author, until the stream is proposed for again.
	team.send(http.MethodPost, propose, body).want(t, http.StatusCreated, "already cut over")
	s.signedIn("team").get("/").want(t, http.StatusOK, "Yours that need another look 1")
	s.script(grants.Admin).send(http.MethodPost, "/api/v1/streams/copy/reopen", `{"reason":"r"}`).want(t, http.StatusCreated, `"action":"reopen"`)
	s.signedIn("team").get("/").want(t, http.StatusOK, "Nothing waits for you")
}

func TestACutOverWaitsForEveryWorker(t *testing.T) {
	t.Parallel()
	edge, prod := fakeCluster(t), fakeCluster(t)
	clusters := []config.Cluster{named(t, "prod", 1, prod.Properties()), named(t, "edge", 0, edge.Properties())}
	s := newSite(t, clusters...)
	s.letApproverRead()
	s.check(edge.CreateTopic("orders", 4, nil))
	producer := must(edge.Producer())
	defer producer.Close()
	console := must(worker.NewConsole(s.url, must(s.Accounts.CreateWorkerToken(t.Context(), service.Operator(), "west"))))
	working, stop := context.WithCancel(t.Context())
	var process sync.WaitGroup
	defer process.Wait()
	defer stop()
	process.Go(func() {
		if err := must(worker.New("prompt", console, clusters, mirror.Options{}, s.Log)).Run(working); err != nil {
			t.Error(err)
		}
	})
	s.mirror()
	s.streamIs("is shared", func(status kafka.StreamStatus) bool {
		return len(status.Workers) == 2 && status.Workers[0].Partitions == 2 && status.Workers[1].Partitions == 2
	})
	origin{edge, s, producer}.write(100)

	// This one reports, and never follows an order.
	stuck, report, admin := s.asWorker("east"), reportOf("stuck"), s.script(grants.Admin)
	change := decode[api.Change](admin.send(http.MethodPost, "/api/v1/streams/copy/cut-over", `{"reason":"A drill"}`).want(t, http.StatusCreated))
	s.check(s.Changes.Approve(t.Context(), s.actors[grants.Approver], change.ID, change.Digest, ""))
	path := fmt.Sprint("/api/v1/changes/", change.ID)
	admin.send(http.MethodPost, path+"/apply", "").want(t, http.StatusAccepted)
	eventually(t, "the change names the worker", func() bool {
		report.Now, report.Uptime = time.Now(), report.Uptime+time.Millisecond
		stuck.report(report).want(t, http.StatusOK)
		return strings.Contains(admin.get(path).body, "waits for 1 worker to acknowledge: stuck")
	})
	report.Uptime, report.Leaving = report.Uptime+time.Second, true
	stuck.report(report).want(t, http.StatusOK)
	if ended := s.ended(change.ID); ended.State != store.StateApplied {
		t.Fatalf("the change is %s: %+v", ended.State, ended.Results)
	}
	for partition, end := range decode[api.Readiness](admin.get("/api/v1/streams/copy/readiness")).TurningPoints[0].Ends {
		if want := edge.PartitionInfo("orders", int32(partition)).HighWatermark; end != want {
			t.Errorf("partition %d of the copy ends at %d, want %d", partition, end, want)
		}
	}
}

func TestTheStreamFormWritesGroups(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.addOrigin(1)
	s.signedIn(grants.Admin).form("/new-stream", streamForm("groups="+url.QueryEscape("billing\r\n\r\n a, b \r\nbilling"))).want(t, http.StatusOK, `groups: [billing, "a, b"]`)
}
