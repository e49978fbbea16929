package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

// TLS names the PEM files of a listener's certificate. Both are empty for plain HTTP.
type TLS struct {
	CertFile, KeyFile string
}

// On reports whether there is a certificate.
func (t TLS) On() bool { return t.CertFile != "" }

// Reach reads only Listen, TLS and PathPrefix, for a command that calls the console of a file and needs none of its secrets.
func Reach(path string) (Config, error) {
	file, err := readBounded(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	r, config := reader{path: path}, Config{Listen: DefaultListen}
	for _, p := range r.mapping(r.root(file), "the configuration") {
		if p.name == "listen" || p.name == "tls" || p.name == "path_prefix" {
			r.set(&config, p)
		}
	}
	return config, errors.Join(r.mistakes...)
}

func (r *reader) tls(p pair) (files TLS) {
	before := len(r.mistakes)
	for _, field := range r.mapping(p.value, "tls", "cert_file", "key_file") {
		switch path := strings.TrimSpace(r.text(field)); {
		case path == "":
		case strings.Contains(path, "-----BEGIN"):
			r.fail(field.value, "%s takes the path of a file, not its text", field.name)
		case field.name == "cert_file":
			files.CertFile = r.resolve(path)
		default:
			files.KeyFile = r.resolve(path)
		}
	}
	if len(r.mistakes) == before && (files.CertFile == "" || files.KeyFile == "") {
		r.fail(p.key, "tls needs both cert_file and key_file, which may be the same file")
	}
	return files
}

// prefixShape has only characters that no URL, cookie or page needs escaped.
var prefixShape = regexp.MustCompile(`^(/[A-Za-z0-9._~-]+)*$`)

func (r *reader) pathPrefix(p pair) string {
	text := r.text(p)
	prefix := strings.TrimSuffix(strings.TrimSpace(text), "/")
	isDots := func(segment string) bool { return segment == "." || segment == ".." }
	if !prefixShape.MatchString(prefix) || slices.ContainsFunc(strings.Split(prefix, "/"), isDots) {
		r.fail(p.value, `path_prefix is %s, but must be a path such as /kastellan or /tools/kafka, of letters, digits, ".", "_", "~" and "-"`, usertext.Quote(text))
		return ""
	}
	return prefix
}

// trustedProxies takes a list, or one text with commas, as a variable would have them.
func (r *reader) trustedProxies(p pair) (ranges []netip.Prefix) {
	if p.value.Kind == yaml.SequenceNode && len(p.value.Content) == 0 {
		return nil
	}
	for _, item := range r.items(p) {
		for _, text := range strings.Fields(strings.ReplaceAll(r.text(item), ",", " ")) {
			if parsed, err := addressRange(text); err != nil {
				r.fail(item.value, "trusted_proxies has %s, %v", usertext.Quote(text), err)
			} else {
				ranges = append(ranges, parsed)
			}
		}
	}
	return ranges
}

func addressRange(text string) (netip.Prefix, error) {
	parsed, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil {
		parsed, err = address.Prefix(address.BitLen())
	}
	// Connections are told by their IPv4 address, also on an IPv6 socket.
	if parsed.Addr().Is4In6() && parsed.Bits() >= 96 {
		parsed = netip.PrefixFrom(parsed.Addr().Unmap(), parsed.Bits()-96)
	}
	switch {
	case err != nil:
		return parsed, errors.New("but takes addresses and ranges, such as 127.0.0.1 or 10.0.0.0/8, with no names or ports")
	case parsed.Bits() == 0:
		return parsed, errors.New("with which anyone could claim any address; list only the proxies")
	case parsed != parsed.Masked():
		return parsed, fmt.Errorf("which may mean the address %s or the range %s; write one of them", parsed.Addr(), parsed.Masked())
	}
	return parsed, nil
}

// checkFront reports the keys that contradict each other about how the console is reached.
func (r *reader) checkFront(config Config, pairs []pair) {
	hasTLS := slices.ContainsFunc(pairs, func(p pair) bool { return p.name == "tls" })
	for _, p := range pairs {
		switch {
		case p.name == "public_url" && config.PublicURL != "" && config.PathPrefix != "" && config.PublicPath() != config.PathPrefix:
			r.fail(p.value, "public_url is where people open the console, so its path must be the path_prefix, %s", config.PathPrefix)
		case !hasTLS && (p.name == "metrics" && config.Metrics.TLS || p.name == "brooklin" && config.Brooklin.TLS):
			r.fail(p.key, "%s has tls: true, which needs the certificate of a top-level tls, with cert_file and key_file", p.name)
		case p.name == "metrics" && config.Metrics.TLS && config.Metrics.Listen == "":
			r.fail(p.key, "metrics has tls: true, which is for a listener of its own; add listen, or remove tls")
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
