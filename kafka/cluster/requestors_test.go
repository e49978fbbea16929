package cluster_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/replicas"
)

func TestASlowWriteIsAwaitedAndNotSentAgain(t *testing.T) {
	t.Parallel()
	acls := []kafka.ACL{{
		Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: "orders"}, Principal: "User:app", Host: kafka.Wildcard, Operation: kafka.OpRead, Permission: kafka.Allow,
	}}
	for key, write := range map[kmsg.Key]func(context.Context, *cluster.Client) error{
		kmsg.CreateACLs: func(ctx context.Context, c *cluster.Client) error { return c.CreateACLs(ctx, acls)[0] },
		kmsg.DeleteACLs: func(ctx context.Context, c *cluster.Client) error { return c.DeleteACLs(ctx, acls)[0] },
		kmsg.AlterUserSCRAMCredentials: func(ctx context.Context, c *cluster.Client) error {
			return c.SetScramCredential(ctx, "app", kafka.ScramCredential{Mechanism: kafka.ScramSHA256, Iterations: 4096}, "password")
		},
		kmsg.IncrementalAlterConfigs: func(ctx context.Context, c *cluster.Client) error {
			rate := replicas.Setting{Name: replicas.LeaderRate}
			return c.SetThrottles(ctx, replicas.Throttles{rate: "1000"}, cluster.Write)[rate]
		},
	} {
		t.Run(key.Name(), func(t *testing.T) {
			t.Parallel()
			fake, err := kfake.NewCluster(kfake.NumBrokers(1))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(fake.Close)
			var arrived atomic.Int32
			fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				arrived.Add(1)
				// A read would count as hung after a third of the timeout.
				fake.SleepControl(func() { time.Sleep(2500 * time.Millisecond) })
				return nil, nil, false
			})
			client := kafkatest.Open(t, map[string]string{"bootstrap.servers": fake.ListenAddrs()[0], "request.timeout.ms": "6000"})
			if err := write(t.Context(), client); err != nil || arrived.Load() != 1 {
				t.Errorf("got %v, from %d requests", err, arrived.Load())
			}
		})
	}
}
