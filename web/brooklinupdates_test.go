package web

import (
	"net/http"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

func (m *mover) wantPaused(want string) {
	m.t.Helper()
	if got := datastream.FormatPaused(must(m.db.Stream(m.t.Context(), "copy")).Control.Paused); got != want {
		m.t.Errorf("the paused partitions are %s, want %s", got, want)
	}
}

func TestAnUpdateReleasesPartitionsOnlyOnceItIsApplied(t *testing.T) {
	t.Parallel()
	m := newMover(t, 1)
	c := m.as("scripts")
	m.carryOut(c.create(m.document("copy", `clicks|shop\.orders`, datastream.KeyPaused, `{"clicks":["0"],"shop.orders":["1"]}`)).want(t, http.StatusCreated))
	d := c.reads(t, "copy", datastream.Ready)
	d.Source, d.Metadata[datastream.KeyPaused] = m.document("", "clicks").Source, `{"clicks":["2"]}`
	c.put(d).want(t, http.StatusOK)
	open := c.put(d).want(t, http.StatusOK)
	if !strings.Contains(open.header.Get("Warning"), "the pause of 1 partition holds") {
		t.Errorf("the answer has %v", open.header)
	}
	m.wantPaused(`{"clicks":["0","2"],"shop.orders":["1"]}`)
	m.carryOut(open)
	c.put(d).want(t, http.StatusOK)
	m.wantPaused(`{"clicks":["2"],"shop.orders":["1"]}`)
}

func TestAnUpdateKeepsAPauseMadeMeanwhileAndTakesItsOwnBackIfItFails(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	c, admin := m.anonymous, m.actors[grants.Admin]
	c.create(m.document("copy", "clicks", datastream.KeyPaused, `{"clicks":["0"]}`)).want(t, http.StatusCreated)
	d := c.reads(t, "copy", datastream.Ready)
	// put does something while the change waits for its turn.
	put := func(meanwhile func()) reply {
		release, answered := must(m.Changes.TakeTurn(t.Context(), must(m.db.Stream(t.Context(), "copy")).DestinationID)), make(chan reply)
		go func() { answered <- c.put(d) }()
		eventually(t, "the change waits", func() bool { return must(m.db.LastDatastreamChange(t.Context(), "copy")).Unfinished() })
		meanwhile()
		release()
		return <-answered
	}
	d.Metadata["maxTasks"], d.Metadata[datastream.KeyPaused] = "2", `{"clicks":["1"]}`
	put(func() {
		m.wantPaused(`{"clicks":["0","1"]}`)
		m.check(m.Streams.Pause(t.Context(), admin, streams.Order{Stream: "copy", Partitions: []kafka.TopicPartition{{Topic: "clicks", Partition: 3}}}))
	}).want(t, http.StatusOK)
	m.wantPaused(`{"clicks":["1","3"]}`)

	d.Metadata["maxTasks"], d.Metadata[datastream.KeyPaused] = "3", `{"clicks":["2"]}`
	put(m.west.Close).fails(t, http.StatusServiceUnavailable, "the datastream is as it was")
	m.wantPaused(`{"clicks":["1","3"]}`)
}

func TestARejectedUpdateDoesNotLockTheOwnersOut(t *testing.T) {
	t.Parallel()
	m := newMover(t, 1)
	team := m.person("shop", grants.Grant{Role: grants.Editor, Prefix: "shop.", Messages: true})
	shop, wide := m.as("shop"), m.as("scripts")
	m.carryOut(shop.create(m.document("shop.copy", `shop\.orders`)).want(t, http.StatusCreated))
	widen := func() {
		d := wide.reads(t, "shop.copy", datastream.Ready)
		d.Source.ConnectionString += "|clicks"
		change := m.changeOf(wide.put(d).want(t, http.StatusOK))
		shop.remove("shop.copy").fails(t, http.StatusConflict, "is still open")
		m.check(m.Changes.Reject(t.Context(), m.actors[grants.Approver], change.ID, "Not theirs"))
	}
	widen()
	d := shop.reads(t, "shop.copy", datastream.Ready)
	d.Metadata["maxTasks"] = "2"
	if state := m.carryOut(shop.put(d).want(t, http.StatusOK)); state != store.StateApplied {
		t.Fatalf("the owners' update is %s", state)
	}
	if _, _, err := m.Specs.Get(t.Context(), team, "datastream-shop.copy", 2); !service.Is(err, service.Forbidden) {
		t.Errorf("reading the rejected revision gives %v", err)
	}
	widen()
	m.carryOut(shop.remove("shop.copy").want(t, http.StatusOK))
	shop.get("/datastream/shop.copy").want(t, http.StatusNotFound)

	m.check(m.Accounts.AddGrant(t.Context(), service.Operator(), store.Holder{Person: "shop"}, grants.Grant{Role: grants.Editor, Prefix: "clicks", Messages: true}))
	shop.create(m.document("shop.both", `clicks|shop\.orders`)).fails(t, http.StatusUnauthorized, "one grant must cover the prefix")
}

func TestASourceThatIsDownIsNotTheCallersMistake(t *testing.T) {
	t.Parallel()
	m := newMover(t, 0)
	c := m.anonymous
	c.create(m.document("copy", "clicks")).want(t, http.StatusCreated)
	regrouped, other := c.reads(t, "copy", datastream.Ready), m.document("other", "clicks")
	m.east.Close()
	regrouped.Metadata["group.id"] = "another"
	c.put(regrouped).fails(t, http.StatusServiceUnavailable, "can't be checked against its source")
	c.act("copy", "pauseSourcePartitions", `{"sourcePartitions":{"clicks":"0"}}`).fails(t, http.StatusServiceUnavailable, "can't be looked up")

	// This console has never seen the source's brokers.
	unaware := openMover(t, config.Config{DataDir: t.TempDir(), Clusters: m.configuration.Clusters, Brooklin: m.configuration.Brooklin})
	other.Source.ConnectionString = "kafka://" + m.west.ListenAddrs()[0] + "/clicks"
	unaware.anonymous.create(other).fails(t, http.StatusServiceUnavailable, "its other brokers aren't known now")
}
