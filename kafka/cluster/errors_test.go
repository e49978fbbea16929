package cluster_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/cluster"
)

func TestATimeoutIsNoVerdict(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t)
	for code, unanswered := range map[*kerr.Error]bool{kerr.RequestTimedOut: true, kerr.PolicyViolation: false} {
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: code.Message, Err: code, Count: -1})
		err := client.CreateTopics(t.Context(), []cluster.TopicWrite{{Name: code.Message, Partitions: 1, ReplicationFactor: 1}}, cluster.ValidateOnly)[0]
		if cluster.Unanswered(err) != unanswered || cluster.Refused(err) == unanswered {
			t.Errorf("%s gives %#v", code.Message, err)
		}
	}
}
