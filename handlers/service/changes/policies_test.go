package changes_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
)

// restartUnder is a new start of the console, on the same database and with these policies.
func (w *world) restartUnder(policies string, all ...config.Cluster) {
	configuration := config.Config{Clusters: all}
	var names []string
	for _, c := range all {
		names = append(names, c.Name)
	}
	configuration.Policies = must(config.Policies("k.yaml", []byte("policies: "+policies), names...))
	w.Patience = apply.DefaultPatience
	w.Restart(configuration)
	w.Service = w.Changes
}

func (w *world) breaks(change changes.Detail, part string) {
	w.TB.Helper()
	if w.finds(change, kafka.Error, part); !change.Blocked || !change.Plan.Findings.On(kafka.Breach).HasError() {
		w.TB.Errorf("no policy blocks it: %v", change.Plan.Findings)
	}
}

func TestAPolicyThatComesLaterStopsEveryApply(t *testing.T) {
	prod := allowingEmergency(configured(t, "prod", 1, servicetest.Fake(t).Properties()))
	w := newWorld(t, prod)
	const text = "topics: [{name: a, partitions: 9}]"
	approved, open := w.propose(text), w.propose(text)
	w.NoError(w.approve(w.approver, approved))

	w.restartUnder("[{name: small, partitions: {max: 3}, message: Ask us.}]", prod)
	w.ends(approved, store.StateStale, `policy "small" says that it must be at most 3. Ask us.`)
	w.NoError(w.ApplyInEmergency(w.Ctx, w.admin, open.ID, "An outage", nil))
	blocked := w.propose(text)
	w.breaks(blocked, "would have partitions 9")
	w.Refused(w.ApplyInEmergency(w.Ctx, w.admin, blocked.ID, "An outage", nil), service.Conflict, "blocked")
	if state := w.Await(open.ID).State; state != store.StateStale || w.hasTopic("a") || blocked.Digest != approved.Digest {
		t.Errorf("the emergency apply is %s, and the digests are %s and %s", state, blocked.Digest, approved.Digest)
	}
}

func TestAnOldBreachBlocksOnlyWhatWorsensIt(t *testing.T) {
	fake := servicetest.Fake(t)
	w := newWorld(t)
	w.restartUnder(`[{name: r, topic_names: 'shop\..*', partitions: {max: 3}}]`, configured(t, "prod", 0, fake.Properties()))
	w.NoError(fake.CreateTopic("old", 9, nil))
	w.finds(w.converge("topics: [{name: old, partitions: 9}]"), kafka.Note, "topic old has partitions 9")
	w.converge("topics: [{name: old, partitions: 9, others: {retention.ms: 5000}}]")
	w.breaks(w.propose("topics: [{name: old, partitions: 10}]"), "at most 3")
	// A topic that was deleted behind its spec's back comes back under its name.
	w.NoError(fake.DeleteTopic("old"))
	w.converge("topics: [{name: old, partitions: 3}]")
	w.converge("topics: [{name: old, disabled: true}]")
	w.breaks(w.propose("topics: [{name: old, partitions: 3}]"), "a topic is named old")
}

func TestPoliciesFollowTheClusterAndNotItsName(t *testing.T) {
	w, fake := newWorld(t), servicetest.Fake(t)
	w.restartUnder("[{name: r, browser_clusters: prod, partitions: {max: 3}}]", configured(t, "other", 0, servicetest.Fake(t).Properties()))
	if idle := w.Clusters.IdlePolicies(); len(idle) != 1 {
		t.Errorf("with no prod, the idle policies are %v", idle)
	}
	const text = "topics: [{name: a, partitions: 9}]"
	w.addCluster("prod", 0, fake.Properties())
	w.addCluster("side-door", 0, fake.Properties())
	if w.proposeTo("other", "shop", text).Blocked || len(w.Clusters.IdlePolicies()) > 0 {
		t.Error("the policy holds on another cluster, or on none")
	}
	if breaches := w.proposeTo("side-door", "shop", text).Plan.Findings.On(kafka.Breach); len(breaches) != 1 {
		t.Errorf("under a second name, the breaches are %v", breaches)
	}
	w.NoError(w.Clusters.Remove(w.Ctx, w.admin, "prod", "prod"))
	w.breaks(w.proposeTo("side-door", "shop", text), `policy "r"`)
}

func TestLosingRecordsTakesMoreApprovals(t *testing.T) {
	fake := servicetest.Fake(t)
	prod, side := allowingEmergency(configured(t, "prod", 0, fake.Properties())), allowingEmergency(configured(t, "side", 0, fake.Properties()))
	w := newWorld(t, prod, side)
	w.converge("topics: [{name: a}, {name: b}, {name: scratch}]")
	earlier := w.propose("topics: [{name: a, disabled: true}]")
	// This is how an earlier release left its changes.
	file := must(sql.Open("sqlite", filepath.Join(w.Dir, store.FileName)))
	must(file.ExecContext(w.Ctx, "UPDATE changes SET losses = 'null'"))
	w.NoError(file.Close())

	w.restartUnder("[{name: two, clusters: prod, except: scratch, destructive_approvals: 2}]", prod, side)
	w.Refused(w.Apply(w.Ctx, w.Editor, earlier.ID, []string{"a"}), service.Conflict, `needs 2 approvals and has 0: policy "two" asks for 2 approvals of a change that loses records, and this deletes topic a`)
	if inbox := must(w.Inbox(w.Ctx, w.approver)); len(inbox.Review) != 1 || inbox.Review[0].Needed != 2 {
		t.Errorf("the inbox is %+v", inbox)
	}
	w.converge("topics: [{name: a, others: {retention.ms: -1}}, {name: b}, {name: scratch, disabled: true}]")

	const shorter = "topics: [{name: a, others: {retention.ms: 1000}}, {name: b}]"
	if preview := must(w.Preview(w.Ctx, w.Editor, specs.Draft{Name: "shop", Text: shorter, Base: specs.AnyBase}, "prod")); preview.Approvals != 2 || !strings.Contains(preview.WhyMore, "from -1 (unlimited) to 1000") {
		t.Errorf("the preview needs %d: %s", preview.Approvals, preview.WhyMore)
	}
	change := w.proposeTo("side", "shop", shorter)
	w.Refused(w.approve(w.Holder("sidekick", grants.Grant{Role: grants.Approver, Cluster: "side"}), change), service.Forbidden, "a stricter name")
	w.NoError(w.approve(w.Holder("keeper", grants.Grant{Role: grants.Approver, Cluster: "prod"}), change))
	w.Refused(w.Apply(w.Ctx, w.Editor, change.ID, nil), service.Conflict, "needs 2 approvals and has 1")
	w.NoError(w.approve(w.approver, change))
	w.ends(change, store.StateApplied, "")

	staged := must(w.Specs.Stage(w.Ctx, w.Editor, specs.Generated{Base: store.Revision{Spec: "made"}, Cluster: "prod", Text: "topics: [{name: b, others: {retention.ms: 1}}]"}))
	submitted, ended, err := w.Submit(w.Ctx, w.Editor, must(w.Prepare(w.Ctx, w.Editor, staged, "prod")), changes.Submitting{Reason: "A test"})
	if err != nil || ended != nil || submitted.State != store.StateOpen {
		t.Fatalf("the submission is %s: %v", submitted.State, err)
	}
	w.NoError(w.ApplyInEmergency(w.Ctx, w.admin, submitted.ID, "The disk is full", nil))
	if state := w.Await(submitted.ID).State; state != store.StateApplied {
		t.Errorf("the emergency apply is %s", state)
	}
}

func TestASubmissionDeletesNothingUnconfirmed(t *testing.T) {
	w, fake := onFake(t, 0)
	w.NoError(fake.CreateTopic("a", 1, nil))
	staged := must(w.Specs.Stage(w.Ctx, w.Editor, specs.Generated{Base: store.Revision{Spec: "made"}, Cluster: "prod", Text: "topics: [{name: a, disabled: true}]"}))
	submitted, ended, err := w.Submit(w.Ctx, w.Editor, must(w.Prepare(w.Ctx, w.Editor, staged, "prod")), changes.Submitting{Reason: "A test"})
	if err != nil || ended != nil {
		t.Fatalf("the submission is %s: %v", submitted.State, err)
	}
	w.Refused(w.Apply(w.Ctx, w.Editor, submitted.ID, nil), service.Conflict, "confirm it with each topic's name")
}

func TestStepsThatHaveComeToLoseRecordsTurnStale(t *testing.T) {
	fake, w := servicetest.Fake(t), newWorld(t)
	w.restartUnder("[{name: one, destructive_approvals: 1}]", configured(t, "prod", 0, fake.Properties()))
	w.NoError(fake.CreateTopic("a", 1, map[string]string{kafka.CleanupPolicy: "compact"}))
	change := w.propose("topics: [{name: a, others: {retention.ms: 1000}}]")
	must(kadm.NewClient(w.client(fake.Properties())).AlterTopicConfigs(w.Ctx, []kadm.AlterConfig{{Name: kafka.CleanupPolicy, Value: new("delete")}}, "a"))
	w.ends(change, store.StateStale, `policy "one" asks for 1 approval`)
}

func TestLossesThatComeLaterTakeTheApproversOfTheirRule(t *testing.T) {
	fake := servicetest.Fake(t)
	prod, side := configured(t, "prod", 0, fake.Properties()), configured(t, "side", 0, fake.Properties())
	w := newWorld(t, prod, side)
	w.restartUnder("[{name: one, clusters: prod, destructive_approvals: 1}]", prod, side)
	must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{}))
	w.NoError(fake.CreateTopic("a", 1, map[string]string{kafka.CleanupPolicy: "compact", kafka.RetentionMs: "-1"}))
	// Neither change loses a record by itself.
	shorter := w.proposeTo("side", "one", "topics: [{name: a, others: {retention.ms: 1000}}]")
	w.NoError(w.approve(w.Holder("sidekick", grants.Grant{Role: grants.Approver, Cluster: "side"}), shorter))
	w.ends(w.proposeTo("side", "two", "topics: [{name: a, others: {cleanup.policy: delete}}]"), store.StateApplied, "")
	w.ends(shorter, store.StateStale, "it has 0 of the approvals that it now needs")
}

func TestAReviewerSeesTheRulesThatCameAfterTheProposal(t *testing.T) {
	w, prod, src := withSource(t, 1)
	all := []config.Cluster{configured(t, "prod", 1, prod.Properties()), configured(t, "src", 0, src.Properties())}
	const first = "{name: first, severity: warning, partitions: {min: 10}}"
	w.restartUnder("["+first+"]", all...)
	topic := w.propose("topics: [{name: a, partitions: 9}]")
	stream := w.proposeTo("prod", "mirror", "streams: [{name: s, source: src, topics: [a.1]}]")

	w.restartUnder("["+first+", {name: later, severity: warning, configs: {retention.ms: {max: 1h}}}, {name: names, topic_names: b, stream_names: t}]", all...)
	w.SetFactTimes(time.Minute, time.Minute)
	topic, stream = w.get(topic.ID), w.get(stream.ID)
	w.finds(topic, kafka.Warning, `new since this was proposed: topic a would have retention.ms 604800000 (7 days) from the broker's default, but policy "later"`)
	w.finds(topic, kafka.Error, "new since this was proposed: a topic is named a")
	w.finds(stream, kafka.Error, "new since this was proposed: a stream is named s")
	if breaches := topic.Plan.Findings.On(kafka.Breach); len(breaches) != 3 {
		t.Errorf("the breaches are %v", breaches)
	}
}

func TestTheCopiesOfAStreamArePlannedWithinPolicy(t *testing.T) {
	w, prod, src := withSource(t, 0)
	w.restartUnder(`[{name: r, clusters: prod, topic_names: 'dr\..*', replication_factor: {max: 1}}]`, configured(t, "prod", 0, prod.Properties()), configured(t, "src", 0, src.Properties()))
	w.breaks(w.propose("streams: [{name: s, source: src, topics: [a.1]}]"), `stream s: topic a.1 can't be copied to prod: a topic is named a.1, but policy "r"`)
	// Under a pattern, such a topic only waits.
	w.finds(w.propose("streams: [{name: s, source: src, pattern: 'b.*'}]"), kafka.Warning, "topic b.1 can't be copied")
	w.converge("streams: [{name: s, source: src, topics: [a.1], prefix: dr.}]")
}

func TestPoliciesJudgeWhatKafkaReallyGivesATopic(t *testing.T) {
	broker, w := kafkatest.Shared(t, kafkatest.Secured), newWorld(t)
	prod := configured(t, "prod", 0, broker.Properties(kafkatest.Admin))
	w.restartUnder("[{name: r, replication_factor: {min: 2}, partitions: {min: 2}, configs: {retention.ms: {max: 1d}}}]", prod)
	change := w.propose("topics: [{name: NS-a}]")
	for _, field := range []string{"replication.factor 1", "partitions 1", "retention.ms 604800000 (7 days)"} {
		w.breaks(change, field+" from the broker's default")
	}
	if topics := broker.Topics(t, w.prefix); len(topics) > 0 {
		t.Errorf("asking for the defaults has made %v", topics)
	}

	w.restartUnder("[{name: r, protected: true}]", prod)
	w.converge("topics: [{name: NS-a}, {name: NS-b, others: {retention.ms: -1}}, {name: NS-c, others: {retention.ms: 5000}}]")
	w.breaks(w.propose("topics: [{name: NS-b}]"), "from -1 (unlimited) to 604800000")
	w.converge("topics: [{name: NS-c}]")
	// Kafka trims control characters, so it would take this for compact.
	w.breaks(w.propose(`topics: [{name: NS-c, others: {cleanup.policy: "\x01compact"}}]`), "from delete to compact")

	// Every default that a rule can ask for is the one that a topic shows.
	state := must(w.Clusters.Read(w.Ctx, "prod", kafka.Scope{Topics: []string{w.prefix + "a"}}))
	client := kafkatest.Open(t, broker.Properties(kafkatest.Admin))
	told, topic := client.DefaultConfigs(w.Ctx, kafka.ConfigNames()), state.Topics[w.prefix+"a"]
	for name, value := range topic.Inherited {
		if hasNone := kafka.IsThrottle(name) || strings.HasPrefix(name, "remote.") || !slices.Contains(kafka.ConfigNames(), name); !hasNone && told[name] != value {
			t.Errorf("the default of %s is told as %q, and a topic has %q", name, told[name], value)
		}
	}
	described := broker.Topics(t, w.prefix)[topic.Name]
	if partitions, replicas := client.DefaultShape(w.Ctx, w.prefix+"unused"); partitions != described.Partitions || replicas != described.ReplicationFactor {
		t.Errorf("the default shape is told as %d by %d, and a topic has %+v", partitions, replicas, described)
	}

	// A login for some topics only may not ask the broker, so its own topics tell.
	limited := newWorld(t)
	broker.Run(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:limited", "--operation", "all", "--topic", limited.prefix, "--resource-pattern-type", "prefixed")
	limited.restartUnder("[{name: r, replication_factor: {max: 1}, configs: {retention.ms: {max: 1d}, message.format.version: {allowed: '3.0'}}, except: '.*-first'}]",
		configured(t, "prod", 0, broker.Properties(kafkatest.Limited)))
	limited.converge("topics: [{name: NS-z-first}]")
	limited.breaks(limited.propose("topics: [{name: NS-a}]"), "604800000 (7 days) from the broker's default")
	limited.finds(limited.converge("topics: [{name: NS-a, others: {retention.ms: 1000}}]"), kafka.Note, "message.format.version, which this cluster doesn't have")
}
