package kafkatest

import (
	"testing"
	"time"
)

// keptIdle is how long shared brokers outlive their last test. Each takes 2% of a core meanwhile, and about 7 seconds to start again.
const keptIdle = 2 * time.Minute

// lease counts the tests that use some brokers.
type lease struct {
	holders int
	idle    *time.Timer
}

// hold keeps the brokers of a name until the test ends. The caller holds shared, and so does whoever calls stop.
func hold(tb testing.TB, name string, stop func()) {
	if _, benchmark := tb.(*testing.B); benchmark {
		return
	}
	l := shared.leases[name]
	if l == nil {
		l = &lease{}
		shared.leases[name] = l
	} else {
		l.idle.Stop()
	}
	l.idle = time.AfterFunc(keptIdle, func() {
		shared.Lock()
		defer shared.Unlock()
		if l.holders == 0 && shared.leases[name] == l {
			delete(shared.leases, name)
			stop()
		}
	})
	l.holders++
	tb.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		l.holders--
		l.idle.Reset(keptIdle)
	})
}
