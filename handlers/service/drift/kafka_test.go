package drift_test

import (
	"strings"
	"testing"

	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/servicetest"
	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

const meddledWith = `# The shop.
topics:
  - name: NS-changed
    partitions: 1
    others:
      retention.ms: 86400000 # as agreed
      segment.ms: 3600000
      min.cleanable.dirty.ratio: 0.0001
  - name: NS-gone
  - name: NS-back
    disabled: true
acls:
  - {resource-type: topic, mask: NS-changed, principals: [User:NS-app], operations: [read, describe]}
  - {resource-type: topic, mask: NS-changed, principals: [User:NS-old], operations: [write], disabled: true}
quotas:
  - user: NS-app
    producer-byte-rate: 1024
`

// Two specs get the same meddling, since each run of a tool takes a second or more. One is put back, and the other adopts it.
func TestChangesWithKafkasOwnToolsAreDriftAndBothChoicesClearIt(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Shared(t, kafkatest.Secured)
	w, ns := onKafka(t, servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin))), kafkatest.Prefix()
	a, b := ns+"a-", ns+"b-"
	w.deploy("a", strings.ReplaceAll(meddledWith, "NS-", a))
	w.deploy("b", strings.ReplaceAll(meddledWith, "NS-", b))
	w.finds()

	tool := func(tool kafkatest.Tool, line string) string {
		return broker.Run(t, tool, strings.Fields(strings.NewReplacer("A-", a, "B-", b, "NS-", ns).Replace(line))...)
	}
	for _, spec := range []string{"A-", "B-"} {
		tool(kafkatest.ConfigsTool, "--alter --topic "+spec+"changed --delete-config segment.ms --add-config retention.ms=5000,flush.ms=7,leader.replication.throttled.replicas=*")
		tool(kafkatest.ConfigsTool, "--alter --user "+spec+"app --add-config producer_byte_rate=4096")
		tool(kafkatest.TopicsTool, "--create --topic "+spec+"back --partitions 2 --config cleanup.policy=compact")
	}
	tool(kafkatest.TopicsTool, "--delete --topic NS-.-gone")
	tool(kafkatest.TopicsTool, "--alter --topic B-changed --partitions 3")
	tool(kafkatest.ACLsTool, "--add --topic A-changed --topic B-changed --operation write --allow-principal User:A-old --allow-principal User:B-old")
	tool(kafkatest.ACLsTool, "--remove --force --topic A-changed --topic B-changed --operation read --allow-principal User:A-app --allow-principal User:B-app")
	both := func(ns, partitions string) []string {
		return []string{
			ns + "back is back", ns + "changed has changed: " + partitions + "retention.ms from 86400000 to 5000, segment.ms from 3600000 to 604800000 inherited", ns + "gone is gone",
			"app read on topic " + ns + "changed is gone", "old write on topic " + ns + "changed is back", ns + "app has changed: producer-byte-rate from 1024 to 4096",
		}
	}
	w.Until("a check shows it", func() bool { return len(must(w.CheckNow(w.Ctx, w.Editor, "prod")).Items) >= 12 })
	w.finds(append(both(a, ""), both(b, "partitions from 1 to 3, ")...)...)

	putBack, adopt := w.choice(drift.PutBack, "a"), w.choice(drift.Adopt, "b")
	w.lists("the notes", must(w.Offer(w.Ctx, w.Editor, putBack)).Notes, "deletes topic "+a+"back", a+"gone returns empty")
	ids := map[string]int64{"a": must(w.take(putBack, false)), "b": must(w.take(adopt, false))}
	for _, item := range must(w.CheckNow(w.Ctx, w.Editor, "prod")).Items {
		if item.Change != ids[item.Spec] {
			t.Errorf("%s shows change %d", item, item.Change)
		}
	}
	w.apply(ids["a"])
	w.apply(ids["b"])
	w.finds()

	topics := broker.Topics(t, ns)
	restored, kept := topics[a+"changed"], topics[b+"changed"]
	if len(topics) != 4 || topics[a+"gone"].Partitions != 1 || topics[b+"back"].Partitions != 2 || kept.Partitions != 3 ||
		restored.Configs["retention.ms"] != "86400000" || restored.Configs["segment.ms"] != "3600000" || restored.Configs["flush.ms"] != "7" ||
		kept.Configs["retention.ms"] != "5000" || kept.Configs["segment.ms"] != "" {
		t.Errorf("kafka-topics has %+v", topics)
	}
	w.lists("kafka-acls", broker.ACLs(t, ns), "a-app DESCRIBE", "a-app READ", "a-old WRITE TOPIC LITERAL "+b, "b-app DESCRIBE", "b-old WRITE TOPIC LITERAL "+a, "b-old WRITE TOPIC LITERAL "+b)
	if quotas := tool(kafkatest.ConfigsTool, "--describe --entity-type users"); !strings.Contains(quotas, "a-app' are producer_byte_rate=1024") || !strings.Contains(quotas, "b-app' are producer_byte_rate=4096") {
		t.Errorf("kafka-configs has %s", quotas)
	}
	if _, text := w.latest("b"); !strings.HasPrefix(text, "# The shop.\n") || !strings.Contains(text, "      retention.ms: 5000 # as agreed\n") || strings.Contains(text, "disabled") || strings.Contains(text, "gone") {
		t.Errorf("the adopting spec is\n%s", text)
	}
	var strays []string
	for _, item := range must(w.Unmanaged(w.Ctx, w.Editor, drift.Search{Cluster: "prod", Text: ns})).Items {
		for _, field := range item.Fields {
			item.Name += " " + field.Name
		}
		strays = append(strays, item.Name+".")
	}
	w.lists("unmanaged", strays, "a-changed flush.ms.", "b-changed flush.ms.", "a-old write on topic "+b, "b-old write on topic "+a)
}

func TestWhatKafkaDeniesIsNeitherDriftNorClean(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Shared(t, kafkatest.Secured)
	admin, limited := servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin)), servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Limited))
	w, ns := onKafka(t, admin), kafkatest.Prefix()
	w.deploy("shop", strings.ReplaceAll(meddledWith, "NS-", ns))
	must(w.outsider(broker.Properties(kafkatest.Admin)).DeleteTopic(w.Ctx, ns+"gone"))
	w.Until("a check shows it", func() bool { return len(must(w.CheckNow(w.Ctx, w.Editor, "prod")).Items) > 0 })
	before := w.finds("gone is gone").Items[0]

	w.restart(limited)
	report := w.finds("gone is gone")
	if unread := report.Unread; len(unread.Topics) != 3 || unread.ACLs != kafka.ACLsDenied || unread.Quotas != kafka.QuotasDenied || unread.Principal != "User:limited" {
		t.Errorf("unread: %+v", unread)
	}
	if item := report.Items[0]; !item.Unconfirmed || !item.FirstSeen.Equal(before.FirstSeen) {
		t.Errorf("the item is %+v", item)
	}

	// Another name of the cluster has a login that may read it all.
	admin.Name = "prod-admin"
	w.restart(limited, admin)
	must(w.Clusters.Read(w.Ctx, admin.Name, kafka.Scope{}))
	must(w.Clusters.Read(w.Ctx, limited.Name, kafka.Scope{}))
	if report := w.finds("gone is gone"); report.Unread.Any() || report.Items[0].Unconfirmed {
		t.Errorf("with both logins: %+v", report)
	}
	w.lists("the log", w.audited(), "drift.found prod "+ns+"gone")
}
