// Package metrics reports on one process, a console or a worker: at /metrics, and in CSV files. It adds
// the series that Brooklin has behind Prometheus's JMX exporter, measured on the process's own engine.
package metrics

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

// Role is what the process is. The console stands where Brooklin's leader did.
type Role int

// A Worker runs streams for the Console, which may run some itself.
const (
	Worker Role = iota
	Console
)

// sampleEvery is how often the moving averages are brought up to date when nobody reads them.
const sampleEvery = 5 * time.Second

// Reporter is safe for concurrent use.
type Reporter struct {
	activity func() mirror.Activity
	role     Role
	settings config.Metrics
	log      *slog.Logger

	// mu is held from reading the engine until the rates have that reading, so they get them in order.
	mu      sync.Mutex
	meters  history[name, meter]
	windows history[consumerKey, window]
	machine machine
}

// New makes the reporter of an engine that hasn't started any stream yet. The engine is nil in a console that runs none.
func New(engine *mirror.Engine, role Role, settings config.Metrics, log *slog.Logger) *Reporter {
	if engine == nil {
		return newReporter(func() mirror.Activity { return mirror.Activity{} }, role, settings, log, time.Now())
	}
	return newReporter(engine.Activity, role, settings, log, time.Now())
}

func newReporter(activity func() mirror.Activity, role Role, settings config.Metrics, log *slog.Logger, now time.Time) *Reporter {
	r := &Reporter{activity: activity, role: role, settings: settings, log: log, machine: machine{root: "/"}}
	r.read(now)
	return r
}

// Run keeps the averages moving between scrapes, and writes the CSV files if they are configured, until ctx ends.
func (r *Reporter) Run(ctx context.Context) {
	var files sync.WaitGroup
	defer files.Wait()
	if r.settings.CSV.Dir != "" {
		// It has its own goroutine, since a disk can hang.
		csv := csvReporter{CSVReporter: r.settings.CSV, log: r.log}
		files.Go(func() { repeat(ctx, csv.Every, func() { csv.report(r.readNow()) }) })
	}
	repeat(ctx, sampleEvery, func() { r.readNow() })
}

func repeat(ctx context.Context, every time.Duration, work func()) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for ctx.Err() == nil {
		work()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// reading is all that is measured at one time.
type reading struct {
	at       time.Time
	brooklin []measure
	others   []prometheus.Metric
}

func (r *Reporter) readNow() reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read(time.Now())
}

func (r *Reporter) read(now time.Time) reading {
	activity := r.activity()
	return reading{now, r.brooklin(activity, now), append(r.consumers(activity, now), r.machine.read(now)...)}
}

func (now reading) collect(metrics chan<- prometheus.Metric) {
	for _, m := range now.brooklin {
		metrics <- m.exported()
	}
	for _, metric := range now.others {
		metrics <- metric
	}
}

// Handler answers scrapes, with the series of the native collectors too. It asks for the configured token.
func (r *Reporter) Handler(native ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(unlisted(func(metrics chan<- prometheus.Metric) { r.readNow().collect(metrics) }))
	registry.MustRegister(native...)
	// It may need no login, so it can't be made to do much at once.
	series := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, ErrorLog: slog.NewLogLogger(r.log.Handler(), slog.LevelError)})
	if r.settings.Token == "" {
		return series
	}
	want := sha256.Sum256([]byte(r.settings.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
		if got := sha256.Sum256([]byte(strings.TrimSpace(token))); !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `send the configuration's metrics.token as "Authorization: Bearer TOKEN"`, http.StatusUnauthorized)
			return
		}
		series.ServeHTTP(w, request)
	})
}

// unlisted is a collector whose series come and go with the streams.
type unlisted func(chan<- prometheus.Metric)

func (unlisted) Describe(chan<- *prometheus.Desc) {}

func (collect unlisted) Collect(metrics chan<- prometheus.Metric) { collect(metrics) }
