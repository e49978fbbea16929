package web

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/alexedwards/argon2id"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/store/config"
)

// founders is a database with a person named after each role. It is migrated once,
// and their hashes are the cheapest that Argon2id has. Signing in still checks them.
var founders = sync.OnceValues(func() (database []byte, actors map[grants.Role]service.Actor) {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "kastellan-founders-"))
	defer os.RemoveAll(dir) //nolint:errcheck // It is temporary.
	db, actors := must(store.Open(ctx, dir)), map[grants.Role]service.Actor{}
	people := accounts.New(db, func() []string { return nil })
	cheap := must(argon2id.CreateHash(password, &argon2id.Params{Memory: 8, Iterations: 1, Parallelism: 1, SaltLength: 16, KeyLength: 32}))
	for _, role := range grants.Roles() {
		grant := grants.Everything(role)
		person := must(people.Add(ctx, service.Operator(), accounts.NewPerson{Name: string(role), Grant: grant}, password))
		must(0, db.Write(ctx, func(tx *store.Tx) error { return tx.SetPasswordHash(ctx, person.ID, cheap) }))
		actors[role] = service.Actor{Person: person, Rights: grants.Of(grant)}
	}
	must(0, db.Close())
	return must(os.ReadFile(filepath.Join(dir, store.FileName))), actors
})

// quickSite is fakeSite for a test that needs very many.
func quickSite(t *testing.T) *site {
	t.Helper()
	configuration := config.Config{DataDir: t.TempDir(), Clusters: []config.Cluster{named(t, "prod", 1, fakeCluster(t).Properties())}, Emergency: true}
	database, actors := founders()
	must(0, os.WriteFile(filepath.Join(configuration.DataDir, store.FileName), database, 0o600))
	console := must(Open(t.Context(), configuration, errorsFail(t)))
	s := &site{Console: console, t: t, url: serve(t, console, console.Close), actors: maps.Clone(actors)}
	eventually(t, "the console knows prod's id", func() bool { return s.Clusters.List(s.actors[grants.Admin])[0].ID != "" })
	return s
}
