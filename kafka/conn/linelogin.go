package conn

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"kastellan/kafka"
)

// Login logs in once, if the settings have a login, and then asks who the cluster is. It gives nil if
// the line has failed.
func (l *Line) Login(ctx context.Context, tokens *Tokens) *kmsg.MetadataResponse {
	if l.Problem != "" {
		return nil
	}
	mechanism := l.settings.mechanism(tokens)
	if mechanism != nil {
		if err := l.authenticate(ctx, mechanism); err != nil {
			l.failLogin(err)
			return nil
		}
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	response, err := request.RequestWith(ctx, l)
	if mechanism == nil && hungUp(err) {
		l.explainMissingLogin(ctx, err)
		return nil
	}
	l.Reached = kafka.StageIdentity
	if err != nil {
		l.Fail(err)
		return nil
	}
	return response
}

func (l *Line) handshake(ctx context.Context, mechanism string) error {
	request := kmsg.NewPtrSASLHandshakeRequest()
	request.Mechanism = mechanism
	response, err := request.RequestWith(ctx, l)
	if err != nil {
		return err
	}
	l.Mechanisms = response.SupportedMechanisms
	return kerr.ErrorForCode(response.ErrorCode)
}

func (l *Line) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	if err := l.handshake(ctx, mechanism.Name()); err != nil {
		return err
	}
	session, message, err := mechanism.Authenticate(ctx, l.Address)
	for done := false; err == nil && (!done || len(message) > 0); {
		request := kmsg.NewPtrSASLAuthenticateRequest()
		request.SASLAuthBytes = message
		response, failed := request.RequestWith(ctx, l)
		if failed == nil {
			// The broker's own message is left out, since it may repeat what was sent.
			failed = kerr.ErrorForCode(response.ErrorCode)
		}
		if failed != nil || done {
			return failed
		}
		if done, message, err = session.Challenge(response.SASLAuthBytes); err != nil {
			return kerr.SaslAuthenticationFailed
		}
	}
	return err
}

func (l *Line) failLogin(err error) {
	l.Fail(err)
	switch {
	case !errors.Is(err, kerr.SaslAuthenticationFailed) || l.settings.OAuth != nil:
	case l.settings.DelegationToken:
		// Its id isn't repeated, since it is easily swapped with the HMAC.
		l.Problem = fmt.Sprintf("the broker refused the delegation token (%s); it has expired, or its id or HMAC is wrong", l.settings.Mechanism)
	default:
		l.Problem += "; check both, and the mechanism, since a password holds only for the one that it was set for"
	}
}

// explainMissingLogin asks for the mechanisms on a new connection, since the broker has closed this one.
func (l *Line) explainMissingLogin(ctx context.Context, err error) {
	l.Fail(err)
	again := l.settings.Dial(ctx, l.Address)
	defer again.Close()
	if again.Problem == "" {
		_ = again.handshake(ctx, Plain) // A refusal lists them too.
	}
	l.Mechanisms = again.Mechanisms
	wants := "probably wants"
	if len(l.Mechanisms) > 0 {
		wants = "wants"
	}
	l.Problem = fmt.Sprintf("the listener at %s %s a SASL login, and closed the connection; give one, with %s set to %s",
		l.Address, wants, keyProtocol, protocolName(true, l.settings.TLS != nil))
}
