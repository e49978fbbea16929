package web

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

var earlierReleases = flag.String("releases", "", "the earlier releases of Kafka to test on, with spaces between")

// earlier is a console with one broker of an earlier release on ZooKeeper as "old", and one of today's as "new".
type earlier struct {
	*site
	t            *testing.T
	release      kafkatest.Release
	old, today   *kafkatest.Cluster
	broker       *kafkatest.Broker
	editor       *caller
	prefix, spec string
}

func TestEarlierReleasesOnZooKeeper(t *testing.T) {
	if *earlierReleases == "" {
		t.Skip("make test-earlier runs this")
	}
	for release := range strings.FieldsSeq(*earlierReleases) {
		t.Run(release, func(t *testing.T) {
			old := kafkatest.OnZooKeeper(t, kafkatest.Release(release), "num.partitions=2\n")
			today := kafkatest.Shared(t, kafkatest.Secured).AsCluster(t)
			for _, part := range []struct {
				name string
				test func(*earlier)
			}{
				{"the main job", (*earlier).mainJob}, {"what it lacks", (*earlier).refusals}, {"pages and a reset", (*earlier).pagesAndReset},
				{"streams", (*earlier).streams}, {"a recreated source", (*earlier).recreatedSource}, {"old formats", (*earlier).oldFormats},
				{"a recreated source after start: latest", (*earlier).recreatedAfterStart}, {"a writer's ACLs", (*earlier).idempotentWrite},
			} {
				t.Run(part.name, func(t *testing.T) {
					e := &earlier{t: t, release: kafkatest.Release(release), old: old, today: today, broker: old.Brokers[0], prefix: kafkatest.Prefix(), spec: "shop"}
					e.site = newSite(t, named(t, "old", 1, old.Properties(kafkatest.Admin)), named(t, "new", 1, today.Properties(kafkatest.Admin)))
					e.addPeople()
					part.test(e)
				})
			}
		})
	}
}

// addPeople makes both admins, since a stream takes the right to read messages.
func (e *earlier) addPeople() {
	e.editor, e.actors[grants.Approver] = e.script(grants.Admin), e.person("second", grants.Everything(grants.Admin))
}

// plan saves a text, in which @ stands for the test's prefix, and proposes it.
func (e *earlier) plan(cluster, text string, recreate ...string) api.Change {
	e.t.Helper()
	if r := e.editor.send(http.MethodPut, "/api/v1/specs/"+e.spec, strings.ReplaceAll(text, "@", e.prefix)); r.status >= http.StatusBadRequest {
		e.t.Fatalf("saving the spec: %s", r.body)
	}
	body := fmt.Sprintf(`{"spec": %q, "cluster": %q, "reason": "A test", "recreate": %s}`, e.spec, cluster, must(json.Marshal(append([]string{}, recreate...))))
	return decode[api.Change](e.editor.send(http.MethodPost, "/api/v1/changes", body).want(e.t, http.StatusCreated))
}

func (e *earlier) apply(change api.Change, confirm ...string) {
	e.t.Helper()
	for _, finding := range change.Findings {
		if strings.Contains(finding.Message, "doesn't offer") {
			e.t.Errorf("change %d doesn't say which release it takes: %s", change.ID, finding.Message)
		}
	}
	e.check(e.Changes.Approve(e.t.Context(), e.actors[grants.Approver], change.ID, change.Digest, ""))
	body := fmt.Sprintf(`{"confirm": %s}`, must(json.Marshal(append([]string{}, confirm...))))
	e.editor.send(http.MethodPost, fmt.Sprintf("/api/v1/changes/%d/apply", change.ID), body).want(e.t, http.StatusAccepted)
	if ended := e.ended(change.ID); ended.State != store.StateApplied {
		e.t.Fatalf("change %d is %s: %s", change.ID, ended.State, ended.Events[len(ended.Events)-1].Text)
	}
}

// settle applies a text to the old cluster, after which its plan must be empty.
func (e *earlier) settle(text string, confirm ...string) {
	e.t.Helper()
	e.apply(e.plan("old", text), confirm...)
	if again := e.plan("old", text); len(again.Steps) > 0 {
		e.t.Fatalf("the second plan has %+v", again.Steps)
	}
}

// wantTopics compares with the release's topic tool. Each topic reads "orders 3 map[retention.ms:1]".
func (e *earlier) wantTopics(want ...string) {
	e.t.Helper()
	var got []string
	for name, topic := range e.broker.Topics(e.t, e.prefix) {
		// Later tools also print what the broker's file sets.
		maps.DeleteFunc(topic.Configs, func(name, _ string) bool { return name == "segment.index.bytes" })
		got = append(got, fmt.Sprint(strings.TrimPrefix(name, e.prefix), " ", topic.Partitions, " ", topic.Configs))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		e.t.Errorf("Kafka's tool has the topics %q, want %q", got, want)
	}
}

func (e *earlier) wantACLs(want ...string) {
	e.t.Helper()
	if got := strings.ReplaceAll(strings.Join(e.broker.ACLs(e.t, e.prefix), "\n"), e.prefix, "@"); got != strings.Join(want, "\n") {
		e.t.Errorf("Kafka's tool has the ACLs\n%s\nwant %q", got, want)
	}
}

func (e *earlier) wantFinding(change api.Change, severity kafka.Severity, words string) {
	e.t.Helper()
	if !slices.ContainsFunc(change.Findings, func(f kafka.Finding) bool { return f.Severity == severity && strings.Contains(f.Message, words) }) {
		e.t.Errorf("no %s says %q: %+v", severity, words, change.Findings)
	}
}

const earlierACLs = `
acls:
  - {resource-type: topic, mask: "@", resource-pattern: PREFIXED, principals: [User:limited], operations: [read, describeconfigs]}
  - {resource-type: topic, mask: "@", principals: [User:limited], operations: [read]}
  - {resource-type: topic, mask: "@orders", principals: [User:limited], operations: [read], permission: DENY, hosts: [192.0.2.1]}
  - {resource-type: transactional-id, mask: "@tx", principals: [User:limited], operations: [write]}
`

func (e *earlier) mainJob() {
	t, orders := e.t, e.prefix+"orders"
	quotas := func(entry string) string {
		if e.release.Before(2, 6) {
			return ""
		}
		return `quotas: [{user: "@app", ` + entry + `}]`
	}
	wantQuota := func(want string) {
		t.Helper()
		if quotas("") == "" {
			return
		}
		got := e.broker.Run(t, kafkatest.ConfigsTool, "--describe", "--entity-type", "users")
		if _, limits, _ := strings.Cut(got, e.prefix+"app' are "); strings.TrimSuffix(strings.TrimSpace(limits), ".0") != want {
			t.Errorf("Kafka's tool has %q, want %q", got, want)
		}
	}
	e.settle(`
topics:
  - {name: "@orders", partitions: 3, replication.factor: 1, others: {retention.ms: 3600000, segment.ms: 600000, cleanup.policy: "compact,delete"}}
  - {name: "@plain"}` + earlierACLs + quotas("producer-byte-rate: 1048576"))
	e.wantTopics("orders 3 map[cleanup.policy:compact,delete retention.ms:3600000 segment.ms:600000]", "plain 2 map[]")
	e.wantACLs("ALLOW User:limited DESCRIBE_CONFIGS TOPIC PREFIXED @ *", "ALLOW User:limited READ TOPIC LITERAL @ *", "ALLOW User:limited READ TOPIC PREFIXED @ *",
		"ALLOW User:limited WRITE TRANSACTIONAL_ID LITERAL @tx *", "DENY User:limited READ TOPIC LITERAL @orders 192.0.2.1")
	wantQuota("producer_byte_rate=1048576")
	e.editor.get("/api/v1/clusters/old/drift").want(t, http.StatusOK, `"items":[]`, `"complete":true`)

	// Someone else's override, which no later change may drop, and drift.
	e.broker.Run(t, kafkatest.ConfigsTool, "--alter", "--entity-type", "topics", "--entity-name", orders, "--add-config", "min.cleanable.dirty.ratio=0.25,retention.ms=5000000")
	e.editor.get("/api/v1/clusters/old/drift").want(t, http.StatusOK, orders, "5000000")
	e.apply(decode[api.Change](e.editor.send(http.MethodPost, "/api/v1/clusters/old/drift/put-back", `{"spec": "shop", "reason": "A test"}`).want(t, http.StatusCreated)))
	e.editor.get("/api/v1/clusters/old/drift").want(t, http.StatusOK, `"items":[]`)

	const oneACL = "\nacls: [{resource-type: topic, mask: \"@\", principals: [User:limited], operations: [read]}]\n"
	e.old.Producer(t, nil).Send(t, orders, kafkatest.Record{Key: []byte("k"), Value: []byte("v")})
	e.settle(`
topics:
  - {name: "@orders", partitions: 5, replication.factor: 1, others: {retention.ms: 7200000, cleanup.policy: "compact,delete", max.message.bytes: 500000}}
  - {name: "@plain"}` + oneACL + quotas("consumer-byte-rate: 2048"))
	const configs = "map[cleanup.policy:compact,delete max.message.bytes:500000 min.cleanable.dirty.ratio:0.25 retention.ms:7200000]"
	e.wantTopics("orders 5 "+configs, "plain 2 map[]")
	e.wantACLs("ALLOW User:limited READ TOPIC LITERAL @ *")
	wantQuota("consumer_byte_rate=2048")

	const fewer = `
topics:
  - {name: "@orders", partitions: 1, recreate: true, others: {retention.ms: 7200000, cleanup.policy: "compact,delete", max.message.bytes: 500000}}
  - {name: "@plain"}` + oneACL
	if e.release.Before(2, 8) {
		e.wantFinding(e.plan("old", fewer), kafka.Warning, "Kafka 2.8")
	}
	e.settle(fewer, orders)
	e.wantTopics("orders 1 "+configs, "plain 2 map[]")
	wantQuota("")
	if ends := e.old.Ends(t, orders); !slices.Equal(ends, []int64{0}) {
		t.Errorf("the new topic ends at %v", ends)
	}
	// Nothing but its records tells this topic from the one before.
	e.old.Producer(t, nil).Send(t, orders, kafkatest.Record{Key: []byte("k"), Value: []byte("v")})
	e.apply(e.plan("old", fewer, orders), orders)
	if ends := e.old.Ends(t, orders); !slices.Equal(ends, []int64{0}) {
		t.Errorf("the topic of the same shape ends at %v", ends)
	}

	export := decode[struct{ Text string }](e.editor.get("/api/v1/clusters/old/export?owned=true&prefix="+e.prefix).want(t, http.StatusOK, `"topics":2`, `"bindings":1`, "0.25"))
	for _, step := range e.plan("old", export.Text).Steps {
		if step.Action != "adopt" {
			t.Errorf("the export plans %+v", step)
		}
	}

	e.settle(`topics: [{name: "@orders", disabled: true}, {name: "@plain", disabled: true}]`, orders, e.prefix+"plain")
	e.wantTopics()
	e.wantACLs()
}

func (e *earlier) refusals() {
	e.old.CreateTopic(e.t, kafkatest.Topic{Name: e.prefix + "a", Partitions: 1})
	e.wantFinding(e.plan("old", `topics: [{name: "@a", others: {no.such.config: 1}}]`), kafka.Error, "no.such.config")
	e.wantFinding(e.plan("old", `topics: [{name: "@b", others: {cleanup.policy: never}}]`), kafka.Error, "never")
	e.wantTopics("a 1 map[]")
	const onUser = `acls: [{resource-type: user, mask: "User:@x", principals: [User:limited], operations: [createtokens]}]`
	for _, c := range []struct {
		major, minor int
		text         string
	}{
		{2, 4, `topics: [{name: "@a", replication.factor: 2}]`},
		{2, 6, `quotas: [{user: "@app", producer-byte-rate: 1}]`},
		{3, 3, onUser},
	} {
		if e.release.Before(c.major, c.minor) {
			e.wantFinding(e.plan("old", c.text), kafka.Error, fmt.Sprintf("Kafka %d.%d", c.major, c.minor))
		}
	}
	if !e.release.Before(3, 3) {
		e.settle(onUser)
		e.wantACLs("ALLOW User:limited CREATE_TOKENS USER LITERAL User:@x *")
	}
}

func (e *earlier) pagesAndReset() {
	t, topic, group := e.t, e.prefix+"orders", e.prefix+"app"
	e.settle(`topics: [{name: "@orders", partitions: 1, others: {retention.ms: 3600000}}]` + earlierACLs)
	e.old.Producer(t, map[string]string{"compression.type": "gzip"}).Send(t, topic, numbered("order", 10, 1)...)
	must(e.old.Consume(t, kafkatest.Admin, group, topic, 7))
	e.editor.send(http.MethodPost, "/api/v1/clusters/old/topics/"+topic+"/messages", `{"value": {"text": "by hand"}}`).want(t, http.StatusCreated, `"offset":10`)
	e.check(e.Groups.Refresh(t.Context(), e.actors[grants.Admin], "old"))
	e.check(e.Browse.Refresh(t.Context(), e.actors[grants.Admin], "old"))

	users, quotas := "No SCRAM users", "No quotas"
	if e.release.Before(2, 7) {
		users = "Kafka 2.7"
	}
	if e.release.Before(2, 6) {
		quotas = "Kafka 2.6"
	}
	admin := e.signedIn(grants.Admin)
	for path, words := range map[string]string{
		"": "Connected", "/brokers": e.broker.Address, "/brokers/1": "num.partitions", "/topics": topic, "/topics/@orders": "11",
		"/topics/@orders/configs": "3600000", "/topics/@orders/consumers": group, "/topics/@orders/access": "User:limited",
		"/topics/@orders/messages": "order 9", "/topics/@orders/messages?from=time&at=15m": "by hand", "/groups": group, "/groups/group?name=@app": topic,
		"/acls": "192.0.2.1", "/principals": "User:limited", "/hygiene": "Covered by a wider one", "/users": users, "/tokens": "Delegation tokens are off", "/quotas": quotas,
		"/access?principal=User:limited&operation=read&resource_type=topic&name=@orders": "User:limited", "/unmanaged": "no spec", "/export": "since specs own them",
	} {
		page := admin.get("/clusters/old"+strings.ReplaceAll(path, "@", e.prefix)).want(t, http.StatusOK, words)
		if regexp.MustCompile(`too old|t offer that`).MatchString(page.body) {
			t.Errorf("%s lacks an API, and doesn't say which release that takes", path)
		}
	}

	const route = "/api/v1/clusters/old/groups/"
	e.editor.get(route+group).want(t, http.StatusOK, `"lag":4`, `"state":"Empty"`)
	for _, c := range [][2]string{{`"to": "offset", "offset": 2, "topic": "` + topic + `"`, "2 11 9"}, {`"to": "latest"`, "11 11 0"}} {
		e.apply(decode[api.Change](e.editor.send(http.MethodPost, route+group+"/reset", `{"reason": "A test", `+c[0]+`}`).want(t, http.StatusCreated)))
		if described := strings.Join(strings.Fields(e.broker.Run(t, kafkatest.GroupsTool, "--describe", "--group", group, "--timeout", "60000")), " "); !strings.Contains(described, topic+" 0 "+c[1]) {
			t.Errorf("after %s, Kafka's tool says %s", c[0], described)
		}
	}
	e.apply(decode[api.Change](e.editor.send(http.MethodPost, route+group+"/delete", `{"reason": "A test"}`).want(t, http.StatusCreated)))
	if listed := e.broker.Run(t, kafkatest.GroupsTool, "--list"); strings.Contains(listed, group) {
		t.Errorf("Kafka's tool still lists %s", listed)
	}
}
