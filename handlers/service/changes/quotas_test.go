package changes_test

import (
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
)

func TestAQuotasWholeLife(t *testing.T) {
	w, broker := onKafka(t, kafkatest.Secured, kafkatest.Admin)
	shows := func(want string, entity ...string) {
		t.Helper()
		got := broker.RunWarm(t, kafkatest.ConfigsTool, append([]string{"--describe"}, entity...)...)
		if _, limits, _ := strings.Cut(got, " are "); strings.TrimSpace(limits) != want {
			t.Errorf("%q: Kafka's tool shows %q, want %q", entity, got, want)
		}
	}
	odd := []string{"CN=a,OU=b", "*", "<default>", "a b", "100%"}
	text := "quotas:\n- {default-user: true, consumer-byte-rate: 9e6}\n"
	for _, name := range odd {
		text += "- {user: '" + name + "', producer-byte-rate: 1024}\n"
	}
	w.finds(w.converge(text), kafka.Warning, "throttles every client")
	shows("consumer_byte_rate=9000000.0", "--user-defaults")
	for _, name := range odd {
		shows("producer_byte_rate=1024.0", "--user", name)
	}

	const altered = "quotas: [{user: a b, producer-byte-rate: 2048}]"
	change := w.propose(altered)
	broker.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--user", "a b", "--add-config", "producer_byte_rate=4096")
	shows("producer_byte_rate=4096.0", "--user", "a b")
	w.ends(change, store.StateStale, "4096")
	w.converge(altered)
	shows("producer_byte_rate=2048.0", "--user", "a b")
	w.converge("quotas: [{user: a b, disabled: true}]")
	shows("", "--entity-type", "users", "--entity-name", "a b")
	shows("", "--user-defaults")
}

func TestALoginThatMayNotDescribeQuotas(t *testing.T) {
	w, _ := onKafka(t, kafkatest.Secured, kafkatest.Limited)
	w.finds(w.propose("quotas: [{user: NS-a, producer-byte-rate: 1}]"), kafka.Error, "not authorized to list quotas")
	if listing := must(w.Clusters.Quotas(w.Ctx, w.Editor, "prod")); listing.Access != kafka.QuotasDenied || w.propose("topics: []").Blocked {
		t.Errorf("got %+v", listing)
	}
}
