package config

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

// The events that a webhook can ask for.
const (
	ReviewRequested = "change.review_requested"
	ChangeApplied   = "change.applied"
	ChangeFailed    = "change.failed"
	DriftFound      = "drift.found"
	StreamHalted    = "stream.halted"
)

// Events lists them all.
func Events() []string {
	return []string{ReviewRequested, ChangeApplied, ChangeFailed, DriftFound, StreamHalted}
}

// Webhook is a receiver of notifications.
type Webhook struct {
	Name string
	// URL is a secret too: whoever has that of a Slack channel can post there.
	URL conn.Secret
	// Keys are the decoded secrets. Each signs every message.
	Keys []conn.Secret
	// An empty filter lets everything through.
	Events, Clusters, Prefixes []string
}

const (
	secretPrefix = "whsec_"
	secretRecipe = `echo "whsec_$(openssl rand -base64 32)"` //nolint:gosec // It is a command that makes one.
	// longestPublicURL leaves room for the rest of a message.
	longestPublicURL = 200
)

var (
	webhookKeys = []string{"name", "url", "secret", "events", "clusters", "prefixes"}
	plainWord   = regexp.MustCompile(`^[A-Za-z._-]{1,24}$`)
	// linkable has nothing that ends a link in Slack's markup or in Markdown.
	linkable = regexp.MustCompile(`^[\w.~:/%\[\]-]+$`)
)

func (r *reader) webhooks(p pair) (webhooks []Webhook) {
	if p.value.Kind != yaml.SequenceNode && !usertext.IsNull(p.value) {
		r.fail(p.value, `webhooks must be a list; start each entry with "- "`)
		return nil
	}
	for _, entry := range p.value.Content {
		webhook := r.webhook(entry)
		if webhook.Name != "" && slices.ContainsFunc(webhooks, func(w Webhook) bool { return w.Name == webhook.Name }) {
			r.fail(entry, "there are two webhooks named %s", webhook.Name)
		}
		webhooks = append(webhooks, webhook)
	}
	return webhooks
}

func (r *reader) webhook(entry *yaml.Node) (webhook Webhook) {
	before := len(r.mistakes)
	for _, p := range r.mapping(entry, "a webhook") {
		switch p.name {
		case "name":
			if name := r.text(p); clusterName.MatchString(name) {
				webhook.Name = name
			} else if name != "" {
				r.fail(p.value, `a webhook's name has up to 63 letters, digits, ".", "_" and "-", and starts with a letter or digit`)
			}
		case "url":
			webhook.URL = conn.Secret(r.webAddress(p))
		case "secret":
			webhook.Keys = oneOrMore(r, p, "give it one", r.signingKey)
		case "events":
			webhook.Events = oneOrMore(r, p, "leave it out to mean all", r.event)
		case "clusters":
			webhook.Clusters = oneOrMore(r, p, "leave it out to mean all", r.checked(CheckClusterName))
		case "prefixes":
			webhook.Prefixes = oneOrMore(r, p, "leave it out to mean all", r.checked(grants.CheckPrefix))
		default:
			r.unknownKeyBesideSecret(p, "a webhook", webhookKeys)
		}
	}
	switch {
	case len(r.mistakes) > before:
	case webhook.Name == "":
		r.fail(entry, "this webhook has no name")
	case webhook.URL == "":
		r.fail(entry, "webhook %s needs url", webhook.Name)
	case webhook.Keys == nil:
		r.fail(entry, "webhook %s needs secret, to sign with; make one with: %s", webhook.Name, secretRecipe)
	}
	return webhook
}

// unknownKeyBesideSecret quotes only a word. With no space after its colon, "url:https://…" is all one key.
func (r *reader) unknownKeyBesideSecret(p pair, what string, known []string) {
	if plainWord.MatchString(p.name) {
		r.fail(p.key, "unknown key %s in %s; %s", usertext.Quote(p.name), what, usertext.Suggest(p.name, known))
	} else {
		r.fail(p.key, "unknown key in %s; a colon needs a space after it, and the keys are %s", what, usertext.Join(known))
	}
}

// oneOrMore reads a value, or a list of them.
func oneOrMore[T any](r *reader, p pair, ifEmpty string, read func(pair) T) (values []T) {
	if p.value.Kind != yaml.SequenceNode {
		return []T{read(p)}
	}
	if len(p.value.Content) == 0 {
		r.fail(p.value, "%s is an empty list; %s", p.name, ifEmpty)
	}
	for _, item := range p.value.Content {
		values = append(values, read(pair{name: p.name, key: item, value: usertext.Resolve(item)}))
	}
	return values
}

func (r *reader) checked(check func(string) error) func(pair) string {
	return func(p pair) string {
		text := r.text(p)
		if err := check(text); text != "" && err != nil {
			r.fail(p.value, "%v", err)
		}
		return text
	}
}

func (r *reader) event(p pair) string {
	event := r.text(p)
	if event != "" && !slices.Contains(Events(), event) {
		r.fail(p.value, "unknown event %s; the events are %s", usertext.Quote(event), usertext.Join(Events()))
	}
	return event
}

// signingKey reads a secret as the Standard Webhooks specification writes it.
func (r *reader) signingKey(p pair) conn.Secret {
	text := r.text(p)
	encoded, marked := strings.CutPrefix(strings.TrimSpace(text), secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if text != "" && (!marked || err != nil || len(key) < 24 || len(key) > 64) {
		r.fail(p.value, "secret must be %s and then 24 to 64 bytes in base64; make one with: %s", secretPrefix, secretRecipe)
	}
	return conn.Secret(key)
}

// webAddress is empty after a mistake, whose message has no part of the address.
func (r *reader) webAddress(p pair) string {
	text := r.text(p)
	// A secret from a file often ends in a line break.
	address := strings.TrimSpace(text)
	parsed, err := url.Parse(address)
	switch {
	case text == "":
	case err != nil || strings.Contains(address, " "):
		r.fail(p.value, "%s can't be read as an address; look for spaces, a stray %% and a port that isn't a number", p.name)
	case parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "":
		r.fail(p.value, "%s must start with https:// or http://, and name a host", p.name)
	case !isPort(parsed.Port()):
		r.fail(p.value, "%s has a port that isn't from 1 to 65535", p.name)
	default:
		return address
	}
	return ""
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return text == "" || err == nil && port > 0
}

func (r *reader) publicURL(p pair) string {
	address := strings.TrimRight(r.webAddress(p), "/")
	if address != "" && (!linkable.MatchString(address) || len(address) > longestPublicURL) {
		r.fail(p.value, "%s is where people open the console, such as https://kastellan.example, in up to %d ASCII characters, with no login, ? or #", p.name, longestPublicURL)
	}
	return address
}
