package cluster_test

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
)

func TestMain(m *testing.M) { kafkatest.Run(m) }

func login(address, mechanism, user, password string) map[string]string {
	return map[string]string{
		"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT",
		"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": password,
	}
}

func TestEachMechanismLogsInWithBothClients(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	name := kafkatest.Prefix() + "orders"
	broker.Run(t, kafkatest.TopicsTool, "--create", "--topic", name, "--partitions", "3", "--config", "retention.ms=315576000000")
	described := broker.Topics(t, name)[name]
	for mechanism, user := range map[string]string{conn.Plain: kafkatest.Admin, conn.ScramSHA256: kafkatest.Scram, conn.ScramSHA512: kafkatest.Scram} {
		client := kafkatest.Open(t, login(broker.Address, mechanism, user, kafkatest.Password(user)))
		state, err := client.Read(t.Context(), kafka.Scope{Topics: []string{name}, ACLs: true})
		if err != nil {
			t.Fatalf("%s: %v", mechanism, err)
		}
		topic := state.Topics[name]
		if topic.ID != described.ID || topic.Partitions != 3 || len(topic.Overrides) != 1 || topic.Overrides["retention.ms"] != "315576000000" {
			t.Errorf("%s: read %+v, but Kafka's tool says %+v", mechanism, topic, described)
		}
		if state.ClusterID != broker.ClusterID || state.ACLAccess != kafka.ACLsListed || state.MayBeOpen || state.DefaultReplicationFactor != 1 {
			t.Errorf("%s: read %+v", mechanism, state)
		}
		for config := range topic.Inherited {
			if kafka.TypeOfConfig(config) == kafka.ConfigUnknown {
				t.Errorf("the broker has the topic config %s, and kastellan doesn't know its type", config)
			}
		}
	}
}

func TestFailuresAreToldApart(t *testing.T) {
	secured, plain := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Shared(t, kafkatest.NoAuthorizer)
	closed, err := kafkatest.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for name, c := range map[string]struct {
		properties map[string]string
		status     kafka.Status
		message    string
	}{
		"nothing listens":      {map[string]string{"bootstrap.servers": closed}, kafka.Unreachable, "refused the connection"},
		"nothing answers":      {map[string]string{"bootstrap.servers": silent.Addr().String(), "request.timeout.ms": "1000"}, kafka.Unreachable, "didn't answer"},
		"wrong PLAIN password": {login(secured.Address, conn.Plain, kafkatest.Admin, "hunter2"), kafka.WrongPassword, "password of admin"},
		"wrong SCRAM password": {login(secured.Address, conn.ScramSHA256, kafkatest.Scram, "hunter2"), kafka.WrongPassword, "password of scram"},
		"no login":             {map[string]string{"bootstrap.servers": secured.Address}, kafka.WrongProtocol, "wants a SASL login"},
		"needless login":       {login(plain.Address, conn.Plain, "a", "hunter2"), kafka.WrongProtocol, "takes no login"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := kafkatest.Open(t, c.properties).Read(t.Context(), kafka.Scope{Topics: []string{"a"}})
			var failure *conn.Failure
			if !errors.As(err, &failure) || failure.Status != c.status || !strings.Contains(err.Error(), c.message) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %#v: %v", failure, err)
			}
		})
	}
}

func TestWhatCannotBeSeenIsNotAbsent(t *testing.T) {
	secured := kafkatest.Shared(t, kafkatest.Secured)
	name := kafkatest.Prefix() + "hidden"
	scope := kafka.Scope{Topics: []string{name}, ACLs: true}

	state, err := kafkatest.Open(t, secured.Properties(kafkatest.Limited)).Read(t.Context(), scope)
	if err != nil || state.ACLAccess != kafka.ACLsDenied || !state.Denied[name] || state.Absent[name] {
		t.Errorf("a login with no rights read %+v, %v", state, err)
	}
	state, err = kafkatest.Open(t, kafkatest.Shared(t, kafkatest.NoAuthorizer).Properties("")).Read(t.Context(), scope)
	if err != nil || state.ACLAccess != kafka.ACLsNoAuthorizer || !state.Absent[name] {
		t.Errorf("with no authorizer, read %+v, %v", state, err)
	}
}

func fake(t *testing.T) *embedded.Cluster {
	t.Helper()
	c, err := embedded.Start(1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	if err := c.CreateTopic("orders", 1, nil); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAPartialReadIsAnError(t *testing.T) {
	for _, fault := range []kfake.Fault{
		{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Resource: "orders"},
		{Keys: []kmsg.Key{kmsg.DescribeACLs}, TopLevel: true},
		{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "orders"},
	} {
		c := fake(t)
		fault.Err, fault.Count = kerr.UnknownServerError, -1
		c.Fault(fault)
		if state, err := kafkatest.Open(t, c.Properties()).Read(t.Context(), kafka.Scope{Topics: []string{"orders"}, ACLs: true}); err == nil {
			t.Errorf("with %v failing, read %+v", fault.Keys[0], state)
		}
	}
}

func TestATopicThatOneBrokerDoesNotKnowYetIsReadAgain(t *testing.T) {
	c := fake(t)
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Resource: "orders", Err: kerr.UnknownTopicOrPartition, Count: 2})
	state, err := kafkatest.Open(t, c.Properties()).Read(t.Context(), kafka.Scope{Topics: []string{"orders"}})
	if err != nil || state.Topics["orders"].Overrides == nil {
		t.Errorf("read %+v, %v", state, err)
	}
}

func TestAReassignmentIsNotAnotherReplicationFactor(t *testing.T) {
	c := fake(t)
	address := netip.MustParseAddrPort(c.ListenAddrs()[0])
	client := kafkatest.Open(t, c.Properties())
	probed, err := client.Probe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.ClusterID, response.ControllerID = &probed.ClusterID, 0
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: address.Addr().String(), Port: int32(address.Port())}}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), Partitions: []kmsg.MetadataResponseTopicPartition{
			{Replicas: []int32{2, 0, 1}, ISR: []int32{0, 1}},
		}}}
		return response, nil, true
	})
	c.ControlKey(int16(kmsg.ListPartitionReassignments), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ListPartitionReassignmentsResponse)
		response.Topics = []kmsg.ListPartitionReassignmentsResponseTopic{{Topic: "orders", Partitions: []kmsg.ListPartitionReassignmentsResponseTopicPartition{
			{Replicas: []int32{2, 0, 1}, AddingReplicas: []int32{2}, RemovingReplicas: []int32{1}},
		}}}
		return response, nil, true
	})
	state, err := client.Read(t.Context(), kafka.Scope{})
	if err != nil || state.Topics["orders"].ReplicationFactor != 2 || state.Topics["orders"].MostReplicas != 2 || !state.Topics["orders"].Reassigning {
		t.Errorf("read %+v, %v", state, err)
	}
}

func TestARequestThatHangsIsMadeAgain(t *testing.T) {
	c := fake(t)
	c.ControlKey(int16(kmsg.DescribeACLs), func(kmsg.Request) (kmsg.Response, error, bool) {
		// Handled with no response: the client never hears back.
		return nil, nil, true
	})
	properties := c.Properties()
	properties["request.timeout.ms"] = "9000"
	if state, err := kafkatest.Open(t, properties).Read(t.Context(), kafka.Scope{ACLs: true}); err != nil || state.ACLAccess != kafka.ACLsListed {
		t.Errorf("read %+v, %v", state, err)
	}
}
