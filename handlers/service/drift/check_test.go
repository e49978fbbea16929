package drift_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/spec"
	"kastellan/store"
)

const shop = `topics:
  - name: shop.orders
    partitions: 2
    others:
      retention.ms: 1000 # short
  - name: shop.carts
    others:
      retention.ms: 2000
`

func (w *world) retain(fake *embedded.Cluster, topic, millis string) {
	w.NoError(fake.Configure(w.Ctx, topic, "retention.ms", &millis))
}

func (w *world) series() map[string]float64 {
	registry, values := prometheus.NewPedanticRegistry(), map[string]float64{}
	registry.MustRegister(w.Collector())
	for _, family := range must(registry.Gather()) {
		for _, metric := range family.GetMetric() {
			values[strings.TrimPrefix(family.GetName(), "kastellan_drift_")+" "+metric.GetLabel()[0].GetValue()] = metric.GetGauge().GetValue()
		}
	}
	return values
}

func TestAnItemKeepsItsTimeUntilItGoes(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.Save("shop", strings.Replace(shop, "1000", "7", 1))
	w.finds()
	w.retain(fake, "shop.orders", "7")
	first := w.finds("shop: topic shop.orders has changed: retention.ms from 1000 to 7").Items[0]

	w.restart(servicetest.Cluster(t, "prod", fake.Properties()))
	w.NoError(w.Specs.Rename(w.Ctx, w.Editor, "shop", "store"), w.Specs.SetArchived(w.Ctx, w.Editor, "store", true))
	if same := w.finds("store: topic shop.orders").Items[0]; !same.FirstSeen.Equal(first.FirstSeen) || !same.ChangedAt.Equal(first.FirstSeen) || !same.Archived || same.MayAdopt || same.MayPutBack {
		t.Errorf("it was %+v, and is %+v", first, same)
	}
	_, err := w.take(w.choice(drift.PutBack, "store"), false)
	w.Refused(err, service.Conflict, "unarchive it")

	w.retain(fake, "shop.orders", "8")
	if further := w.finds("to 8").Items[0]; !further.FirstSeen.Equal(first.FirstSeen) || !further.ChangedAt.After(first.ChangedAt) {
		t.Errorf("it was %+v, and is %+v", first, further)
	}
	w.retain(fake, "shop.orders", "1000")
	w.finds()
	w.lists("the log", w.audited(), `drift.found prod shop.orders {"retention.ms":"1000"} {"retention.ms":"7"}`, `{"retention.ms":"8"}`, "drift.cleared prod shop.orders")
}

func TestAnUnreachableClusterKeepsItsItemsAndIsNotClean(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.NoError(fake.DeleteTopic("shop.carts"))
	before := w.finds("shop.carts is gone")
	dead := map[string]string{"bootstrap.servers": must(kafkatest.FreeAddress())}
	w.restart(servicetest.Cluster(t, "prod", dead), servicetest.Cluster(t, "never", dead))
	for _, name := range []string{"prod", "never"} {
		_, err := w.CheckNow(w.Ctx, w.Editor, name)
		w.Refused(err, service.Unavailable, "cluster "+name+" can't be read")
	}
	_, err := w.take(drift.Choice{Way: drift.Adopt, Cluster: "prod", Spec: "shop"}, false)
	w.Refused(err, service.Unavailable, "can't be read")
	inbox := must(w.Inbox(w.Ctx, w.Editor))
	if prod := inbox[0]; prod.Problem == "" || inbox[1].Problem == "" || !prod.ReadAt.Equal(before.ReadAt) || !prod.Items[0].Unconfirmed || !prod.Items[0].FirstSeen.Equal(before.Items[0].FirstSeen) {
		t.Errorf("the inbox is %+v", inbox)
	}
	if got := w.series(); len(got) != 5 || got["items prod"] != 1 || got["check_failed prod"] != 1 || got["check_failed never"] != 1 || got["last_success_timestamp_seconds prod"] != float64(before.ReadAt.Unix()) {
		t.Errorf("the series are %v", got)
	}
	w.restart(servicetest.Cluster(t, "prod", fake.Properties()))
	if w.finds("shop.carts is gone"); w.series()["check_failed prod"] != 0 {
		t.Error("the failure stays")
	}
	w.lists("the log", w.audited(), "drift.found")
}

// hold keeps the next request of a kind that holds from being answered, until release is called.
func hold(t *testing.T, fake *embedded.Cluster, key kmsg.Key, holds func(kmsg.Request) bool) (held <-chan struct{}, release func()) {
	t.Helper()
	arrived, released := make(chan struct{}), make(chan struct{})
	taken := false
	fake.ControlKey(int16(key), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if !taken && holds(request) {
			taken = true
			close(arrived)
			fake.SleepControl(func() {
				select {
				case <-released:
				case <-t.Context().Done():
				}
			})
		}
		return nil, nil, false
	})
	return arrived, func() { close(released) }
}

func anyRequest(kmsg.Request) bool { return true }

func TestWhatAnApplyWritesDuringTheReadIsNoDrift(t *testing.T) {
	t.Parallel()
	fake := servicetest.Fake(t)
	// The check reads under the first name, so its connection waits alone.
	w := newWorld(t, servicetest.Cluster(t, "other", fake.Properties()), servicetest.Cluster(t, "prod", fake.Properties()))
	w.deploy("shop", shop)
	must(w.CheckNow(w.Ctx, w.Editor, "other"))
	id := w.propose("shop", "topics: [{name: shop.orders, others: {retention.ms: 5}}, {name: shop.carts, others: {retention.ms: 2000}}]")
	held, release := hold(t, fake, kmsg.DescribeConfigs, func(r kmsg.Request) bool {
		return r.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceType == kmsg.ConfigResourceTypeTopic
	})
	checked := make(chan drift.Report)
	go func() { checked <- must(w.CheckNow(w.Ctx, w.Editor, "other")) }()
	<-held
	w.apply(id)
	w.retain(fake, "shop.carts", "9")
	release()
	w.lists("the drift", inWords(<-checked), "shop.carts")
}

func TestWhatAFailedChangeDidWriteIsNoDriftAndIsNotPutBack(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	id := w.propose("shop", strings.Replace(shop, "1000", "5", 1)+"acls: [{resource-type: topic, mask: shop.orders, principals: [User:a], operations: [read]}]")
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateACLs}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	w.Start(id)
	w.Ended(id, store.StateFailed)
	w.finds()
	w.retain(fake, "shop.carts", "9")
	_, err := w.take(w.choice(drift.PutBack, "shop"), true)
	w.Refused(err, service.Conflict, "also alter topic shop.orders: retention.ms from 5 to 1000; propose the latest revision")
}

func TestADeadClusterDelaysNoOtherAndAnApplyIsFollowedByACheck(t *testing.T) {
	t.Parallel()
	fake, hanging := servicetest.Fake(t), servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "hanging", hanging.Properties()), servicetest.Cluster(t, "prod", fake.Properties()))
	must(w.Clusters.Read(w.Ctx, "hanging", kafka.Scope{}))
	w.deploy("shop", shop)
	w.retain(fake, "shop.carts", "9")
	held, release := hold(t, hanging, kmsg.Metadata, anyRequest)
	defer release()
	w.run(time.Hour)
	<-held
	items := func() int { return len(must(w.Report(w.Ctx, w.Editor, "prod")).Items) }
	w.Until("a check shows it", func() bool { return items() == 1 })
	w.deploy("shop", shop)
	if w.Until("a check shows it", func() bool { return items() == 0 }); !must(w.Report(w.Ctx, w.Editor, "hanging")).CheckedAt.IsZero() {
		t.Error("the other check had ended")
	}
}

func TestTheCheckComesAgainByItself(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.run(20 * time.Millisecond)
	w.Until("a check shows it", func() bool { return !must(w.Report(w.Ctx, w.Editor, "prod")).ReadAt.IsZero() })
	w.retain(fake, "shop.carts", "9")
	w.Until("a check shows it", func() bool { return w.series()["items prod"] == 1 })
}

func TestAMovedObjectTakesItsItemAlongAndASharedOneHasOneForEachSpec(t *testing.T) {
	w, fake := onFake(t)
	w.deploy("shop", shop)
	w.deploy("other", "topics:\n  - {name: shop.orders, others: {retention.ms: 1000}}\n")
	w.retain(fake, "shop.orders", "9")
	w.retain(fake, "shop.carts", "9")
	before := w.finds("other: topic shop.orders", "shop: topic shop.carts", "shop: topic shop.orders")
	_, items, err := w.Specs.Items(w.Ctx, w.Editor, "shop")
	w.NoError(err)
	carts := items[slices.IndexFunc(items, func(item spec.Item) bool { return strings.Contains(item.Key, "carts") })]
	w.NoError(w.Specs.Move(w.Ctx, w.Editor, specs.Move{Source: "shop", Target: "other", SourceBase: 1, TargetBase: 1, Keys: []string{carts.Key}}))
	if after := w.finds("other: topic shop.carts", "other: topic shop.orders", "shop: topic shop.orders"); !after.Items[0].FirstSeen.Equal(before.Items[1].FirstSeen) {
		t.Error("the move lost the time")
	}
	_, err = w.take(w.choice(drift.Adopt, "shop"), false)
	w.Refused(err, service.Conflict, "spec other owns it with the value 1000")
	id := must(w.take(w.choice(drift.PutBack, "other"), false))
	if shared := must(w.Report(w.Ctx, w.Editor, "prod")).Items[2]; shared.Change != id {
		t.Errorf("the other spec's item shows change %d", shared.Change)
	}
	w.apply(id)
	w.finds()
	w.lists("the log", w.audited(), "found prod shop.orders", "found prod shop.carts", "cleared prod shop.carts", "cleared prod shop.orders")
}

func TestPeopleSeeAndClearOnlyWhatTheirGrantsCover(t *testing.T) {
	t.Parallel()
	fake := servicetest.Fake(t)
	w := newWorld(t, servicetest.Cluster(t, "prod", fake.Properties()), servicetest.Cluster(t, "alias", fake.Properties()))
	w.deploy("wide", "topics: [{name: shop.wide}, {name: shoq}, {name: bank.a}]\nquotas: [{user: shop.a, producer-byte-rate: 5}]")
	team := w.Holder("team", grants.Grant{Role: grants.Editor, Prefix: "shop."})
	must(w.Specs.Save(w.Ctx, team, specs.Draft{Name: "shop", Text: shop}))
	w.deploy("shop", shop)
	w.NoError(fake.DeleteTopic("shop.wide"), fake.DeleteTopic("shoq"), fake.DeleteTopic("bank.a"), fake.DeleteTopic("shop.carts"), fake.Limit(w.Ctx, "shop.a", kafka.ProducerByteRate, 6),
		fake.CreateTopic("shop.stray", 1, nil), fake.CreateTopic("bank.stray", 1, nil), fake.CreateTopic(kafka.LedgerTopic, 1, nil))
	w.lists("the team's", inWords(must(w.CheckNow(w.Ctx, team, "alias"))), "(another spec): topic shop.wide", "shop: topic shop.carts")
	split := w.Holder("split", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop"}, grants.Grant{Role: grants.Viewer, Cluster: "alias", Prefix: "sho"})
	stranger := w.Holder("stranger")
	for want, actor := range map[[4]int]service.Actor{{5, 5, 5, 5}: w.Editor, {2, 2, 2, 2}: team, {2, 3, 3, 3}: split, {}: stranger} {
		byName, total, err := w.Counts(w.Ctx, actor)
		listed := 0
		for _, report := range must(w.Inbox(w.Ctx, actor)) {
			listed += len(report.Items)
		}
		if got := [4]int{byName["prod"], byName["alias"], total, listed}; got != want || err != nil {
			t.Errorf("%s counts %v, want %v: %v", actor.Name, got, want, err)
		}
	}
	_, err := w.CheckNow(w.Ctx, stranger, "prod")
	w.Refused(err, service.NotFound, "no cluster named")
	_, err = w.Offer(w.Ctx, team, drift.Choice{Way: drift.PutBack, Cluster: "prod", Spec: "wide"})
	w.Refused(err, service.NotFound, "no spec named")
	_, err = w.Offer(w.Ctx, split, drift.Choice{Way: drift.PutBack, Cluster: "prod", Spec: "shop"})
	w.Refused(err, service.Forbidden, "the editor role")

	// Someone who may propose there, but not save the spec.
	onCall := w.Holder("on-call", grants.Everything(grants.Viewer), grants.Grant{Role: grants.Editor, Cluster: "prod"})
	_, err = w.Propose(w.Ctx, onCall, w.choice(drift.Adopt, "shop"), drift.Acceptance{Reason: "A test"})
	w.Refused(err, service.Forbidden, "the editor role on")
	if item := must(w.Report(w.Ctx, onCall, "prod")).Items[0]; item.MayAdopt || !item.MayPutBack {
		t.Errorf("on-call is offered %+v", item)
	}

	// Asked under the alias, the change still gets the name that the spec was applied under.
	id := must(w.Propose(w.Ctx, team, drift.Choice{Way: drift.Adopt, Cluster: "alias", Spec: "shop"}, drift.Acceptance{Reason: "A test"}))
	if latest, _ := w.latest("shop"); must(w.DB.Change(w.Ctx, id)).Cluster != "prod" || !latest.Scope.Equal(grants.Scope{Prefix: "shop."}) {
		t.Errorf("the scope is %s", latest.Scope)
	}
	all, own := must(w.Unmanaged(w.Ctx, w.Editor, drift.Search{Cluster: "prod"})), must(w.Export(w.Ctx, team, drift.Search{Cluster: "prod"}))
	if len(all.Items) != 2 || own.Topics != 1 || own.Prefix != "shop." || strings.Contains(own.Text, "bank") {
		t.Errorf("unmanaged are %+v, and the team exports %+v", all, own)
	}
	if found := must(w.Export(w.Ctx, w.Editor, drift.Search{Cluster: "prod", Text: "BANK"})); found.Topics != 1 || !strings.Contains(found.Text, "bank.stray") {
		t.Errorf("a search exports %s", found.Text)
	}
}
