package kafka

import "testing"

func TestAPartitionsHealth(t *testing.T) {
	three := []int32{1, 2, 3}
	for name, c := range map[string]struct {
		partition Partition
		minimum   Fact[int]
		want      Health
	}{
		"whole":                   {Partition{Replicas: three, InSync: three}, Known(2), Health{}},
		"whole, below a high one": {Partition{Replicas: three[:1], InSync: three[:1]}, Known(2), Health{}},
		"one behind":              {Partition{Replicas: three, InSync: three[:2]}, Known(2), Health{UnderReplicated: 1}},
		"one joining":             {Partition{Replicas: three, InSync: three[:2], Joining: three[2:]}, Known(2), Health{}},
		"two behind":              {Partition{Replicas: three, InSync: three[:1]}, Known(2), Health{UnderReplicated: 1, UnderMinimum: 1}},
		"minimum unknown":         {Partition{Replicas: three, InSync: three[:1]}, Fact[int]{}, Health{UnderReplicated: 1, Unjudged: 1}},
		"no leader":               {Partition{Leader: NoLeader, Replicas: three}, Fact[int]{}, Health{UnderReplicated: 1, UnderMinimum: 1, Offline: 1}},
	} {
		c.want.Partitions = 1
		if got := c.partition.Health(c.minimum); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestSourceOfUndoesCopyOf(t *testing.T) {
	for _, s := range []Stream{{Topics: []string{"a"}}, {Topics: []string{"a"}, Rename: "b"}, {Topics: []string{"a", "c"}, Prefix: "dc."}, {Pattern: "[ac]", Prefix: "dc."}} {
		if topic, copies := s.SourceOf(s.CopyOf("a")); topic != "a" || !copies {
			t.Errorf("%+v: %q, %t", s, topic, copies)
		}
		for _, other := range []string{"dc.b", "c"} {
			if _, copies := s.SourceOf(other); copies {
				t.Errorf("%+v writes %s", s, other)
			}
		}
	}
}
