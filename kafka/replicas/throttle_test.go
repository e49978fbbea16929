package replicas_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"kastellan/kafka/replicas"
)

func TestRates(t *testing.T) {
	for text, want := range map[string]int64{"50MB": 50e6, " 50 MB/s ": 50e6, "512 KiB/s": 512 << 10, "1.5 GB": 15e8, "1048577": 1048577, "1kB": 1000, "None": 0} {
		if got, err := replicas.ParseRate(text); got != want || err != nil {
			t.Errorf("%q is %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "50", "-5 MB", "1,5 MB", "100 Mb/s", "50 MB/h", "2000 GB", "99999999999999999999999"} {
		if got, err := replicas.ParseRate(text); err == nil {
			t.Errorf("%q is taken for %d", text, got)
		}
	}
}

func FuzzParseRate(f *testing.F) {
	f.Add("1.5 MiB/s")
	f.Add("none")
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := replicas.ParseRate(text)
		if err != nil {
			return
		}
		if again, err := replicas.ParseRate(replicas.RateText(rate)); again != rate || err != nil || replicas.CheckRate(rate) != nil {
			t.Errorf("%q is %d, which reads back as %d, %v", text, rate, again, err)
		}
	})
}

func TestOnlyWhatIsCopiedIsThrottledAndTheLowestRateHolds(t *testing.T) {
	got := replicas.Throttles{}
	got.Add([]replicas.Move{{Topic: "a", Shifts: []replicas.Shift{{Partition: 0, From: []int32{1}, To: []int32{1, 2}}, {Partition: 1, From: []int32{4, 5, 6}, To: []int32{4, 5}}}}}, 2000)
	got.Add([]replicas.Move{{Topic: "b", Shifts: []replicas.Shift{{Partition: 7, From: []int32{2}, To: []int32{2, 3}}}}}, 5000)
	got.Add([]replicas.Move{{Topic: "ended", Ended: true, Shifts: []replicas.Shift{{Partition: 0, From: []int32{1}, To: []int32{1, 9}}}}}, 1000)
	got.Add([]replicas.Move{{Topic: "free", Shifts: []replicas.Shift{{Partition: 0, From: []int32{1}, To: []int32{1, 9}}}}}, replicas.Unthrottled)
	want := replicas.Throttles{
		{Topic: "a", Name: replicas.LeaderReplicas}: "0:1", {Topic: "a", Name: replicas.FollowerReplicas}: "0:2",
		{Topic: "b", Name: replicas.LeaderReplicas}: "7:2", {Topic: "b", Name: replicas.FollowerReplicas}: "7:3",
	}
	for broker, rate := range map[int32]string{1: "2000", 2: "2000", 3: "5000"} {
		want[replicas.Setting{Broker: broker, Name: replicas.LeaderRate}], want[replicas.Setting{Broker: broker, Name: replicas.FollowerRate}] = rate, rate
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestWhatIsSentAndWhatIsPutBack(t *testing.T) {
	long := strings.Repeat("1000:1,", 5000) + "0:1"
	for _, c := range []struct{ topic, before, wanted, sent, later, restored string }{
		{"", "", "5", "5", "5", ""},
		{"", "9", "5", "5", "5", "9"},
		{"", "9", "5", "5", "9", "9"},
		{"", "9", "5", "5", "7", "7"},
		{"", "9", "5", "5", "", ""},
		{"t", "", "0:1", "0:1", "0:1", ""},
		{"t", "0:1,3:3", "0:1,1:2", "0:1,3:3,1:2", "0:1,3:3,1:2", "0:1,3:3"},
		{"t", "0:1", "0:1,1:2", "0:1,1:2", "0:1,1:2,8:8", "0:1,8:8"},
		{"t", "*", "0:1", "*", "*", "*"},
		{"t", "", "0:1", "0:1", "*", "*"},
		{"t", "3:3", long, "*", "*", "3:3"},
	} {
		held := replicas.Held{Setting: replicas.Setting{Topic: c.topic}}.Want(c.wanted, c.before)
		// A crash may have it wanted again, before or after the write.
		for _, h := range []replicas.Held{held, held.Want(c.wanted, c.before), held.Want(c.wanted, c.sent)} {
			if h.Value() != c.sent || h.Restored(c.later) != c.restored {
				t.Errorf("over %q, %.20q is sent as %.20q, and %q is put back as %q", c.before, c.wanted, h.Value(), c.later, h.Restored(c.later))
			}
		}
	}
}

func TestAMoveIsStalledWhenItGetsNowhere(t *testing.T) {
	var watch replicas.Watch
	start := time.Now()
	for _, c := range []struct {
		minute        int
		bytes, copied int64
		down          []int32
		want          string
	}{
		{0, 100, 0, nil, ""},
		{5, 100, 10, nil, ""},
		{6, 150, 40, nil, ""},
		{8, 200, 100, nil, "hasn't shrunk for about 3 minutes"},
		{9, 200, 200, nil, ""},
		{12, 200, 200, nil, "no partition has finished"},
		{13, 200, 200, []int32{3}, "waits for broker 3"},
	} {
		progress := replicas.Progress{Sized: true, Bytes: c.bytes, BytesCopied: c.copied, Down: c.down}
		if got := watch.Stalled(progress, start.Add(time.Duration(c.minute)*time.Minute)); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("at minute %d: %q, want %q", c.minute, got, c.want)
		}
	}
}

func TestGoingBackIsRefusedWhileOnlyNewReplicasAreInSync(t *testing.T) {
	shift := replicas.Shift{From: []int32{1}, To: []int32{1, 2, 3}}
	l := replicas.Layout{Topics: map[string]replicas.Topic{"t": {Partitions: []replicas.Partition{{Leader: 2, Replicas: shift.To, InSync: []int32{2}, Target: shift.To}}}}}
	if l.MayCancel(replicas.Move{Topic: "t"}, shift) {
		t.Error("it may be cancelled")
	}
}
