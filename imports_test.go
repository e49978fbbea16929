package main

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top down. A package imports only from later layers.
var layers = [][]string{
	{"."},
	{"web"},
	{"web/demo", "web/front"},
	{"handlers/pipeline"},
	{"handlers/client"},
	{"handlers/ui", "handlers/api", "handlers/brooklin", "handlers/cli", "handlers/worker", "handlers/koc"},
	{"handlers", "handlers/metrics", "handlers/importer"},
	{"handlers/service/finder", "handlers/service/backups", "handlers/service/servicetest"},
	{"handlers/service/datastreams", "handlers/service/browse"},
	{"handlers/service/groups", "handlers/service/messages", "handlers/service/schemas"},
	{"handlers/service/streams", "handlers/service/access", "handlers/service/credentials", "handlers/service/drift", "handlers/service/history", "handlers/service/promotion", "handlers/service/notify"},
	{"handlers/service/changes"},
	{"handlers/service/accounts", "handlers/service/audit", "handlers/service/specs", "handlers/service/clusters"},
	{"handlers/service/openid", "handlers/service/openid/openidtest"},
	{"handlers/service"},
	{"views"},
	{"store", "store/config", "store/secret"},
	{"migrations"},
	{"kafka/apply", "kafka/mirror", "kafka/embedded", "kafka/kafkatest"},
	{"kafka/cluster"},
	{"kafka/records", "kafka/registry", "kafka/kraftserve"},
	{"kafka/conn"},
	{"kafka/revert"},
	{"kafka/timeline"},
	{"kafka/impact", "kafka/policy"},
	{"kafka/plan", "kafka/datastream", "kafka/whocan", "kafka/message", "kafka/kraft"},
	{"kafka/replicas", "kafka/spec", "kafka/grants", "kafka/clientconfig", "kafka/authz", "kafka/batch", "kafka/ledger"},
	{"kafka/serde"},
	{"kafka/usertext"},
	{"kafka"},
}

// confined says which packages may import what does I/O, or has a Kafka client's types.
var confined = map[string][]string{
	"github.com/confluentinc/": {"kafka/conn", "kafka/cluster"},
	"github.com/twmb/":         {"kafka/conn", "kafka/cluster", "kafka/records", "kafka/registry", "kafka/kraftserve", "kafka/mirror", "kafka/embedded", "kafka/kafkatest"},
	"database/sql":             {"store", "handlers/service/servicetest"},
	"github.com/labstack/":     {"web", "handlers/worker", "handlers/ui", "handlers/api"},
	"kastellan/views":          {"web", "handlers/ui"},
	"kastellan/kafka/cluster":  {"kafka/apply", "kafka/kafkatest", "handlers/service/clusters", "handlers/service/changes", "handlers/service/streams", "handlers/service/datastreams", "handlers/service/access", "handlers/service/credentials", "handlers/service/browse", "handlers/service/finder", "handlers/service/groups", "handlers/service/messages", "handlers/worker", "handlers/koc"},
	// Only tests import these, and they aren't listed.
	"kastellan/kafka/kafkatest":                    {"handlers/service/servicetest"},
	"kastellan/handlers/service/servicetest":       {},
	"kastellan/handlers/service/openid/openidtest": {},
}

var (
	pure     = []string{"kafka", "kafka/usertext", "kafka/spec", "kafka/grants", "kafka/clientconfig", "kafka/authz", "kafka/batch", "kafka/ledger", "kafka/plan", "kafka/datastream", "kafka/whocan", "kafka/impact", "kafka/policy", "kafka/replicas", "kafka/timeline", "kafka/revert", "kafka/serde", "kafka/message", "kafka/kraft", "handlers/importer", "views"}
	ioImport = []string{"os", "os/exec", "net", "net/http", "log", "log/slog"}
)

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsRunDownwards(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	local := func(importPath string) string { return path.Join(".", strings.TrimPrefix(importPath, "kastellan")) }
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		name := local(words[0])
		// Reading the folder makes the test cache notice when the package changes.
		if _, err := os.ReadDir(name); err != nil || layerOf(name) < 0 {
			t.Errorf("%s has no place in the layers (%v)", name, err)
		}
		for _, imported := range words[1:] {
			if strings.HasPrefix(imported, "kastellan/") && layerOf(local(imported)) <= layerOf(name) {
				t.Errorf("%s imports %s, which is not below it", name, imported)
			}
			if slices.Contains(pure, name) && slices.Contains(ioImport, imported) {
				t.Errorf("%s does no I/O, but imports %s", name, imported)
			}
			for prefix, allowed := range confined {
				if strings.HasPrefix(imported, prefix) && !slices.Contains(allowed, name) {
					t.Errorf("%s imports %s, which only %v may", name, imported, allowed)
				}
			}
		}
	}
}
