package kafkatest

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Link is the network between a cluster and the clients whose ids start with ClientID. It is sound
// until a test breaks it, and again when the test ends.
type Link struct {
	ClientID string
	// Lost counts the answers that LoseAnswers has lost, and Held the requests that Hold has held.
	Lost, Held atomic.Int64

	tunnels sync.Map
	mu      sync.Mutex
	faults  faults
}

type faults struct {
	blackHole bool
	delay     time.Duration
	lose      map[kmsg.Key]int
	holds     map[kmsg.Key]chan struct{}
}

// Link takes charge of the connections of clients whose ids have a prefix, from their next request on.
// Broker 1 copies from the other as "broker-1-fetcher".
func (c *Cluster) Link(tb testing.TB, clientID string) *Link {
	link, p := &Link{ClientID: clientID}, c.proxy
	link.Heal()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = append(p.links, link)
	tb.Cleanup(func() {
		p.mu.Lock()
		p.links = slices.DeleteFunc(p.links, func(other *Link) bool { return other == link })
		p.mu.Unlock()
		link.Heal()
		link.Cut()
	})
	return link
}

func (p *proxy) attach(t *tunnel, clientID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, link := range p.links {
		if strings.HasPrefix(clientID, link.ClientID) {
			t.link.Store(link)
			link.tunnels.Store(t, nil)
			return
		}
	}
}

// Cut closes the connections that are open, and counts them.
func (l *Link) Cut() (count int) {
	for t := range l.tunnels.Range {
		t.(*tunnel).close()
		count++
	}
	return count
}

// BlackHole silences every connection for good, and so those made before Heal. None is closed.
func (l *Link) BlackHole() {
	l.change(func(f *faults) { f.blackHole = true })
	for t := range l.tunnels.Range {
		t.(*tunnel).dead.Store(true)
	}
}

// Delay makes each answer wait.
func (l *Link) Delay(delay time.Duration) {
	l.change(func(f *faults) { f.delay = delay })
}

// LoseAnswers lets the broker carry out the next requests of a kind, and cuts the connection in place of each answer.
func (l *Link) LoseAnswers(key kmsg.Key, count int) {
	l.change(func(f *faults) { f.lose[key] = count })
}

// Hold keeps requests of a kind from the broker until Heal, which delivers them however late it is.
func (l *Link) Hold(key kmsg.Key) {
	l.change(func(f *faults) {
		if f.holds[key] == nil {
			f.holds[key] = make(chan struct{})
		}
	})
}

// Heal ends every fault.
func (l *Link) Heal() {
	l.change(func(f *faults) {
		for _, hold := range f.holds {
			close(hold)
		}
		*f = faults{lose: map[kmsg.Key]int{}, holds: map[kmsg.Key]chan struct{}{}}
	})
}

func (l *Link) change(edit func(*faults)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit(&l.faults)
}

func (l *Link) onRequest(t *tunnel, key kmsg.Key, correlationID uint32) {
	l.mu.Lock()
	hold := l.faults.holds[key]
	if l.faults.blackHole {
		t.dead.Store(true)
	}
	if l.faults.lose[key] > 0 {
		t.doomed.Store(correlationID, key)
	}
	l.mu.Unlock()
	if hold != nil {
		l.Held.Add(1)
		<-hold
	}
}

// onAnswer says whether the answer gets through.
func (l *Link) onAnswer(t *tunnel, correlationID uint32) bool {
	key, doomed := t.doomed.LoadAndDelete(correlationID)
	l.mu.Lock()
	delay := l.faults.delay
	if doomed = doomed && l.faults.lose[key.(kmsg.Key)] > 0; doomed {
		l.faults.lose[key.(kmsg.Key)]--
		l.Lost.Add(1)
	}
	l.mu.Unlock()
	time.Sleep(delay)
	return !doomed
}
