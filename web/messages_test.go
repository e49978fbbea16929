package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service/audit"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/message"
	"kastellan/store"
)

// cancelsASearch tells the routes that only stop a reading, which isn't audited.
func cancelsASearch(path string) bool { return strings.HasSuffix(path, "/searches/:id/cancel") }

// onRecords has the topic a, and a search of the admin's that has stopped at the first of its two records.
func onRecords(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		change := s.approved("shop", "topics: [{name: a, partitions: 1}]")
		s.check(s.Changes.Apply(s.t.Context(), s.actors[grants.Editor], change.ID, nil))
		s.ended(change.ID)
		admin, topic := s.script(grants.Admin), "/api/v1/clusters/prod/topics/a"
		for range 2 {
			admin.send(http.MethodPost, topic+"/messages", `{"value":{"text":"v"}}`)
		}
		return strings.Replace(path, "ID", admin.search(s.t, topic, `{"text":"v","bounds":{"hits":1}}`).ID, 1), body
	}
}

// search runs one to its end.
func (c *caller) search(t testing.TB, topic, body string) api.MessageSearch {
	t.Helper()
	begun := c.send(http.MethodPost, topic+"/searches", body)
	if begun.status != http.StatusAccepted {
		t.Fatalf("beginning a search: %d %s", begun.status, begun.body)
	}
	search := decode[api.MessageSearch](begun)
	eventually(t, "the search has ended", func() bool {
		if search.State == "running" {
			search = decode[api.MessageSearch](c.get(topic + "/searches/" + search.ID))
		}
		return search.State != "running"
	})
	return search
}

// allMessages follows the API's cursors.
func (c *caller) allMessages(t *testing.T, topic, query string) (all []message.Message) {
	t.Helper()
	for cursor := ""; ; {
		page := decode[api.MessageList](c.get(topic+"/messages?"+query+"&cursor="+cursor).want(t, http.StatusOK))
		if all, cursor = append(all, page.Items...), page.Next; cursor == "" {
			return all
		}
	}
}

func (s *site) auditText() string {
	return fmt.Sprintf("%+v", must(s.Audit.Search(s.t.Context(), s.actors[grants.Admin], audit.Query{}, 1000)).Entries)
}

// shopSite has a registry with shop.orders-value, and the empty topics shop.orders, shop.state (compacted) and other.
type shopSite struct {
	*site
	fake     *embedded.Cluster
	registry *embedded.Registry
	producer *embedded.Producer
}

func newShopSite(t *testing.T, policies string) shopSite {
	t.Helper()
	fake, registry := fakeCluster(t), embedded.StartRegistry()
	t.Cleanup(registry.Close)
	prod := withPolicies(named(t, "prod", 1, fake.Properties()), policies)
	prod.Registry = registry.Settings()
	s := shopSite{newSite(t, prod), fake, registry, must(fake.Producer())}
	t.Cleanup(s.producer.Close)
	must(registry.Add("shop.orders-value", kafka.Schema{Type: kafka.Avro, Text: `{"type":"record","name":"Order","fields":[{"name":"note","type":"string"},{"name":"cents","type":"long"}]}`}))
	s.check(fake.CreateTopic("shop.orders", 1, nil))
	s.check(fake.CreateTopic("shop.state", 1, map[string]string{"cleanup.policy": "compact"}))
	s.check(fake.CreateTopic("other", 1, nil))
	return s
}

func (s shopSite) write(records ...embedded.Record) {
	for i := range records {
		records[i].Topic = "shop.orders"
	}
	s.check(s.producer.Produce(s.t.Context(), records...))
}

const (
	ordersPage = "/clusters/prod/topics/shop.orders/messages"
	ordersAPI  = "/api/v1/clusters/prod/topics/shop.orders"
)

func TestReadingAndWritingMessagesAreTwoRightsAndAuditedWithoutContents(t *testing.T) {
	t.Parallel()
	s := newShopSite(t, "[]")
	s.write(embedded.Record{Key: []byte("sesame-key"), Value: []byte("sesame-value"), Headers: [][2]string{{"sesame-name", "sesame-header"}}})
	s.person("reader", grants.Grant{Role: grants.Viewer, Prefix: "shop.", Messages: true})
	s.person("writer", grants.Grant{Role: grants.Viewer, Prefix: "shop.", Produce: true})
	reader, writer, readerScript := s.signedIn("reader"), s.signedIn("writer"), s.script("reader")

	pages := []string{"", "/0/0", "/0/0/value", "/search", "/tail", "/schema?id=1", "/tail?id=x", "/searches/x"}
	for _, page := range pages {
		writer.get(ordersPage+page).want(t, http.StatusForbidden, "right to read messages")
		hidden := reader.get("/clusters/prod/topics/other/messages"+page).want(t, http.StatusNotFound, `has no topic "other"`)
		if strings.Contains(hidden.body, "right to") {
			t.Errorf("%s tells that a hidden topic exists", page)
		}
	}
	reader.get("/clusters/prod/topics/shop.none/messages").want(t, http.StatusNotFound, `has no topic "shop.none"`)
	if got := s.audited("writer", "", store.OutcomeRefused); got != len(pages) {
		t.Errorf("%d of %d refusals are audited", got, len(pages))
	}
	reader.get(ordersPage+"/new").want(t, http.StatusForbidden, "right to write test records")
	reader.form(ordersPage+"/new", url.Values{"value": {"sesame-refused"}}).want(t, http.StatusForbidden)
	writer.form(ordersPage+"/new", url.Values{"key": {"sesame-k"}, "value": {"sesame-v"}, "headers": {"sesame-h: sesame"}}).want(t, http.StatusOK, "at offset 1")
	writer.form(ordersPage+"/new", url.Values{"value": {"sesame"}, "value_format": {"long"}}).want(t, http.StatusUnprocessableEntity)

	reader.get(ordersPage).want(t, http.StatusOK, "sesame-value", "sesame-header", "sesame-v")
	if got := reader.get(ordersPage+"/0/0/key").want(t, http.StatusOK); got.body != "sesame-key" || !strings.HasPrefix(got.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the download is %+v", got)
	}
	reader.get(ordersPage+"/0/9").want(t, http.StatusNotFound, "no record at offset 9")
	tail := reader.get(ordersPage + "/tail").header.Get("Location")
	for range 3 {
		reader.get(tail).want(t, http.StatusOK, "sesame-value")
	}
	search := readerScript.search(t, ordersAPI, `{"text":"SESAME-h","in":"headers"}`)
	if len(search.Items) != 2 || search.State != "end" {
		t.Errorf("the search is %+v", search)
	}
	readerScript.send(http.MethodPost, ordersAPI+"/searches", `{"text":"sesame(","regexp":true}`).want(t, http.StatusUnprocessableEntity, "missing closing )")

	admin := s.signedIn(grants.Admin)
	admin.get(tail).want(t, http.StatusNotFound, "This tail is over")
	admin.get(ordersPage+"/searches/"+search.ID).want(t, http.StatusNotFound, "This search is over")
	admin.form(ordersPage+"/searches/"+search.ID+"/cancel", nil).want(t, http.StatusNotFound)
	reader.send(http.MethodPost, ordersPage+"/searches/"+search.ID+"/cancel", "").want(t, http.StatusForbidden, "CSRF")
	for action, want := range map[string]int{"message.read": 2, "message.tail": 1, "message.search": 1} {
		if got := s.audited("reader", action, store.OutcomeOK); got != want {
			t.Errorf("%s is audited %d times, want %d", action, got, want)
		}
	}
	if log := s.auditText(); strings.Contains(strings.ToLower(log), "sesame") || !strings.Contains(log, "read 2 records of shop.orders, from the end (0:0-1)") {
		t.Errorf("the audit log is %s", log)
	}
}

func TestMistakesInWhatToReadComeBackWithTheForm(t *testing.T) {
	t.Parallel()
	s := newShopSite(t, "[]")
	admin := s.signedIn(grants.Admin)
	admin.get(ordersPage).want(t, http.StatusOK, "Nothing has been written")
	for query, words := range map[string]string{
		"from=offset&at=-1": "must be a whole number", "from=time&at=noon": "15m ago", "from=middle": "must be end", "at=5": "goes with from",
		"partitions=3": "no partition 3", "partitions=0-2000000000": "more than 100,000 partitions", "partitions=1-": "like 0-3, 7", "value=xml": "not a format", "before=x": "damaged", "limit=501": "1 to 500", "isolation=x": "uncommitted",
	} {
		if admin.get(ordersPage+"?"+query).want(t, http.StatusUnprocessableEntity, words).page().Find("form [name=at]").Length() != 1 {
			t.Errorf("%s comes back without the form", query)
		}
	}
	refused := admin.form(ordersPage+"/search", url.Values{"text": {"kept"}, "seconds": {"301"}}).want(t, http.StatusUnprocessableEntity, "1 to 300 seconds")
	if refused.page().Find("#search [name=text]").AttrOr("value", "") != "kept" {
		t.Error("a refused search has lost its text")
	}
	s.fake.Close()
	admin.get(ordersPage).want(t, http.StatusBadGateway, "The topic can't be read")
	admin.form(ordersPage+"/new", url.Values{"value": {"still here"}}).want(t, http.StatusBadGateway, "still here")
}

func TestTopicsThatATestRecordCouldHarmRefuseItOrAskForTheirName(t *testing.T) {
	t.Parallel()
	s := newShopSite(t, `[{name: kept, only: 'kept\..*', protected: true}]`)
	for name, cleanup := range map[string]string{"kept.log": "delete", "kept.table": "compact", "_schemas": "compact", "copy.other": "delete"} {
		s.check(s.fake.CreateTopic(name, 1, map[string]string{"cleanup.policy": cleanup}))
	}
	id := must(s.Clusters.Read(t.Context(), "prod", kafka.Scope{})).ClusterID
	change := s.propose("shop", "topics: [{name: a}]")
	s.check(s.db.Write(t.Context(), func(tx *store.Tx) error {
		s.check(tx.PutStream(t.Context(), kafka.Stream{Name: "copy", Source: "prod", SourceID: id, Destination: "prod", DestinationID: id, Topics: []string{"other"}, Prefix: "copy."}, change.ID))
		return tx.SetStreamControl(t.Context(), 1, kafka.StreamControl{Mode: kafka.ModeStopped})
	}))
	admin := s.script(grants.Admin)
	send := func(topic, confirm string) reply {
		return admin.send(http.MethodPost, "/api/v1/clusters/prod/topics/"+topic+"/messages", `{"key":{"text":"k"},"tombstone":true,"confirm":"`+confirm+`"}`)
	}
	for topic, words := range map[string]string{"__consumer_offsets": "internal", "_schemas": "internal", "kept.table": "could delete one"} {
		send(topic, topic).want(t, http.StatusForbidden, words)
	}
	for topic, words := range map[string]string{"shop.state": "compacted", "kept.log": "guards the records", "copy.other": "a copy that stream copy writes", "other": "also goes to another cluster"} {
		send(topic, "").want(t, http.StatusConflict, words)
		send(topic, topic).want(t, http.StatusCreated, `"offset":0`)
	}
	if got := s.audited(grants.Admin, "message.produce", store.OutcomeRefused); got != 7 {
		t.Errorf("%d refusals are audited", got)
	}
	admin.send(http.MethodPost, ordersAPI+"/messages", `{"key":{"text":"k"}}`).want(t, http.StatusUnprocessableEntity, "either a value")
	admin.send(http.MethodPost, ordersAPI+"/messages", `{"value":{"text":""},"partition":1}`).want(t, http.StatusUnprocessableEntity, "no partition 1")
}

func demoHasMessagesInEachFormat(t *testing.T, s *site, demo *Demo) {
	script := s.script(grants.Role(demo.Logins.Main[1].Name))
	for topic, parts := range map[string][]string{
		"orders.created": {`"schema_type":"avro"`, `"problem":`}, "payments.authorized": {`"schema_type":"protobuf"`}, "orders.shipped": {`"schema_type":"json"`},
		"payments.ledger": {`"format":"long"`}, "orders.state": {`"text":"paid"`, `"null":true`}, "storefront.page-views": {`"format":"json"`},
	} {
		script.get("/api/v1/clusters/prod/topics/"+topic+"/messages").want(t, http.StatusOK, parts...)
	}
}
