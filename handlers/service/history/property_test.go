package history_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/plan"
	"kastellan/kafka/revert"
	"kastellan/kafka/spec"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

func TestApplyThenRevertLeavesAllAsItWasExceptWhatWasSaid(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		w, _ := onFakes(t)
		checkRandomReverts(t, w, *seeds)
	})
	t.Run("Kafka", func(t *testing.T) {
		t.Parallel()
		broker := kafkatest.Shared(t, kafkatest.Secured)
		checkRandomReverts(t, newWorld(t, t.TempDir(), servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin))), 3)
	})
}

var seeds = flag.Uint64("seeds", 16, "how many random changes to revert on the embedded cluster")

// dice draws from a few names and values, so that specs and states often meet.
type dice struct {
	*rand.Rand
	topics []string
	acls   []kafka.ACL
	users  []kafka.QuotaEntity
}

func newDice(seed uint64, prefix string) dice {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0)), topics: []string{prefix + "a", prefix + "b", prefix + "c"}}
	for _, name := range d.topics {
		d.users = append(d.users, kafka.QuotaEntity{User: kafka.QuotaName{Name: name}})
		for _, permission := range []kafka.Permission{kafka.Allow, kafka.Deny} {
			resource := kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: name}
			d.acls = append(d.acls, kafka.ACL{Resource: resource, Principal: "User:a", Host: "*", Operation: kafka.OpRead, Permission: permission})
		}
	}
	return d
}

func some[T any](d dice, items []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(T) bool { return d.IntN(5) < 2 })
}

func (d dice) configs() map[string]string {
	configs := map[string]string{}
	for _, values := range some(d, [][]string{{"retention.ms", "604800000", "1000"}, {"cleanup.policy", "compact", "delete"}, {"min.cleanable.dirty.ratio", "0.0001", "1"}}) {
		configs[values[0]] = values[1+d.IntN(2)]
	}
	return configs
}

func (d dice) limits() kafka.QuotaValues {
	values := kafka.QuotaValues{}
	for _, key := range append(some(d, []kafka.QuotaKey{kafka.ProducerByteRate}), kafka.ClientQuotaKeys()[1+d.IntN(2)]) {
		values[key] = []float64{1024, 2048}[d.IntN(2)]
	}
	return values
}

// spec asks for fewer partitions only together with recreate, so its plan is never blocked.
func (d dice) spec(state *kafka.State) string {
	var text strings.Builder
	text.WriteString("topics:\n")
	for _, name := range some(d, d.topics) {
		fmt.Fprintf(&text, "- name: %s\n  disabled: %v\n", name, d.IntN(5) == 0)
		if partitions := d.IntN(4); partitions > 0 {
			fmt.Fprintf(&text, "  partitions: %d\n  recreate: %v\n", partitions, partitions < state.Topics[name].Partitions || d.IntN(4) == 0)
		}
		text.WriteString("  others:\n")
		configs := d.configs()
		for _, key := range slices.Sorted(maps.Keys(configs)) {
			fmt.Fprintf(&text, "    %s: %s\n", key, configs[key])
		}
	}
	text.WriteString("acls:\n")
	for _, acl := range some(d, d.acls) {
		fmt.Fprintf(&text, "- {resource-type: topic, mask: %s, principals: [User:a], operations: [read], permission: %s, disabled: %v}\n", acl.Name, acl.Permission, d.IntN(4) == 0)
	}
	text.WriteString("quotas:\n")
	for _, entity := range some(d, d.users) {
		fmt.Fprintf(&text, "- user: %s\n  disabled: %v\n", entity.User.Name, d.IntN(4) == 0)
		limits := d.limits()
		for _, key := range limits.Keys() {
			fmt.Fprintf(&text, "  %s: %v\n", key, limits[key])
		}
	}
	return text.String()
}

// populate makes a random state that no spec owns.
func (d dice) populate(w *world) {
	var topics []cluster.TopicWrite
	var quotas []cluster.QuotaWrite
	for _, name := range append(some(d, d.topics[1:]), d.topics[0]) {
		topics = append(topics, cluster.TopicWrite{Name: name, Partitions: 1 + d.IntN(3), Set: d.configs()})
	}
	for _, entity := range append(some(d, d.users[1:]), d.users[0]) {
		quotas = append(quotas, cluster.QuotaWrite{Entity: entity, Set: d.limits()})
	}
	w.outside(func(c *cluster.Client) []error {
		return slices.Concat(c.CreateTopics(w.Ctx, topics, cluster.Write), c.AlterQuotas(w.Ctx, quotas, cluster.Write), c.CreateACLs(w.Ctx, append(some(d, d.acls[1:]), d.acls[0])))
	})
	// The broker replays the controller's log in order, so the last write shows last.
	for !w.state().ACLs[d.acls[0]] {
		w.NoError(w.Ctx.Err())
	}
}

func checkRandomReverts(t *testing.T, w *world, seeds uint64) {
	t.Helper()
	for seed := range seeds {
		d, name := newDice(seed, fmt.Sprintf("%s%d-", kafkatest.Prefix(), seed)), fmt.Sprintf("spec-%d", seed)
		d.populate(w)
		if seed%4 != 0 {
			w.apply(name, d.spec(w.state(d.topics...)))
		}
		before := w.state(d.topics...)
		text := d.spec(before)
		w.Save(name, text)
		id := w.ends(must(w.Changes.Propose(w.Ctx, w.Editor, changes.Proposal{Spec: name, Cluster: "prod", Reason: "A test", Options: plan.Options{Release: seed%5 == 0}})), store.StateApplied)
		if w.get(id).Steps == 0 {
			continue
		}
		inverse := w.inverse(id, revert.Choices{})
		if len(inverse.Plan.Steps) > 0 && len(inverse.Notes.Of(revert.Extra)) == 0 {
			w.revert(id, revert.Choices{})
		}
		wrong := d.differences(before, w.state(d.topics...), inverse.Notes.Of(revert.Lost))
		for _, note := range inverse.Notes.Of(revert.Conflicting, revert.Extra) {
			wrong = append(wrong, note.Message)
		}
		if again := must(w.Changes.Rehearse(w.Ctx, w.Editor, changes.Proposal{Spec: name, Cluster: "prod"})).Plan; len(again.Steps) > 0 || again.Blocked() {
			wrong = append(wrong, fmt.Sprint("the next plan has ", again.Steps, again.Findings))
		}
		if len(wrong) > 0 {
			t.Errorf("seed %d: %s\n%s\n%s", seed, strings.Join(wrong, "\n"), text, told(inverse))
		}
	}
}

// differences are those that no note has announced.
func (d dice) differences(before, after *kafka.State, lost revert.Notes) (wrong []string) {
	said := func(words string) bool {
		return slices.ContainsFunc(lost, func(n revert.Note) bool { return strings.Contains(n.Message, words) })
	}
	for _, name := range d.topics {
		was, is := before.Topics[name], after.Topics[name]
		if was.Partitions != is.Partitions && !said("topic "+name+" keeps the partitions") || was.Name != is.Name ||
			was.ID != is.ID && !said("records that topic "+name+" had before") || len(timeline.Compare(was.Overrides, is.Overrides)) > 0 {
			wrong = append(wrong, fmt.Sprintf("topic %s had %d %s and %v, and has %d and %v", name, was.Partitions, spec.Partitions, was.Overrides, is.Partitions, is.Overrides))
		}
	}
	for _, acl := range d.acls {
		if before.ACLs[acl] != after.ACLs[acl] {
			wrong = append(wrong, fmt.Sprintf("%s exists: %v", acl, after.ACLs[acl]))
		}
	}
	for _, entity := range d.users {
		if !maps.Equal(before.Quotas[entity], after.Quotas[entity]) {
			wrong = append(wrong, fmt.Sprintf("%s had %v, and has %v", entity, before.Quotas[entity], after.Quotas[entity]))
		}
	}
	return wrong
}
