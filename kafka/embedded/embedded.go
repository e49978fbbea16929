// Package embedded runs an in-memory imitation of a Kafka cluster on loopback, for the demo
// and for quick tests. It checks no topic config, so it proves nothing about Kafka.
package embedded

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"

	"kastellan/kafka/conn"
)

const user = "kastellan"

// Cluster is a running imitation. Tests inject faults through the kfake cluster in it.
type Cluster struct {
	*kfake.Cluster
	password string
}

// Start runs a cluster with ACLs, and one super user whose password is random.
func Start(brokers int) (*Cluster, error) {
	return StartWithUsers(brokers, nil)
}

// StartWithUsers adds users, by name, who log in with PLAIN and these passwords, and have no ACLs.
func StartWithUsers(brokers int, passwords map[string]string) (*Cluster, error) {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	password := rand.Text()
	moves := &mover{topics: map[[16]byte]*movedTopic{}, rates: map[int32]map[string]string{}}
	options := []kfake.Opt{
		kfake.ListenFn(moves.listen),
		kfake.NumBrokers(brokers),
		kfake.ClusterID(base64.RawURLEncoding.EncodeToString(id[:])),
		kfake.DefaultNumPartitions(1),
		kfake.BrokerConfigs(map[string]string{"log.cleanup.policy": "delete"}),
		kfake.EnableSASL(),
		kfake.EnableACLs(),
		kfake.Superuser(conn.Plain, user, password),
	}
	for name, password := range passwords {
		options = append(options, kfake.User(conn.Plain, name, password))
	}
	fake, err := kfake.NewCluster(options...)
	if err != nil {
		return nil, fmt.Errorf("starting an embedded cluster: %w", err)
	}
	moves.mu.Lock()
	defer moves.mu.Unlock()
	moves.cluster = fake
	return &Cluster{Cluster: fake, password: password}, nil
}

// Properties are the client properties of the super user.
func (c *Cluster) Properties() map[string]string {
	return map[string]string{
		"bootstrap.servers": strings.Join(c.ListenAddrs(), ","),
		"security.protocol": "SASL_PLAINTEXT",
		"sasl.mechanism":    conn.Plain,
		"sasl.username":     user,
		"sasl.password":     c.password,
	}
}
