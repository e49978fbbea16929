package metrics

import (
	"math"
	"time"
)

// history keeps a value for each series from one reading to the next, and drops those that a reading leaves out.
type history[K comparable, V any] struct {
	at         time.Time
	last, next map[K]V
}

// of gives a series' value from the last reading. One that wasn't there has begun since, so it was fresh then.
func (h *history[K, V]) of(key K, fresh func(at time.Time) V) V {
	if value, known := h.last[key]; known {
		return value
	}
	return fresh(h.at)
}

func (h *history[K, V]) begin(now time.Time) {
	if h.next = make(map[K]V, len(h.last)); h.at.IsZero() {
		h.at = now
	}
}

func (h *history[K, V]) end(now time.Time) { h.at, h.last, h.next = now, h.next, nil }

// A meter has exponential moving averages over these spans, as Brooklin's do.
const (
	oneMinute = iota
	fiveMinutes
	fifteenMinutes
)

var spans = [...]time.Duration{oneMinute: time.Minute, fiveMinutes: 5 * time.Minute, fifteenMinutes: 15 * time.Minute}

// meter turns readings of a total, at any intervals, into rates a second.
type meter struct {
	began, at time.Time
	count     int64
	averages  [len(spans)]float64
}

func newMeter(at time.Time) meter { return meter{began: at, at: at} }

// weight is the part of a moving average that comes from the latest stretch of time.
func weight(stretch, span time.Duration) float64 {
	return -math.Expm1(-float64(stretch) / float64(span))
}

func (m *meter) observe(now time.Time, count int64) {
	stretch := now.Sub(m.at)
	if stretch <= 0 {
		return
	}
	rate := float64(max(count-m.count, 0)) / stretch.Seconds()
	for i, span := range spans {
		m.averages[i] += weight(stretch, span) * (rate - m.averages[i])
	}
	m.at, m.count = now, count
}

// rate averages only over the time that the meter has run, so a steady rate reads true from the start.
func (m meter) rate(span int) float64 {
	if !m.at.After(m.began) {
		return 0
	}
	return m.averages[span] / weight(m.at.Sub(m.began), spans[span])
}

func (m meter) mean() float64 {
	if !m.at.After(m.began) {
		return 0
	}
	return float64(m.count) / m.at.Sub(m.began).Seconds()
}

// windowSpan is the default metrics.sample.window.ms of Kafka's Java clients.
const windowSpan = 30 * time.Second

// window gives a total's rate over the last one or two spans, as those clients do. Unlike a moving average, it gets back to 0.
type window struct{ older, newer mark }

type mark struct {
	at    time.Time
	count int64
}

func newWindow(at time.Time) window { return window{mark{at: at}, mark{at: at}} }

func (w *window) observe(now time.Time, count int64) (rate float64) {
	if now.Sub(w.newer.at) >= windowSpan {
		w.older, w.newer = w.newer, mark{now, count}
	}
	return float64(max(count-w.older.count, 0)) / max(now.Sub(w.older.at), windowSpan).Seconds()
}
