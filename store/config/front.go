package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

// prefixShape has only characters that no URL, cookie or page needs escaped.
var prefixShape = regexp.MustCompile(`^(/[A-Za-z0-9._~-]+)*$`)

func (r *reader) pathPrefix(p pair) string {
	text := r.text(p)
	prefix := strings.TrimSuffix(text, "/")
	isDots := func(segment string) bool { return segment == "." || segment == ".." }
	if !prefixShape.MatchString(prefix) || slices.ContainsFunc(strings.Split(prefix, "/"), isDots) {
		r.fail(p.value, `path_prefix is %s, but must be a path such as /kastellan or /tools/kafka, of letters, digits, ".", "_", "~" and "-"`, usertext.Quote(text))
		return ""
	}
	return prefix
}

// checkFront reports the keys that contradict each other about how the console is reached.
func (r *reader) checkFront(config Config, pairs []pair) {
	for _, p := range pairs {
		if p.name == "public_url" && config.PublicURL != "" && config.PathPrefix != "" && config.PublicPath() != config.PathPrefix {
			r.fail(p.value, "public_url is where people open the console, so its path must be the path_prefix, %s", config.PathPrefix)
		}
	}
}

// PublicPath is the path of PublicURL. Without PathPrefix, it is only a part of links that something else must lead to the console.
func (c Config) PublicPath() string {
	parsed, err := url.Parse(c.PublicURL)
	if err != nil {
		return ""
	}
	return parsed.EscapedPath()
}
