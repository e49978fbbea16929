package specs

import (
	"cmp"
	"embed"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
)

//go:embed templates
var templateFiles embed.FS

// Template is a text that a new spec can start from.
type Template struct {
	ID, Title string
}

// Templates lists them. A new spec starts from the first, unless another is chosen.
func Templates() []Template {
	return []Template{{"events", "events"}, {"state", "compacted"}, {"consumer", "consumer"}, {"transactions", "transactions"}}
}

// FromTemplate is a template's text, with its names under a prefix.
func FromTemplate(id, prefix string) (string, error) {
	text, err := templateFiles.ReadFile("templates/" + id + ".yaml")
	if err != nil {
		return "", service.Errorf(service.NotFound, "there is no template named %s", usertext.Quote(id))
	}
	const sample = "example."
	return strings.ReplaceAll(string(text), sample, cmp.Or(prefix, sample)), nil
}
