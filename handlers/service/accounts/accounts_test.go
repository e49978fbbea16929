package accounts_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/grants"
	"kastellan/store"
)

const password = "correct horse"

// office has one person, ops, and a clock that the test moves.
type office struct {
	*accounts.Service
	db  *store.Store
	dir string
	now time.Time
}

func newOffice(t *testing.T) *office {
	t.Helper()
	o := &office{dir: t.TempDir(), now: time.Now()}
	var err error
	if o.db, err = store.Open(t.Context(), o.dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = o.db.Close() })
	o.db.Now, o.Service = func() time.Time { return o.now }, accounts.New(o.db, func() []string { return []string{"dev", "prod"} })
	if _, err := o.Add(t.Context(), service.Operator(), accounts.NewPerson{Name: "ops", Grant: grants.Everything(grants.Editor)}, password); err != nil {
		t.Fatal(err)
	}
	return o
}

func (o *office) refuses(t *testing.T, kind service.Kind, name, password, address string) {
	t.Helper()
	if _, err := o.Login(t.Context(), name, password, address); !service.Is(err, kind) {
		t.Fatalf("%s from %s: got %v", name, address, err)
	}
}

func TestFailedLoginsAreSlowedByAccount(t *testing.T) {
	o := newOffice(t)
	for i := range 5 {
		o.refuses(t, service.Unauthenticated, "ops", "wrong", "192.0.2."+strconv.Itoa(i))
	}
	o.refuses(t, service.TooMany, "OPS", password, "192.0.2.99")
	o.now = o.now.Add(31 * time.Second)
	// Logins that succeed count against nothing.
	for range 35 {
		if _, err := o.Login(t.Context(), "ops", password, "192.0.2.99"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFailedLoginsAreSlowedByAddress(t *testing.T) {
	for name, c := range map[string]struct{ failing, same, other string }{
		"IPv4": {"192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"},
		"IPv6": {"2001:db8:0:1::1", "2001:db8:0:1:ffff::2%eth0", "2001:db8:0:2::1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOffice(t)
			for i := range 30 {
				o.refuses(t, service.Unauthenticated, "name"+strconv.Itoa(i), "wrong", c.failing)
			}
			o.refuses(t, service.TooMany, "ops", password, c.failing)
			o.refuses(t, service.TooMany, "ops", password, c.same)
			if _, err := o.Login(t.Context(), "ops", password, c.other); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSecretsExpireKeepToTheirKindAndAreNotStored(t *testing.T) {
	o := newOffice(t)
	o.refuses(t, service.Unauthenticated, password, "ops", "192.0.2.1")
	session, loginErr := o.Login(t.Context(), "ops", password, "192.0.2.1")
	token, tokenErr := o.CreateToken(t.Context(), service.Operator(), accounts.NewToken{Person: "ops"})
	actor, err := o.BySession(t.Context(), session, "")
	if loginErr != nil || tokenErr != nil || err != nil || actor.Rights.Highest() != grants.Editor {
		t.Fatal(loginErr, tokenErr, err, actor)
	}
	if _, err := o.ByToken(t.Context(), session, ""); err == nil {
		t.Error("a session works as a token")
	}
	o.now = o.now.Add(accounts.SessionLifetime + time.Second)
	_, sessionErr := o.BySession(t.Context(), session, "")
	if _, err := o.ByToken(t.Context(), token, ""); err != nil || !service.Is(sessionErr, service.Unauthenticated) {
		t.Errorf("later, the token gives %v and the session %v", err, sessionErr)
	}
	written, err := os.ReadFile(filepath.Join(o.dir, store.FileName+"-wal"))
	if err != nil || !strings.Contains(string(written), "$argon2id$") {
		t.Fatalf("no password hash in what was written: %v", err)
	}
	for _, secret := range []string{password, session, token} {
		if strings.Contains(string(written), secret) {
			t.Errorf("the database holds %s", secret)
		}
	}
}
