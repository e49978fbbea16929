package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/handlers/service/servicetest"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/revert"
)

func TestKafkasToolsShowWhatARevertSaidOnKafka(t *testing.T) {
	t.Parallel()
	broker, prefix := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	w := newWorld(t, t.TempDir(), servicetest.Cluster(t, "prod", broker.Properties(kafkatest.Admin)))
	own := strings.NewReplacer("NS-", prefix).Replace
	settings := kafkatest.Settings(t, broker.Properties(kafkatest.Admin))
	client := must(kgo.NewClient(must(settings.FranzOptions(settings.Tokens()))...))
	defer client.Close()
	admin := kadm.NewClient(client)

	w.apply("shop", own("topics: [{name: NS-kept, partitions: 1}, {name: NS-gone, partitions: 2, others: {cleanup.policy: compact}}]"))
	w.NoError(must(admin.AlterTopicConfigs(w.Ctx, []kadm.AlterConfig{{Name: "segment.ms", Value: new("60000")}}, own("NS-kept")))[0].Err)
	broker.Run(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:old", "--operation", "read", "--topic", own("NS-kept"))
	w.NoError(client.ProduceSync(w.Ctx, &kgo.Record{Topic: own("NS-gone"), Key: []byte("k"), Value: []byte("v")}).FirstErr())
	var offsets kadm.Offsets
	offsets.AddOffset(own("NS-gone"), 0, 1, -1)
	w.NoError(admin.CommitAllOffsets(w.Ctx, own("NS-group"), offsets))
	before := broker.Topics(t, prefix)

	id := w.apply("shop", own(`
topics:
  - {name: NS-kept, partitions: 3, others: {segment.ms: 70000, retention.ms: 3600000}}
  - {name: NS-gone, disabled: true}
  - {name: NS-new}
acls:
  - {resource-type: topic, mask: NS-kept, principals: [User:old], operations: [read], disabled: true}
  - {resource-type: topic, mask: NS-kept, principals: [User:new], operations: [read]}
quotas: [{user: NS-user, producer-byte-rate: 1024}]`))
	w.same(strings.Join(messages(w.inverse(id, revert.Choices{}).Notes), "\n"), own(`
the records that topic NS-gone had before the original change don't come back, nor do the offsets that groups had committed in it
topic NS-kept keeps the partitions that the original change added (1 to 3): Kafka can't remove any, so keys stay where they moved
records that topic NS-kept has dropped since its retention.ms went from 604800000 to 3600000 don't come back
topic NS-new is deleted, with every record that was written to it since the original change created it`))
	w.revert(id, revert.Choices{})

	after := broker.Topics(t, prefix)
	kept, gone := before[own("NS-kept")], before[own("NS-gone")]
	kept.Partitions, gone.ID = 3, after[own("NS-gone")].ID
	w.same(fmt.Sprint(after), fmt.Sprint(map[string]kafkatest.DescribedTopic{own("NS-kept"): kept, own("NS-gone"): gone}))
	w.same(fmt.Sprint(broker.ACLs(t, prefix)), own("[ALLOW User:old READ TOPIC LITERAL NS-kept *]"))
	if quotas := broker.Run(t, kafkatest.ConfigsTool, "--describe", "--entity-type", "users", "--entity-name", own("NS-user")); strings.Contains(quotas, "producer_byte_rate") {
		t.Errorf("the quota is still there: %s", quotas)
	}
	must(admin.ListEndOffsets(w.Ctx, own("NS-gone"))).Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			t.Errorf("partition %d has records again", end.Partition)
		}
	})
	if committed := must(admin.FetchOffsets(w.Ctx, own("NS-group"))); len(committed) > 0 {
		t.Errorf("the group has offsets again: %v", committed)
	}
}

func messages(notes revert.Notes) (all []string) {
	for _, note := range notes {
		all = append(all, note.Message)
	}
	return all
}
