package cluster_test

import (
	"reflect"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
)

func TestWhatABrokerTellsOfItsAuthorizer(t *testing.T) {
	const standard = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
	hiddenUsers := kafka.Setting[[]string]{Hidden: true}
	for name, c := range map[string]struct {
		profile   kafkatest.Profile
		user      string
		want      kafka.Authorizer
		mayBeOpen bool
	}{
		"a key is hidden or left out": {kafkatest.Secured, kafkatest.Admin, kafka.Authorizer{Class: standard, SuperUsers: hiddenUsers, AllowEveryone: kafka.Setting[bool]{From: kafka.FromBroker}}, false},
		"a refusal tells nothing":     {kafkatest.Secured, kafkatest.Limited, kafka.Authorizer{}, true},
		"no authorizer":               {kafkatest.NoAuthorizer, "", kafka.Authorizer{}, false},
	} {
		state, err := kafkatest.Open(t, kafkatest.Shared(t, c.profile).Properties(c.user)).Read(t.Context(), kafka.Scope{})
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(state.Authorizer, c.want) || state.MayBeOpen != c.mayBeOpen {
			t.Errorf("%s: read %+v, and MayBeOpen is %t", name, state.Authorizer, state.MayBeOpen)
		}
	}
}

func TestARangeOfHostsIsPlainTextToKafka43(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	topic := kafkatest.Prefix() + "ranged"
	broker.Run(t, kafkatest.ACLsTool, "--add", "--allow-principal", "User:"+kafkatest.Limited, "--allow-host", "127.0.0.0/8", "--operation", "all", "--topic", topic)
	scope := kafka.Scope{Topics: []string{topic}, ACLs: true}
	state, err := kafkatest.Open(t, broker.Properties(kafkatest.Admin)).Read(t.Context(), scope)
	if err != nil || state.Authorizer.HostRanges != (kafka.Setting[bool]{From: kafka.FromBroker}) {
		t.Fatalf("read %+v, %v", state, err)
	}
	if state, err = kafkatest.Open(t, broker.Properties(kafkatest.Limited)).Read(t.Context(), scope); err != nil || !state.Denied[topic] {
		t.Errorf("a client inside the range read %+v, %v", state, err)
	}
}
