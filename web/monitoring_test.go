package web

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.yaml.in/yaml/v3"

	"kastellan/handlers/metrics"
	"kastellan/handlers/worker"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
	"kastellan/store/config"
)

const (
	alertsFile    = "../examples/prometheus-alerts.yaml"
	alertTests    = "../examples/prometheus-alerts.test.yaml"
	dashboardFile = "../examples/grafana-dashboard.json"
)

type ruleFile struct{ Groups []ruleGroup }

type ruleGroup struct {
	Name  string
	Rules []rule
}

type rule struct{ Alert, Expr string }

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), kafkatest.Need(t, "promtool"), args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

func alertRules(t *testing.T) (rules []rule) {
	var file ruleFile
	if err := yaml.Unmarshal(must(os.ReadFile(alertsFile)), &file); err != nil {
		t.Fatal(err)
	}
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// dashboardQueries fills in the variables as Grafana does for All. One that the dashboard doesn't define stays, and fails.
func dashboardQueries(t *testing.T) (queries []rule) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Query, AllValue string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	if err := json.Unmarshal(must(os.ReadFile(dashboardFile)), &dashboard); err != nil {
		t.Fatal(err)
	}
	values := []string{"$__rate_interval", "1m"}
	for _, variable := range dashboard.Templating.List {
		if values = append(values, "$"+variable.Name, variable.AllValue); labelValues.MatchString(variable.Query) {
			queries = append(queries, rule{variable.Name, labelValues.ReplaceAllString(variable.Query, "count by ($2) ($1)")})
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, rule{panel.Title, target.Expr})
		}
	}
	for i, query := range queries {
		if queries[i].Expr = strings.NewReplacer(values...).Replace(query.Expr); strings.Contains(queries[i].Expr, "$") {
			t.Errorf("%s has an unknown variable: %s", query.Alert, query.Expr)
		}
	}
	return queries
}

func TestPromtoolAcceptsTheAlertsAndTheDashboard(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "rules", alertsFile)
	promtool(t, "test", "rules", alertTests)
	cases := string(must(os.ReadFile(alertTests)))
	for _, alert := range alertRules(t) {
		if !strings.Contains(cases, "- alertname: "+alert.Alert+"\n") {
			t.Errorf("%s has no case in which it fires", alert.Alert)
		}
	}
	// promtool has no command that only parses a query, so each becomes a rule.
	queries := dashboardQueries(t)
	for i := range queries {
		queries[i].Alert = fmt.Sprint("Query", i)
	}
	path := filepath.Join(t.TempDir(), "dashboard.yaml")
	if err := os.WriteFile(path, must(yaml.Marshal(ruleFile{[]ruleGroup{{"dashboard", queries}}})), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "check", "rules", path)
}

var (
	// Of the words outside braces, only series and functions have underscores.
	selector = regexp.MustCompile(`\b([a-zA-Z]+_\w+)(\(|\{[^}]*\})?`)
	matcher  = regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
	grouping = regexp.MustCompile(`\b(?:by|without|on|ignoring) \(([^)]*)\)`)
)

// lacking is what a query names and a scrape doesn't have: a series, a label, or a label's value.
func lacking(query, scrape string) (lacks []string) {
	// Prometheus adds these.
	named := `{job="", instance=""}`
	for _, found := range selector.FindAllStringSubmatch(query, -1) {
		if found[2] == "(" {
			continue
		}
		lines := strings.Join(regexp.MustCompile(`(?m)^`+found[1]+`[{ ].*$`).FindAllString(scrape, -1), "\n")
		if named += lines; lines == "" {
			lacks = append(lacks, found[1])
		}
		for _, label := range matcher.FindAllStringSubmatch(found[2], -1) {
			for value := range strings.SplitSeq(label[2], "|") {
				if pair := label[1] + `="` + value + `"`; label[1] != "job" && !regexp.MustCompile(`[{,]`+pair).MatchString(lines) {
					lacks = append(lacks, found[1]+"{"+pair+"}")
				}
			}
		}
	}
	for _, found := range grouping.FindAllStringSubmatch(query, -1) {
		for label := range strings.SplitSeq(found[1], ", ") {
			if !regexp.MustCompile(`\b` + label + `="`).MatchString(named) {
				lacks = append(lacks, "the label "+label)
			}
		}
	}
	return lacks
}

func TestTheAlertsAndTheDashboardNameOnlyWhatIsExposed(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	edge, admin := s.addOrigin(1), s.actors[grants.Admin]
	edge.write(3)
	groups := must(kadm.NewOptClient(must(kafkatest.Settings(t, edge.Properties()).FranzOptions(nil))...))
	defer groups.Close()
	s.check(groups.CommitAllOffsets(t.Context(), "billing", kadm.OffsetsList{{Topic: "orders", At: 1, LeaderEpoch: -1}}.Offsets()))
	s.saveAs(admin, "mirrors", "streams: [{name: copy, source: edge, topics: [orders], groups: [billing]}]")
	s.applied(admin, "mirrors", "Keep a standby")
	must(s.Drift.CheckNow(t.Context(), admin, "prod"))

	var scrape string
	kafkatest.Await(t, func() error {
		scrape = s.stranger().get("/metrics").want(t, http.StatusOK).body
		for _, line := range []string{
			`kastellan_stream_group_partitions{fit="exact",group="billing",stream="copy"} 1`, `kastellan_stream_group_lag_records{group="billing",stream="copy"} 2`,
			`kastellan_stream_lag_records{stream="copy"} 0`, `brooklin_KafkaTransportProvider_eventWriteRate{topic="orders"} 3`, "brooklin_isleader 1",
		} {
			if !strings.Contains(scrape, "\n"+line+"\n") {
				return fmt.Errorf("there is no %s in:\n%s", line, scrape)
			}
		}
		return nil
	})
	if count := strings.Count(scrape, "# TYPE brooklin_"); count != 24 {
		t.Errorf("there are %d of Brooklin's series", count)
	}
	process := must(worker.New("w", must(worker.NewConsole(s.url, "kstw_unused")), nil, mirror.Options{}, s.Log))
	ofWorker := httptest.NewRecorder()
	metrics.New(process.Engine, metrics.Worker, config.Metrics{}, s.Log).Handler(process.Collector()).
		ServeHTTP(ofWorker, httptest.NewRequestWithContext(t.Context(), http.MethodGet, metricsPath, nil))
	scrape += ofWorker.Body.String()
	for _, query := range slices.Concat(alertRules(t), dashboardQueries(t)) {
		if lacks := lacking(query.Expr, scrape); len(lacks) > 0 {
			t.Errorf("%s names %s", query.Alert, strings.Join(lacks, ", "))
		}
	}
	if lacks := lacking(`sum by (topic) (rate(kastellan_stream_records[1m]) + kastellan_stream_state{state=~"halted|dead"})`, scrape); len(lacks) != 3 {
		t.Errorf("of three mistakes, the check finds %q", lacks)
	}
}

func TestAConsoleAndAWorkerWriteCSV(t *testing.T) {
	t.Parallel()
	csv := func() config.Metrics {
		return config.Metrics{CSV: config.CSVReporter{Dir: t.TempDir(), Every: time.Minute, MaxFileSize: 1 << 20}}
	}
	ofConsole, ofWorker, quiet := csv(), csv(), slog.New(slog.DiscardHandler)
	console := must(Open(t.Context(), config.Config{DataDir: t.TempDir(), Metrics: ofConsole}, errorsFail(t)))
	// A worker writes its first rows whatever the console says to its token.
	process := must(worker.New("w", must(worker.NewConsole(serve(t, console, console.Close), "kstw_unknown")), nil, mirror.Options{}, quiet))
	var working sync.WaitGroup
	working.Go(func() { _ = work(t.Context(), process, nil, ofWorker, quiet) })
	t.Cleanup(working.Wait)
	for dir, ending := range map[string]string{ofConsole.CSV.Dir: ",1\n", ofWorker.CSV.Dir: ",0\n"} {
		eventually(t, "a row ends in "+ending, func() bool {
			rows, _ := os.ReadFile(filepath.Join(dir, "Coordinator.isLeader.csv"))
			return strings.HasSuffix(string(rows), ending)
		})
	}
}
