package access_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/whocan"
	"kastellan/store/config"
)

// unused lists the names with a prefix whose bindings match nothing.
func (w *world) unused(prefix string) (string, whocan.Checkup) {
	w.NoError(w.Refresh(w.Ctx, w.Editor, "prod"))
	checkup := must(w.Hygiene(w.Ctx, w.Editor, "prod", prefix, func(authz.FlawKind) int { return 1 }))
	var names []string
	for _, flaw := range checkup.Groups[slices.Index(whocan.FlawKinds(), authz.MatchesNothing)].Items {
		names = append(names, strings.TrimPrefix(flaw.Name, prefix))
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " "), checkup
}

func TestWhatTheLoginCannotSeeIsNotCalledAbsent(t *testing.T) {
	broker, ns := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	admin := newWorld(t, config.Cluster{Settings: kafkatest.Settings(t, broker.Properties(kafkatest.Admin))})
	admin.deploy("all", strings.ReplaceAll(`
topics: [{name: NS-seen.there}, {name: NS-unseen.there}, {name: NS-seen.holed.there}]
acls:
  - {resource-type: topic, mask: NS-seen., resource-pattern: PREFIXED, principals: [User:limited], operations: [describe]}
  - {resource-type: topic, mask: NS-seen.holed.there, principals: [User:limited], operations: [describe], permission: DENY}
  - {resource-type: topic, mask: NS-seen.holed., resource-pattern: PREFIXED, principals: [User:a], operations: [read]}
  - {resource-type: topic, mask: NS-seen.there, principals: [User:b], operations: [read]}
  - {resource-type: topic, mask: NS-seen.gone, principals: [User:c], operations: [read]}
  - {resource-type: topic, mask: NS-seen.gone., resource-pattern: PREFIXED, principals: [User:d], operations: [read]}
  - {resource-type: topic, mask: NS-unseen.there, principals: [User:e], operations: [read]}
  - {resource-type: topic, mask: NS-unseen., resource-pattern: PREFIXED, principals: [User:f], operations: [read]}
  - {resource-type: topic, mask: NS-unseen.gone, principals: [User:g], operations: [read]}
  - {resource-type: group, mask: NS-joined, principals: [User:h], operations: [read]}
  - {resource-type: group, mask: NS-never, principals: [User:h], operations: [read]}
`, "NS-", ns))
	java := broker.Java(t, broker.Properties(kafkatest.Admin))
	admin.NoError(java.Produce(ns+"seen.there", "first"))
	must(java.Consume(ns+"joined", ns+"seen.there"))
	if got, _ := admin.unused(ns); got != "never seen.gone seen.gone. unseen.gone" {
		t.Errorf("a super user finds unused: %s", got)
	}

	describes := kafka.ACL{
		Resource:  kafka.Resource{Type: kafka.ResourceCluster, Pattern: kafka.Literal, Name: kafka.ClusterResourceName},
		Principal: "User:" + kafkatest.Limited, Host: kafka.Wildcard, Operation: kafka.OpDescribe, Permission: kafka.Allow,
	}
	admin.setBehind(describes, true)
	defer admin.setBehind(describes, false)
	limited := newWorld(t, config.Cluster{Settings: kafkatest.Settings(t, broker.Properties(kafkatest.Limited))})
	if got, checkup := limited.unused(ns); got != "never seen.gone seen.gone." || checkup.Unsettled < 5 {
		t.Errorf("a login that sees only some topics finds unused: %s, and leaves %d open", got, checkup.Unsettled)
	}
	if listed := broker.RunWarm(t, kafkatest.TopicsTool, "--list"); strings.Count(listed, ns) != 3 {
		t.Errorf("asking for topics created some: %s", listed)
	}
}

func TestGroupsAreNotJudgedIfABrokerDoesNotListThem(t *testing.T) {
	fake := must(embedded.Start(3))
	t.Cleanup(fake.Close)
	w := newWorld(t, config.Cluster{Settings: kafkatest.Settings(t, fake.Properties())})
	w.NoError(fake.Allow(w.Ctx, "User:a", kafka.Resource{Type: kafka.ResourceGroup, Pattern: kafka.Literal, Name: "g"}, kafka.OpRead))
	if got, _ := w.unused(""); got != "g" {
		t.Fatalf("unused: %q", got)
	}
	fake.ControlKey(int16(kmsg.ListGroups), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ListGroupsResponse)
		response.ErrorCode = kerr.UnknownServerError.Code
		return response, nil, true
	})
	if got, checkup := w.unused(""); got != "" || !strings.Contains(checkup.GroupsProblem, "UNKNOWN_SERVER_ERROR") {
		t.Errorf("unused: %q, with the problem %q", got, checkup.GroupsProblem)
	}
}

func TestATeamAsksOnlyAboutItsOwnNames(t *testing.T) {
	w := onFake(t)
	w.deploy("everyones", shop+"  - {resource-type: cluster, mask: kafka-cluster, principals: [User:app], operations: [describe]}")
	team, stranger := w.Holder("team", grants.Grant{Role: grants.Viewer, Prefix: "shop."}), w.Holder("stranger")
	for _, inquiry := range []whocan.Inquiry{
		{Client: app, Job: authz.Job{Kind: authz.Produce, Topic: "shop"}},
		{Client: app, Job: authz.Job{Kind: authz.Consume, Topic: "shop.orders", Group: "billing"}},
		{Client: app, Job: authz.Job{Kind: authz.Transact, Topic: "shop.orders", TransactionalID: "*"}},
		{Client: app, Operation: kafka.OpDescribe, Type: kafka.ResourceCluster, Name: kafka.ClusterResourceName},
		{Client: app, Operation: kafka.OpDescribeTokens, Type: kafka.ResourceUser, Name: "shop.app"},
	} {
		_, err := w.Ask(w.Ctx, team, "prod", inquiry)
		w.Refused(err, service.Forbidden, "that start with shop.")
		_, err = w.Resource(w.Ctx, team, "prod", inquiry.Questions()[len(inquiry.Questions())-1].Resource(), whocan.Narrowing{}, 1)
		w.Refused(err, service.Forbidden, "that start with shop.")
	}
	_, err := w.Ask(w.Ctx, stranger, "prod", producing)
	w.Refused(err, service.NotFound, "no cluster named")
	_, err = w.Search(w.Ctx, stranger, "prod", whocan.Filter{}, 1)
	w.Refused(err, service.NotFound, "no cluster named")

	owners := func(actor service.Actor) (words string) {
		for _, binding := range must(w.Search(w.Ctx, actor, "prod", whocan.Filter{}, 1)).Bindings.Items {
			words += fmt.Sprint(binding.Name, " ", binding.Managed, binding.Owners, ";")
		}
		return words
	}
	if all, own := owners(w.Editor), owners(team); all != "kafka-cluster true [everyones];shop.orders true [everyones];" || own != "shop.orders true [];" {
		t.Errorf("the editor sees %s, and the team %s", all, own)
	}
}
