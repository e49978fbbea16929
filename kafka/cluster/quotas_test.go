package cluster_test

import (
	"math"
	"reflect"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/spec"
)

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
