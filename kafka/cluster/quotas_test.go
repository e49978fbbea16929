package cluster_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/spec"
)

// throttleHook notes that an answer carried a throttle time.
type throttleHook struct{ atomic.Bool }

func (h *throttleHook) OnBrokerThrottle(kgo.BrokerMetadata, time.Duration, bool) { h.Store(true) }

// isThrottled writes a record on a new connection.
func isThrottled(t *testing.T, broker *kafkatest.Broker, topic, clientID string) bool {
	t.Helper()
	options, err := kafkatest.Settings(t, broker.Properties(kafkatest.Admin)).FranzOptions(nil)
	if err != nil {
		t.Fatal(err)
	}
	var throttled throttleHook
	client, err := kgo.NewClient(append(options, kgo.ClientID(clientID), kgo.WithHooks(&throttled), kgo.AllowAutoTopicCreation(), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0))...)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("a record")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	return throttled.Load()
}

// The entries are tight and loose in turn, and go one by one, so that the broker's answer flips each time if the order is right.
func TestBrokersEnforceTheEntryThatTheConsoleNames(t *testing.T) {
	const tight, loose = 1, 1 << 40
	broker := kafkatest.Shared(t, kafkatest.Secured)
	client := kafkatest.Open(t, broker.Properties(kafkatest.Admin))
	user, id, all := kafka.QuotaName{Name: kafkatest.Admin}, kafka.QuotaName{Name: kafkatest.Prefix()}, kafka.Unlisted
	order := []kafka.QuotaEntity{
		{User: user, ClientID: id}, {User: user, ClientID: all}, {User: user},
		{User: all, ClientID: id}, {User: all, ClientID: all}, {User: all}, {ClientID: id}, {ClientID: all},
	}
	quotas := kafka.Quotas{}
	alter := func(write cluster.QuotaWrite) {
		if err := errors.Join(client.AlterQuotas(context.WithoutCancel(t.Context()), []cluster.QuotaWrite{write}, cluster.Write)...); err != nil {
			t.Error(err)
		}
	}
	for i, entity := range order {
		quotas[entity] = kafka.QuotaValues{kafka.ProducerByteRate: []float64{loose, tight}[i%2]}
		alter(cluster.QuotaWrite{Entity: entity, Set: quotas[entity]})
		// After a failure, they would throttle the other tests.
		t.Cleanup(func() { alter(cluster.QuotaWrite{Entity: entity, Remove: []kafka.QuotaKey{kafka.ProducerByteRate}}) })
	}
	for _, entity := range order {
		if from := quotas.LimitsOf(user, id)[kafka.ProducerByteRate].From; from != entity {
			t.Errorf("%s decides, want %s", from, entity)
		}
		for _, clientID := range []kafka.QuotaName{id, {Name: "unlisted"}, {}} {
			limit := quotas.LimitsOf(user, clientID)[kafka.ProducerByteRate]
			// A broker learns of a write a moment after its controller has answered.
			for deadline := time.Now().Add(10 * time.Second); isThrottled(t, broker, id.Name, clientID.Name) != (limit.Value == tight); time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("from %s on, client id %q doesn't have the %v of %s", entity, clientID.Name, limit.Value, limit.From)
				}
			}
		}
		delete(quotas, entity)
		alter(cluster.QuotaWrite{Entity: entity, Remove: []kafka.QuotaKey{kafka.ProducerByteRate}})
	}
}

func TestASpecTakesTheLimitsThatKafkaDoes(t *testing.T) {
	client := kafkatest.Open(t, kafkatest.Shared(t, kafkatest.Secured).Properties(kafkatest.Admin))
	name, address := kafka.QuotaName{Name: "a"}, kafka.QuotaName{Name: "192.0.2.1"}
	for text, entity := range map[string]kafka.QuotaEntity{
		"user: a": {User: name}, "client-id: a": {ClientID: name}, "default-user: true, client-id: a": {User: kafka.Unlisted, ClientID: name},
		"ip: 192.0.2.1": {IP: address}, "default-ip: true": {IP: kafka.Unlisted}, "user: a, ip: 192.0.2.1": {User: name, IP: address},
	} {
		for _, key := range kafka.QuotaKeys() {
			for _, value := range []float64{-1, 0, 0.5, 1, math.MaxInt32, math.MaxInt32 + 1, math.MaxInt64, 1e19} {
				parsed, findings := spec.Parse([]byte("quotas: [{" + text + ", " + string(key) + ": " + kafka.QuotaText(value) + "}]"))
				write := cluster.QuotaWrite{Entity: entity, Set: kafka.QuotaValues{key: value}}
				err := client.AlterQuotas(t.Context(), []cluster.QuotaWrite{write}, cluster.ValidateOnly)[0]
				if findings.HasError() != (err != nil) || err == nil && !reflect.DeepEqual(parsed.Quotas[0].Values, write.Set) {
					t.Errorf("%s, %s %v: the spec has %v %v, and Kafka says %v", text, key, value, parsed.Quotas, findings, err)
				}
			}
		}
	}
	if quotas, access, err := client.Quotas(t.Context()); err != nil || access != kafka.QuotasListed || quotas[kafka.QuotaEntity{User: name}] != nil {
		t.Errorf("after only validating: %v, %s, %v", quotas, access, err)
	}
}
