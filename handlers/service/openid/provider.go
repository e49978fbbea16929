// Package openid is the console's side of OpenID Connect's authorization code flow. It tells who a
// provider says someone is, and knows nothing of the console's people.
package openid

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"kastellan/handlers/service"
	"kastellan/store/config"
)

const (
	callTimeout = 10 * time.Second
	// discoveryLifetime also bounds how long a signing key counts after the provider has withdrawn it.
	discoveryLifetime = 10 * time.Minute
	maxAnswer         = 1 << 20
)

// Provider is safe for concurrent use.
type Provider struct {
	settings    config.SSO
	redirectURI string
	client      *http.Client
	now         func() time.Time
	attempts    *attempts

	discovering singleflight.Group
	discovered  atomic.Pointer[discovery]
}

// discovery is what the provider says of itself.
type discovery struct {
	*oidc.Provider
	oauth oauth2.Config
	at    time.Time
}

// New calls nobody, so a provider that is down keeps nothing from starting.
func New(settings config.SSO, redirectURI string, now func() time.Time) *Provider {
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.CA != "" {
		trust.RootCAs = x509.NewCertPool()
		trust.RootCAs.AppendCertsFromPEM([]byte(settings.CA))
	}
	return &Provider{
		settings: settings, redirectURI: redirectURI, now: now, attempts: newAttempts(),
		client: &http.Client{
			Timeout:   callTimeout,
			Transport: guarded{&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}},
			// A redirect could take the client's secret elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// guarded keeps calls off plain HTTP, and bounds their answers.
type guarded struct{ http.RoundTripper }

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	if !config.IsPrivateLine(request.URL) {
		return nil, errors.New("it is not an https:// address")
	}
	response, err := g.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// go-oidc would put the whole body into its error, and that may repeat the access token.
	if request.Method == http.MethodGet && response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("it answers %d %s", response.StatusCode, http.StatusText(response.StatusCode)), response.Body.Close())
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	return response, nil
}

// Check asks the provider for its description now, and says why it can't be used.
func (p *Provider) Check(ctx context.Context) error {
	_, err := p.discover(ctx)
	return err
}

func (p *Provider) described(ctx context.Context) (*discovery, error) {
	if d := p.discovered.Load(); d != nil && p.now().Sub(d.at) < discoveryLifetime {
		return d, nil
	}
	return p.discover(ctx)
}

// discover makes one call for all who wait, so that strangers can't have the console flood the provider.
func (p *Provider) discover(ctx context.Context) (*discovery, error) {
	done := p.discovering.DoChan("", func() (any, error) {
		d, err := p.read(context.WithoutCancel(ctx))
		p.discovered.Store(d)
		return d, err
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-done:
		d, _ := result.Val.(*discovery)
		return d, result.Err
	}
}

func (p *Provider) read(ctx context.Context) (*discovery, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.settings.Issuer)
	if other, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, service.Errorf(service.Unavailable, "the provider calls itself %s, and sso.issuer must be that to the letter", strconv.Quote(brief(other.Discovered)))
	}
	var supports struct {
		Logins     []string `json:"token_endpoint_auth_methods_supported"`
		Challenges []string `json:"code_challenge_methods_supported"`
	}
	if err == nil {
		err = provider.Claims(&supports)
	}
	if err != nil {
		return nil, service.Errorf(service.Unavailable, "the provider can't be reached: %s", brief(err.Error()))
	}
	endpoint := provider.Endpoint()
	if page, err := url.Parse(endpoint.AuthURL); err != nil || !config.IsPrivateLine(page) {
		return nil, service.Errorf(service.Unavailable, "the provider's authorization_endpoint is not an https:// address")
	}
	// Some providers check PKCE without listing it.
	if len(supports.Challenges) > 0 && !slices.Contains(supports.Challenges, "S256") {
		return nil, service.Errorf(service.Unavailable, "the provider doesn't support PKCE with S256")
	}
	// Left to guess, package oauth2 would send a code twice.
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if p.settings.ClientSecret == "" || slices.Contains(supports.Logins, "client_secret_post") && !slices.Contains(supports.Logins, "client_secret_basic") {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &discovery{Provider: provider, at: p.now(), oauth: oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: string(p.settings.ClientSecret), Endpoint: endpoint, RedirectURL: p.redirectURI, Scopes: p.settings.Scopes,
	}}, nil
}
