package authz_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
)

func TestMain(m *testing.M) {
	os.Exit(kafkatest.Run(m))
}

func TestKafkasOwnAuthorizerAgrees(t *testing.T) {
	t.Run("the brokers' release", func(t *testing.T) { compareWithKafka(t, false) })
	t.Run("with ranges of hosts", func(t *testing.T) { compareWithKafka(t, true) })
}

func compareWithKafka(t *testing.T, ranges bool) {
	const sets = 400
	trials, answers := make([]kafkatest.Trial, sets), make([][]authz.Answer, sets)
	for seed := range uint64(sets) {
		trials[seed], answers[seed] = newWorld(seed, ranges).trial(250)
	}
	kafkas, seen := kafkatest.Authorize(t, ranges, trials), map[string]int{}
	for seed := range sets {
		for i, answer := range answers[seed] {
			if answer.Allowed != kafkas[seed][i] {
				t.Fatalf("seed %d: Kafka says %v to %+v, but: %s", seed, kafkas[seed][i], answer.Question, answer.Reason())
			}
			for _, trait := range traits(answer) {
				seen[fmt.Sprint(trait, " ", answer.Allowed)]++
			}
		}
	}
	wanted := []string{"super-user true", "no-allow false", "implied true"}
	for _, trait := range []string{"no-bindings", "LITERAL", "PREFIXED", "wildcard", "everyone", "address", "range"} {
		if trait != "range" || ranges {
			wanted = append(wanted, trait+" true", trait+" false")
		}
	}
	for _, trait := range wanted {
		if seen[trait] < 100 {
			t.Errorf("only %d answers are %s", seen[trait], trait)
		}
	}
}

// trial has random questions for Kafka, and the index's answers to them.
func (w world) trial(questions int) (trial kafkatest.Trial, answers []authz.Answer) {
	trial = kafkatest.Trial{ACLs: append([]kafka.ACL{}, w.acls...), Config: map[string]string{
		"node.id": "1", "super.users": strings.Join(w.settings.SuperUsers.Value, ";"), "allow.everyone.if.no.acl.found": strconv.FormatBool(w.settings.AllowEveryone.Value),
	}}
	for range questions {
		q, typed := w.question()
		if answers = append(answers, w.Decide(q)); q.Principal == kafka.Everyone {
			q.Principal = "User:whom-no-binding-names"
		}
		trial.Questions = append(trial.Questions, kafka.ACL{Resource: q.Resource(), Principal: q.Principal, Host: typed, Operation: q.Operation})
	}
	return trial, answers
}

// traits shows that the questions reach each of Kafka's rules.
func traits(answer authz.Answer) []string {
	found := []string{string(answer.Ground)}
	if rule := answer.Rule; rule != nil {
		for trait, has := range map[string]bool{
			string(rule.Pattern): true, "wildcard": rule.Name == kafka.Wildcard, "everyone": rule.Principal == kafka.Everyone, "address": rule.Host == answer.Host,
			"range": strings.Contains(rule.Host, "/"), "implied": rule.Operation != answer.Operation && rule.Operation != kafka.OpAll,
		} {
			if has {
				found = append(found, trait)
			}
		}
	}
	return found
}

func TestRightsOnTheClusterCreateAndDeleteAnyTopic(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	admin, limited := kafkatest.Open(t, broker.Properties(kafkatest.Admin)), kafkatest.Open(t, broker.Properties(kafkatest.Limited))
	const barred = ";DENY User:limited * all topic %[1]s"
	for bindings, want := range map[string][2]bool{
		"ALLOW User:limited * create cluster kafka-cluster" + barred:                             {true, false},
		"ALLOW User:limited 127.0.0.1 delete cluster kafka-cluster" + barred:                     {false, true},
		"ALLOW User:* * all cluster kafka-cluster" + barred:                                      {true, true},
		"ALLOW User:limited 10.0.0.1 all cluster kafka-cluster" + barred:                         {false, false},
		"ALLOW User:limited * alter cluster kafka-cluster;ALLOW User:limited * read topic %[1]s": {false, false},
		"DENY User:limited * all cluster kafka-cluster;ALLOW User:limited * all topic %[1]s":     {true, true},
	} {
		topic := cluster.TopicWrite{Name: kafkatest.Prefix() + "t", Partitions: 1, ReplicationFactor: 1}
		acls := parse(fmt.Sprintf(bindings, topic.Name))
		mustAll(t, admin.CreateACLs(t.Context(), acls))
		await(t, admin, func(state *kafka.State) bool { return maps.Equal(state.ACLs, setOf(acls)) })
		created := limited.CreateTopics(t.Context(), []cluster.TopicWrite{topic}, cluster.Write)[0]
		if created != nil {
			mustAll(t, admin.CreateTopics(t.Context(), []cluster.TopicWrite{topic}, cluster.Write))
		}
		await(t, admin, func(state *kafka.State) bool {
			topic.ID = state.Topics[topic.Name].ID
			return topic.ID != ""
		})
		deleted := limited.DeleteTopics(t.Context(), []cluster.TopicWrite{topic})[0]
		index := authz.NewIndex(setOf(acls), kafka.Authorizer{})
		for i, err := range []error{created, deleted} {
			answer := index.Can(ask(fmt.Sprintf("User:limited 127.0.0.1 %s topic %s", []string{"create", "delete"}[i], topic.Name)))
			if answer.Allowed != want[i] || want[i] && err != nil || !want[i] && !cluster.NotAuthorized(err) {
				t.Errorf("with %v, the broker answers %v to %s, and: %s", acls, err, answer.Operation, answer.Reason())
			}
		}
		mustAll(t, admin.DeleteACLs(t.Context(), acls))
	}
}

func await(t *testing.T, client *cluster.Client, ready func(*kafka.State) bool) {
	t.Helper()
	for range 600 {
		state, err := client.Read(t.Context(), kafka.Scope{ACLs: true})
		if mustAll(t, []error{err}); ready(state) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("the broker never caught up")
}

func mustAll(t *testing.T, errs []error) {
	t.Helper()
	if slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		t.Fatal(errs)
	}
}
