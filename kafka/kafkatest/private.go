package kafkatest

import (
	"context"
	"crypto/rand"
	"math"
	"net/netip"
	"os/exec"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// Nothing is fenced, elected or dropped from an ISR unless the test asks for it. The metadata log has empty records, as by default.
const privateProperties = `
auto.create.topics.enable=false
auto.leader.rebalance.enable=false
broker.session.timeout.ms=3600000
replica.lag.time.max.ms=3600000
metadata.max.idle.interval.ms=500
`

// Private starts a Secured broker for this test alone, with further lines in its server.properties.
func Private(tb testing.TB, properties string) *Broker {
	tb.Helper()
	needBrokers(tb)
	_, benchmark := tb.(*testing.B)
	broker, err := start(Broker{profile: Secured, classpath: classpath(tb), fullSpeed: benchmark, extra: privateProperties + properties})
	if err != nil {
		tb.Fatalf("starting Kafka: %v", err)
	}
	tb.Cleanup(broker.stop)
	return broker
}

// DumpLog is kafka-dump-log.sh on files of a metadata log.
func (b *Broker) DumpLog(ctx context.Context, files string) *exec.Cmd {
	return b.java(ctx, "org.apache.kafka.tools.DumpLogSegments", "--cluster-metadata-decoder", "--files", files)
}

// Phantom is a broker that only the controller knows. It holds replicas at no cost, and never catches up with one.
type Phantom struct {
	id         int32
	epoch      int64
	controller *kgo.Broker
	disks      [][16]byte
}

// Phantom registers one with a Private broker's controller, in a rack, and lets it in. It advertises the real broker's address.
func (b *Broker) Phantom(tb testing.TB, id int32, rack string) *Phantom {
	tb.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.controller), kgo.SASL(plain.Auth{User: Admin, Pass: Password(Admin)}.AsMechanism()))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(client.Close)
	p := &Phantom{id: id, controller: client.SeedBrokers()[0], disks: [][16]byte{randomUUID()}}
	versions, err := (&kmsg.ApiVersionsRequest{ClientSoftwareName: "kafkatest", ClientSoftwareVersion: "1", NodeID: -1}).RequestWith(tb.Context(), p.controller)
	if err != nil {
		tb.Fatal(err)
	}
	request, address := kmsg.NewPtrBrokerRegistrationRequest(), netip.MustParseAddrPort(b.Address)
	request.BrokerID, request.ClusterID, request.IncarnationID, request.Rack, request.LogDirs = id, b.ClusterID, randomUUID(), &rack, p.disks
	request.Listeners = []kmsg.BrokerRegistrationRequestListener{{Name: "CLIENT", Host: address.Addr().String(), Port: address.Port(), SecurityProtocol: 2}}
	for _, feature := range versions.SupportedFeatures {
		request.Features = append(request.Features, kmsg.BrokerRegistrationRequestFeature{Name: feature.Name, MinSupportedVersion: feature.MinVersion, MaxSupportedVersion: feature.MaxVersion})
	}
	response, err := request.RequestWith(tb.Context(), p.controller)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		tb.Fatalf("registering broker %d: %v", id, err)
	}
	p.epoch = response.BrokerEpoch
	p.Fence(tb, false)
	return p
}

func randomUUID() (id [16]byte) {
	_, _ = rand.Read(id[:])
	return id
}

// Fence has the controller take the broker for down, or for up again.
func (p *Phantom) Fence(tb testing.TB, fenced bool) {
	tb.Helper()
	request := kmsg.NewPtrBrokerHeartbeatRequest()
	request.BrokerID, request.BrokerEpoch, request.CurrentMetadataOffset, request.WantFence = p.id, p.epoch, math.MaxInt32, fenced
	response, err := request.RequestWith(tb.Context(), p.controller)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil || response.IsFenced != fenced {
		tb.Fatalf("the heartbeat of broker %d: %v %+v", p.id, err, response)
	}
}

// Stop ends a Private broker early, and keeps its files and tools.
func (b *Broker) Stop() {
	b.process.Kill()
}
