package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

// fixtureDir has the database of each release as format-N.db.gz, with its facts in format-N.json. Neither is ever written again.
const fixtureDir = "../store/testdata"

// fixtureFacts are what a released database is known to hold. Its secrets were the demo's, and open nothing else.
type fixtureFacts struct {
	// Rows counts those of each table.
	Rows      map[string]int `json:"rows"`
	AuditHead string         `json:"audit_head"`
	// Plans has, for each change, the SHA-256 of its digest and its steps as they are read.
	Plans map[int64]string `json:"plans,omitempty"`
	// The rest is empty where it wasn't kept.
	Key      string `json:"key,omitempty"`
	Admin    string `json:"admin,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`
	// Logins is how many of clusters and registries the key decrypts.
	Logins int `json:"logins,omitempty"`
}

func countRows(t *testing.T, path string) map[string]int {
	t.Helper()
	raw, counts := must(sql.Open("sqlite", path)), map[string]int{}
	defer raw.Close() //nolint:errcheck // It was only read.
	var tables string
	must(0, raw.QueryRowContext(t.Context(), `SELECT group_concat(name, ' ') FROM pragma_table_list
		WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'goose_db_version'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		var count int
		must(0, raw.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&count))
		counts[table] = count
	}
	return counts
}

func planSums(t *testing.T, db store.Reader) map[int64]string {
	t.Helper()
	sums := map[int64]string{}
	for _, change := range must(db.Changes(t.Context(), store.ChangeFilter{})) {
		p := must(db.Plan(t.Context(), change.ID))
		sums[change.ID] = fmt.Sprintf("%x", sha256.Sum256(append([]byte(p.Digest), must(json.Marshal(p.Steps))...)))
	}
	return sums
}

func TestEveryReleasedDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	fixtures := must(filepath.Glob(filepath.Join(fixtureDir, "format-*.db.gz")))
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, path := range fixtures {
		t.Run(filepath.Base(path), func(t *testing.T) { checkFixture(t, path) })
	}
}

func checkFixture(t *testing.T, path string) {
	t.Helper()
	dir, ctx := t.TempDir(), t.Context()
	var facts fixtureFacts
	must(0, json.Unmarshal(must(os.ReadFile(strings.TrimSuffix(path, ".db.gz")+".json")), &facts))
	must(0, os.WriteFile(filepath.Join(dir, store.FileName), must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))), 0o600))
	if facts.Key != "" {
		must(0, os.WriteFile(filepath.Join(dir, secret.FileName), []byte(facts.Key), 0o600))
	}
	db := must(store.Open(ctx, dir))
	checkFixtureRows(t, db, dir, facts)
	checkFixtureLogins(t, db, dir, facts)
	must(0, db.Close())

	console := must(Open(ctx, config.Config{DataDir: dir, NoLocalWorker: true}, errorsFail(t)))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close)}
	if facts.Admin == "" {
		facts.Admin, facts.Password = s.person("later-admin", grants.Everything(grants.Admin)).Name, password
		facts.Token = must(s.Accounts.CreateToken(ctx, service.Operator(), accounts.NewToken{Person: facts.Admin}))
	}
	checkFixturePages(t, s, facts)
}

func checkFixtureRows(t *testing.T, db *store.Store, dir string, facts fixtureFacts) {
	t.Helper()
	ctx, now := t.Context(), countRows(t, filepath.Join(dir, store.FileName))
	for table, count := range facts.Rows {
		if now[table] != count {
			t.Errorf("%s had %d rows, and has %d", table, count, now[table])
		}
	}
	if err, chain := db.CheckIntegrity(ctx), must(db.VerifyAudit(ctx)); err != nil || chain.Problem != "" || chain.Head != facts.AuditHead {
		t.Errorf("%v, and the audit log is %+v", err, chain)
	}
	if sums := planSums(t, db.Reader); facts.Plans != nil && !maps.Equal(sums, facts.Plans) {
		t.Error("a change's steps are no longer read as they were written")
	}
	for _, change := range must(db.Changes(ctx, store.ChangeFilter{})) {
		// The digest of a change without a spec is of more than is stored, so the sums stand in for it.
		if !change.HasSpec() {
			continue
		}
		p, revision := must(db.Plan(ctx, change.ID)), must(db.Revision(ctx, change.Spec, change.Revision))
		if p.Bind(fmt.Sprintf("%d %d %s", revision.SpecID, revision.Number, revision.SHA256)); p.Digest != change.Digest {
			t.Errorf("change %d now has another digest, so its approvals would be lost", change.ID)
		}
	}
}

// checkFixtureLogins then points the stored clusters at one of the test's own: their ports were the demo's, and may be anyone's now.
func checkFixtureLogins(t *testing.T, db *store.Store, dir string, facts fixtureFacts) {
	t.Helper()
	added := must(clusters.Open(t.Context(), db, must(secret.Open(dir)), config.Config{}))
	defer added.Close()
	if locked, opened := added.Decrypted(); opened != facts.Logins || (len(locked) == 0) != (facts.Key != "") {
		t.Errorf("the key decrypts %d logins, and not those of %q", opened, locked)
	}
	for _, name := range added.Names() {
		must(0, added.Edit(t.Context(), service.Operator(), name, pasted(fakeCluster(t).Properties())))
		if added.HasRegistry(name) {
			must(0, added.RemoveRegistry(t.Context(), service.Operator(), name))
		}
	}
}

func checkFixturePages(t *testing.T, s *site, facts fixtureFacts) {
	t.Helper()
	ctx, browser, script := t.Context(), s.stranger(), s.stranger()
	browser.form("/login", url.Values{"name": {facts.Admin}, "password": {facts.Password}}).want(t, http.StatusSeeOther)
	script.header.Set("Authorization", "Bearer "+facts.Token)
	// Each page, with a text from the database that it must show.
	pages := map[string]string{"/": facts.Admin, "/audit?q=launch+the+order": "Launch the order service", "/admin/people": "platform-team", "/admin/clusters": "prod", "/changes?state=applied": "orders"}
	for _, change := range must(s.db.Changes(ctx, store.ChangeFilter{})) {
		pages[fmt.Sprint("/changes/", change.ID)] = change.Reason
		script.get(fmt.Sprint("/api/v1/changes/", change.ID)).want(t, http.StatusOK, change.Digest)
	}
	for _, spec := range must(s.db.Specs(ctx)) {
		pages["/specs/"+spec.Spec], pages["/specs/"+spec.Spec+"/history"] = spec.Spec, spec.Message
	}
	for _, stream := range must(s.db.Streams(ctx)) {
		pages["/streams/"+stream.Name] = stream.Source
	}
	for _, person := range must(s.db.People(ctx)) {
		pages["/admin/people/"+person.Name] = person.Name
	}
	for _, path := range slices.Sorted(maps.Keys(pages)) {
		if page := browser.get(path); page.status != http.StatusOK || !strings.Contains(page.page().Text(), pages[path]) {
			t.Errorf("%s has status %d, or lacks %q", path, page.status, pages[path])
		}
	}
}
