package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/worker"
	"kastellan/kafka"
	"kastellan/kafka/grants"
)

const reportPath = worker.Prefix + "/v1/report"

func isForWorkers(path string) bool { return strings.HasPrefix(path, worker.Prefix+"/") }

func (s *site) asWorker(token string) *caller {
	c := s.stranger()
	c.header.Set("Authorization", "Bearer "+must(s.Accounts.CreateWorkerToken(s.t.Context(), service.Operator(), token)))
	return c
}

func (c *caller) report(report kafka.WorkerReport) reply {
	return c.send(http.MethodPost, reportPath, string(must(json.Marshal(report))))
}

func reportOf(name string) kafka.WorkerReport {
	return kafka.WorkerReport{WorkerIdentity: kafka.WorkerIdentity{ID: "0000000" + name, Name: name}, Version: "v1.2.3", Now: time.Now(), Uptime: time.Second}
}

func onWorkerToken(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		s.asWorker("east")
		return path, ""
	}
}

func onSilentWorker(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		report := reportOf("quiet")
		s.asWorker("east").report(report)
		eventually(s.t, "the worker is silent", func() bool {
			return must(s.Streams.Workers(s.t.Context(), s.actors[grants.Admin]))[1].State != kafka.WorkerOnline
		})
		return fmt.Sprintf(path, report.ID), ""
	}
}

func TestAWorkersTokenOpensOnlyTheWorkersRoutes(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("prod", "topics: [{name: a}]")
	asWorker, asPerson, signedIn, found := s.asWorker("east"), s.script(grants.Admin), s.signedIn(grants.Admin), 0
	inCookie := s.stranger()
	name, _, _ := strings.Cut(s.stranger().form("/login", map[string][]string{"name": {"admin"}, "password": {password}}).header.Get("Set-Cookie"), "=")
	inCookie.header.Set("Cookie", name+"="+strings.TrimPrefix(asWorker.header.Get("Authorization"), "Bearer "))
	body := string(must(json.Marshal(reportOf("w"))))
	for _, route := range s.Routes().Routes() {
		if route.Method == "echo_route_not_found" || slices.Contains([]string{"/login", "/welcome", "/healthz", "/readyz", "/metrics", specSchemaPath, "/static/*", api.DocumentPath, accounts.SSOPath, accounts.CallbackPath}, route.Path) {
			continue
		}
		path, refused := strings.NewReplacer(":name", "prod", ":id", "1", ":version", "v1").Replace(route.Path), []*caller{asWorker, inCookie}
		if isForWorkers(path) {
			found, refused = found+1, []*caller{asPerson, signedIn, inCookie, s.stranger()}
			asWorker.send(route.Method, path, body).want(t, http.StatusOK, "Digest")
		}
		for i, c := range refused {
			if r := c.send(route.Method, path, body); r.status != http.StatusUnauthorized && !strings.HasPrefix(r.header.Get("Location"), "/login?") {
				t.Errorf("%s %s answers caller %d with %d", route.Method, route.Path, i, r.status)
			}
		}
	}
	if found != 2 {
		t.Errorf("%d routes take a worker's token", found)
	}
}

func TestBadReportsAreRefusedAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	east, west := s.asWorker("east"), s.asWorker("west")
	east.report(reportOf("w")).want(t, http.StatusOK)
	for body, words := range map[string]string{
		"":                 "not a worker's report",
		`{"Name": 7}`:      "Name",
		`{"Name": "<b>x"}`: "can't name a worker",
		`{"Name": "x", "ID": "(console)", "Uptime": 1}`:                                                     "small letters and digits",
		`{"Name": "x", "ID": "00000000", "Uptime": -1}`:                                                     "uptime",
		`{"Name": "x", "ID": "00000000", "Uptime": 1, "Shares": [{"StreamID": 1, "Total": {"Bytes": -1}}]}`: "negative",
	} {
		east.send(http.MethodPost, reportPath, body).want(t, http.StatusUnprocessableEntity, words)
	}
	east.send(http.MethodPost, reportPath, `{"Shares": [`+strings.Repeat("{},", 500_000)+`{}]}`).want(t, http.StatusRequestEntityTooLarge, "at most 8 MiB")
	east.send(http.MethodPost, worker.Prefix+"/v2/report", "{}").want(t, http.StatusNotFound, "speaks version v1")
	west.report(reportOf("w")).want(t, http.StatusConflict, "another worker has the id")

	for role, token := range map[grants.Role]string{grants.Admin: "east", grants.Viewer: ""} {
		listed := decode[api.List[api.Worker]](s.script(role).get("/api/v1/workers").want(t, http.StatusOK)).Items
		if len(listed) != 2 || listed[0].Name != kafka.LocalWorker || listed[1].Version != "v1.2.3" || listed[1].Token != token || (listed[1].Address == "") != (token == "") {
			t.Errorf("%s sees %+v", role, listed)
		}
	}
	s.script(grants.Admin).send(http.MethodPost, "/api/v1/workers/0000000w/forget", "").want(t, http.StatusConflict, "still reports")
}
