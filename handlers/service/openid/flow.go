package openid

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"kastellan/handlers/service"
)

// Departure sends a browser to the provider.
type Departure struct {
	URL string
	// The browser must keep Sealed, and bring it back with the answer that has this State.
	State, Sealed string
}

// Begin starts a sign-in that is to end on the page next. With afresh, the provider asks who they are even if it knows.
func (p *Provider) Begin(ctx context.Context, next string, afresh bool) (Departure, error) {
	d, err := p.described(ctx)
	if err != nil {
		return Departure{}, err
	}
	state, one := rand.Text(), attempt{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: next, Ends: p.now().Add(AttemptLifetime)}
	options := []oauth2.AuthCodeOption{oidc.Nonce(one.Nonce), oauth2.S256ChallengeOption(one.Verifier)}
	if afresh {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	sealed, err := p.attempts.seal(state, one)
	return Departure{URL: d.oauth.AuthCodeURL(state, options...), State: state, Sealed: sealed}, err
}

// Awaits reports whether an answer is to a sign-in that this browser has begun a short while ago. It calls nobody, and remembers nothing.
func (p *Provider) Awaits(answer url.Values, sealed string) bool {
	_, err := p.attempts.open(answer.Get("state"), sealed, p.now())
	return err == nil
}

// Finish checks the answer that a browser brings back, and asks the provider who it is. It gives
// the page that Begin was told also with an error, once the answer is known to be this browser's.
func (p *Provider) Finish(ctx context.Context, answer url.Values, sealed string) (who Person, next string, err error) {
	one, err := p.attempts.take(answer.Get("state"), sealed, p.now())
	switch {
	case err != nil:
	case answer.Has("iss") && answer.Get("iss") != p.settings.Issuer:
		err = refusal("the answer is from another provider, %s", strconv.Quote(brief(answer.Get("iss"))))
	case answer.Has("error"):
		err = refusal("the provider didn't sign you in: %s", oauthError(answer.Get("error"), answer.Get("error_description")))
	case answer.Get("code") == "":
		err = refusal("the provider's answer has no code")
	default:
		who, err = p.redeem(oidc.ClientContext(ctx, p.client), answer.Get("code"), one)
	}
	return who, one.Next, err
}

func (p *Provider) redeem(ctx context.Context, code string, one attempt) (Person, error) {
	d, err := p.described(ctx)
	if err != nil {
		return Person{}, err
	}
	token, err := d.oauth.Exchange(ctx, code, oauth2.VerifierOption(one.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if refused.ErrorCode == "" {
			return Person{}, service.Errorf(service.Unavailable, "the provider's token endpoint answers with status %d", refused.Response.StatusCode)
		}
		return Person{}, refusal("the provider refused the console's request for a token: %s",
			oauthError(refused.ErrorCode, without(refused.ErrorDescription, code, one.Verifier, d.oauth.ClientSecret)))
	} else if err != nil {
		return Person{}, service.Errorf(service.Unavailable, "the provider gave no token: %s", brief(err.Error()))
	}
	subject, said, err := p.verify(ctx, d, token, one.Nonce)
	if err != nil {
		return Person{}, err
	}
	if p.needsUserInfo(said) && d.UserInfoEndpoint() != "" {
		more, err := userInfo(ctx, d, token, subject)
		if err != nil {
			return Person{}, err
		}
		said = append(said, more)
	}
	return p.person(subject, said)
}

// verify checks the ID token. go-oidc checks its signature, issuer, audience and times.
func (p *Provider) verify(ctx context.Context, d *discovery, token *oauth2.Token, nonce string) (subject string, said sources, err error) {
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return "", nil, refusal("the provider sent no ID token")
	}
	id, err := d.Verifier(&oidc.Config{ClientID: p.settings.ClientID, Now: p.now}).Verify(ctx, raw)
	var all claims
	if err == nil {
		err = id.Claims(&all)
	}
	if err != nil {
		return "", nil, refusal("the provider's ID token is not valid: %s", brief(strings.TrimPrefix(err.Error(), "oidc: ")))
	}
	said = sources{all}
	switch party := said.text("azp"); {
	case id.Nonce != nonce:
		err = refusal("the provider's ID token is for another sign-in: its nonce differs")
	case party != "" && party != p.settings.ClientID:
		err = refusal("the provider's ID token was given to another client, %s", strconv.Quote(brief(party)))
	case id.Subject == "" || len(id.Subject) > maxSubject:
		err = refusal("the provider's ID token has no subject, or one of over %d bytes", maxSubject)
	}
	return id.Subject, said, err
}

func userInfo(ctx context.Context, d *discovery, token *oauth2.Token, subject string) (more claims, err error) {
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil {
		err = info.Claims(&more)
	}
	if err != nil {
		return nil, service.Errorf(service.Unavailable, "the ID token lacks your name or groups, and the provider's userinfo can't be read: %s",
			brief(without(err.Error(), token.AccessToken)))
	}
	if info.Subject != subject {
		return nil, refusal("the provider's userinfo is about someone else than its ID token")
	}
	return more, nil
}

func refusal(format string, args ...any) error {
	return service.Errorf(service.Unauthenticated, format, args...)
}

func oauthError(code, description string) string {
	if code = cmp.Or(code, "no reason given"); description != "" {
		return brief(description) + " (" + brief(code) + ")"
	}
	return brief(code)
}

// without takes secrets out of a provider's text, since some repeat what they were sent.
func without(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return text
}

// brief makes one short line of a provider's text.
func brief(text string) string {
	const most = 250
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	if len(line) > most {
		return string(line[:most]) + "…"
	}
	return string(line)
}
