package changes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

// addAlias adds a second name for a broker in the browser.
func (w *world) addAlias(broker *kafkatest.Broker) {
	var properties strings.Builder
	for key, value := range broker.Properties(kafkatest.Admin) {
		fmt.Fprintf(&properties, "%s=%s\n", key, value)
	}
	w.NoError(w.Clusters.Add(w.Ctx, w.admin, "alias", properties.String(), 0))
}

func (w *world) contents(actor service.Actor, cluster string) *kafka.Contents {
	return must(w.Clusters.Overview(w.Ctx, actor, cluster)).Contents
}

func TestTheSettingsOfAnyNameSayWhatTheBrokerHides(t *testing.T) {
	w, broker := onKafka(t, kafkatest.OpenByDefault, kafkatest.Admin)
	if a := w.contents(w.Editor, "prod").Authorizer; a.AllowEveryone != (kafka.Setting[bool]{Hidden: true}) || !a.SuperUsers.Hidden || a.SuperUsers.From != kafka.Assumed {
		t.Errorf("the broker alone tells %+v", a)
	}
	w.finds(w.propose(topicAndACL), kafka.Note, "if allow.everyone.if.no.acl.found is true, which is not known, the first ACL on topic NS-a")

	w.addAlias(broker)
	w.NoError(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "super.users=User:scram; User:admin", "true"))
	for _, name := range []string{"prod", "alias"} {
		if a := w.contents(w.Editor, name).Authorizer; !a.AllowEveryone.Value || a.SuperUsers.From != kafka.FromSettings || !slices.Equal(a.SuperUsers.Value, []string{"User:admin", "User:scram"}) {
			t.Errorf("%s has %+v", name, a)
		}
	}
	if narrow := w.Holder("narrow", grants.Grant{Role: grants.Viewer, Cluster: "prod", Prefix: "shop."}); w.contents(narrow, "prod").Authorizer.SuperUsers.Value != nil {
		t.Error("a grant on a prefix shows the super users")
	}
	known := w.propose(topicAndACL)
	w.finds(known, kafka.Note, "the first ACL on topic NS-a ends what was open to all")
	if strings.Contains(fmt.Sprint(known.Plan.Findings), "not known") || known.Plan.Blocked() {
		t.Errorf("with the settings known: %v", known.Plan.Findings)
	}

	w.NoError(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "", "false"))
	closed := w.propose(topicAndACL)
	if strings.Contains(fmt.Sprint(closed.Plan.Findings), "open to all") || closed.Digest != known.Digest {
		t.Errorf("with the setting false: %v, and the digest went from %s to %s", closed.Plan.Findings, known.Digest, closed.Digest)
	}
	w.ends(closed, store.StateApplied, "")
	removal := w.propose("topics: [{name: NS-a}]")
	w.NoError(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "", "true"))
	w.ends(removal, store.StateStale, "remove the last ACL on topic NS-a")
}

func TestSettingsThatAreOverruledAreReported(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	prod := configured(t, "prod", 0, broker.Properties(kafkatest.Admin))
	prod.Authorizer.SuperUsers = kafka.Setting[[]string]{Value: []string{"User:admin"}, From: kafka.FromSettings}
	w := newWorld(t, prod)
	w.addAlias(broker)
	w.NoError(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "User:other", "true"))
	for _, name := range []string{"prod", "alias"} {
		got := w.contents(w.Editor, name)
		if got.Authorizer.AllowEveryone.Value || !slices.Equal(got.Authorizer.SuperUsers.Value, []string{"User:admin"}) || !slices.Equal(got.Disagreements, []string{
			"the settings of alias say that allow.everyone.if.no.acl.found is true, but the broker says that it is false, and that is what counts",
			"the settings of alias say that super.users has User:other, but the settings of prod say that it has User:admin, and that is what counts",
		}) {
			t.Errorf("%s has %+v, %q", name, got.Authorizer, got.Disagreements)
		}
	}
	w.Refused(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "prod", "", ""), service.Conflict, "configuration file")
	w.Refused(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "admin", ""), service.Invalid, "must start with a type")
	w.Refused(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "", "yes"), service.Invalid, "true, false or empty")
}

func TestNoSettingSilencesWhoeverSaysThatAClusterIsOpen(t *testing.T) {
	w, fake := onFake(t, 0)
	w.addCluster("alias", 0, fake.Properties())
	state := *must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{}))
	for _, c := range []struct {
		broker         kafka.Setting[bool]
		settings       string
		before, warned bool
	}{
		{kafka.Setting[bool]{Value: true, From: kafka.FromBroker}, "false", true, true},
		{kafka.Setting[bool]{From: kafka.FromBroker}, "true", false, true},
		{kafka.Setting[bool]{From: kafka.FromBroker}, "", false, false},
		{kafka.Setting[bool]{Hidden: true}, "", true, true},
		{kafka.Setting[bool]{Hidden: true}, "false", true, false},
	} {
		w.NoError(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "alias", "", c.settings))
		state.Authorizer.AllowEveryone, state.MayBeOpen = c.broker, c.before
		if got := w.Clusters.WithSettings("prod", &state).MayBeOpen; got != c.warned {
			t.Errorf("%+v: MayBeOpen is %t", c, got)
		}
	}
}

func TestTheAuthorizersSettingsDoNotFollowANameToAnotherCluster(t *testing.T) {
	w := newWorld(t)
	w.addCluster("prod", 0, servicetest.Fake(t).Properties())
	w.NoError(w.Clusters.SetAuthorizer(w.Ctx, w.admin, "prod", "User:admin", "false"))
	w.NoError(w.Clusters.Edit(w.Ctx, w.admin, "prod", pasted(servicetest.Fake(t).Properties())))
	w.NoError(w.Clusters.ConfirmID(w.Ctx, w.admin, "prod", w.cluster("prod").AnswersAs))
	if a := w.Clusters.Authorizer("prod", &kafka.State{}); a.AllowEveryone.From != kafka.Assumed || a.SuperUsers.From != kafka.Assumed {
		t.Errorf("the new cluster has %+v", a)
	}
}
