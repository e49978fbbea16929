package specs

import (
	"cmp"
	"embed"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

//go:embed templates
var templateFiles embed.FS

// Template is a text that a new spec can start from.
type Template struct {
	ID, Title string
}

// Templates lists those that fit under any prefix. A new spec starts from the first, unless another is chosen.
func Templates() []Template {
	return []Template{{"events", "events"}, {"state", "compacted"}, {"consumer", "consumer"}, {"transactions", "transactions"}, {"schemas", "schemas"}}
}

// TemplatesFor adds those that take a scope with no prefix, for someone who can have one.
func TemplatesFor(actor service.Actor) []Template {
	if _, found := actor.Rights.Widest(grants.Editor, grants.All); found {
		return append(Templates(), Template{"quotas", "quotas"})
	}
	return Templates()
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
