package kafkatest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// EncryptedPair is two clusters of one Encrypted broker each, with authorities of their own. The source is the
// package's Shared one, and the destination lasts as long as the test.
func EncryptedPair(tb testing.TB) (source, destination *Cluster) {
	tb.Helper()
	first := Shared(tb, Encrypted)
	second, err := start(Broker{profile: Encrypted, classpath: first.classpath})
	if err != nil {
		tb.Fatalf("starting Kafka: %v", err)
	}
	tb.Cleanup(second.stop)
	java := &javaClients{classpath: first.classpath}
	tb.Cleanup(java.stop)
	alone := func(broker *Broker) *Cluster {
		c := &Cluster{ID: broker.ClusterID, Brokers: []*Broker{broker}, java: java}
		c.client = c.Client(tb)
		c.Admin = kadm.NewClient(c.client)
		return c
	}
	return alone(first), alone(second)
}
