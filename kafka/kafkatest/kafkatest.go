// Package kafkatest runs real Apache Kafka for tests: on loopback, from the jars in pom.xml, as one
// KRaft node or as a pair of clusters to mirror between, and earlier releases on ZooKeeper. The tests of a package share their
// brokers, and keep apart by Prefix.
package kafkatest

import (
	"crypto/rand"
	"strings"
	"sync"
	"testing"

	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
)

// Profile is a way to configure a broker.
type Profile string

// Every profile auto-creates topics, so that any test would catch a read that creates one.
const (
	// Secured has SASL and the StandardAuthorizer.
	Secured Profile = "secured"
	// OpenByDefault is Secured with allow.everyone.if.no.acl.found. It also enforces retention within a second.
	OpenByDefault Profile = "open-by-default"
	// Encrypted is Secured with delegation tokens, and with each Listener besides.
	Encrypted Profile = "encrypted"
	// NoAuthorizer is PLAINTEXT with no authorizer.
	NoAuthorizer Profile = "no-authorizer"
)

var shared struct {
	sync.Mutex
	inMain  bool
	brokers map[Profile]*Broker
	// pairs are keyed by whether they are for benchmarks.
	pairs  map[bool][2]*Cluster
	racked *Cluster
	// java runs the clients of the brokers that are in no pair.
	java   *javaClients
	leases map[string]*lease
}

// Run runs a package's tests, and then stops the brokers that they started. Call it from TestMain.
func Run(m *testing.M) int {
	shared.inMain, shared.brokers, shared.pairs = true, map[Profile]*Broker{}, map[bool][2]*Cluster{}
	shared.leases = map[string]*lease{}
	code := m.Run()
	shared.Lock()
	defer shared.Unlock()
	clear(shared.leases)
	for _, broker := range shared.brokers {
		broker.stop()
	}
	for _, pair := range shared.pairs {
		stopPair(pair)
	}
	if shared.racked != nil {
		shared.racked.stop()
	}
	if shared.java != nil {
		shared.java.stop()
	}
	sharedRegistry.stop()
	return code
}

func needBrokers(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("-short leaves out real brokers")
	}
	if !shared.inMain {
		tb.Fatal("call kafkatest.Run from TestMain, or nothing stops the broker")
	}
}

// Shared is the package's broker of a profile, started at its first use and stopped when it has long been idle.
func Shared(tb testing.TB, profile Profile) *Broker {
	tb.Helper()
	needBrokers(tb)
	shared.Lock()
	defer shared.Unlock()
	if shared.brokers[profile] == nil {
		_, benchmark := tb.(*testing.B)
		broker, err := start(Broker{profile: profile, classpath: classpath(tb), fullSpeed: benchmark})
		if err != nil {
			tb.Fatalf("starting Kafka: %v", err)
		}
		shared.brokers[profile] = broker
	}
	hold(tb, string(profile), func() {
		shared.brokers[profile].stop()
		delete(shared.brokers, profile)
	})
	return shared.brokers[profile]
}

// Prefix is a start for names that no other test uses.
func Prefix() string {
	return "t" + strings.ToLower(rand.Text()[:8]) + "-"
}

// Settings checks client properties, for a test that expects them to be valid.
func Settings(tb testing.TB, properties map[string]string) conn.Settings {
	tb.Helper()
	settings, err := conn.FromTrusted(properties, "")
	if err != nil {
		tb.Fatal(err)
	}
	return settings
}

// Open makes a client that lasts as long as the test.
func Open(tb testing.TB, properties map[string]string) *cluster.Client {
	tb.Helper()
	client, err := cluster.Open(Settings(tb, properties))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(client.Close)
	return client
}
