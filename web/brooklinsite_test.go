package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"kastellan/handlers/brooklin"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/kafka/datastream"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// mover is a console with Brooklin's API. Calls with no token act as scripts, an editor who may read messages.
type mover struct {
	*site
	t          *testing.T
	address    string
	anonymous  *caller
	east, west *embedded.Cluster

	configuration config.Config
}

func openMover(t *testing.T, configuration config.Config) *mover {
	t.Helper()
	console := must(Open(t.Context(), configuration, errorsFail(t)))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close), actors: map[grants.Role]service.Actor{}}
	for _, role := range []grants.Role{grants.Admin, grants.Approver} {
		s.actors[role] = s.person(string(role), grants.Grant{Role: role, Messages: true})
	}
	s.person("scripts", grants.Grant{Role: grants.Editor, Messages: true})
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- console.ServeBrooklin(t.Context(), listener) }()
	t.Cleanup(func() { s.check(<-served) })
	m := &mover{site: s, t: t, address: "http://" + listener.Addr().String(), anonymous: s.stranger(), configuration: configuration}
	m.anonymous.base = m.address
	return m
}

// newMover has the embedded clusters east, with some topics of four partitions, and west, which needs approvals.
func newMover(t *testing.T, approvals int) *mover {
	t.Helper()
	east, west := fakeCluster(t), fakeCluster(t)
	m := openMover(t, config.Config{
		DataDir: t.TempDir(), Clusters: []config.Cluster{named(t, "east", 0, east.Properties()), named(t, "west", approvals, west.Properties())},
		Brooklin: config.Brooklin{AnonymousAs: "scripts", DefaultTransportProvider: "west", ClusterName: "movers", Hosts: []string{"movers.example"}},
	})
	m.east, m.west = east, west
	for _, topic := range []string{"shop.orders", "shop.refunds", "clicks"} {
		m.check(east.CreateTopic(topic, 4, nil))
	}
	return m
}

func (m *mover) as(person string) *caller {
	c := m.stranger()
	c.base = m.address
	c.header.Set("Authorization", "Bearer "+must(m.Accounts.CreateToken(m.t.Context(), service.Operator(), accounts.NewToken{Person: person})))
	return c
}

// document takes pairs of metadata keys and values.
func (m *mover) document(name, topic string, metadata ...string) datastream.Datastream {
	d := datastream.Datastream{
		Name: name, ConnectorName: "east", Metadata: datastream.Metadata{"owner": "data team", datastream.KeyReuse: "false"},
		Source: &datastream.Source{ConnectionString: "kafka://" + m.east.ListenAddrs()[0] + "/" + topic},
	}
	for i := 0; i < len(metadata); i += 2 {
		d.Metadata[metadata[i]] = metadata[i+1]
	}
	return d
}

func (c *caller) create(d datastream.Datastream, headers ...string) reply {
	return c.send(http.MethodPost, "/datastream", string(must(json.Marshal(d))), headers...)
}

func (c *caller) put(d datastream.Datastream) reply {
	return c.send(http.MethodPut, "/datastream/"+d.Name, string(must(json.Marshal(d))))
}

func (c *caller) remove(name string) reply {
	return c.send(http.MethodDelete, "/datastream/"+name, "")
}

func (c *caller) act(name, action, body string) reply {
	return c.send(http.MethodPost, "/datastream/"+name+"?action="+action, body)
}

// reads gives the datastream, which must have this status.
func (c *caller) reads(t *testing.T, name string, status datastream.Status) datastream.Datastream {
	t.Helper()
	return decode[datastream.Datastream](c.get("/datastream/"+name).want(t, http.StatusOK, `"Status":"`+string(status)+`"`))
}

var brooklinMessage = regexp.MustCompile(`^msg=.+; cause=None; instance=.+; id=[0-9a-f]{6};$`)

// fails checks for an error in Brooklin's shape.
func (r reply) fails(t *testing.T, status int, cause string) {
	t.Helper()
	failure := decode[brooklin.Failure](r.want(t, status))
	if failure.Status != status || !brooklinMessage.MatchString(failure.Message) || !strings.Contains(failure.Message, cause) ||
		!strings.HasSuffix(failure.ExceptionClass, "RestLiServiceException") || r.header.Get("X-LinkedIn-Error-Response") != "true" {
		t.Errorf("want an error that says %q, and got %v %s", cause, r.header, r.body)
	}
}

func (m *mover) changeOf(r reply) changes.Detail {
	return must(m.Changes.Get(m.t.Context(), m.actors[grants.Admin], must(strconv.ParseInt(r.header.Get("X-Kastellan-Change"), 10, 64))))
}

// carryOut approves and applies the change that a call has opened.
func (m *mover) carryOut(r reply) store.State {
	m.t.Helper()
	change, approver := m.changeOf(r), m.actors[grants.Approver]
	m.check(errors.Join(m.Changes.Approve(m.t.Context(), approver, change.ID, change.Digest, ""), m.Changes.Apply(m.t.Context(), approver, change.ID, nil)))
	return m.ended(change.ID).State
}

// stored sums up all that a refused call must leave as it was.
func (m *mover) stored() string {
	ctx := m.t.Context()
	text := fmt.Sprint(must(m.db.Specs(ctx)), must(m.db.Changes(ctx, store.ChangeFilter{})))
	for _, stream := range must(m.db.Streams(ctx)) {
		text += fmt.Sprint(stream.Stream, stream.Control)
	}
	return text
}

// task waits for a stream's entry in /health to have a status code, and a message with this in it.
func (m *mover) task(name, code, message string) (found brooklin.Task) {
	m.t.Helper()
	eventually(m.t, name+" is "+code+" in /health", func() bool {
		for _, connector := range decode[brooklin.Health](m.anonymous.get("/health")).Connectors {
			for _, found = range connector.Tasks {
				if found.Datastreams == name && found.StatusCode == code && strings.Contains(found.StatusMessage, message) {
					return true
				}
			}
		}
		return false
	})
	return found
}
