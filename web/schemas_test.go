package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/views"
)

func avroRecord(name, fields string, references ...kafka.SchemaReference) kafka.Schema {
	return kafka.Schema{Type: kafka.Avro, Text: `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`, References: references}
}

// oddSubject is a name that must stay text, and one name, in pages and in addresses.
const oddSubject = `shop.<img src=x onerror=alert(1)> a/b?c=100%&d#`

// shopRegistry has ids 1 to 6. The subjects of shop and of billing refer to each other's.
func shopRegistry(t testing.TB) *embedded.Registry {
	fake := fakeRegistry(t)
	const id = `{"name":"id","type":"string"}`
	must(fake.Add("billing.money", avroRecord("Money", `{"name":"cents","type":"long"}`)))
	must(fake.Add("shop.orders-value", avroRecord("Order", id)))
	must(fake.Add("shop.orders-value", avroRecord("Order", id+`,{"name":"total","type":"Money","doc":"<script>alert(1)</script>"}`, kafka.SchemaReference{Name: "Money", Subject: "billing.money", Version: 1})))
	order := kafka.SchemaReference{Name: "Order", Subject: "shop.orders-value", Version: 2}
	must(fake.Add("billing.invoices-value", avroRecord("Invoice", `{"name":"order","type":"Order"}`, order)))
	must(fake.Add("shop.returns-value", avroRecord("Return", `{"name":"order","type":"Order"}`, order)))
	must(fake.Add(oddSubject, kafka.Schema{Type: kafka.Protobuf, Text: `syntax = "proto3"; message Odd { string id = 1; }`}))
	must(fake.Add("billing.copy", avroRecord("Order", id)))
	must(0, fake.SetLevel("shop.orders-value", "FULL"))
	return fake
}

func siteWithRegistry(t testing.TB, prod *embedded.Cluster, fake *embedded.Registry, timeout time.Duration) *site {
	cluster := named(t, "prod", 1, prod.Properties())
	cluster.Registry = fake.Settings()
	cluster.Registry.Timeout = timeout
	return newSite(t, cluster, named(t, "dev", 0, fakeCluster(t).Properties()))
}

func TestSubjectsOverTheAPI(t *testing.T) {
	t.Parallel()
	script := siteWithRegistry(t, fakeCluster(t), shopRegistry(t), time.Minute).script(grants.Viewer)
	const at = "/api/v1/clusters/prod/"
	var names []string
	for page := (api.SubjectList{}); len(names) == 0 || page.Next != ""; {
		page = decode[api.SubjectList](script.get(at+"subjects?q=SHOP&limit=2&cursor="+url.QueryEscape(page.Next)).want(t, http.StatusOK, `"read_at":"20`))
		for _, subject := range page.Items {
			names = append(names, fmt.Sprint(subject.Name, " ", subject.Type, " ", subject.Version, " ", subject.ID))
		}
	}
	if want := []string{oddSubject + " protobuf 1 6", "shop.orders-value avro 2 3", "shop.returns-value avro 1 5"}; !slices.Equal(names, want) {
		t.Errorf("got %q", names)
	}
	script.get(at+"subject?name=shop.orders-value").want(t, http.StatusOK, `"version":2,"versions":[1,2],"id":3,"type":"avro"`, `"compatibility":{"level":"FULL","own":true}`,
		`"references":[{"name":"Money","subject":"billing.money","version":1}]`, `"referenced_by":[{"subject":"billing.invoices-value","version":1},{"subject":"shop.returns-value","version":1}]`)
	script.get(at+"subject?name=shop.orders-value&version=1").want(t, http.StatusOK, `"id":2`, `"references":[]`, `"referenced_by":[]`)
	script.get(at+"subject?name="+url.QueryEscape(oddSubject)).want(t, http.StatusOK, `"id":6`, `{"level":"BACKWARD","own":false}`)
	script.get(at+"subject/diff?name=shop.orders-value").fits(t, http.MethodGet, at+"subject/diff").want(t, http.StatusOK, `"from":1,"to":2`, `+++ version 2`, "Money")
	script.get(at+"schemas/2").want(t, http.StatusOK, `"subjects":[{"subject":"billing.copy","version":1},{"subject":"shop.orders-value","version":1}]`)
	for path, words := range map[string]string{
		"subject?name=shop.orders-value&version=3": "has no version 3", "subject?name=none": "has no subject", "subject?name=..": "has no subject", "schemas/99": "no schema with id 99",
	} {
		script.get(at+path).want(t, http.StatusNotFound, words)
	}
	script.get(at+"schemas/0").want(t, http.StatusUnprocessableEntity, "a number from 1")
	script.get("/api/v1/clusters/dev/subjects").want(t, http.StatusNotFound, "cluster dev has no Schema Registry")
}

func TestASubjectLeadsToItsSpecForThoseWhoMayKnowOfThat(t *testing.T) {
	t.Parallel()
	s := siteWithRegistry(t, fakeCluster(t), fakeRegistry(t), time.Minute)
	s.person("shopper", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."})
	viewer, shopper := s.signedIn(grants.Viewer), s.signedIn("shopper")
	viewer.get(views.SchemasURL("prod")).want(t, http.StatusOK, "no subjects yet")
	s.save("platform", `schemas: [{subject: shop.orders-key, schema: '"string"'}, {subject: logs-key, schema: '"long"'}]`)
	s.applied(s.actors[grants.Editor], "platform", "Keys")
	eventually(t, "the list has them", func() bool { return strings.Contains(viewer.get(views.SchemasURL("prod")).body, "logs-key") })
	for _, path := range []string{views.SchemasURL("prod"), views.SubjectURL("prod", "shop.orders-key", "")} {
		if viewer.get(path).page().Find(`main a[href="/specs/platform"]`).Length() == 0 {
			t.Errorf("%s doesn't lead to the spec", path)
		}
		if strings.Contains(shopper.get(path).want(t, http.StatusOK, "a spec outside your grants").body, "platform") {
			t.Errorf("%s names the spec", path)
		}
	}
	viewer.get(viewer.get(views.SubjectURL("prod", "logs-key", "")).page().Find(`.page-head a[href*="/history"]`).AttrOr("href", "")).want(t, http.StatusOK, "Keys")
}

func TestAGrantsPrefixHoldsForSubjectsAndReferences(t *testing.T) {
	t.Parallel()
	s := siteWithRegistry(t, fakeCluster(t), shopRegistry(t), time.Minute)
	shop := s.person("shopper", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."})
	s.person("nobody", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "none."})
	browser, script := s.signedIn("shopper"), s.script("shopper")
	get := func(path string) reply {
		if strings.HasPrefix(path, api.Prefix) {
			return script.get(path)
		}
		return browser.get(path)
	}
	for path, words := range map[string]string{
		views.SchemasURL("prod"):                                  "Subjects within your grants3",
		views.SubjectURL("prod", "shop.orders-value", ""):         "a subject outside your grants",
		views.SubjectURL("prod", "shop.orders-value", "/compare"): "Money in a subject outside your grants",
		views.SchemaIDURL("prod", 2):                              "shop.orders-value, version 1",
		views.SchemaIDURL("prod", 3):                              "a subject outside your grants",
		"/api/v1/clusters/prod/subjects":                          "shop.returns-value",
		"/api/v1/clusters/prod/subject?name=shop.orders-value":    `"referenced_by":[{"subject":"shop.returns-value","version":1}]`,
		"/api/v1/clusters/prod/schemas/3":                         `"references":[{"name":"Money","subject":"","version":0}]`,
	} {
		if strings.Contains(get(path).want(t, http.StatusOK, words).body, "billing") {
			t.Errorf("%s names another team's subject", path)
		}
	}
	for path, names := range map[string][2]string{
		"subject?name=": {"billing.money", "shop.none"}, "schemas/": {"1", "77"},
	} {
		hidden, missing := get("/api/v1/clusters/prod/"+path+names[0]).want(t, http.StatusNotFound), get("/api/v1/clusters/prod/"+path+names[1])
		if hidden.body != strings.Replace(missing.body, names[1], names[0], 1) {
			t.Errorf("a hidden one gives %s, and a missing one %s", hidden.body, missing.body)
		}
	}
	browser.get(views.SubjectURL("prod", "billing.money", "/compare")).want(t, http.StatusNotFound)
	browser.get(views.SchemasURL("dev")).want(t, http.StatusNotFound, "There is no cluster named")
	s.signedIn("nobody").get(views.SchemasURL("prod")).want(t, http.StatusOK, "No subjects within your grants")
	if known, _ := s.Schemas.Known(shop, "prod"); len(known) != 3 || len(s.Schemas.OfTopic(shop, "prod", "billing.invoices").All) > 0 {
		t.Errorf("the search box knows %v", known)
	}
}

// The registry's calls here last longer than the callers wait, so a page that waited for one would fail.
func TestWhileTheRegistryHangsAllElseAnswers(t *testing.T) {
	t.Parallel()
	fake, prod := shopRegistry(t), fakeCluster(t)
	fake.Hang(true)
	s := siteWithRegistry(t, prod, fake, time.Hour)
	s.save("shop", "topics: [{name: shop.orders}]")
	if change := s.applied(s.actors[grants.Editor], "shop", "A topic"); change.State != store.StateApplied {
		t.Fatalf("the change is %s", change.State)
	}
	admin := s.signedIn(grants.Admin)
	admin.client.Timeout = time.Minute
	for _, path := range []string{
		"/", "/specs/shop/preview?cluster=prod", "/clusters/prod/drift", "/clusters/prod", views.GroupsURL("prod"), views.TopicsURL("prod"), "/admin/clusters", views.SchemasURL("dev"),
	} {
		admin.get(path).want(t, http.StatusOK)
	}
	admin.get(views.TopicURL("prod", "shop.orders", "")).want(t, http.StatusOK, "Unknown, since the registry is still being read")
	if known, age := s.Schemas.Known(s.actors[grants.Admin], "prod"); len(known) > 0 || !age.Reading {
		t.Errorf("got %v, %+v", known, age)
	}
}

func TestEachStateOfARegistryIsToldApartWhileKafkaIsDown(t *testing.T) {
	t.Parallel()
	fake, prod := fakeRegistry(t), fakeCluster(t)
	var status atomic.Int64
	status.Store(http.StatusUnauthorized)
	fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if status.Load() != 0 {
			w.WriteHeader(int(status.Load()))
		}
		return status.Load() != 0
	})
	cluster := named(t, "prod", 1, prod.Properties())
	cluster.Registry = fake.Settings()
	cluster.Registry.Timeout = time.Minute
	prod.Close()
	viewer := newSite(t, cluster).signedIn(grants.Viewer)
	after := func(answer int64) reply {
		status.Store(answer)
		viewer.form(views.SchemasURL("prod")+"/refresh", url.Values{}).want(t, http.StatusSeeOther)
		return viewer.get(views.SchemasURL("prod"))
	}
	after(401).want(t, http.StatusBadGateway, "The registry refuses the console's login", "in the configuration file")
	after(403).want(t, http.StatusBadGateway, "may not list subjects")
	after(404).want(t, http.StatusBadGateway, "This address is not a Schema Registry")
	after(503).want(t, http.StatusBadGateway, "The registry can't be reached")
	after(0).want(t, http.StatusOK, "The registry has no subjects yet")
	must(fake.Add("orders-value", avroRecord("Order", "")))
	after(0).want(t, http.StatusOK, "orders-value")
	viewer.get(views.SubjectURL("prod", "orders-value", "")).want(t, http.StatusOK, "The values of topic")
	after(503).want(t, http.StatusOK, "This is how it was", "503 Service Unavailable", "orders-value")
	viewer.get(views.SubjectURL("prod", "orders-value", "")).want(t, http.StatusBadGateway, "The registry can't be reached")
}

func TestTheSchemaPagesInChromium(t *testing.T) {
	t.Parallel()
	s, fake, prod := newSite(t), shopRegistry(t), fakeCluster(t)
	for i := range 50 {
		must(fake.Add(fmt.Sprintf("warehouse.shelf-%02d-key", i), avroRecord("Shelf", "")))
	}
	s.check(prod.CreateTopic("shop.orders", 1, nil))
	s.check(s.Clusters.Add(t.Context(), s.actors[grants.Admin], "prod", pasted(prod.Properties()), 1))
	must(0, s.Browse.Refresh(t.Context(), s.actors[grants.Admin], "prod"))
	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open(views.SchemasURL("prod"))
	b.see("#no-registry", "prod has no Schema Registry")
	b.follow("#no-registry .button")
	b.fill("[name=url]", fake.URL())
	b.click("[name=login][value=basic]")
	b.fill("[name=username]", "kastellan")
	b.fill("[name=password]", string(fake.Settings().Password))
	b.follow("#test")
	b.see("#trial", "Connected. The login sees 56 subjects")
	b.click(".certificates summary")
	b.inspect("registry-settings")
	b.follow("#save")
	b.see("main", "settings are saved", oddSubject, "Page 1 of 2")
	b.follow("th a[href*='sort=version']")
	b.see("#subjects tbody tr:first-child", "shop.orders-value Avro 2 3 shop.orders")
	b.fill("#subjects [name=q]", "shop")
	b.follow("#subjects [role=search] button")
	b.see("#subjects tbody tr:first-child", "shop.orders-value")
	b.inspect("subjects")

	b.follow("#subjects tbody a")
	b.see("#compatibility", "its own FULL")
	b.see("#schema", "<script>alert(1)</script>")
	b.see("#links", "The values of topic shop.orders", "Money in billing.money, version 1", "shop.returns-value, version 1")
	b.inspect("subject")
	b.follow("#links a[href*='/topics/']")
	b.see("#topic-schemas", "Of its values", "shop.orders-value", "Avro, version 2")
	b.follow("#topic-schemas a")
	b.follow("#versions a[href*=compare]")
	b.see("#text-diff .cell.new", `"name": "total"`)
	b.see("#reference-diff .cell.new", "Money in billing.money, version 1")
	if removed := b.text("#text-diff .cell.old"); strings.Contains(removed, "Order") {
		t.Errorf("the diff removes %s", removed)
	}
	b.inspect("subject-compare")

	b.open(views.SchemasURL("prod"))
	b.fill("#by-id input", "6")
	b.follow("#by-id button")
	b.see("#links", "Protobuf", oddSubject)
	b.inspect("schema-by-id")
	b.withoutScripts()
	b.follow(".use a")
	b.see("h1", oddSubject)
	if b.has("main img") {
		t.Error("a subject's name became markup")
	}
	fake.Close()
	b.open(views.SubjectURL("prod", oddSubject, ""))
	b.see("#registry-down", "The registry can't be reached", "refused the connection")
	b.inspect("registry-down")
	b.open("/clusters/prod")
	b.see("#registry", "Unreachable", "user kastellan")
	b.follow("#edit-registry")
	b.click("#remove summary")
	b.follow("#remove button")
	b.see("main", "The Schema Registry is removed", "None is set")
}
