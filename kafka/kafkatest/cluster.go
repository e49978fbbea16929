package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka/conn"
)

// These come last in a node's file, where they replace earlier lines.
const (
	nodeProperties = `
node.id=%d
process.roles=%s
listeners=%s
offsets.topic.replication.factor=%[4]d
offsets.topic.num.partitions=%[4]d
auto.create.topics.enable=false
auto.leader.rebalance.enable=false
group.min.session.timeout.ms=500
log.initial.task.delay.ms=100
log.segment.delete.delay.ms=100
`
	faultProperties = `
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
replica.lag.time.max.ms=5000
replica.fetch.backoff.ms=100
replica.socket.timeout.ms=5000
log.cleaner.backoff.ms=200
num.network.threads=2
`
	// Kafka's defaults, in place of what keeps the tests' brokers small and quick to start.
	speedProperties = `
log.index.size.max.bytes=10485760
broker.heartbeat.interval.ms=2000
metadata.max.idle.interval.ms=500
`
)

// Cluster is one side of a mirror. It creates no topic by itself.
type Cluster struct {
	ID string
	// Brokers have the ids 1 and up. The first is also the controller.
	Brokers []*Broker
	// Admin is a super user's client.
	Admin *kadm.Client

	client *kgo.Client
	proxy  *proxy
	java   *javaClients
	racked bool
}

// Pair is the package's two clusters, started at their first use. For a test each has two Secured
// brokers, which clients reach only through a proxy: see Link. For a benchmark each is one
// NoAuthorizer broker at full speed, with no proxy.
func Pair(tb testing.TB) (source, destination *Cluster) {
	tb.Helper()
	needBrokers(tb)
	shared.Lock()
	defer shared.Unlock()
	_, benchmark := tb.(*testing.B)
	pair, started := shared.pairs[benchmark]
	if !started {
		java := &javaClients{classpath: classpath(tb), fullSpeed: benchmark}
		pair = [2]*Cluster{{java: java}, {java: java}}
		var group errgroup.Group
		for _, c := range pair {
			group.Go(func() error { return c.start(benchmark) })
		}
		if err := group.Wait(); err != nil {
			pair[0].stop()
			pair[1].stop()
			tb.Fatalf("starting Kafka: %v", err)
		}
		shared.pairs[benchmark] = pair
	}
	hold(tb, "pair", func() {
		stopPair(pair)
		delete(shared.pairs, benchmark)
	})
	return pair[0], pair[1]
}

func stopPair(pair [2]*Cluster) {
	pair[0].stop()
	pair[1].stop()
	pair[0].java.stop()
}

// start tries again if a broker exits, since another test may have taken its port.
func (c *Cluster) start(benchmark bool) (err error) {
	for range 3 {
		if err = c.tryToStart(benchmark); err == nil {
			return nil
		}
		c.stop()
	}
	return err
}

func (c *Cluster) tryToStart(benchmark bool) error {
	c.ID, c.Brokers, c.proxy = newClusterID(), nil, &proxy{}
	size, profile := 2, Secured
	if benchmark {
		size, profile = 1, NoAuthorizer
	} else if c.racked {
		size = len(Racks)
	}
	controller, err := FreeAddress()
	if err != nil {
		return err
	}
	for id := 1; id <= size; id++ {
		broker := &Broker{ClusterID: c.ID, profile: profile, classpath: c.java.classpath, fullSpeed: benchmark}
		c.Brokers = append(c.Brokers, broker)
		if err := c.configure(broker, id, size, controller); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	defer cancel()
	group, starting := errgroup.WithContext(ctx)
	for _, broker := range c.Brokers {
		group.Go(func() error {
			if err := broker.format(starting); err != nil {
				return err
			}
			return broker.launch(starting)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if c.client, err = c.newClient(kgo.MetadataMinAge(50 * time.Millisecond)); err == nil {
		c.Admin = kadm.NewClient(c.client)
	}
	return err
}

func (c *Cluster) configure(b *Broker, id, size int, controller string) (err error) {
	if b.dir, err = os.MkdirTemp("", "kafkatest-"); err != nil {
		return err
	}
	if b.Address, err = FreeAddress(); err != nil {
		return err
	}
	roles, listeners, tuning := "broker", "CLIENT://"+b.Address, speedProperties
	if id == 1 {
		roles, listeners = "broker,controller", listeners+",CONTROLLER://"+controller
	}
	if c.racked {
		tuning = fmt.Sprintf(rackedProperties, Racks[id])
	} else if !b.fullSpeed {
		tuning = faultProperties
		if b.Address, err = c.proxy.listen(b.Address); err != nil {
			return err
		}
	}
	return b.writeFiles(b.serverProperties(controller) + fmt.Sprintf(nodeProperties, id, roles, listeners, size) + tuning)
}

func (c *Cluster) stop() {
	if c.Admin != nil {
		c.Admin.Close()
	}
	for _, broker := range c.Brokers {
		broker.stop()
	}
	c.proxy.close()
}

// Properties are the client properties of a login, with every broker to bootstrap from.
func (c *Cluster) Properties(user string) map[string]string {
	properties := c.Brokers[0].Properties(user)
	for _, broker := range c.Brokers[1:] {
		properties["bootstrap.servers"] += "," + broker.Address
	}
	return properties
}

func (c *Cluster) newClient(extra ...kgo.Opt) (*kgo.Client, error) {
	settings, err := conn.FromProperties(c.Properties(Admin))
	if err != nil {
		return nil, err
	}
	options, err := settings.FranzOptions(nil)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(append(options, kgo.ClientID("kafkatest"), kgo.RequestRetries(20)), extra...)...)
}

// Client is a super user's client that lasts as long as the test.
func (c *Cluster) Client(tb testing.TB, options ...kgo.Opt) *kgo.Client {
	tb.Helper()
	client, err := c.newClient(options...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(client.Close)
	return client
}

// Pid is the id of the broker's process.
func (b *Broker) Pid() int {
	return b.process.Pid
}

// Kill is kill -9 for brokers of a Pair. The function that it gives starts them again with their data,
// as the end of the test does at the latest. No other test may use the clusters meanwhile.
func Kill(tb testing.TB, brokers ...*Broker) (restart func()) {
	for _, broker := range brokers {
		broker.process.Kill()
	}
	restart = func() {
		tb.Helper()
		var group errgroup.Group
		for _, broker := range brokers {
			group.Go(broker.relaunch)
		}
		brokers = nil
		if err := group.Wait(); err != nil {
			tb.Fatalf("starting Kafka again: %v", err)
		}
	}
	tb.Cleanup(restart)
	return restart
}

// relaunch tries again, since somebody's connection may have had the broker's port for a moment.
func (b *Broker) relaunch() (failures error) {
	ctx, cancel := context.WithTimeout(context.Background(), 4*time.Minute)
	defer cancel()
	for range 3 {
		err := b.launch(ctx)
		if failures = errors.Join(failures, err); err == nil {
			return nil
		}
		if b.process == nil || ctx.Err() != nil {
			break
		}
	}
	return failures
}
