package config

import (
	"crypto/x509"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

// NewPeople says what becomes of someone who signs in at the provider for the first time.
type NewPeople string

// The choices.
const (
	// AddUnlessLocal has them wait while anyone signs in with a password, since they could be that person.
	AddUnlessLocal NewPeople = "auto"
	AddAtOnce      NewPeople = "add"
	WaitForAdmin   NewPeople = "wait"
)

// DefaultTrustFor lets an approval outlast a long weekend.
const DefaultTrustFor = 7 * day

const day = 24 * time.Hour

// SSO is single sign-on with OpenID Connect. It is off without Issuer.
type SSO struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret conn.Secret
	// CA is the PEM text of the authorities to trust, or empty for the system's.
	CA string
	// Label names the provider on the login page.
	Label string
	// Scopes include openid.
	Scopes                 []string
	NameClaim, GroupsClaim string
	// TrustFor is how long someone keeps their rights after a sign-in.
	TrustFor      time.Duration
	NewPeople     NewPeople
	NoLocalLogins bool
	Grants        []GroupGrant
}

// GroupGrant is a grant for the members of one of the provider's groups.
type GroupGrant struct {
	Group string
	grants.Grant
}

var (
	ssoKeys = []string{"issuer", "client_id", "client_secret", "ca_file", "label", "scopes", "name_claim", "groups_claim", "trust_for", "new_people", "local_logins", "grants"}
	// oauthScope is RFC 6749's scope-token.
	oauthScope = regexp.MustCompile(`^[!#-\[\]-~]+$`)
)

// IsPrivateLine reports whether nobody on the network can read or change what goes to an address.
func IsPrivateLine(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname()) // A name gives the zero address, which is no loopback.
	return address.Scheme == "https" || address.Scheme == "http" && (ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost"))
}

func (r *reader) sso(block pair) SSO {
	sso := SSO{
		Label: "single sign-on", Scopes: []string{"openid", "profile", "email"}, NameClaim: "preferred_username", GroupsClaim: "groups",
		TrustFor: DefaultTrustFor, NewPeople: AddUnlessLocal,
	}
	before := len(r.mistakes)
	for _, p := range r.mapping(block.value, block.name) {
		r.setSSO(&sso, p)
	}
	switch {
	case len(r.mistakes) > before:
	case sso.Issuer == "":
		r.fail(block.key, "sso needs issuer, the provider's address")
	case sso.ClientID == "":
		r.fail(block.key, "sso needs client_id, the console's name at the provider")
	case len(sso.Grants) == 0:
		r.fail(block.key, "sso needs grants, or nobody could sign in; give each entry a group and a role")
	}
	return sso
}

// checkWayBack reports a file whose provider would send people to where the console isn't.
func (r *reader) checkWayBack(config Config, pairs []pair) {
	i := slices.IndexFunc(pairs, func(p pair) bool { return p.name == "sso" })
	switch {
	case config.SSO.Issuer == "" || len(r.mistakes) > 0:
	case config.PublicURL == "":
		r.fail(pairs[i].key, "sso needs public_url at the top of the file, since the provider sends people back there")
	case config.PublicPath() != config.PathPrefix:
		r.fail(pairs[i].key, "public_url has the path %s, so sso needs that as path_prefix too", config.PublicPath())
	}
}

func (r *reader) setSSO(sso *SSO, p pair) {
	switch p.name {
	case "issuer":
		sso.Issuer = r.issuer(p)
	case "client_id":
		sso.ClientID = r.trimmed(p)
	case "client_secret":
		sso.ClientSecret = conn.Secret(r.trimmed(p))
	case "ca_file":
		before := len(r.mistakes)
		if sso.CA = r.pemFile(p); len(r.mistakes) == before && !x509.NewCertPool().AppendCertsFromPEM([]byte(sso.CA)) {
			r.fail(p.value, "ca_file has no certificate that can be read")
		}
	case "label":
		sso.Label = r.trimmed(p)
	case "scopes":
		sso.Scopes = r.scopes(p)
	case "name_claim":
		sso.NameClaim = r.trimmed(p)
	case "groups_claim":
		sso.GroupsClaim = r.trimmed(p)
	case "trust_for":
		sso.TrustFor = r.trustFor(p)
	case "new_people":
		sso.NewPeople = NewPeople(strings.ToLower(r.text(p)))
		if !slices.Contains([]NewPeople{"", AddUnlessLocal, AddAtOnce, WaitForAdmin}, sso.NewPeople) {
			r.fail(p.value, "new_people is %s, but must be auto, add or wait", usertext.Quote(string(sso.NewPeople)))
		}
	case "local_logins":
		sso.NoLocalLogins = !r.flag(p)
	case "grants":
		sso.Grants = r.groupGrants(p)
	default:
		r.unknownKeyBesideSecret(p, "sso", ssoKeys)
	}
}

// trimmed is text without the line break that a value from a file often ends in.
func (r *reader) trimmed(p pair) string {
	text := r.text(p)
	if text != "" && strings.TrimSpace(text) == "" {
		r.fail(p.key, "%s is empty", p.name)
	}
	return strings.TrimSpace(text)
}

// issuer keeps a slash at the end, since the provider's own spelling must match to the letter.
func (r *reader) issuer(p pair) string {
	issuer := r.webAddress(p)
	switch parsed, err := url.Parse(issuer); {
	case issuer == "" || err != nil:
	case parsed.User != nil || strings.ContainsAny(issuer, "?#"):
		r.fail(p.value, "issuer has no login, ? or #")
	case strings.Contains(issuer, "/.well-known/"):
		r.fail(p.value, "issuer ends before /.well-known/, which the console adds")
	case !IsPrivateLine(parsed):
		r.fail(p.value, "issuer must start with https://, unless it is on loopback")
	}
	return issuer
}

// scopes also takes them in one line, as providers' manuals print them.
func (r *reader) scopes(p pair) []string {
	scopes := []string{"openid"}
	line := strings.Join(oneOrMore(r, p, "write openid to ask for nothing else", r.text), " ")
	for scope := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		if !oauthScope.MatchString(scope) {
			r.fail(p.value, "%s can't be a scope, which is ASCII with no quotes or backslashes", usertext.Quote(scope))
		} else if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func (r *reader) trustFor(p pair) time.Duration {
	text := r.text(p)
	trust, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days int64
		days, err = strconv.ParseInt(number, 10, 16)
		trust = time.Duration(days) * day
	}
	if text != "" && (err != nil || trust < 5*time.Minute || trust > 90*day) {
		r.fail(p.value, "trust_for is %s, but must be from 5m to 90d, such as 12h or 7d", usertext.Quote(text))
	}
	return trust
}

func (r *reader) groupGrants(p pair) (all []GroupGrant) {
	if p.value.Kind != yaml.SequenceNode && !usertext.IsNull(p.value) {
		r.fail(p.value, `grants must be a list; start each entry with "- "`)
		return nil
	}
	for _, entry := range p.value.Content {
		for _, grant := range r.groupGrant(entry) {
			if !slices.Contains(all, grant) {
				all = append(all, grant)
			}
		}
	}
	return all
}

// groupGrant gives a grant for each group, cluster and prefix of an entry.
func (r *reader) groupGrant(entry *yaml.Node) (all []GroupGrant) {
	var grant grants.Grant
	var groups []string
	clusters, prefixes := []string{grants.All}, []string{grants.All}
	before := len(r.mistakes)
	for _, p := range r.mapping(entry, "a grant", "group", "role", "cluster", "prefix", "messages", "produce") {
		switch p.name {
		case "group":
			groups = oneOrMore(r, p, "name one", r.trimmed)
		case "role":
			grant.Role = grants.Role(strings.ToLower(r.text(p)))
			if err := grant.Role.Check(); grant.Role != "" && err != nil {
				r.fail(p.value, "%v", err)
			}
		case "cluster":
			clusters = oneOrMore(r, p, "leave it out to mean all", r.checked(CheckClusterName))
		case "prefix":
			prefixes = oneOrMore(r, p, "leave it out to mean all", r.checked(grants.CheckPrefix))
		case "messages":
			grant.Messages = r.flag(p)
		case "produce":
			grant.Produce = r.flag(p)
		}
	}
	if len(r.mistakes) == before && (groups == nil || grant.Role == "") {
		r.fail(entry, "a grant needs both group and role")
	}
	for _, group := range groups {
		for _, grant.Cluster = range clusters {
			for _, grant.Prefix = range prefixes {
				all = append(all, GroupGrant{group, grant})
			}
		}
	}
	return all
}
