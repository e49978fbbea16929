package config_test

import (
	"strings"
	"testing"
)

func TestReplicationThrottle(t *testing.T) {
	got, err := load(t, withOwnLogin+"  replication_throttle: none\nreplication_throttle: 20 MB/s")
	if err != nil || *got.Throttle != 20_000_000 || *got.Clusters[0].Throttle != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := load(t, withOwnLogin+"  replication_throttle: 50"); err == nil || !strings.Contains(err.Error(), `k.yaml:9:25: in replication_throttle, "50" is no throttle`) {
		t.Errorf("got %v", err)
	}
}
