package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/brooklin"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/datastreams"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func TestDatastreamsWaitForApprovals(t *testing.T) {
	t.Parallel()
	m := newMover(t, 1)
	m.person("colleague", grants.Grant{Role: grants.Editor, Messages: true})
	c, colleague, d := m.as("scripts"), m.as("colleague"), m.document("copy", "clicks", datastream.KeyPaused, `{"clicks":["1"]}`)
	m.anonymous.create(d).fails(t, http.StatusUnauthorized, "needs 1 approval, so proposing it takes a person's API token")
	if m.stored() != "[] []" {
		t.Errorf("the refusal left %s", m.stored())
	}

	rejected := m.changeOf(c.create(d).want(t, http.StatusCreated))
	m.check(m.Changes.Reject(t.Context(), m.actors[grants.Approver], rejected.ID, "Not yet"))
	c.get("/datastream/copy").fails(t, http.StatusNotFound, "change 1, which asked for it, is rejected")

	withdrawn := c.create(d).want(t, http.StatusCreated)
	m.anonymous.remove("copy").fails(t, http.StatusUnauthorized, "takes a person's API token")
	colleague.remove("copy").fails(t, http.StatusConflict, "only scripts, who proposed it")
	c.remove("copy").want(t, http.StatusOK)
	c.get("/datastream").want(t, http.StatusOK, `"elements":[]`)

	first := c.create(d).want(t, http.StatusCreated)
	c.create(d).fails(t, http.StatusConflict, "already a datastream")
	c.act("copy", "pause", "").fails(t, http.StatusMethodNotAllowed, "is INITIALIZING")
	c.get("/health").want(t, http.StatusOK, `"connectors":[]`)
	d = c.reads(t, "copy", datastream.Initializing)
	if same := colleague.put(d).want(t, http.StatusOK); m.changeOf(same).ID != m.changeOf(first).ID {
		t.Error("the same document opened another change")
	}
	d.Metadata["maxTasks"] = "2"
	second := c.put(d).want(t, http.StatusOK)
	if m.changeOf(withdrawn).State != store.StateWithdrawn || m.changeOf(first).State != store.StateWithdrawn || m.carryOut(second) != store.StateApplied {
		t.Fatalf("there is %s", m.stored())
	}
	if d = c.reads(t, "copy", datastream.Ready); d.Metadata["maxTasks"] != "2" || d.Metadata[datastream.KeyPaused] != `{"clicks":["1"]}` {
		t.Errorf("it is made with %v", d.Metadata)
	}

	d.Metadata["maxTasks"] = "3"
	update := c.put(d).want(t, http.StatusOK)
	running := c.reads(t, "copy", datastream.Ready)
	if running.Metadata["maxTasks"] != "2" || !strings.HasSuffix(running.Metadata[datastream.KeyChange], " open") || !strings.Contains(update.header.Get("Warning"), "needs 1 approval") {
		t.Errorf("with an update open, it reads %v after %v", running.Metadata, update.header)
	}
	d.Metadata["maxTasks"] = "4"
	colleague.put(d).fails(t, http.StatusConflict, "is still open")
	if colleague.put(running).want(t, http.StatusOK); m.changeOf(update).State != store.StateOpen {
		t.Error("a colleague's PUT ended the open change")
	}
	if c.put(running).want(t, http.StatusOK); m.changeOf(update).State != store.StateWithdrawn {
		t.Error("a PUT of the stream as it runs left its author's change open")
	}

	m.check(m.Changes.Reject(t.Context(), m.actors[grants.Approver], m.changeOf(c.remove("copy").want(t, http.StatusOK)).ID, "It is needed"))
	c.reads(t, "copy", datastream.Ready)
	deletion := c.remove("copy").want(t, http.StatusOK)
	c.remove("copy").want(t, http.StatusOK)
	d = c.reads(t, "copy", datastream.Deleting)
	c.put(d).want(t, http.StatusOK)
	d.Metadata["maxTasks"] = "5"
	c.put(d).fails(t, http.StatusConflict, "deletes datastream copy")
	c.create(m.document("copy", "clicks")).fails(t, http.StatusConflict, "already a datastream")
	c.act("copy", "stop", "").fails(t, http.StatusMethodNotAllowed, "is DELETING")
	m.carryOut(deletion)
	c.get("/datastream/copy").fails(t, http.StatusNotFound, "no datastream named")
	eventually(t, "all three specs are archived", func() bool {
		all := must(m.db.Specs(t.Context()))
		return len(all) == 3 && all[0].Archived && all[1].Archived && all[2].Archived
	})
}

func TestADatastreamWhoseChangeTurnsStaleIsNotThere(t *testing.T) {
	t.Parallel()
	m := newMover(t, 1)
	c := m.as("scripts")
	one := c.create(m.document("one", "clicks", "group.id", "shared")).want(t, http.StatusCreated)
	other := c.create(m.document("other", `shop\.orders`, "group.id", "shared")).want(t, http.StatusCreated)
	if m.carryOut(one) != store.StateApplied || m.carryOut(other) != store.StateStale {
		t.Fatalf("there is %s", m.stored())
	}
	c.get("/datastream/other").fails(t, http.StatusNotFound, "is stale")
	m.carryOut(c.create(m.document("other", `shop\.orders`)).want(t, http.StatusCreated))
	c.reads(t, "other", datastream.Ready)
}

func TestADatastreamThatWaitsForItsClusterOrIsCutOffByACrash(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	hasty := datastreams.New(m.db, m.Specs, m.Clusters, m.Changes, m.Streams, m.Log, datastreams.Options{TransportProvider: "west", Patience: time.Millisecond})
	m.anonymous.create(m.document("first", "later")).want(t, http.StatusCreated)
	release := must(m.Changes.TakeTurn(t.Context(), must(m.db.Stream(t.Context(), "first")).DestinationID))
	outcome := must(hasty.Create(t.Context(), m.actors[grants.Admin], m.document("copy", "clicks")))
	m.anonymous.reads(t, "copy", datastream.Initializing)
	m.as("admin").remove("copy").fails(t, http.StatusConflict, "is being applied")

	// A copy of the data folder is what a crash would leave.
	crashed := m.configuration
	crashed.DataDir = t.TempDir()
	m.check(os.CopyFS(crashed.DataDir, os.DirFS(m.configuration.DataDir)))
	m.check(os.Chmod(filepath.Join(crashed.DataDir, "secret.key"), 0o600))
	restarted := must(Open(t.Context(), crashed, errorsFail(t)))
	eventually(t, "the interrupted create has failed", func() bool {
		_, err := restarted.Datastreams.Get(t.Context(), m.actors[grants.Admin], "copy")
		return err != nil && strings.Contains(err.Error(), "is failed")
	})
	must(restarted.Datastreams.Create(t.Context(), m.actors[grants.Admin], m.document("copy", "clicks")))
	m.check(restarted.Close(t.Context()))

	release()
	m.ended(outcome.ChangeID)
	m.anonymous.reads(t, "copy", datastream.Ready)
}

func TestTheAPILeavesWhatPeopleWroteAlone(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	c, admin := m.anonymous, m.actors[grants.Admin]
	apply := func(name, text string) {
		must(m.Specs.Save(t.Context(), admin, specs.Draft{Name: name, Text: text, Base: specs.AnyBase}))
		id := must(m.Changes.Propose(t.Context(), admin, changes.Proposal{Spec: name, Cluster: "west", Reason: "By hand"}))
		m.check(m.Changes.Apply(t.Context(), admin, id, nil))
		m.ended(id)
	}
	apply("mirrors", "streams: [{name: written, source: east, topics: [shop.orders], rename: orders}]")
	d := c.reads(t, "written", datastream.Ready)
	if !strings.HasSuffix(d.Source.ConnectionString, `/shop\.orders`) || !strings.HasSuffix(d.Destination.ConnectionString, "/orders") || d.Metadata["owner"] != "mirrors" {
		t.Errorf("it reads as %+v, %+v, %+v", d, d.Source, d.Destination)
	}
	c.put(d).fails(t, http.StatusConflict, "hand-written spec mirrors")
	c.remove("written").fails(t, http.StatusConflict, "hand-written spec mirrors")
	c.act("written", "pause", "").want(t, http.StatusOK)

	c.create(m.document("copy", "clicks")).want(t, http.StatusCreated)
	m.check(m.Specs.Rename(t.Context(), admin, "datastream-copy", "renamed"))
	_, generated, err := m.Specs.Get(t.Context(), admin, "renamed", store.Latest)
	m.check(err)
	apply("renamed", generated+"topics: [{name: clicks-archive, partitions: 1, replication-factor: 1}]\n")
	c.remove("copy").fails(t, http.StatusConflict, "edited by hand; update or delete the stream there, or restore revision 1")
	must(m.Specs.Restore(t.Context(), admin, "renamed", 1, specs.AnyBase))
	c.remove("copy").fails(t, http.StatusConflict, "still owns more than this stream")
	apply("renamed", generated)
	c.remove("copy").want(t, http.StatusOK)
}

func TestADatastreamIsStoppingUntilItsWorkersHaveAcknowledged(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	services := m.Services
	services.Datastreams = datastreams.New(m.db, m.Specs, m.Clusters, m.Changes, m.Streams, m.Log, datastreams.Options{Patience: time.Millisecond})
	server := httptest.NewServer(brooklin.New(services, m.brooklin))
	defer server.Close()
	c, hasty := m.anonymous, m.stranger()
	hasty.base = server.URL
	c.create(m.document("copy", "clicks")).want(t, http.StatusCreated)

	token := must(m.Accounts.ByWorkerToken(t.Context(), must(m.Accounts.CreateWorkerToken(t.Context(), m.actors[grants.Admin], "crew"))))
	report := kafka.WorkerReport{WorkerIdentity: kafka.WorkerIdentity{ID: "abcdefgh", Name: "slow"}}
	// follow has the worker fetch its orders, and acknowledge them.
	follow := func() {
		for range 2 {
			report.Now, report.Uptime = time.Now(), report.Uptime+time.Second
			assignment := must(m.Streams.Report(t.Context(), token, "", report)).Streams[0]
			report.Shares = []kafka.ShareReport{{StreamID: assignment.StreamID, Mark: assignment.Mark, Running: assignment.Control.Mode != kafka.ModeStopped}}
		}
	}
	m.task("copy", "OK", "running")
	follow()
	hasty.act("copy", "stop", `{"force":true}`).fails(t, http.StatusRequestTimeout, "still STOPPING, since it waits for slow")
	c.reads(t, "copy", datastream.Stopping)
	m.task("copy", "COMPLETE", "slow")
	c.act("copy", "resume", "").fails(t, http.StatusMethodNotAllowed, "is STOPPING")
	answered := make(chan reply)
	go func() { answered <- c.act("copy", "stop", "") }()
	follow()
	(<-answered).want(t, http.StatusOK)
	// The worker has heard of neither this definition nor this pause.
	updated := c.reads(t, "copy", datastream.Stopped)
	updated.Metadata["maxTasks"], updated.Metadata[datastream.KeyPaused] = "2", `{"clicks":["1"]}`
	c.put(updated).want(t, http.StatusOK)
	eventually(t, "only the slow worker is pending", func() bool {
		return c.reads(t, "copy", datastream.Stopped).Metadata[datastream.KeyPending] == "slow"
	})
	c.get("/health").want(t, http.StatusOK, `"connectors":[]`)

	c.act("copy", "resume", "").want(t, http.StatusOK)
	follow()
	hasty.act("copy", "pauseSourcePartitions", `{"sourcePartitions":{"clicks":"0"}}`).fails(t, http.StatusRequestTimeout, "still pending, since it waits for slow")
	follow()
	hasty.act("copy", "pause", "").fails(t, http.StatusRequestTimeout, "still pending, since it waits for slow")
	c.reads(t, "copy", datastream.Paused)
	follow()
	hasty.act("copy", "stop", "").want(t, http.StatusRequestTimeout)
	hasty.act("copy", "stop", `{"force":true}`).want(t, http.StatusOK)
	if d := c.reads(t, "copy", datastream.Stopped); d.Metadata[datastream.KeyPending] != "slow" {
		t.Errorf("a forced stop hides the worker: %v", d.Metadata)
	}
}
