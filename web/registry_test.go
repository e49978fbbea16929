package web

import (
	"net/url"
	"strings"
	"testing"

	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
)

func fakeRegistry(t testing.TB) *embedded.Registry {
	t.Helper()
	fake := embedded.StartRegistry()
	t.Cleanup(fake.Close)
	return fake
}

func formOfRegistry(settings *conn.Registry) clusters.RegistryForm {
	return clusters.RegistryForm{Login: kafka.BasicLogin, RegistryForm: conn.RegistryForm{URL: settings.URLs[0], Username: settings.Username, Password: settings.Password}}
}

// onRegistry has the cluster extra, which was added in the browser, with a registry.
func onRegistry(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		settings, admin := fakeRegistry(s.t).Settings(), s.person("second", grants.Everything(grants.Admin))
		s.check(s.Clusters.Add(s.t.Context(), admin, "extra", pasted(fakeCluster(s.t).Properties()), 1))
		s.check(s.Clusters.SetRegistry(s.t.Context(), admin, "extra", formOfRegistry(settings)))
		return path, url.Values{"url": {strings.Join(settings.URLs, ",")}, "login": {"basic"}, "username": {settings.Username}}.Encode()
	}
}
