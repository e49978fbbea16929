package access_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

// checkDesk has one cluster under two names: prod is its first broker, and inner its second. The read login of prod is at its third.
type checkDesk struct {
	*access.Service
	t    *testing.T
	db   *store.Store
	fake *embedded.Cluster
}

func startWithApp(t *testing.T) *embedded.Cluster {
	t.Helper()
	fake, err := embedded.StartWithUsers(3, map[string]string{"app": "app-secret"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return fake
}

func newCheckDesk(t *testing.T, edits ...func(*conn.Settings)) checkDesk {
	t.Helper()
	d, dir := checkDesk{t: t, fake: startWithApp(t)}, t.TempDir()
	at := func(broker int) conn.Settings {
		settings := kafkatest.Settings(t, d.fake.Properties())
		settings.Servers = settings.Servers[broker : broker+1]
		for _, edit := range edits {
			edit(&settings)
		}
		return settings
	}
	var err error
	if d.db, err = store.Open(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.db.Close() })
	box, _ := secret.Open(dir)
	root := kafka.Authorizer{SuperUsers: kafka.Setting[[]string]{Value: []string{"User:root"}, From: kafka.FromSettings}}
	known, err := clusters.Open(t.Context(), d.db, box, config.Config{Clusters: []config.Cluster{
		{Name: "prod", Settings: at(0), Read: new(at(2)), Authorizer: root}, {Name: "inner", Settings: at(1)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(known.Close)
	for _, name := range known.Names() {
		_, _ = known.Read(t.Context(), name, kafka.Scope{}) // It learns the id, if the login works.
	}
	d.Service = access.New(d.db, known, nil, nil)
	return d
}

func checker(name string, grant grants.Grant) service.Actor {
	return service.Actor{Person: store.Person{Name: name}, Rights: grants.Of(grant)}
}

var (
	checkingAdmin  = checker("ada", grants.Everything(grants.Admin))
	checkingViewer = checker("vic", grants.Everything(grants.Viewer))
	checkingTeam   = checker("tea", grants.Grant{Role: grants.Admin, Cluster: "prod", Prefix: "shop."})
)

func asApp(password conn.Secret) access.ClientRequest {
	return access.ClientRequest{Guest: conn.Guest{Way: kafka.WithPassword, Mechanism: conn.Plain, Username: "app", Password: password}, Topic: "shop.orders", Group: "shop.billing"}
}

func pastedAt(servers string) access.ClientRequest {
	text := "bootstrap.servers=" + servers + "\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=app\nsasl.password=app-secret"
	return access.ClientRequest{Guest: conn.Guest{Way: kafka.WithProperties, Properties: conn.Secret(text)}}
}

func (d checkDesk) check(actor service.Actor, request access.ClientRequest) authz.Checked {
	d.t.Helper()
	checked, err := d.CheckClient(d.t.Context(), actor, "prod", request)
	if err != nil {
		d.t.Fatal(err)
	}
	return checked
}

func (d checkDesk) refuses(actor service.Actor, request access.ClientRequest, kind service.Kind, says string) {
	d.t.Helper()
	if _, err := d.CheckClient(d.t.Context(), actor, "prod", request); !service.Is(err, kind) || !strings.Contains(err.Error(), says) {
		d.t.Errorf("got %v, want %q", err, says)
	}
}

func (d checkDesk) audited() (lines []string) {
	entries, _ := d.db.Entries(d.t.Context(), store.AuditFilter{Action: "client.check", Limit: 100})
	for _, e := range entries {
		lines = append(lines, strings.Join([]string{e.Actor, e.Cluster, e.Outcome, e.Detail}, " "))
	}
	return lines
}

func TestACheckGoesOnlyToTheClustersOwnAddresses(t *testing.T) {
	d := newCheckDesk(t)
	own, other := d.fake.ListenAddrs(), startWithApp(t)
	unasked, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer unasked.Close()
	elsewhere := asApp("app-secret")
	elsewhere.Address = unasked.Addr().String()
	d.refuses(checkingTeam, elsewhere, service.Forbidden, "only an admin")
	d.refuses(checkingViewer, pastedAt(own[0]+","+elsewhere.Address), service.Forbidden, "only an admin may check another; use "+own[0])
	oauth := pastedAt("")
	oauth.Properties = conn.Secret(fmt.Sprintf("bootstrap.servers=%s\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=http://%s\n"+
		"sasl.oauthbearer.client.credentials.client.id=a\nsasl.oauthbearer.client.credentials.client.secret=b", own[0], elsewhere.Address))
	d.refuses(checkingViewer, oauth, service.Forbidden, "token endpoint")
	_ = unasked.(*net.TCPListener).SetDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := unasked.Accept(); err == nil {
		t.Error("a refused check connected")
	}

	// The team has no grant on the name inner.
	d.refuses(checkingTeam, pastedAt(own[1]), service.Forbidden, "only an admin")
	elsewhere.Address, elsewhere.Listener = "", "inner"
	d.refuses(checkingTeam, elsewhere, service.Invalid, "no listener")
	if got := d.audited(); len(got) != 4 || !strings.HasPrefix(got[0], "tea prod refused") {
		t.Errorf("the audit log has %q", got)
	}
	if !d.check(checkingTeam, pastedAt(own[2])).LoggedIn() || d.check(checkingViewer, elsewhere).Entry.Address != own[1] {
		t.Error("the read login's address, or the other name's, can't be checked")
	}
	elsewhere.Address = other.ListenAddrs()[0]
	if checked := d.check(checkingAdmin, elsewhere); !checked.Entry.FailedAt(kafka.StageIdentity) || checked.Prospects != nil {
		t.Errorf("at another cluster: %+v", checked)
	}
}

func TestACheckStaysWithinTheGrants(t *testing.T) {
	d, request := newCheckDesk(t), asApp("app-secret")
	if err := d.fake.Allow(t.Context(), "User:app", kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Prefixed, Name: "shop."}, kafka.OpWrite); err != nil {
		t.Fatal(err)
	}
	checked := d.check(checkingTeam, request)
	if p := checked.Prospects; len(checked.Resources) != 2 || p[0].Word != authz.Yes || p[1].Word != authz.No || checked.Comparison.Causes != nil {
		t.Errorf("the team gets %+v", checked)
	}
	if got := d.check(checkingViewer, request).Resources; len(got) != 3 || got[2].Type != kafka.ResourceCluster {
		t.Errorf("a viewer of everything gets %+v", got)
	}
	for _, name := range []*string{&request.TransactionalID, &request.Group, &request.Topic} {
		*name = "bank"
		d.refuses(checkingTeam, request, service.Forbidden, "don't cover")
		*name = ""
	}
	d.refuses(checker("nob", grants.Grant{Role: grants.Admin, Cluster: "inner"}), request, service.NotFound, "no cluster")
}

func TestACheckNamesNoSuperUserToATeam(t *testing.T) {
	d, request := newCheckDesk(t), asApp("app-secret")
	request.Principal = "User:root"
	tells := func(actor service.Actor) bool {
		return strings.Contains(fmt.Sprint(d.check(actor, request).Comparison.Causes), "takes User:root for one")
	}
	if viewer, team := tells(checkingViewer), tells(checkingTeam); !viewer || team {
		t.Errorf("a viewer of everything is told: %t; a team: %t", viewer, team)
	}
}

func TestACheckBorrowsNoSecretAndReadsNoFile(t *testing.T) {
	d, request := newCheckDesk(t), asApp("")
	request.Username = "kastellan"
	d.refuses(checkingAdmin, request, service.Invalid, "the password is missing")
	request = pastedAt(d.fake.ListenAddrs()[0])
	text := strings.Replace(string(request.Properties), "=app\n", "=kastellan\n", 1)
	t.Setenv("CONSOLE_PASSWORD", d.fake.Properties()["sasl.password"])
	for password, says := range map[string]string{"": "must give a username and a password", "${env:CONSOLE_PASSWORD}": "don't read the server's files or environment"} {
		request.Properties = conn.Secret(strings.Replace(text, "app-secret", password, 1))
		d.refuses(checkingAdmin, request, service.Invalid, says)
	}
	if checked := d.check(checkingAdmin, access.ClientRequest{Guest: conn.Guest{Way: kafka.WithNothing}}); !checked.Entry.FailedAt(kafka.StageLogin) {
		t.Errorf("with no login: %+v", checked.Entry)
	}
}

func TestTheBrokersSideShowsWithoutTheConsoles(t *testing.T) {
	for says, password := range map[string]conn.Secret{"may not list the ACLs": "app-secret", "can't be read": "outdated"} {
		d := newCheckDesk(t, func(s *conn.Settings) { s.Username, s.Password = "app", password })
		request := asApp(conn.Secret(d.fake.Properties()["sasl.password"]))
		request.Username = "kastellan"
		checked := d.check(checkingViewer, request)
		if !strings.Contains(checked.Unpredicted, says) || checked.Prospects[1].Word != authz.Yes || checked.Unconfirmed != (password == "outdated") {
			t.Errorf("where the console %s: %+v", says, checked)
		}
	}
}

func TestFailedChecksAreSlowedAndAudited(t *testing.T) {
	d, now := newCheckDesk(t), time.Now()
	d.db.Now = func() time.Time { return now }
	guess := asApp("a guess")
	guess.Principal = "User:innocent"
	for range 5 {
		// One that works in between buys no more guesses.
		d.check(checkingViewer, asApp("app-secret"))
		d.check(checkingViewer, guess)
	}
	d.refuses(checkingViewer, asApp("app-secret"), service.TooMany, "try again in 31 seconds")
	d.check(checkingTeam, guess)
	now = now.Add(30 * time.Second)
	d.check(checkingViewer, guess)
	d.refuses(checkingViewer, guess, service.TooMany, "too many")
	start := " checked a client as User:app at " + d.fake.ListenAddrs()[0] + " (SASL_PLAINTEXT, PLAIN): "
	if got := d.audited(); len(got) != 12 || !slices.Contains(got, "vic prod ok"+start+"connected") || !slices.Contains(got, "tea prod failed"+start+"failed at SASL") {
		t.Errorf("the audit log has %q", got)
	}
}

func TestFewChecksRunAtOnce(t *testing.T) {
	d, arrived, release := newCheckDesk(t), make(chan bool, 100), make(chan bool)
	d.fake.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if d.fake.KeepControl(); request.(*kmsg.SASLHandshakeRequest).Mechanism == conn.ScramSHA256 {
			arrived <- true
			d.fake.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	var running sync.WaitGroup
	defer running.Wait()
	defer close(release)
	held := asApp("a guess")
	held.Mechanism = conn.ScramSHA256
	for range 4 {
		running.Go(func() { _, _ = d.CheckClient(t.Context(), checkingViewer, "prod", held) })
		<-arrived
	}
	d.refuses(checkingAdmin, asApp("app-secret"), service.TooMany, "other checks are running")
}
