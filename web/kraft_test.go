package web

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/kraft"
	"kastellan/kafka/kraftserve"
)

// servedLog is `kraft serve` on a broker's log as it is now. It gives the client properties.
func servedLog(t *testing.T, broker *kafkatest.Broker) map[string]string {
	t.Helper()
	server := &kraftserve.Server{Image: must(kraft.Read(os.DirFS(broker.File("data/"+kraft.FolderName)), kraft.Until{})), ClusterID: broker.ClusterID}
	listener, served := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")), make(chan error)
	go func() { served <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() { <-served })
	return map[string]string{"bootstrap.servers": listener.Addr().String()}
}

func TestOnKafkaAMetadataLogIsComparedAndTakesNoChange(t *testing.T) {
	broker, p := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	s := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin)))
	admin, editor := s.actors[grants.Admin], s.actors[grants.Editor]
	s.save("shop", strings.ReplaceAll(`topics:
  - {name: @orders, partitions: 3, others: {retention.ms: 604800000, min.cleanable.dirty.ratio: 0.0001}}
  - {name: @returns, partitions: 1}
acls:
  - {resource-type: topic, mask: @orders, principals: ["User:shop"], operations: [read]}
`, "@", p))
	s.applied(editor, "shop", "Open the shop")
	properties := servedLog(t, broker)
	s.check(s.Clusters.Add(t.Context(), admin, "before", pasted(properties), 0))
	export := func(name string) string {
		_, text, _ := strings.Cut(must(s.Clusters.Export(t.Context(), admin, clusters.Selection{Cluster: name, Prefix: p, WithOwned: true})).Text, "\ntopics:")
		return text
	}
	if got, want := export("before"), export("prod"); got != want || !strings.Contains(got, "User:shop") {
		t.Errorf("the log exports\n%s\nand the cluster\n%s", got, want)
	}
	for _, c := range s.Clusters.List(admin) {
		if len(c.Aliases) > 0 || c.Name == "before" && c.Approvals != 0 {
			t.Errorf("the log passes for its cluster: %+v", c)
		}
	}

	const refusal = "is a metadata log, served read-only"
	refused := func(what string, err error) {
		if !service.Is(err, service.Conflict) || !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: %v", what, err)
		}
	}
	_, err := s.Changes.Propose(t.Context(), editor, changes.Proposal{Spec: "shop", Cluster: "before", Reason: "Try"})
	refused("proposing", err)
	id := must(s.Clusters.Recent(t.Context(), "before", kafka.Scope{})).ClusterID
	refused("writing", s.Clusters.UseToWrite(t.Context(), "before", id, func(*cluster.Client) error { return nil }))
	for on, text := range map[string]string{"before": "topics: [{name: new}]", "prod": "streams: [{name: copy, source: before, topics: [" + p + "orders], prefix: copy.}]"} {
		preview := must(s.Changes.Preview(t.Context(), admin, specs.Draft{Name: "draft", Text: text, Base: specs.NoBase}, on)).Plan
		if !preview.Blocked() || !strings.Contains(fmt.Sprint(preview.Findings), refusal) {
			t.Errorf("%s on %s has the findings %v", text, on, preview.Findings)
		}
	}
	root := s.signedIn(grants.Admin)
	root.get("/clusters/before/topics/"+p+"orders/messages").want(t, http.StatusConflict, refusal)
	if offers := must(s.Promotion.Offers(t.Context(), admin, must(s.Specs.Revision(t.Context(), admin, "shop", 1)).SpecID)); len(offers) > 0 {
		t.Errorf("promoting is offered: %+v", offers)
	}

	broker.RunWarm(t, kafkatest.TopicsTool, "--delete", "--topic", p+"returns")
	broker.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--topic", p+"orders", "--add-config", "retention.ms=1000")
	eventually(t, "the mistake", func() bool { return !strings.Contains(export("prod"), "604800000") })
	s.Clusters.Forget(broker.ClusterID)
	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/clusters/before")
	b.see("#status", "read-only log")
	b.see("main", broker.ClusterID)
	b.inspect("metadata-log")
	b.follow("#metadata-log a")
	b.open("/compare?kind=topic&left=before&right=prod&q=" + p)
	b.see("main", p+"returns", "missing", "604800000")
	if strings.Contains(b.text("main"), "one cluster") {
		t.Error("the page takes them for one cluster")
	}
	b.inspect("metadata-log-compared")
	root.get("/clusters/before/topics/"+p+"orders").want(t, http.StatusOK, "unknown, since the server doesn't offer that request")
	root.get("/admin/clusters").want(t, http.StatusOK, "read-only log")
}
