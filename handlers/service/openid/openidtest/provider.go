// Package openidtest is a strict OpenID Connect provider on loopback, which a test can have misbehave.
package openidtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"kastellan/store/config"
)

// Claims are what the provider says of someone.
type Claims map[string]any

// Behaviour is how the provider is set up. The zero value is a confidential client, with all claims in the ID token.
type Behaviour struct {
	// Public has the client send no secret, and SecretInForm send it in the form only.
	Public, SecretInForm bool
	// Down answers every request with 503.
	Down bool
	// Discovery, IDToken and UserInfo replace fields of those. A nil value takes one away.
	Discovery, IDToken, UserInfo Claims
	// Sign replaces the signing of the ID token.
	Sign func(payload []byte) string
	// UserInfoDown has that endpoint fail, and repeat the access token as it does.
	UserInfoDown bool
	// Now is the clock, if not the system's.
	Now func() time.Time
}

// Provider knows one client, and checks its secret, redirect URI and PKCE. A code works once.
type Provider struct {
	*httptest.Server
	RedirectURI string

	mu        sync.Mutex
	behaviour Behaviour
	key       *ecdsa.PrivateKey
	people    map[string]Claims
	// codes have the request of a sign-in with its subject, and tokens the subject.
	codes  map[string]url.Values
	tokens map[string]string
	calls  map[string]int
}

// The client. Its secret has characters that HTTP Basic must escape.
const (
	ClientID     = "kastellan"
	ClientSecret = "s3cret:+/ %é" //nolint:gosec // It is a test's.
)

// Start serves until the test ends. With a host such as localhost, browsers take it for another site than 127.0.0.1.
func Start(t testing.TB, redirectURI, host string, secure bool) *Provider {
	t.Helper()
	p := &Provider{RedirectURI: redirectURI, key: NewKey(), people: map[string]Claims{}, codes: map[string]url.Values{}, tokens: map[string]string{}, calls: map[string]int{}}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	if secure {
		p.StartTLS()
	} else {
		p.Start()
	}
	p.URL = strings.Replace(p.URL, "127.0.0.1", host, 1)
	t.Cleanup(p.Close)
	return p
}

// Settings are a console's for this provider, with no grants.
func (p *Provider) Settings() config.SSO {
	settings := config.SSO{
		Issuer: p.URL, ClientID: ClientID, ClientSecret: ClientSecret, Label: "Example ID", Scopes: []string{"openid", "profile"},
		NameClaim: "preferred_username", GroupsClaim: "groups", TrustFor: config.DefaultTrustFor, NewPeople: config.AddUnlessLocal,
	}
	if certificate := p.Certificate(); certificate != nil {
		settings.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return settings
}

// Behave replaces the behaviour.
func (p *Provider) Behave(b Behaviour) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behaviour = b
}

// Know adds someone, or replaces what is said of them.
func (p *Provider) Know(subject, name string, groups ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.people[subject] = Claims{"sub": subject, "preferred_username": name, "groups": groups}
}

// RotateKey signs with a new key from now.
func (p *Provider) RotateKey() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = NewKey()
}

// Calls counts the requests for a path.
func (p *Provider) Calls(path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[path]
}

// SignIn does what a browser would at the address that a console sent it to, and gives the answer that it would take back.
func (p *Provider) SignIn(address, subject string) url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, query, _ := strings.Cut(address, "?")
	request, _ := url.ParseQuery(query) // answer refuses what is missing.
	return p.answer(request, subject)
}

func (p *Provider) answer(request url.Values, subject string) url.Values {
	answer := url.Values{"state": {request.Get("state")}, "iss": {p.URL}}
	switch {
	case request.Get("client_id") != ClientID || request.Get("redirect_uri") != p.RedirectURI || request.Get("response_type") != "code",
		request.Get("code_challenge_method") != "S256" || request.Get("code_challenge") == "" || request.Get("nonce") == "" || request.Get("state") == "",
		!slices.Contains(strings.Fields(request.Get("scope")), "openid"):
		answer.Set("error", "invalid_request")
	case p.people[subject] == nil:
		answer.Set("error", "access_denied")
		answer.Set("error_description", "No such <b>account</b>")
	default:
		answer.Set("code", rand.Text())
		request.Set("sub", subject)
		p.codes[answer.Get("code")] = request
	}
	return answer
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls[r.URL.Path]++
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	if p.behaviour.Down {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /.well-known/openid-configuration":
		p.describe(w)
	case "GET /keys":
		send(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public(), Algorithm: "ES256", Use: "sig"}}})
	case "GET /authorize":
		fmt.Fprintf(w, `<!DOCTYPE html><title>Example ID</title><main><form method="post" action="?%s"><input name="subject"><button>Go on</button></form></main>`, html.EscapeString(r.URL.RawQuery))
	case "POST /authorize":
		http.Redirect(w, r, p.RedirectURI+"?"+p.answer(r.URL.Query(), r.PostFormValue("subject")).Encode(), http.StatusSeeOther)
	case "POST /token":
		p.token(w, r)
	case "GET /userinfo":
		subject, known := p.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		if !known || p.behaviour.UserInfoDown {
			http.Error(w, "bad token: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		send(w, http.StatusOK, merged(p.people[subject], p.behaviour.UserInfo))
	default:
		http.NotFound(w, r)
	}
}

func (p *Provider) describe(w http.ResponseWriter) {
	logins := []string{"client_secret_basic", "client_secret_post"}
	if p.behaviour.SecretInForm {
		logins = logins[1:]
	}
	send(w, http.StatusOK, merged(Claims{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "userinfo_endpoint": p.URL + "/userinfo",
		"jwks_uri": p.URL + "/keys", "id_token_signing_alg_values_supported": []string{"ES256", "HS256", "none"},
		"code_challenge_methods_supported": []string{"S256"}, "token_endpoint_auth_methods_supported": logins,
	}, p.behaviour.Discovery))
}

func (p *Provider) knowsClient(r *http.Request) bool {
	id, secret, inHeader := r.BasicAuth()
	switch {
	case p.behaviour.Public:
		return !inHeader && r.PostFormValue("client_id") == ClientID && !r.PostForm.Has("client_secret")
	case p.behaviour.SecretInForm:
		return !inHeader && r.PostFormValue("client_id") == ClientID && r.PostFormValue("client_secret") == ClientSecret
	}
	return id == ClientID && secret == url.QueryEscape(ClientSecret)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	code := r.PostFormValue("code")
	request, issued := p.codes[code]
	delete(p.codes, code)
	proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	switch {
	case !p.knowsClient(r):
		send(w, http.StatusUnauthorized, Claims{"error": "invalid_client"})
		return
	case !issued || r.PostFormValue("grant_type") != "authorization_code" || r.PostFormValue("redirect_uri") != p.RedirectURI:
		send(w, http.StatusBadRequest, Claims{"error": "invalid_grant", "error_description": "Unknown code " + code})
		return
	case base64.RawURLEncoding.EncodeToString(proof[:]) != request.Get("code_challenge"):
		send(w, http.StatusBadRequest, Claims{"error": "invalid_grant", "error_description": "PKCE failed"})
		return
	}
	now, access := time.Now(), "access-"+rand.Text()
	if p.behaviour.Now != nil {
		now = p.behaviour.Now()
	}
	p.tokens[access] = request.Get("sub")
	payload := must(json.Marshal(merged(p.people[request.Get("sub")],
		Claims{"iss": p.URL, "aud": ClientID, "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(), "nonce": request.Get("nonce")}, p.behaviour.IDToken)))
	signed := Sign(jose.ES256, p.key, payload)
	if p.behaviour.Sign != nil {
		signed = p.behaviour.Sign(payload)
	}
	send(w, http.StatusOK, Claims{"access_token": access, "token_type": "Bearer", "expires_in": 300, "id_token": signed})
}

// NewKey makes a key for ES256.
func NewKey() *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
}

// Sign makes a token.
func Sign(algorithm jose.SignatureAlgorithm, key any, payload []byte) string {
	return must(must(must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil)).Sign(payload)).CompactSerialize())
}

func merged(layers ...Claims) Claims {
	all := Claims{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(must(json.Marshal(body))) // The client has gone.
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
