package web

import (
	"testing"

	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

func TestAClustersPageShowsItsLoginsForStreams(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	prod := named(t, "prod", 1, broker.Properties(kafkatest.Admin))
	prod.Read, prod.Write = new(kafkatest.Settings(t, broker.Properties(kafkatest.Limited))), new(kafkatest.Settings(t, broker.Properties(kafkatest.Scram)))
	prod.Write.Password = "mistyped"
	s := newSite(t, prod)
	b := newBrowser(t, s.url)
	b.signIn(string(grants.Viewer), password)
	eventually(t, "both logins to be checked", func() bool {
		b.open("/clusters/prod")
		return !b.has("[data-status=not-checked]")
	})
	b.see("#status", "Connected")
	b.see("#read-login", "Connected", "User:limited")
	b.see("#write-login", "Wrong password", "User:scram")
	b.see("main", "The write login User:scram can't be used", "no stream can write to this cluster")
	b.inspect("cluster-logins")
}
