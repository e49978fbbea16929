package web

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"kastellan/handlers"
	"kastellan/handlers/brooklin"
	"kastellan/handlers/service"
	"kastellan/kafka/datastream"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
)

func TestADatastreamFromCreateToDelete(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	c := m.anonymous
	created := c.create(m.document(" copy ", `^shop\.orders$`, datastream.KeyPrefix, "east.", "ticket", "<b>7</b>: #x", "db.password", "hunter2",
		datastream.KeyPaused, `{"shop.orders":["3","9"]}`)).want(t, http.StatusCreated)
	if created.body != "" || created.header.Get("Location") != "/datastream/copy" || created.header.Get("X-LinkedIn-Id") != "copy" {
		t.Errorf("the answer is %+v", created)
	}
	d := c.reads(t, "copy", datastream.Ready)
	for key, want := range map[string]string{
		"owner": "data team", "ticket": "<b>7</b>: #x", "db.password": "", "group.id": "copy", datastream.KeyOffsetReset: "earliest", datastream.KeyIdentity: "false", datastream.KeyPrefix: "east.",
		datastream.KeyTaskPrefix: "copy", datastream.KeyConnectorManaged: "true", datastream.KeyUserManaged: "", datastream.KeyBrokers: m.west.ListenAddrs()[0],
		datastream.KeyPaused: `{"shop.orders":["3"]}`, datastream.KeySpec: "datastream-copy", datastream.KeyChange: "1 applied",
	} {
		if d.Metadata[key] != want {
			t.Errorf("%s is %q, want %q", key, d.Metadata[key], want)
		}
	}
	if !strings.HasSuffix(d.Source.ConnectionString, `/^shop\.orders$`) || d.Destination.ConnectionString != "kafka://"+m.west.ListenAddrs()[0]+"/*" || d.TransportProviderName != "west" {
		t.Errorf("it reads as %+v, %+v, %+v", d, d.Source, d.Destination)
	}
	if task := m.task("copy", "OK", "running"); task.Partitions != "[shop.orders-0, shop.orders-1, shop.orders-2, shop.orders-3]" {
		t.Errorf("its task is %+v", task)
	}
	m.signedIn(grants.Admin).get("/streams/copy").want(t, http.StatusOK, "datastream-copy")

	before := m.stored()
	c.put(d).want(t, http.StatusOK)
	c.create(m.document("copy", "clicks")).fails(t, http.StatusConflict, "already a datastream named copy")
	for cause, edit := range map[string]func(*datastream.Datastream){
		"connectorName can't be updated":   func(d *datastream.Datastream) { d.ConnectorName = "west" },
		"transportProviderName is missing": func(d *datastream.Datastream) { d.TransportProviderName = "" },
		"destination is missing":           func(d *datastream.Datastream) { d.Destination = nil },
		"destination can't be updated":     func(d *datastream.Datastream) { d.Destination.ConnectionString += "x" },
		"Status can't be updated":          func(d *datastream.Datastream) { d.Status = datastream.Paused },
		"numTasks belongs to the server":   func(d *datastream.Datastream) { d.Metadata["numTasks"] = "2" },
		"foreign host": func(d *datastream.Datastream) {
			d.Source.ConnectionString = "kafka://" + m.west.ListenAddrs()[0] + "/clicks"
		},
		"copies no topic": func(d *datastream.Datastream) { d.Metadata[datastream.KeyPaused] = `{"clicks":["0"]}` },
	} {
		wrong := c.reads(t, "copy", datastream.Ready)
		edit(&wrong)
		c.put(wrong).fails(t, http.StatusBadRequest, cause)
	}
	if m.stored() != before {
		t.Error("an update with nothing new, or a refused one, changed something")
	}

	d.Source, d.Metadata["maxTasks"], d.Metadata[datastream.KeyPaused] = m.document("", `shop\.orders|clicks`).Source, "2", `{"clicks":["*"]}`
	delete(d.Metadata, "group.id")
	c.put(d).want(t, http.StatusOK)
	if s := must(m.db.Stream(t.Context(), "copy")); len(s.Topics) != 2 || s.MaxWorkers != 2 || s.GroupID != "copy" || datastream.FormatPaused(s.Control.Paused) != `{"clicks":["0","1","2","3"]}` {
		t.Errorf("after the update it is %+v", s)
	}

	m.task("copy", "OK", "running")
	c.remove("copy").want(t, http.StatusOK)
	c.get("/datastream/copy").fails(t, http.StatusNotFound, "no datastream named")
	c.remove("copy").fails(t, http.StatusNotFound, "no datastream named")
	again := c.create(m.document("copy", "clicks"), "X-RestLi-Protocol-Version", "2.0.0").want(t, http.StatusCreated)
	if again.header.Get("X-RestLi-Id") != "copy" || c.reads(t, "copy", datastream.Ready).Metadata[datastream.KeySpec] != "datastream-copy-2" {
		t.Errorf("made again, it answers %+v", again)
	}
	eventually(t, "the first spec is archived", func() bool { return must(m.db.Revision(t.Context(), "datastream-copy", store.Latest)).Archived })
	for _, action := range []string{"spec.save", "change.propose", "change.apply", "stream.create", "stream.alter", "stream.pause", "stream.delete"} {
		if entries := must(m.db.Entries(t.Context(), store.AuditFilter{Action: action, Actor: "scripts", Limit: 1})); len(entries) == 0 || entries[0].Via != service.ViaAnonymous {
			t.Errorf("%s is audited as %+v", action, entries)
		}
	}
}

func TestDatastreamActionsFollowTheStatus(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	c := m.anonymous
	c.create(m.document("copy", `shop\..*`)).want(t, http.StatusCreated)
	for _, step := range []struct {
		action, body string
		answer       int
		status       datastream.Status
		paused       string
	}{
		{"resume", "", 405, datastream.Ready, ""},
		{"resumeSourcePartitions", "", 200, datastream.Ready, ""},
		{"pauseSourcePartitions", `{"sourcePartitions":{"shop.orders ":"2, 1,77,-1"}}`, 200, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"pauseSourcePartitions", `{"sourcePartitions":{"shop.orders":"0","shop.none":"0"}}`, 400, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"pauseSourcePartitions", `{"sourcePartitions":{"shop.orders":"0-3"}}`, 400, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"pauseSourcePartitions", "", 400, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"pause", `{"force":true}`, 200, datastream.Paused, `{"shop.orders":["1","2"]}`},
		{"pause", `{"force":true}`, 405, datastream.Paused, `{"shop.orders":["1","2"]}`},
		{"resumeSourcePartitions", "", 405, datastream.Paused, `{"shop.orders":["1","2"]}`},
		{"stop", "", 200, datastream.Stopped, `{"shop.orders":["1","2"]}`},
		{"stop", "{}", 200, datastream.Stopped, `{"shop.orders":["1","2"]}`},
		{"pause", "", 405, datastream.Stopped, `{"shop.orders":["1","2"]}`},
		{"resume", "", 200, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"resumeSourcePartitions", "{}", 400, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"resumeSourcePartitions", `{"sourcePartitions":{}}`, 200, datastream.Ready, `{"shop.orders":["1","2"]}`},
		{"pauseSourcePartitions", `{"sourcePartitions":{"shop.refunds":"*"}}`, 200, datastream.Ready, `{"shop.orders":["1","2"],"shop.refunds":["0","1","2","3"]}`},
		{"resumeSourcePartitions", `{"sourcePartitions":{"shop.refunds":"*","shop.orders":"1,3"}}`, 200, datastream.Ready, `{"shop.orders":["2"]}`},
		{"resumeSourcePartitions", "", 200, datastream.Ready, "{}"},
		{"paws", "", 400, datastream.Ready, "{}"},
		{"pause", "{force}", 400, datastream.Ready, "{}"},
	} {
		if r := c.act("copy", step.action, step.body); r.status != step.answer || r.status == http.StatusOK && r.body != "" {
			t.Fatalf("%+v: %+v", step, r)
		}
		if got := c.reads(t, "copy", step.status).Metadata[datastream.KeyPaused]; got != step.paused {
			t.Fatalf("%+v: the paused partitions are %s", step, got)
		}
		if step.status == datastream.Stopped {
			c.get("/health").want(t, http.StatusOK, `"clusterName":"movers"`, `"connectors":[]`)
		}
		if step.status == datastream.Paused {
			m.task("copy", "PAUSED", "")
		}
	}
	c.act("none", "pause", "").fails(t, http.StatusNotFound, `no datastream named "none"`)
}

func TestHealthShowsAStreamThatFails(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	m.anonymous.create(m.document("early", "later-.*")).want(t, http.StatusCreated)
	m.task("early", "OK", "has no topic for it yet")
	moved := m.document("moved", `shop\.orders`)
	moved.Destination = &datastream.Destination{ConnectionString: "kafka://" + m.west.ListenAddrs()[0] + "/old.*"}
	producer := must(m.east.Producer())
	defer producer.Close()
	m.check(producer.Produce(t.Context(), embedded.Record{Topic: "shop.orders", Value: []byte("an order")}))
	m.anonymous.create(moved).want(t, http.StatusCreated)
	eventually(t, "the record is checkpointed", func() bool { return strings.Contains(m.task("moved", "OK", "").SourceCheckpoint, "=1") })
	// The prefix is in the metadata by now, and with the first destination it would be there twice.
	doubled := m.anonymous.reads(t, "moved", datastream.Ready)
	doubled.Destination = moved.Destination
	m.anonymous.put(doubled).fails(t, http.StatusBadRequest, "destination can't be updated")
	m.anonymous.remove("moved").want(t, http.StatusOK)
	moved.Destination = nil
	m.anonymous.create(moved).want(t, http.StatusCreated)
	m.task("moved", "ERROR", "of shop.orders")

	m.anonymous.create(m.document("lost", "clicks", datastream.KeyOffsetReset, "none")).want(t, http.StatusCreated)
	m.task("lost", "ERROR", "of clicks")
	if d := m.anonymous.reads(t, "lost", datastream.Ready); d.Metadata[datastream.KeyState] != "halted" || d.Metadata[datastream.KeyProblem] == "" {
		t.Errorf("its metadata is %v", d.Metadata)
	}
}

func TestARefusedDatastreamChangesNothing(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	c := m.anonymous
	c.create(m.document("first", "clicks")).want(t, http.StatusCreated)
	stranger := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stranger.Close()
	listening.Go(func() {
		if connection, err := stranger.Accept(); err == nil {
			t.Errorf("the console dialled a caller's address (%v)", connection.Close())
		}
	})
	before, foreign := m.stored(), stranger.Addr().String()
	for cause, edit := range map[string]func(*datastream.Datastream){
		`connectorName is unknown: this console has no cluster named "eats"; did you mean "east"?`: func(d *datastream.Datastream) { d.ConnectorName = "eats" },
		"transportProviderName is unknown": func(d *datastream.Datastream) { d.TransportProviderName = "north" },
		"source.connectionString has the foreign host " + foreign: func(d *datastream.Datastream) {
			d.Source.ConnectionString = strings.Replace(d.Source.ConnectionString, "//", "//"+foreign+",", 1)
		},
		"destination.connectionString has the foreign host": func(d *datastream.Datastream) {
			d.Destination = &datastream.Destination{ConnectionString: "kafka://" + foreign + "/*"}
		},
		"missing closing )":                func(d *datastream.Datastream) { d.Source.ConnectionString += "(" },
		"(?! is Java-only syntax":          func(d *datastream.Datastream) { d.Source.ConnectionString += "(?!x)" },
		"owner is required":                func(d *datastream.Datastream) { d.Metadata = nil },
		"numTasks belongs to the server":   func(d *datastream.Datastream) { d.Metadata["numTasks"] = "1" },
		`must be "false"`:                  func(d *datastream.Datastream) { d.Metadata[datastream.KeyReuse] = "true" },
		"not supported: metadata system.t": func(d *datastream.Datastream) { d.Metadata["system.ttl.ms"] = "1" },
		"checkpoints in group first":       func(d *datastream.Datastream) { d.Metadata["group.id"] = "first" },
		"onto itself":                      func(d *datastream.Datastream) { d.TransportProviderName = "east" },
	} {
		d := m.document("second", `shop\.orders`)
		edit(&d)
		c.create(d).fails(t, http.StatusBadRequest, cause)
	}
	c.send(http.MethodPost, "/datastream", "{\n\"name\": \"a\" - a note\n}").fails(t, http.StatusBadRequest, "malformed JSON at line 2, column 13")
	c.send(http.MethodPost, "/datastream", "").fails(t, http.StatusBadRequest, "malformed JSON")
	c.send(http.MethodPost, "/datastream", strings.Repeat(" ", handlers.MaxBody+1)).fails(t, http.StatusRequestEntityTooLarge, "1 MiB")
	c.send(http.MethodPatch, "/datastream/first", "").fails(t, http.StatusMethodNotAllowed, "that method")
	c.send(http.MethodDelete, "/datastream/first?action=pause", "").fails(t, http.StatusBadRequest, "an action is POST")
	c.get("/datastream?ids=first").fails(t, http.StatusBadRequest, "batch calls")
	c.get("/api/v1/streams").fails(t, http.StatusNotFound, "no such route")
	m.stranger().get("/datastream").want(t, http.StatusNotFound)
	if r := c.send(http.MethodGet, "/datastream/none", "", "X-RestLi-Protocol-Version", "2.0.0"); r.header.Get("X-RestLi-Error-Response") != "true" {
		t.Errorf("under protocol 2, an error has %v", r.header)
	}
	if m.stored() != before {
		t.Errorf("it was %s\nand is %s", before, m.stored())
	}
}

func TestDatastreamsArePagedAsRestliDoes(t *testing.T) {
	t.Parallel()
	m := newMover(t, 1)
	c := m.as("scripts")
	c.get("/datastream").want(t, http.StatusOK, `{"elements":[],"paging":{"count":10,"start":0,"links":[]}}`)
	for _, letter := range "kjihgfedcba" {
		c.create(m.document(string(letter), "later-"+string(letter))).want(t, http.StatusCreated)
	}
	for query, want := range map[string]string{
		"": "abcdefghijk", "/": "abcdefghijk", "?count=0": "", "?count=2": "ab next=start=2&count=2", "?start=1": "bcdefghijk prev=start=0&count=10 next=start=11&count=10",
		"?start=9&count=4": "jk prev=start=5&count=4", "?start=50&count=1": " prev=start=49&count=1",
	} {
		page, got := decode[brooklin.Page](c.get("/datastream"+query).want(t, http.StatusOK)), ""
		for _, d := range page.Elements {
			got += d.Name
		}
		for _, link := range page.Paging.Links {
			got += " " + link.Rel + "=" + strings.TrimPrefix(link.Href, "/datastream?")
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
	for _, query := range []string{"start=-1", "count=x", "count=1.5", "count="} {
		c.get("/datastream?"+query).fails(t, http.StatusBadRequest, "must be a whole number")
	}
}

func TestOfConcurrentCreatesOneWins(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	statuses := make([]int, 4)
	var calls sync.WaitGroup
	for i := range statuses {
		calls.Go(func() { statuses[i] = m.anonymous.create(m.document("copy", fmt.Sprint("topic-", i))).status })
	}
	calls.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, []int{201, 409, 409, 409}) || len(must(m.db.Specs(t.Context()))) != 1 {
		t.Errorf("the answers are %v, and there is %s", statuses, m.stored())
	}
}
