package mirror

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// tally is what a worker counts for the engine's Activity alone. The worker's mu guards all but wire and rounds.
type tally struct {
	wire   wire
	rounds atomic.Int64

	read kafka.Traffic
	// queued is by topic of the destination, since the engine last took it.
	queued      map[string]kafka.Traffic
	assignments int64
	lostAt      time.Time
}

func (t *tally) queue(topic string, p *parcel) {
	traffic := kafka.Traffic{Records: int64(p.batch.Count()), Bytes: int64(len(p.batch))}
	if t.queued == nil {
		t.queued = map[string]kafka.Traffic{}
	}
	t.read, t.queued[topic] = sum(t.read, traffic), sum(t.queued[topic], traffic)
}

// lose leaves out the errors of a member that had nothing, which the group's client also calls a loss.
func (t *tally) lose(partitions int) {
	if partitions > 0 {
		t.lostAt = time.Now()
	}
}

// takeQueued lists the quiet topics of the routes too, so that they are remembered.
func (w *Worker) takeQueued() map[string]kafka.Traffic {
	w.mu.Lock()
	defer w.mu.Unlock()
	queued := make(map[string]kafka.Traffic, len(w.orders.routes))
	for _, route := range w.orders.routes {
		queued[route.Destination] = kafka.Traffic{}
	}
	for topic, traffic := range w.tally.queued {
		queued[topic] = traffic
	}
	clear(w.tally.queued)
	return queued
}

func (w *Worker) activity() StreamActivity {
	report, wire := w.Report(), &w.tally.wire
	activity := StreamActivity{
		Load: Load{Workers: 1, Partitions: len(report.Partitions), Connections: int(max(wire.connections.Load(), 0))},
		Totals: Totals{
			Acknowledged: report.Traffic, Errors: report.Errors, Rounds: w.tally.rounds.Load(),
			Requests: wire.requests.Load(), Responses: wire.responses.Load(), BytesSent: wire.sent.Load(), BytesReceived: wire.received.Load(),
			Fetches: wire.fetches.Load(), MetadataRequests: wire.metadataRequests.Load(), FailedLogins: wire.failedLogins.Load(),
		},
	}
	for i, p := range report.Partitions {
		if i == 0 || p.Topic != report.Partitions[i-1].Topic {
			activity.Topics++
		}
		if p.State == kafka.PartitionHalted || p.State == kafka.PartitionWaiting && p.Problem != kafka.JustStarting {
			activity.Stuck++
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	activity.Read, activity.Assignments, activity.LostAt = w.tally.read, w.tally.assignments, w.tally.lostAt
	return activity
}

// counting gives a balancer that counts its rounds. Only a group's leader is asked to balance.
func (t *tally) counting(balancer kgo.GroupBalancer) kgo.GroupBalancer {
	return countingBalancer{balancer, &t.rounds}
}

type countingBalancer struct {
	kgo.GroupBalancer
	rounds *atomic.Int64
}

func (b countingBalancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	b.rounds.Add(1)
	return b.GroupBalancer.MemberBalancer(members)
}

// wire counts what passes over the connections of a link's clients.
type wire struct {
	settings                                         conn.Settings
	connections, requests, responses, sent, received atomic.Int64
	fetches, metadataRequests, failedLogins          atomic.Int64
}

func (c *wire) hooks(settings conn.Settings) kgo.Opt {
	c.settings = settings
	return kgo.WithHooks(c)
}

// OnBrokerConnect comes after OnBrokerDisconnect if the connection failed once it was open.
func (c *wire) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, opened net.Conn, err error) {
	if opened != nil {
		c.connections.Add(1)
	}
	if err == nil {
		return
	}
	if status := c.settings.Diagnose(err).Status; status == kafka.WrongPassword || status == kafka.BadCertificate {
		c.failedLogins.Add(1)
	}
}

func (c *wire) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn) { c.connections.Add(-1) }

func (c *wire) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, bytes int, _, _ time.Duration, err error) {
	if c.sent.Add(int64(bytes)); err != nil {
		return
	}
	c.requests.Add(1)
	switch key {
	case kmsg.Fetch.Int16():
		c.fetches.Add(1)
	case kmsg.Metadata.Int16():
		c.metadataRequests.Add(1)
	}
}

func (c *wire) OnBrokerRead(_ kgo.BrokerMetadata, _ int16, bytes int, _, _ time.Duration, err error) {
	if c.received.Add(int64(bytes)); err == nil {
		c.responses.Add(1)
	}
}
