package changes_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

func TestApplyThenPlanIsEmptyAndNothingElseChanges(t *testing.T) {
	t.Run("embedded", func(t *testing.T) {
		w, _ := onFake(t, 0)
		checkRandomHistories(t, w, 60)
	})
	t.Run("Kafka", func(t *testing.T) {
		w, _ := onKafka(t, kafkatest.Secured, kafkatest.Admin)
		checkRandomHistories(t, w, 10)
	})
}

// dice draws from a few names and values, so that specs and states often meet.
type dice struct {
	*rand.Rand
	topics []string
	acls   []kafka.ACL
	quotas []kafka.QuotaEntity
}

var configValues = [][]string{
	{"retention.ms", "604800000", "1000", "9223372036854775807"},
	{"cleanup.policy", "compact", "delete, compact", "delete"},
	{"min.cleanable.dirty.ratio", "0.0001", "1"},
	{"preallocate", "TRUE", "false"},
}

func newDice(seed uint64, prefix string) dice {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0)), topics: []string{prefix + "a", prefix + "b", prefix + "c", prefix + "d"}}
	d.quotas = quotaEntities(prefix)
	for _, pattern := range []kafka.Pattern{kafka.Literal, kafka.Prefixed} {
		for _, operation := range []kafka.Operation{kafka.OpAll, kafka.OpRead} {
			for _, permission := range []kafka.Permission{kafka.Allow, kafka.Deny} {
				for _, who := range [][2]string{{"User:a", "*"}, {"User:a", "192.0.2.1"}, {"User:*", "*"}} {
					resource := kafka.Resource{Type: kafka.ResourceTopic, Pattern: pattern, Name: prefix + "a"}
					d.acls = append(d.acls, kafka.ACL{Resource: resource, Principal: who[0], Host: who[1], Operation: operation, Permission: permission})
				}
			}
		}
	}
	return d
}

func some[T any](d dice, items []T, oneIn int) []T {
	return slices.DeleteFunc(slices.Clone(items), func(T) bool { return d.IntN(oneIn) != 0 })
}

func (d dice) configs() map[string]string {
	configs := map[string]string{}
	for _, values := range some(d, configValues, 2) {
		configs[values[0]] = values[1+d.IntN(len(values)-1)]
	}
	return configs
}

// spec asks for fewer partitions only together with recreate, so its plan is never blocked.
func (d dice) spec(state *kafka.State) string {
	var text strings.Builder
	text.WriteString("topics:\n")
	for _, name := range some(d, d.topics, 1+d.IntN(2)) {
		fmt.Fprintf(&text, "- name: %s\n  disabled: %v\n", name, d.IntN(5) == 0)
		if partitions := d.IntN(4); partitions > 0 {
			fmt.Fprintf(&text, "  partitions: %d\n  recreate: %v\n", partitions, partitions < state.Topics[name].Partitions || d.IntN(4) == 0)
		}
		text.WriteString("  others:\n")
		for key, value := range d.configs() {
			fmt.Fprintf(&text, "    %s: %s\n", key, value)
		}
	}
	text.WriteString("acls:\n")
	for _, acl := range some(d, d.acls, 3) {
		fmt.Fprintf(&text, "- {resource-type: topic, mask: %s, resource-pattern: %s, principals: [%q], hosts: [%q], operations: [%s], permission: %s, disabled: %v}\n",
			acl.Name, acl.Pattern, acl.Principal, acl.Host, acl.Operation, acl.Permission, d.IntN(4) == 0)
	}
	return text.String() + d.quotaText()
}

func checkRandomHistories(t *testing.T, w *world, seeds uint64) {
	t.Helper()
	var client *cluster.Client
	w.NoError(w.Clusters.Use("prod", func(lent *cluster.Client) error {
		client = lent
		return nil
	}))
	for seed := range seeds {
		d := newDice(seed, fmt.Sprintf("%s%d-", w.prefix, seed))
		scope := kafka.Scope{Topics: d.topics, ACLs: true, Quotas: true}
		state := d.populate(w, client, scope)
		name := fmt.Sprintf("spec-%d", seed)
		var earlier spec.Desired
		for range 3 {
			text := d.spec(state)
			w.saveAs(w.Editor, name, text)
			w.ends(w.proposeAs(w.Editor, proposal(name, "prod")), store.StateApplied, "")
			if again := must(w.Rehearse(w.Ctx, w.Editor, proposal(name, "prod"))).Plan; len(again.Steps) > 0 || again.Blocked() {
				t.Fatalf("seed %d: the second plan has %v, %v\n%s", seed, again.Steps, again.Findings, text)
			}
			parsed, _ := spec.Parse([]byte(text))
			desired, after := parsed.For("prod"), must(client.Read(w.Ctx, scope))
			for _, wrong := range slices.Concat(d.wrongTopics(earlier, desired, state, after), wrongACLs(earlier, desired, state, after), d.wrongQuotas(earlier, desired, state, after)) {
				t.Errorf("seed %d: %s\n%s", seed, wrong, text)
			}
			earlier, state = desired, after
		}
	}
}

// populate makes a random state behind the console's back.
func (d dice) populate(w *world, client *cluster.Client, scope kafka.Scope) *kafka.State {
	writes := []cluster.TopicWrite{{Name: d.topics[0], Partitions: 2, Set: d.configs()}}
	for _, name := range some(d, d.topics[1:], 2) {
		writes = append(writes, cluster.TopicWrite{Name: name, Partitions: 1 + d.IntN(3), Set: d.configs()})
	}
	acls := append(some(d, d.acls[1:], 2), d.acls[0])
	for _, err := range slices.Concat(client.CreateTopics(w.Ctx, writes, cluster.Write), client.AlterQuotas(w.Ctx, d.quotaWrites(), cluster.Write), client.CreateACLs(w.Ctx, acls)) {
		w.NoError(err)
	}
	// The broker replays the controller's log in order, so the last write shows last.
	for {
		if must(client.Read(w.Ctx, scope)).ACLs[d.acls[0]] {
			return must(client.Read(w.Ctx, scope))
		}
	}
}

func topicNamed(desired spec.Desired, name string) spec.Topic {
	if i := slices.IndexFunc(desired.Topics, func(t spec.Topic) bool { return t.Name == name }); i >= 0 {
		return desired.Topics[i]
	}
	return spec.Topic{}
}

// wrongTopics works out by itself what each topic must now be.
func (d dice) wrongTopics(earlier, desired spec.Desired, before, after *kafka.State) (wrong []string) {
	for _, name := range d.topics {
		want, was, is := topicNamed(desired, name), before.Topics[name], after.Topics[name]
		exists, partitions, overrides := was.Name != "", was.Partitions, map[string]string{}
		maps.Copy(overrides, was.Overrides)
		if want.Name != "" {
			if owned := topicNamed(earlier, name); !owned.Disabled {
				maps.DeleteFunc(overrides, func(key, _ string) bool { return owned.Configs[key] != "" })
			}
			maps.Copy(overrides, want.Configs)
			if exists, partitions = !want.Disabled, max(1, partitions); want.Partitions > 0 {
				partitions = want.Partitions
			}
		}
		replaced := want.Recreate && partitions != was.Partitions
		same := len(overrides) == len(is.Overrides)
		for key, value := range overrides {
			same = same && plan.SameValue(key, value, is.Overrides[key])
		}
		if exists != (is.Name != "") || exists && (!same || partitions != is.Partitions || was.Name != "" && replaced == (was.ID == is.ID)) {
			wrong = append(wrong, fmt.Sprintf("topic %s went from %s %d %v to %s %d %v", name, was.ID, was.Partitions, was.Overrides, is.ID, is.Partitions, is.Overrides))
		}
	}
	return wrong
}

func wrongACLs(earlier, desired spec.Desired, before, after *kafka.State) (wrong []string) {
	want := maps.Clone(before.ACLs)
	for _, binding := range earlier.ACLs {
		want[binding.ACL] = false
	}
	for _, binding := range desired.ACLs {
		want[binding.ACL] = !binding.Disabled
	}
	for _, acls := range []map[kafka.ACL]bool{want, after.ACLs} {
		for acl := range acls {
			if want[acl] != after.ACLs[acl] {
				wrong = append(wrong, fmt.Sprintf("%s exists: %v", acl, after.ACLs[acl]))
			}
		}
	}
	return wrong
}
