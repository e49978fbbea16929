package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// origin is the cluster edge, from which streams copy to prod. It has the topic orders.
type origin struct {
	*embedded.Cluster
	site     *site
	producer *embedded.Producer
}

// letApproverRead gives the right that approving a stream takes.
func (s *site) letApproverRead() {
	approver, grant := s.actors[grants.Approver], grants.Grant{Role: grants.Approver, Messages: true}
	s.check(s.Accounts.AddGrant(s.t.Context(), service.Operator(), store.Holder{Person: approver.Name}, grant))
	approver.Rights = grants.Of(grant)
	s.actors[grants.Approver] = approver
}

func (s *site) addOrigin(partitions int32) origin {
	s.letApproverRead()
	fake := fakeCluster(s.t)
	s.check(errors.Join(fake.CreateTopic("orders", partitions, nil), s.Clusters.Add(s.t.Context(), s.actors[grants.Admin], "edge", pasted(fake.Properties()), 1)))
	o := origin{fake, s, must(fake.Producer())}
	s.t.Cleanup(o.producer.Close)
	return o
}

// write spreads records over the partitions of orders.
func (o origin) write(count int) {
	records := make([]embedded.Record, count)
	for i := range records {
		records[i] = embedded.Record{Topic: "orders", Key: fmt.Append(nil, i), Value: []byte("an order")}
	}
	o.site.check(o.producer.Produce(o.site.t.Context(), records...))
}

// mirror applies the spec mirrors, whose stream copy takes orders from edge.
func (s *site) mirror() {
	admin := s.actors[grants.Admin]
	s.saveAs(admin, "mirrors", "# Copies for the standby.\nstreams:\n  - name: copy\n    source: edge\n    topics: [orders]\n")
	s.applied(admin, "mirrors", "Keep a standby")
}

func (s *site) streamIs(what string, holds func(kafka.StreamStatus) bool) {
	s.t.Helper()
	eventually(s.t, "the stream "+what, func() bool {
		status, err := s.Streams.Get(s.t.Context(), s.actors[grants.Admin], "copy")
		return err == nil && holds(status)
	})
}

func (s *site) streamRuns() {
	s.t.Helper()
	s.streamIs("runs", func(status kafka.StreamStatus) bool { return status.State == kafka.StreamRunning })
}

func (s *site) streamHasCopied(records int64) {
	s.t.Helper()
	s.streamIs("has copied all", func(status kafka.StreamStatus) bool { return status.Total.Records == records })
}

// overtake has retention remove records of the first partitions while the stream is stopped, which halts them.
func (o origin) overtake(partitions int32) {
	s, order := o.site, streams.Order{Stream: "copy"}
	s.streamRuns()
	s.check(s.Streams.Stop(s.t.Context(), s.actors[grants.Admin], order))
	o.write(200)
	for partition := range partitions {
		s.check(o.DeleteRecords("orders", partition, o.PartitionInfo("orders", partition).HighWatermark-1))
	}
	s.check(s.Streams.Resume(s.t.Context(), s.actors[grants.Admin], order))
	s.streamIs("halts", func(status kafka.StreamStatus) bool { return status.Counts[kafka.PartitionHalted] == int(partitions) })
}

func streamForm(changes ...string) url.Values {
	form := url.Values{
		"form": {"stream"}, "name": {"orders-dr"}, "source": {"edge"}, "destination": {"prod"}, "which": {"topics"}, "topics": {"orders"},
		"naming": {"same"}, "partitioning": {"identity"}, "start": {"earliest"},
	}
	maps.Copy(form, must(url.ParseQuery(strings.Join(changes, "&"))))
	return form
}

func TestTheStreamFormBlamesTheFieldAndKeepsTheInput(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.addOrigin(1)
	s.mirror()
	s.person("narrow", grants.Grant{Role: grants.Admin, Prefix: "shop."})
	s.saveAs(s.person("shop", grants.Grant{Role: grants.Editor, Prefix: "shop."}), "shop", "topics: [{name: shop.a}]")
	admin := s.signedIn(grants.Admin)
	for _, c := range []struct{ change, field, problem string }{
		{"name=<b>a b", "name", `"<b>a b" can't be a stream's name`},
		{"name=copy", "name", "already a stream named copy"},
		{"name=mirrors", "name", "already a spec named mirrors"},
		{"source=nowhere", "source", "no cluster named"},
		{"destination=nowhere", "destination", "no cluster named"},
		{"topics=__consumer_offsets", "topics", "internal to Kafka"},
		{"which=pattern", "pattern", "Give a pattern"},
		{"which=pattern&pattern=orders(", "pattern", "orders("},
		{"naming=prefix&prefix=a/", "prefix", "can't be a prefix"},
		{"naming=rename&rename=b&topics=a&topics=orders", "rename", "exactly one topic"},
		{"partitioning=random", "partitioning", "identity"},
		{"limit=fast", "limit", "not a rate"},
		{"limit=1,5 MB", "limit", "no commas"},
		{"limit=0", "limit", "above zero"},
		{"partitioning=key&groups=billing", "groups", "identity"},
		{"spec=shop", "spec", "scope"},
		{"spec=nothing", "spec", "no spec named"},
	} {
		form := streamForm(c.change)
		r := admin.form("/new-stream", form)
		page := r.page()
		problem := page.Find("#field-problem")
		if r.status < http.StatusBadRequest || !strings.Contains(problem.Text(), c.problem) || problem.Parent().Find("[name="+c.field+"]").Length() == 0 && c.field != "topics" {
			t.Errorf("%s: status %d, and the problem is %q", c.change, r.status, page.Find("[role=alert]").Text())
		}
		for _, field := range []string{"name", "pattern", "prefix", "rename", "limit"} {
			if got := page.Find("input[name="+field+"]").AttrOr("value", ""); got != form.Get(field) {
				t.Errorf("%s: %s came back as %q", c.change, field, got)
			}
		}
	}
	s.signedIn(grants.Editor).form("/new-stream", streamForm()).want(t, http.StatusForbidden, "the right to read the messages of orders on edge")
	s.signedIn(grants.Editor).get("/new-stream?source=edge").want(t, http.StatusOK, "You may not read the messages of edge")
	s.signedIn(grants.Viewer).get("/new-stream").want(t, http.StatusForbidden)
	s.signedIn("narrow").get("/new-stream?source=edge").want(t, http.StatusOK, "edge has no topics within your grants")

	// Fields that the form hides count for nothing, and the rest of the spec stays as it was written.
	text := admin.form("/new-stream", streamForm("spec=mirrors&naming=prefix&prefix=edge.&rename=a/&pattern=(&start=latest&partitioning=key&limit=1.5 MB")).
		want(t, http.StatusOK, "Edit mirrors", "not saved yet").page().Find("textarea").Text()
	if want := "# Copies for the standby.\nstreams:\n  - name: copy\n    source: edge\n    topics: [orders]\n" +
		"  - name: orders-dr\n    source: edge\n    clusters: [prod]\n    topics: [orders]\n    prefix: edge.\n" +
		"    partitioning: key\n    start: latest\n    max-bytes-per-second: 1500000\n"; text != want {
		t.Errorf("the form wrote:\n%s", text)
	}
}

func TestAStreamOffersOnlyWhatThePersonMayDo(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	edge := s.addOrigin(1)
	edge.write(1)
	s.mirror()
	s.streamHasCopied(1)
	edge.overtake(1)
	const controls = "#pause, #stop, #edit, #delete, #decide, #pause-chosen, #resume-chosen, input[name=partition]"
	if found := s.signedIn(grants.Admin).get("/streams/copy").page().Find(controls).Length(); found != 8 {
		t.Errorf("an admin has %d of the controls", found)
	}
	viewer := s.signedIn(grants.Viewer)
	if viewer.get("/streams/copy").want(t, http.StatusOK, "Halted", "waits for someone").page().Find(controls).Length() > 0 ||
		viewer.get("/streams").page().Find("#new-stream").Length() > 0 {
		t.Error("a viewer is offered controls")
	}
	viewer.get("/streams/copy/reset?partition=orders:0").want(t, http.StatusForbidden)
	viewer.get("/streams/copy/delete").want(t, http.StatusForbidden)
	viewer.get("/streams/copy?range=1y").want(t, http.StatusUnprocessableEntity, "must be one of 5m")
	viewer.get("/streams/nothing").want(t, http.StatusNotFound)
}

func TestAnOrderWithNothingTickedLeavesTheStreamAlone(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.addOrigin(2)
	s.mirror()
	s.streamRuns()
	admin := s.signedIn(grants.Admin)
	admin.form("/streams/copy/partitions/pause", nil).want(t, http.StatusUnprocessableEntity, "Tick at least one partition")
	admin.form("/streams/copy/partitions/pause", url.Values{"partition": {"orders"}}).want(t, http.StatusUnprocessableEntity, "such as orders:0")
	admin.get("/streams/copy").want(t, http.StatusOK, "Running", "2 copying")
	back := admin.form("/streams/copy/partitions/pause?q=ord&range=1h", url.Values{"partition": {"orders:1"}}).want(t, http.StatusSeeOther).header.Get("Location")
	if back != "/streams/copy?q=ord&range=1h#partitions" {
		t.Errorf("the form leads to %s", back)
	}
}

func TestDeletingAStreamThatItsSpecNoLongerLists(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.addOrigin(2)
	s.mirror()
	s.streamRuns()
	s.saveAs(s.actors[grants.Admin], "mirrors", "topics: [{name: other}]\n")
	text := s.signedIn(grants.Admin).get("/streams/copy/delete").want(t, http.StatusOK, "1 removed").page().Find("textarea").Text()
	if !strings.Contains(text, "name: other") || !strings.Contains(text, "disabled: true") {
		t.Errorf("the text is:\n%s", text)
	}
}

func TestMarkupInAStreamOrFromABrokerStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img id="hostile" src=x>`
	prod := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, prod.Properties()))
	edge, admin := s.addOrigin(1), s.actors[grants.Admin]
	prod.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		prod.KeepControl()
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{
				{ErrorCode: kerr.InvalidRecord.Code, ErrorMessage: new("broker says " + markup)},
			}})
		}
		return response, nil, true
	})
	edge.write(1)
	s.saveAs(admin, "mirrors", "streams: [{name: copy, source: edge, pattern: 'orders|"+markup+"', group-id: 'group "+markup+"'}]")
	s.applied(admin, "mirrors", "Reason "+markup)
	s.streamIs("halts", func(status kafka.StreamStatus) bool {
		return status.State == kafka.StreamHalted && len(status.Incidents) > 0
	})
	browser := s.signedIn(grants.Admin)
	for path, texts := range map[string][]string{
		"/streams":      {"orders|" + markup},
		"/streams/copy": {"orders|" + markup, "group " + markup, "Reason " + markup, "broker says " + markup},
		"/streams/copy?q=" + url.QueryEscape(`">`+markup): {"No partition matches"},
		"/streams/copy/delete":                            {markup},
	} {
		if browser.get(path).want(t, http.StatusOK, texts...).page().Find("#hostile").Length() > 0 {
			t.Errorf("%s has the markup as an element", path)
		}
	}
}
