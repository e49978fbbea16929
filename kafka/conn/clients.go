package conn

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// FranzOptions configure a franz-go client, which never creates topics unless told to.
func (s Settings) FranzOptions(tokens *Tokens) ([]kgo.Opt, error) {
	dialer, err := s.dialer()
	if err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(s.Servers...),
		kgo.ClientID(s.ClientID),
		kgo.Dialer(dialer.dial),
		kgo.RequestTimeoutOverhead(max(s.Attempt(), time.Second)),
		// Enough to try each server; beyond that, a person is waiting to hear what is wrong.
		kgo.RequestRetries(len(s.Servers) + 2),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.DisableClientMetrics(),
	}
	if mechanism := s.mechanism(tokens); mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// mechanism is nil if there is no login.
func (s Settings) mechanism(tokens *Tokens) sasl.Mechanism {
	scramLogin := scram.Auth{User: s.Username, Pass: string(s.Password), IsToken: s.DelegationToken}
	switch s.Mechanism {
	case Plain:
		return plain.Auth{User: s.Username, Pass: string(s.Password)}.AsMechanism()
	case ScramSHA256:
		return scramLogin.AsSha256Mechanism()
	case ScramSHA512:
		return scramLogin.AsSha512Mechanism()
	case OAuthBearer:
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := tokens.get(ctx)
			return oauth.Auth{Token: string(token.value), Extensions: s.OAuth.Extensions}, err
		})
	}
	return nil
}

// SuitsConfluent is false for what librdkafka has no setting for: a delegation token, a single
// TLS version, and trust in a certificate without its root.
func (s Settings) SuitsConfluent() bool {
	return !s.DelegationToken && (s.TLS == nil || s.TLS.Version == 0 && !s.TLS.trustsBelowRoot())
}

// ConfluentConfig configures a confluent-kafka-go client, for settings that suit it. With
// OAUTHBEARER it also needs Tokens.Hand.
func (s Settings) ConfluentConfig() *confluent.ConfigMap {
	config := confluent.ConfigMap{
		"bootstrap.servers":        strings.Join(s.Servers, ","),
		"security.protocol":        s.securityProtocol(),
		"client.id":                s.ClientID,
		"socket.timeout.ms":        int(s.Timeout.Milliseconds()),
		"allow.auto.create.topics": false,
		"enable.metrics.push":      false,
		// Failures come back from the calls; librdkafka would also print them to standard error.
		"log_level": 0,
	}
	if s.Mechanism != "" {
		config["sasl.mechanism"] = s.Mechanism
	}
	if s.Mechanism != "" && s.OAuth == nil {
		config["sasl.username"], config["sasl.password"] = s.Username, string(s.Password)
	}
	if s.TLS == nil {
		return &config
	}
	if s.TLS.Trusted != "" {
		config["ssl.ca.pem"] = s.TLS.Trusted
	} else {
		// Where Go looks for the system's authorities.
		config["ssl.ca.location"] = cmp.Or(os.Getenv("SSL_CERT_FILE"), os.Getenv("SSL_CERT_DIR"), "probe")
	}
	if s.TLS.Key != "" {
		config["ssl.certificate.pem"], config["ssl.key.pem"] = s.TLS.Chain, string(s.TLS.Key)
	}
	config[keyHostCheck] = "https"
	if s.TLS.AnyHost {
		config[keyHostCheck] = "none"
	}
	return &config
}

// Hand gives a confluent-kafka-go client a current token, if it logs in with one.
func (t *Tokens) Hand(ctx context.Context, admin *confluent.AdminClient) error {
	if t == nil {
		return nil
	}
	token, err := t.get(ctx)
	if err != nil {
		return err
	}
	err = admin.SetOAuthBearerToken(confluent.OAuthBearerToken{
		TokenValue: string(token.value), Expiration: token.expires, Principal: t.settings.Username, Extensions: t.settings.OAuth.Extensions,
	})
	if err != nil {
		// librdkafka's error would quote the token.
		return t.fail("gave a token that has expired, or has characters that no token has")
	}
	return nil
}
