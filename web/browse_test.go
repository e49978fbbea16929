package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

// column joins the texts of some elements.
func (r reply) column(selector string) string {
	return strings.Join(r.page().Find(selector).Map(func(_ int, s *goquery.Selection) string { return strings.Join(strings.Fields(s.Text()), " ") }), " ")
}

// browsedSite has two teams' topics on prod, of which shop.orders has a spec and the most records.
func browsedSite(t *testing.T) (*site, *embedded.Cluster) {
	t.Helper()
	t.Parallel()
	fake := fakeCluster(t)
	s := newSite(t, named(t, "prod", 1, fake.Properties()))
	s.check(fake.CreateTopic("shop.carts", 6, map[string]string{"cleanup.policy": "", "compression.type": "<img src=x onerror=alert(1)>"}))
	s.check(fake.CreateTopic("pay.ledger", 2, nil))
	s.check(fake.CreateTopic("__transaction_state", 1, nil))
	s.save("shop", "topics:\n  - name: shop.returns\n  - name: shop.orders\n    partitions: 3\n    others: {retention.ms: 604800000}\n")
	s.applied(s.actors[grants.Editor], "shop", "Open the shop")
	producer := must(fake.Producer())
	defer producer.Close()
	s.check(producer.Produce(t.Context(), embedded.Record{Topic: "shop.orders", Value: []byte("an order")}))
	s.check(s.Browse.Refresh(t.Context(), s.actors[grants.Viewer], "prod"))
	s.person("shopper", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."})
	return s, fake
}

func TestTopicsAreSearchedSortedAndPaged(t *testing.T) {
	s, fake := browsedSite(t)
	viewer := s.signedIn(grants.Viewer)
	id := viewer.get("/clusters/prod/topics/pay.ledger").column("#topic-id")
	for query, want := range map[string]string{
		"":                         "pay.ledger shop.carts shop.orders shop.returns",
		"sort=-name&q=SHOP":        "shop.returns shop.orders shop.carts",
		"sort=-partitions":         "shop.carts shop.orders pay.ledger shop.returns",
		"sort=-size&page=9":        "shop.orders pay.ledger shop.carts shop.returns",
		"internal=true&q=_":        "__transaction_state",
		"q=" + id:                  "pay.ledger",
		"health=under-replicated":  "",
		"sort=replicas&q=%3Cb%3Ex": "",
	} {
		if got := viewer.get("/clusters/prod/topics?"+query).want(t, http.StatusOK).column("#topics a.name"); got != want {
			t.Errorf("%s lists %q, want %q", query, got, want)
		}
	}
	viewer.get("/clusters/prod/topics?q=trans").want(t, http.StatusOK, "Only internal topics match")
	viewer.get("/clusters/prod/topics?sort=colour").want(t, http.StatusUnprocessableEntity, `is "colour", but must be name,`)
	viewer.get("/clusters/prod/topics?health=healthy").want(t, http.StatusUnprocessableEntity, "under-min-isr")

	for i := range 60 {
		s.check(fake.CreateTopic(fmt.Sprintf("zoo.%02d", i), 1, nil))
	}
	// The snapshot lacks them.
	viewer.get("/clusters/prod/topics/zoo.59").want(t, http.StatusOK, "no spec")
	viewer.form("/clusters/prod/refresh", nil)
	last := viewer.get("/clusters/prod/topics?q=zoo&sort=-name&page=2").want(t, http.StatusOK, "60 topics", "Page 2 of 2")
	if got := last.column("#topics a.name"); !strings.HasPrefix(got, "zoo.09 ") || last.page().Find("[rel=prev]").AttrOr("href", "") != "/clusters/prod/topics?page=1&q=zoo&sort=-name" {
		t.Errorf("the last page has %s", got)
	}
}

func TestAPrefixGrantSeesItsTopicsAndNoDisks(t *testing.T) {
	s, _ := browsedSite(t)
	pages, script := s.signedIn("shopper"), s.script("shopper")
	for _, path := range []string{"", "/brokers", "/brokers/0", "/topics?internal=true", "/topics/shop.orders", "/topics/shop.orders/access", "/topics/shop.orders/consumers"} {
		if r := pages.get("/clusters/prod"+path).want(t, http.StatusOK); strings.Contains(r.body, "pay.") || strings.Contains(r.body, "__trans") || strings.Contains(r.body, "On disk") || strings.Contains(r.body, "Kafka's defaults") {
			t.Errorf("%s shows %s", path, r.column("main"))
		}
	}
	pages.get("/clusters/prod").want(t, http.StatusOK, "Topics within your grants3")
	pages.get("/clusters/prod/topics/shop.orders").want(t, http.StatusOK, "a spec outside your grants")
	if got := decode[api.BrokerList](script.get("/api/v1/clusters/prod/brokers")); got.Partitions != 10 || got.Items[0].Leaders != 10 || got.Items[0].LogDirs != nil {
		t.Errorf("the brokers are %+v", got)
	}
	script.get("/api/v1/clusters/prod/brokers/0").want(t, http.StatusOK, `"configs":null`, "without a prefix")
	if got := decode[api.TopicList](script.get("/api/v1/clusters/prod/topics")); len(got.Items) != 3 {
		t.Errorf("the topics are %+v", got)
	}
	hidden, missing := script.get("/api/v1/clusters/prod/topics/pay.ledger"), script.get("/api/v1/clusters/prod/topics/shop.nothing").want(t, http.StatusNotFound)
	if hidden.status != missing.status || hidden.body != strings.Replace(missing.body, "shop.nothing", "pay.ledger", 1) {
		t.Errorf("a hidden topic gives %s, and a missing one %s", hidden.body, missing.body)
	}
	for _, tab := range []string{"", "/configs", "/consumers", "/access", "/streams"} {
		pages.get("/clusters/prod/topics/pay.ledger"+tab).want(t, http.StatusNotFound, "has no topic named")
	}
}

func TestScriptsGetTopicsAsTheyAreNow(t *testing.T) {
	s, fake := browsedSite(t)
	script := s.script(grants.Viewer)
	var names []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := decode[api.TopicList](script.get("/api/v1/clusters/prod/topics?q=shop&limit=2&cursor=" + cursor))
		for _, topic := range page.Items {
			names = append(names, fmt.Sprint(topic.Name, ":", topic.Partitions, topic.Specs))
		}
		cursor = page.Next
	}
	if got := strings.Join(names, " "); got != "shop.carts:6 [] shop.orders:3 [shop] shop.returns:1 [shop]" {
		t.Errorf("listed %s", got)
	}
	s.check(fake.CreateTopic("late", 4, nil))
	script.get("/api/v1/clusters/prod/topics?q=late").want(t, http.StatusOK, `"name":"late"`, `"partitions":4`, `"size":null`)
	script.get("/api/v1/clusters/prod/topics?q=nothing").want(t, http.StatusOK, `"items":[]`)
	script.get("/api/v1/clusters/prod/topics/shop.orders").want(t, http.StatusOK, `"elr":[]`, `"end_offset":1`, `{"name":"retention.ms","value":"604800000","source":"topic"}`)
	script.get("/api/v1/clusters/prod/topics/no%20such").want(t, http.StatusNotFound)
	script.get("/api/v1/clusters/prod/brokers/7").want(t, http.StatusNotFound, "has no broker 7")
	script.get("/api/v1/clusters/nowhere/topics").want(t, http.StatusNotFound)
}

func TestAnOutageLeavesTheLastSnapshotAndSaysSo(t *testing.T) {
	t.Parallel()
	impatient := func(properties map[string]string) map[string]string {
		properties["request.timeout.ms"] = "1000"
		return properties
	}
	fake, never := fakeCluster(t), fakeCluster(t)
	if err := fake.CreateTopic("orders", 2, nil); err != nil {
		t.Fatal(err)
	}
	neverThere := named(t, "never", 1, impatient(never.Properties()))
	never.Close()
	s := newSite(t, named(t, "prod", 1, impatient(fake.Properties())), neverThere)
	viewer := s.signedIn(grants.Viewer)
	eventually(t, "prod is read", func() bool { return strings.Contains(viewer.get("/clusters/prod/topics").body, "orders") })
	fake.Close()
	viewer.form("/clusters/prod/refresh", nil).want(t, http.StatusSeeOther)
	for _, path := range []string{"", "/topics", "/brokers", "/brokers/0", "/topics/orders", "/topics/orders/configs"} {
		viewer.get("/clusters/prod"+path).want(t, http.StatusOK, "This is how it was", "can't be read")
	}
	for _, path := range []string{"/topics", "/brokers", "/topics/orders"} {
		viewer.get("/clusters/never"+path).want(t, http.StatusBadGateway, "never can't be read")
	}
	script := s.script(grants.Viewer)
	script.get("/api/v1/clusters/prod/topics").want(t, http.StatusBadGateway)
	script.get("/api/v1/clusters/prod/topics/orders").want(t, http.StatusBadGateway)
	script.get("/api/v1/clusters/prod/brokers").want(t, http.StatusOK, `"stale":"cluster prod can't be read`)
}

func TestAnOverviewHasTheTopicsWithinTheGrants(t *testing.T) {
	s, _ := browsedSite(t)
	for prefix, want := range map[string]string{
		"":      "__transaction_state:1 false [] pay.ledger:2 false [] shop.carts:6 false [] shop.orders:3 true [shop] shop.returns:1 true [shop]",
		"shop.": "shop.carts:6 false [] shop.orders:3 true [] shop.returns:1 true []",
	} {
		var got []string
		actor := s.actors[grants.Viewer]
		if prefix != "" {
			actor.Rights = grants.Of(grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: prefix})
		}
		for _, topic := range must(s.Clusters.Overview(t.Context(), actor, "prod")).Contents.Topics {
			got = append(got, fmt.Sprintf("%s:%d %t %v", topic.Name, topic.Partitions, topic.Managed, topic.Owners))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("prefix %q gets %q, want %s", prefix, got, want)
		}
	}
}

func TestATopicIsReadThoughTheWholeListFails(t *testing.T) {
	t.Parallel()
	fake := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("unlisted"), kfake.SeedTopics(3, "shop.orders")))
	t.Cleanup(fake.Close)
	s := newSite(t, named(t, "prod", 1, map[string]string{"bootstrap.servers": fake.ListenAddrs()[0]}))
	s.person("shopper", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."})
	pages := s.signedIn("shopper")
	pages.get("/clusters/prod/topics").want(t, http.StatusOK, "shop.orders")
	broker := brokerOf(fake)
	fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.ClusterID, response.Brokers = new("unlisted"), []kmsg.MetadataResponseBroker{broker}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("pay.ledger"), ErrorCode: kerr.UnknownServerError.Code}}
		return response, nil, request.(*kmsg.MetadataRequest).Topics == nil
	})
	pages.form("/clusters/prod/refresh", nil)
	if r := pages.get("/clusters/prod/topics").want(t, http.StatusOK, "This is how it was", "UNKNOWN_SERVER_ERROR"); strings.Contains(r.body, "pay.") {
		t.Errorf("the list names another team's topic: %s", r.column("main"))
	}
	s.script("shopper").get("/api/v1/clusters/prod/topics/shop.orders").want(t, http.StatusOK, `"end_offset":0`)
}

func brokerOf(fake *kfake.Cluster) (broker kmsg.MetadataResponseBroker) {
	host, port, _ := strings.Cut(fake.ListenAddrs()[0], ":")
	broker.Host = host
	must(fmt.Sscan(port, &broker.Port))
	return broker
}

func TestOnKafkaATopicOfKafkasOwnToolIsListedAtOnce(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	s, name := newSite(t, named(t, "prod", 1, broker.Properties(kafkatest.Admin))), kafkatest.Prefix()+"orders"
	script, pages := s.script(grants.Viewer), s.signedIn(grants.Viewer)
	script.get("/api/v1/clusters/prod/topics?q="+name).want(t, http.StatusOK, `"items":[]`)
	broker.RunWarm(t, kafkatest.TopicsTool, "--create", "--topic", name, "--partitions", "5")
	// The tool's own listing shows that the broker has caught up with the controller.
	eventually(t, "the broker has it", func() bool { return strings.Contains(broker.RunWarm(t, kafkatest.TopicsTool, "--list"), name) })
	script.get("/api/v1/clusters/prod/topics?q="+name).want(t, http.StatusOK, name, `"partitions":5`)
	pages.get("/clusters/prod/topics/"+name).want(t, http.StatusOK, "Last known eligible", "no spec")
	if r := pages.get("/clusters/prod/brokers/1").want(t, http.StatusOK, "Controller", "sensitive, never shown", "free"); strings.Contains(r.body, kafkatest.Password(kafkatest.Admin)) {
		t.Error("a broker's page shows a password")
	}
}

// ailingCluster is one of Kafka 3.0 whose broker 7 is gone, and took with it a replica of each partition of orders.
func ailingCluster(t *testing.T) map[string]string {
	t.Helper()
	fake := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("ailing"), kfake.MaxVersions(kversion.V3_0_0()), kfake.SeedTopics(3, "orders")))
	t.Cleanup(fake.Close)
	properties := map[string]string{"bootstrap.servers": fake.ListenAddrs()[0]}
	broker := brokerOf(fake)
	broker.Rack = new("<b>east")
	fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.ClusterID, response.Brokers = new("ailing"), []kmsg.MetadataResponseBroker{broker}
		if asked := request.(*kmsg.MetadataRequest).Topics; asked == nil || len(asked) > 0 {
			response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), Partitions: []kmsg.MetadataResponseTopicPartition{
				{Partition: 0, Replicas: []int32{0}, ISR: []int32{0}},
				{Partition: 1, Replicas: []int32{7, 0}, ISR: []int32{0}, OfflineReplicas: []int32{7}},
				{Partition: 2, Leader: kafka.NoLeader, Replicas: []int32{7}, OfflineReplicas: []int32{7}},
			}}}
		}
		return response, nil, true
	})
	return properties
}

func TestBrowsingInChromium(t *testing.T) {
	s, fake := browsedSite(t)
	b := newBrowser(t, s.url)
	s.check(s.Clusters.Add(t.Context(), s.actors[grants.Admin], "old", pasted(ailingCluster(t)), 1))
	s.check(fake.Allow(t.Context(), "User:<i>shop", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "shop."}, kafka.OpRead))
	s.check(fake.Allow(t.Context(), "User:audit", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "*"}, kafka.OpRead))
	s.check(kafkatest.Open(t, fake.Properties()).Commit(t.Context(), "<b>billing", map[kafka.TopicPartition]int64{{Topic: "shop.orders"}: 0},
		must(s.Clusters.Read(t.Context(), "prod", kafka.Scope{})).Topics))
	b.signIn("editor", password)

	b.open("/clusters/old")
	b.see("main", "1 of 2", "Broker 7 is down")
	b.see("#under-replicated", "2")
	b.inspect("overview-ailing")
	b.follow("#offline a")
	b.follow("#topics a.name")
	b.see("#partitions", "7 down", "Eligible leaders are not supported")
	b.follow(`.switch a[href$="unhealthy"]`)
	if rows := b.text("#partitions tbody td:first-child"); rows != "1 Under-replicated 2 Offline" {
		t.Errorf("the unhealthy partitions are %s", rows)
	}
	b.follow(`.replicas a[href$="/7"]`)
	b.see("#ailing", "orders 2 Offline none")
	b.follow(`.crumbs a[href$="/brokers"]`)
	b.see("#brokers", "<b>east", "Broker 7 Down")
	b.inspect("brokers")
	b.open("/clusters/prod/brokers/0")
	b.see("#log-dirs", "32 GiB free")
	b.inspect("broker")

	b.follow(`.sidebar a[href="/clusters/prod/topics"]`)
	b.follow(`th a[href$="-size"]`)
	b.follow("#snapshot-age button")
	b.see("#topics tbody tr:first-child", "shop.orders")
	b.inspect("topics")
	b.follow("#topics a.name")
	b.see("main", "Last known eligible", "Owned by shop", "604800000 (7 days)", "Open the shop")
	b.inspect("topic")
	b.follow(`.tabs a[href$="/access"]`)
	b.see("#may-read", "User:<i>shop", "User:audit")
	b.inspect("topic-access")
	b.follow(`.tabs a[href$="/consumers"]`)
	b.follow("#snapshot-age button")
	b.see("#consumers", "<b>billing Empty")
	b.inspect("topic-consumers")
	b.follow(".edit-topic")
	b.see(".cm-activeLine", "- name: shop.orders")

	b.open("/clusters/prod/topics/shop.carts/configs")
	b.see("#set", "<img src=x onerror=alert(1)>", "blank: nothing is deleted")
	b.inspect("topic-configs")
	b.withoutScripts()
	b.fill("#configs [name=q]", "retention.ms")
	b.follow("#configs button")
	b.see("#set", "Set on the topic 0")
	b.follow(`.tabs a[href$="/streams"]`)
	b.see("#streams", "No stream copies it")
	b.follow("#adopt")
	b.follow("#export")
	b.see("#editor", "Save revision 1")
	if text := b.evaluate(`document.querySelector("#text").value`); !strings.Contains(text, "shop.carts") || strings.Contains(text, "pay.ledger") {
		t.Errorf("adopting starts from %s", text)
	}
}
