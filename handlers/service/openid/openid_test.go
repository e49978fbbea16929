package openid

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"kastellan/handlers/service"
	"kastellan/handlers/service/openid/openidtest"
	"kastellan/store/config"
)

type (
	behaviour = openidtest.Behaviour
	said      = openidtest.Claims
)

const redirectURI = "https://kastellan.example/login/sso/callback"

// pair is a console's side, and a provider on HTTPS that knows ada.
type pair struct {
	*Provider
	t     *testing.T
	other *openidtest.Provider
	ahead time.Duration
}

func newPair(t *testing.T, b behaviour, configure func(*config.SSO)) *pair {
	t.Helper()
	p := &pair{t: t, other: openidtest.Start(t, redirectURI, "127.0.0.1", true)}
	p.other.Behave(b)
	p.other.Know("u-1", "ada", "ops", "dev", "ops")
	settings := p.other.Settings()
	if configure != nil {
		configure(&settings)
	}
	p.Provider = New(settings, redirectURI, func() time.Time { return time.Now().Add(p.ahead) })
	return p
}

// leave gives the provider's answer, and what the browser keeps.
func (p *pair) leave(subject string) (url.Values, string) {
	p.t.Helper()
	departure, err := p.Begin(p.t.Context(), "/specs", false)
	if err != nil {
		p.t.Fatal(err)
	}
	return p.other.SignIn(departure.URL, subject), departure.Sealed
}

func (p *pair) finish(answer url.Values, sealed string) (Person, error) {
	who, _, err := p.Finish(p.t.Context(), answer, sealed)
	return who, err
}

func (p *pair) refuses(answer url.Values, sealed, words string) {
	p.t.Helper()
	_, err := p.finish(answer, sealed)
	wantProblem(p.t, err, words)
	if code := answer.Get("code"); code != "" && strings.Contains(err.Error(), code) || strings.Contains(err.Error(), "access-") {
		p.t.Errorf("a secret is in: %v", err)
	}
}

func wantProblem(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || service.Is(err, service.Internal) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %q", err, words)
	}
}

func TestWhoTheProviderSaysSomeoneIs(t *testing.T) {
	both := []string{"dev", "ops"}
	groupsClaim := func(name string) func(*config.SSO) { return func(s *config.SSO) { s.GroupsClaim = name } }
	byEmail := func(s *config.SSO) { s.NameClaim = "email" }
	for name, c := range map[string]struct {
		behaviour
		configure func(*config.SSO)
		name      string
		groups    []string
		userInfo  int
	}{
		"secret in the header":  {name: "ada", groups: both},
		"secret in the form":    {behaviour: behaviour{SecretInForm: true}, name: "ada", groups: both},
		"public client":         {behaviour{Public: true}, func(s *config.SSO) { s.ClientSecret = "" }, "ada", both, 0},
		"several audiences":     {behaviour{IDToken: said{"aud": []string{"x", "kastellan"}, "azp": "kastellan"}}, nil, "ada", both, 0},
		"groups from userinfo":  {behaviour{IDToken: said{"groups": nil}}, nil, "ada", both, 1},
		"name from userinfo":    {behaviour{IDToken: said{"preferred_username": nil}, UserInfo: said{"groups": []string{"root"}}}, nil, "ada", both, 1},
		"an empty list":         {behaviour{IDToken: said{"groups": []string{}}}, nil, "ada", nil, 0},
		"no groups anywhere":    {behaviour{IDToken: said{"groups": nil}, UserInfo: said{"groups": nil}}, nil, "ada", nil, 1},
		"no userinfo":           {behaviour{IDToken: said{"groups": nil}, Discovery: said{"userinfo_endpoint": nil}}, nil, "ada", nil, 0},
		"one group as text":     {behaviour{IDToken: said{"groups": "dev, ops"}}, nil, "ada", []string{"dev, ops"}, 0},
		"nested":                {behaviour{IDToken: said{"realm_access": said{"roles": []string{"r"}}}}, groupsClaim("realm_access.roles"), "ada", []string{"r"}, 0},
		"named by a URL":        {behaviour{IDToken: said{"https://a.example/g": []string{"g"}}}, groupsClaim("https://a.example/g"), "ada", []string{"g"}, 0},
		"others overflow":       {behaviour{IDToken: said{"roles": []string{"r"}, "hasgroups": true}}, groupsClaim("roles"), "ada", []string{"r"}, 0},
		"e-mail":                {behaviour{IDToken: said{"email": "ada@a.example"}}, byEmail, "ada@a.example", both, 0},
		"unverified e-mail":     {behaviour{IDToken: said{"email": "ada@a.example", "email_verified": "false"}}, byEmail, "", both, 0},
		"e-mail as a group":     {behaviour{IDToken: said{"email": "ada@a.example", "email_verified": true}}, groupsClaim("email"), "ada", []string{"ada@a.example"}, 0},
		"unverified as a group": {behaviour{IDToken: said{"email": "ada@a.example", "email_verified": false}}, groupsClaim("email"), "ada", nil, 0},
		"hidden characters":     {behaviour{IDToken: said{"preferred_username": "a\u202eb\nc"}}, nil, "a b c", both, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, c.behaviour, c.configure)
			answer, sealed := p.leave("u-1")
			who, next, err := p.Finish(t.Context(), answer, sealed)
			if err != nil || next != "/specs" || who.Issuer != p.other.URL || who.Subject != "u-1" || who.Name != c.name || !slices.Equal(who.Groups, c.groups) {
				t.Errorf("got %+v, %q, %v", who, next, err)
			}
			if tokens, infos := p.other.Calls("/token"), p.other.Calls("/userinfo"); tokens != 1 || infos != c.userInfo {
				t.Errorf("%d calls for a token, %d for userinfo", tokens, infos)
			}
		})
	}
}

func TestTokensThatAreRefused(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	signedWith := func(algorithm jose.SignatureAlgorithm, key any) behaviour {
		return behaviour{Sign: func(payload []byte) string { return openidtest.Sign(algorithm, key, payload) }}
	}
	overflow := said{"groups": nil, "_claim_names": said{"groups": "src1"}, "_claim_sources": said{"src1": said{"endpoint": "https://graph.example"}}}
	for name, c := range map[string]struct {
		behaviour
		words string
	}{
		"nonce":             {behaviour{IDToken: said{"nonce": "another"}}, "nonce differs"},
		"no nonce":          {behaviour{IDToken: said{"nonce": nil}}, "nonce differs"},
		"audience":          {behaviour{IDToken: said{"aud": "wiki"}}, `expected audience "kastellan"`},
		"party":             {behaviour{IDToken: said{"aud": []string{"wiki", "kastellan"}, "azp": "wiki"}}, "another client"},
		"issuer":            {behaviour{IDToken: said{"iss": "https://other.example"}}, "different provider"},
		"expired":           {behaviour{IDToken: said{"exp": time.Now().Unix() - 1}}, "expired"},
		"no expiry":         {behaviour{IDToken: said{"exp": nil}}, "expired"},
		"not yet":           {behaviour{IDToken: said{"nbf": time.Now().Unix() + 3600}}, "not before"},
		"no subject":        {behaviour{IDToken: said{"sub": nil}}, "no subject"},
		"another key":       {signedWith(jose.ES256, openidtest.NewKey()), "failed to verify signature"},
		"a shared key":      {signedWith(jose.HS256, []byte(strings.Repeat("k", 32))), "unexpected signature algorithm"},
		"unsigned":          {behaviour{Sign: func(p []byte) string { return encode([]byte(`{"alg":"none"}`)) + "." + encode(p) + "." }}, "unexpected signature algorithm"},
		"no token":          {behaviour{Sign: func([]byte) string { return "" }}, "no ID token"},
		"wrong client":      {behaviour{Public: true}, "invalid_client"},
		"overflow":          {behaviour{IDToken: overflow}, "more groups than"},
		"hasgroups":         {behaviour{IDToken: said{"groups": nil, "hasgroups": true}}, "more groups than"},
		"userinfo overflow": {behaviour{IDToken: said{"groups": nil}, UserInfo: overflow}, "more groups than"},
		"groups as objects": {behaviour{IDToken: said{"groups": []said{{"name": "ops"}}}}, "not a list of names"},
		"another's info":    {behaviour{IDToken: said{"groups": nil}, UserInfo: said{"sub": "u-2"}}, "someone else"},
		"userinfo down":     {behaviour{IDToken: said{"groups": nil}, UserInfoDown: true}, "401 Unauthorized"},
		"userinfo too long": {behaviour{IDToken: said{"groups": nil}, UserInfo: said{"x": strings.Repeat("x", maxAnswer)}}, "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, c.behaviour, nil)
			answer, sealed := p.leave("u-1")
			p.refuses(answer, sealed, c.words)
		})
	}
}

func TestAnAnswerCountsOnceAndOnlyInItsBrowser(t *testing.T) {
	p := newPair(t, behaviour{}, nil)
	answer, sealed := p.leave("u-1")
	others, othersSealed := p.leave("u-1")
	for _, wrong := range []string{"", "!", "AAAA", othersSealed, sealed[:len(sealed)-4]} {
		p.refuses(answer, wrong, "wasn't begun in this browser")
	}
	p.refuses(url.Values{"code": answer["code"], "state": {"guess"}}, sealed, "wasn't begun in this browser")
	restarted := &pair{Provider: New(p.settings, redirectURI, time.Now), t: t}
	restarted.refuses(answer, sealed, "wasn't begun in this browser")
	if _, err := p.finish(answer, sealed); err != nil {
		t.Fatal(err)
	}
	p.refuses(answer, sealed, "used already")
	if calls := p.other.Calls("/token"); calls != 1 {
		t.Errorf("the provider was asked %d times", calls)
	}

	// A code that was spent or stolen, in an attempt of one's own.
	others["code"] = answer["code"]
	p.refuses(others, othersSealed, "Unknown code … (invalid_grant)")
	stolen, _ := p.leave("u-1")
	answer, sealed = p.leave("u-1")
	answer["code"] = stolen["code"]
	p.refuses(answer, sealed, "PKCE failed")

	answer, sealed = p.leave("u-1")
	answer.Set("iss", "https://other.example")
	p.refuses(answer, sealed, "another provider")
	answer, sealed = p.leave("u-1")
	answer.Del("code")
	p.refuses(answer, sealed, "no code")
	answer, sealed = p.leave("nobody")
	p.refuses(answer, sealed, "No such <b>account</b> (access_denied)")
	answer, sealed = p.leave("u-1")
	p.ahead = AttemptLifetime
	p.refuses(answer, sealed, "took too long")
}

func TestAProviderThatIsDownComesBackAndRotatesItsKey(t *testing.T) {
	p := newPair(t, behaviour{Down: true}, nil)
	_, err := p.Begin(t.Context(), "/", false)
	wantProblem(t, err, "503 Service Unavailable")
	p.other.Behave(behaviour{})
	for range 2 {
		if _, err := p.finish(p.leave("u-1")); err != nil {
			t.Fatal(err)
		}
		p.other.RotateKey()
	}
	if calls := p.other.Calls("/.well-known/openid-configuration"); calls != 2 {
		t.Errorf("it was asked to describe itself %d times", calls)
	}
	answer, sealed := p.leave("u-1")
	p.other.Behave(behaviour{Down: true})
	p.refuses(answer, sealed, "status 503")
}

func TestProvidersThatCannotBeUsed(t *testing.T) {
	wantProblem(t, newPair(t, behaviour{}, func(s *config.SSO) { s.CA = "" }).Check(t.Context()), "unknown authority")
	wantProblem(t, newPair(t, behaviour{}, func(s *config.SSO) { s.Issuer += "/" }).Check(t.Context()), "to the letter")
	wantProblem(t, newPair(t, behaviour{Discovery: said{"authorization_endpoint": "javascript:1"}}, nil).Check(t.Context()), "authorization_endpoint")
	wantProblem(t, newPair(t, behaviour{Discovery: said{"code_challenge_methods_supported": []string{"plain"}}}, nil).Check(t.Context()), "S256")

	elsewhere := openidtest.Start(t, redirectURI, "127.0.0.1", false)
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/token", http.StatusTemporaryRedirect))
	defer moved.Close()
	p := newPair(t, behaviour{Discovery: said{"token_endpoint": moved.URL}}, nil)
	answer, sealed := p.leave("u-1")
	if p.refuses(answer, sealed, "status 307"); elsewhere.Calls("/token") > 0 {
		t.Error("the secret followed a redirect")
	}
}

func TestNothingIsSentInTheClear(t *testing.T) {
	// The transport behind the guard has no network, and would panic.
	request := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "http://login.example/token", nil)
	if _, err := (guarded{}).RoundTrip(request); err == nil { //nolint:bodyclose // There is no answer.
		t.Error("plain HTTP was allowed")
	}
}

func FuzzClaims(f *testing.F) {
	f.Add(`{"a":{"b":["x","","x"]},"preferred_username":"ada"}`, "a.b")
	f.Add(`{"groups":"x","_claim_names":{"groups":1}}`, "groups")
	f.Fuzz(func(t *testing.T, text, claim string) {
		var all claims
		if json.Unmarshal([]byte(text), &all) != nil {
			return
		}
		who, err := (&Provider{settings: config.SSO{NameClaim: "preferred_username", GroupsClaim: claim}}).person("s", sources{all})
		if err != nil && who.Groups != nil || !slices.IsSorted(who.Groups) || slices.Contains(who.Groups, "") || strings.ContainsAny(who.Name, "\n\x00") {
			t.Errorf("got %+v, %v", who, err)
		}
	})
}
