package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"kastellan/kafka"
)

const (
	maxTokenAnswer = 1 << 20
	// assumedLifetime is for a token that doesn't say how long it lasts.
	assumedLifetime = 5 * time.Minute
	maxLifetime     = 24 * time.Hour
)

// oauthErrors are those of RFC 6749. Nothing else of an answer is repeated, since it may echo the secret.
var oauthErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// Tokens fetches the OAuth tokens that both Kafka clients log in with. It is nil for other
// logins. x/oauth2 always escapes the secret, and so would fail where Kafka's client works.
type Tokens struct {
	settings Settings
	client   *http.Client
	fetching chan struct{}
	current  atomic.Pointer[token]
}

type token struct {
	value          Secret
	subject        string
	renew, expires time.Time
}

// Tokens fetches nothing until a client logs in.
func (s Settings) Tokens() *Tokens {
	if s.OAuth == nil {
		return nil
	}
	return &Tokens{settings: s, fetching: make(chan struct{}, 1), client: &http.Client{
		Timeout: max(s.Attempt(), time.Second),
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{RootCAs: authorities(s.OAuth.Trusted), MinVersion: tls.VersionTLS12},
		},
		// The secret goes only where the settings say.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Principal is whom the last token was for, or empty if that isn't known.
func (t *Tokens) Principal() string {
	if t == nil || t.current.Load() == nil || t.current.Load().subject == "" {
		return ""
	}
	return "User:" + t.current.Load().subject
}

func (t *Tokens) get(ctx context.Context) (token, error) {
	select {
	case t.fetching <- struct{}{}:
		defer func() { <-t.fetching }()
	case <-ctx.Done():
		return token{}, t.fail("didn't answer in time")
	}
	old := t.current.Load()
	if old != nil && time.Now().Before(old.renew) {
		return *old, nil
	}
	fresh, err := t.fetch(ctx)
	switch {
	case err == nil:
		t.current.Store(&fresh)
	case old != nil && time.Now().Before(old.expires):
		return *old, nil
	}
	return fresh, err
}

func (t *Tokens) fail(format string, args ...any) *Failure {
	endpoint, _ := url.Parse(t.settings.OAuth.Endpoint) // readOAuth has checked it.
	return &Failure{Status: kafka.NoToken, Message: "the token endpoint at " + endpoint.Host + " " + fmt.Sprintf(format, args...)}
}

func (t *Tokens) fetch(ctx context.Context) (token, error) {
	s := t.settings
	form := url.Values{"grant_type": {"client_credentials"}}
	if s.OAuth.Scope != "" {
		form.Set("scope", s.OAuth.Scope)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.OAuth.Endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return token{}, t.fail("has an address that can't be used")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	request.SetBasicAuth(s.Username, string(s.Password))
	if s.OAuth.URLEncode {
		request.SetBasicAuth(url.QueryEscape(s.Username), url.QueryEscape(string(s.Password)))
	}
	response, err := t.client.Do(request)
	if err != nil {
		return token{}, t.unreachable(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxTokenAnswer))
	if err != nil {
		return token{}, t.unreachable(err)
	}
	return t.read(response.StatusCode, body, time.Now())
}

func (t *Tokens) unreachable(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return t.fail("has a certificate that is not trusted (%v)", untrusted.Err)
	}
	return t.fail("can't be reached: %s", cmp.Or(networkProblem("it", err), "it doesn't answer in the protocol of its address"))
}

func (t *Tokens) read(status int, body []byte, now time.Time) (token, error) {
	var answer struct {
		Token     string      `json:"access_token"`
		ExpiresIn json.Number `json:"expires_in"`
		Error     string      `json:"error"`
	}
	_ = json.Unmarshal(body, &answer) // What is missing then says it.
	reason := fmt.Sprintf("HTTP %d", status)
	if slices.Contains(oauthErrors, answer.Error) {
		reason += ", " + answer.Error
	}
	switch {
	case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return token{}, t.fail("refused the client %s (%s); check its id, secret and scope", t.settings.Username, reason)
	case status != http.StatusOK || answer.Token == "":
		return token{}, t.fail("gave no token (%s); check %s", reason, keyEndpoint)
	}
	claims := claimsOf(answer.Token)
	seconds, _ := answer.ExpiresIn.Float64()
	if expires, ok := claims["exp"].(float64); ok && seconds <= 0 {
		seconds = expires - float64(now.Unix())
	}
	lifetime := assumedLifetime
	if seconds > 0 {
		lifetime = time.Duration(min(seconds, maxLifetime.Seconds()) * float64(time.Second))
	}
	subject, _ := claims[cmp.Or(t.settings.OAuth.SubjectClaim, "sub")].(string)
	return token{value: Secret(answer.Token), subject: subject, renew: now.Add(lifetime / 2), expires: now.Add(lifetime)}, nil
}

// claimsOf checks no signature, which is for the broker to do. A token that is no JWT has no claims.
func claimsOf(token string) (claims map[string]any) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &claims)
	}
	return claims
}
