package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kastellan/kafka/kafkatest"
)

var (
	scaleTeams   = flag.Int("teams", 100, "the size of BenchmarkScale: each team has 100 topics, 500 bindings, 10 revisions and 10,000 audit entries")
	scalePeople  = flag.Int("people", 20, "how many ask at once in BenchmarkScale")
	scaleEstates = flag.String("estates", "", "a folder in which BenchmarkScale keeps its databases for the next run")
)

// BenchmarkScale runs the real binary on a large estate. Each person makes b.N requests. docs/performance.md has the method and the figures.
func BenchmarkScale(b *testing.B) {
	e := estate(*scaleTeams)
	c := e.open(b)
	b.Run("started", c.reportMemory)
	var baseline time.Duration
	for _, page := range e.pages() {
		b.Run(page.name, func(b *testing.B) {
			c.visit(b, page)
			p95 := c.crowd(b, func(*rand.Rand) time.Duration { return c.visit(b, page) })
			if page.name == "empty" {
				baseline = p95
			} else if baseline > 0 {
				b.ReportMetric(float64(p95)/float64(baseline), "of-empty")
			}
		})
	}
	b.Run("browsing", func(b *testing.B) {
		pages := e.pages()
		c.crowd(b, func(dice *rand.Rand) time.Duration {
			time.Sleep(time.Duration(dice.Int64N(int64(2 * time.Second))))
			return c.visit(b, pages[dice.IntN(len(pages))])
		})
	})
	b.Run("after-pages", c.reportMemory)
	b.Run("plan-of-a-team", func(b *testing.B) {
		c.plan(b, "team-007", declare(topicsOf(7, 0, teamTopics), fiveOperations), teamTopic(7, 0))
	})
	b.Run("plan-of-all", func(b *testing.B) {
		var all []string
		for team := range int(e) {
			all = append(all, topicsOf(team, 0, teamTopics)...)
		}
		c.plan(b, "everything", declare(all, fiveOperations), teamTopic(int(e)-1, 0))
	})
	b.Run("between-plans", c.reportMemory)
}

// loadedConsole is the real binary on an estate, with its people signed in.
type loadedConsole struct {
	meter
	url, token string
	browsers   map[string]*http.Client
}

func (e estate) open(b *testing.B) *loadedConsole {
	b.Helper()
	dir := filepath.Join(cmp.Or(*scaleEstates, b.TempDir()), fmt.Sprint("teams-", e))
	configuration := filepath.Join(dir, "kastellan.yaml")
	// The configuration is written last, so it marks a whole database.
	if _, err := os.Stat(configuration); errors.Is(err, os.ErrNotExist) {
		e.writeHistory(b.Context(), filepath.Join(dir, "data"))
	}
	text := fmt.Sprintf("listen: 127.0.0.1:0\nclusters: [{name: prod, properties: {bootstrap.servers: '%s'}}]\n", e.startCluster(b))
	must(0, os.WriteFile(configuration, []byte(text), 0o600))
	token := must(exec.CommandContext(b.Context(), "kastellan", "token", "create", "ops", "--config", configuration).Output())
	process := kafkatest.Spawn(b, exec.CommandContext(b.Context(), "kastellan", "serve", "--config", configuration))
	c := &loadedConsole{meter: meter(process.Pid), token: strings.TrimSpace(string(token)), browsers: map[string]*http.Client{}}
	kafkatest.Await(b, func() error {
		if c.url = regexp.MustCompile(`http://\S+`).FindString(process.Output()); c.url == "" {
			return errors.New("the console hasn't started")
		}
		return nil
	})
	for _, name := range []string{"ops", "teammate", "newcomer"} {
		c.browsers[name] = &http.Client{Jar: must(cookiejar.New(nil)), Transport: &http.Transport{MaxIdleConnsPerHost: *scalePeople}}
		c.send(b, name, http.MethodPost, "/login", url.Values{"name": {name}, "password": {foundersPassword}}.Encode(), "Inbox")
	}
	// The first start indexes the history.
	c.awaitRest()
	return c
}

// send fails unless the answer has the wanted text.
func (c *loadedConsole) send(b *testing.B, as, method, path, body, want string) time.Duration {
	b.Helper()
	request := must(http.NewRequestWithContext(b.Context(), method, c.url+path, strings.NewReader(body)))
	if strings.HasPrefix(path, "/api/") {
		request.Header.Set("Authorization", "Bearer "+c.token)
	} else if body != "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	var answer strings.Builder
	began := time.Now()
	response := must(c.browsers[as].Do(request)) //nolint:bodyclose // It is closed on the next line.
	defer response.Body.Close()
	must(io.Copy(&answer, response.Body))
	took := time.Since(began)
	if text := answer.String(); response.StatusCode != http.StatusOK || !strings.Contains(text, want) {
		b.Errorf("%s: %s, and no %s in %.1500s", path, response.Status, want, text[max(0, strings.Index(text, "<main")):])
	}
	return took
}

func (c *loadedConsole) visit(b *testing.B, page scalePage) time.Duration {
	b.Helper()
	return c.send(b, page.as, http.MethodGet, page.path, "", page.want)
}

// crowd has everyone make their requests at once, and reports the 95th percentile and the console's CPU time for each.
func (c *loadedConsole) crowd(b *testing.B, request func(*rand.Rand) time.Duration) time.Duration {
	b.Helper()
	took, before := make([]time.Duration, *scalePeople*b.N), c.cpu()
	var people sync.WaitGroup
	for person := range *scalePeople {
		people.Go(func() {
			dice := rand.New(rand.NewPCG(1, uint64(person)))
			for i := 0; i < b.N && !b.Failed(); i++ {
				took[person*b.N+i] = request(dice)
			}
		})
	}
	people.Wait()
	slices.Sort(took)
	p95 := took[len(took)*95/100]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(p95.Seconds()*1000, "p95-ms")
	b.ReportMetric((c.cpu()-before).Seconds()*1000/float64(len(took)), "cpu-ms")
	return p95
}

// plan reports the median of three plans of a text.
func (c *loadedConsole) plan(b *testing.B, spec, text, want string) {
	b.Helper()
	var took []time.Duration
	before := c.cpu()
	for b.Loop() {
		for len(took) < 3 {
			took = append(took, c.send(b, "ops", http.MethodPost, "/api/v1/plans", fmt.Sprintf(`{"spec": %q, "cluster": "prod", "text": %q}`, spec, text), want))
		}
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[1].Seconds()*1000, "ms")
	b.ReportMetric((c.cpu()-before).Seconds()*1000/3, "cpu-ms")
}

// reportMemory looks once a second for half a minute, which takes in the background reads.
func (c *loadedConsole) reportMemory(b *testing.B) {
	b.Helper()
	c.awaitRest()
	var resident []float64
	for b.Loop() {
		for len(resident) < 30 {
			resident = append(resident, c.mebibytes("VmRSS"))
			time.Sleep(time.Second)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(resident), "most-MiB")
	b.ReportMetric(resident[len(resident)-1], "last-MiB")
	b.ReportMetric(c.mebibytes("VmHWM"), "peak-ever-MiB")
}
