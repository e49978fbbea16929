package cluster_test

import (
	"io"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAGroupOfAnotherTypeIsNotTakenForAbsent(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t, kfake.SeedTopics(1, "jobs"))
	join := kmsg.NewPtrShareGroupHeartbeatRequest()
	join.GroupID, join.MemberID, join.SubscribedTopicNames = "workers", "one", []string{"jobs"}
	if joined, err := join.RequestWith(t.Context(), plainClient(t, fake)); err != nil || joined.ErrorCode != 0 {
		t.Fatal(joined, err)
	}
	for name, members := range map[string]int{"workers": 1, "nobody": 0} {
		if group, err := client.Group(t.Context(), name); err != nil || group.Exists != (members > 0) || len(group.Members) != members {
			t.Errorf("%s is %+v, %v", name, group, err)
		}
	}
}

func TestAGroupIsReadAgainIfTheConnectionToItsCoordinatorBreaks(t *testing.T) {
	t.Parallel()
	fake, client := surveyedFake(t)
	for _, breaks := range []bool{false, true} {
		if breaks {
			fake.ControlKey(kmsg.DescribeGroups.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, io.EOF, true })
		}
		if group, err := client.Group(t.Context(), "nobody"); err != nil || group.Exists {
			t.Errorf("got %+v, %v", group, err)
		}
	}
}
