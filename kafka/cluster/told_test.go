package cluster

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Apache Kafka hides both values, so these answers are made up.
func TestValuesThatAServerTellsAreReadAsKafkaReadsThem(t *testing.T) {
	for i, value := range []string{"true", " TRUE\t", "false", "yes", ""} {
		want := i < 2
		var a kafka.Authorizer
		readAuthorizer(&a, []kmsg.DescribeConfigsResponseResourceConfig{
			{Name: allowEveryone, Value: &value}, {Name: superUsers, Value: new("User:b ;; User:CN=a,O=c;")},
		})
		if a.AllowEveryone != (kafka.Setting[bool]{Value: want, From: kafka.FromBroker}) || !slices.Equal(a.SuperUsers.Value, []string{"User:CN=a,O=c", "User:b"}) {
			t.Errorf("%q gives %+v", value, a)
		}
	}
	var a kafka.Authorizer
	readAuthorizer(&a, []kmsg.DescribeConfigsResponseResourceConfig{{Name: superUsers, Value: new("****"), IsSensitive: true}})
	if !a.SuperUsers.Hidden || a.SuperUsers.From != kafka.Assumed || a.AllowEveryone.From != kafka.Assumed {
		t.Errorf("a server that masks one key, and names no authorizer, gives %+v", a)
	}
}
