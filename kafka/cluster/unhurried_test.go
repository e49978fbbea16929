package cluster_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

func TestASlowWriteIsAwaitedAndNotSentAgain(t *testing.T) {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	var arrived atomic.Int32
	for _, key := range []kmsg.Key{kmsg.CreateACLs, kmsg.DeleteACLs} {
		fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			arrived.Add(1)
			// A read would count as hung after a third of the timeout.
			fake.SleepControl(func() { time.Sleep(2500 * time.Millisecond) })
			return nil, nil, false
		})
	}
	client := kafkatest.Open(t, map[string]string{"bootstrap.servers": fake.ListenAddrs()[0], "request.timeout.ms": "6000"})
	acls := []kafka.ACL{{
		Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "orders"}, Principal: "User:app", Host: kafka.Wildcard, Operation: kafka.OpRead, Permission: kafka.Allow,
	}}
	if created, deleted := client.CreateACLs(t.Context(), acls)[0], client.DeleteACLs(t.Context(), acls)[0]; created != nil || deleted != nil || arrived.Load() != 2 {
		t.Errorf("got %v and %v, from %d requests", created, deleted, arrived.Load())
	}
}
