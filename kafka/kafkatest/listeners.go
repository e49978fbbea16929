package kafkatest

import (
	"fmt"
	"strings"
)

// Listener is one of the Encrypted profile's. Its certificate is for 127.0.0.1 only.
type Listener string

// The listeners.
const (
	// TLS asks for no client certificate. Its User:ANONYMOUS is a super user.
	TLS Listener = "TLS"
	// MutualTLS needs one.
	MutualTLS Listener = "MUTUAL"
	// SASLOverTLS offers PLAIN, SCRAM-SHA-512 and OAUTHBEARER, which takes unsigned tokens.
	SASLOverTLS Listener = "LOGIN"
	// Astray is PLAINTEXT, and advertises an address where nothing listens.
	Astray Listener = "ASTRAY"
)

const tlsProperties = `
listeners=%[1]s
advertised.listeners=%[2]s
listener.security.protocol.map=CLIENT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL,ASTRAY:PLAINTEXT
num.network.threads=1
ssl.keystore.type=PEM
ssl.keystore.location=server.pem
ssl.truststore.location=trust.jks
listener.name.mutual.ssl.client.auth=required
listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
listener.name.login.plain.sasl.jaas.config=%[3]s
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
delegation.token.secret.key=for-tests-only
super.users=User:%[4]s;User:%[5]s;User:%[6]s;User:ANONYMOUS
`

// listenerProperties come last in the broker's file, where they replace earlier lines.
func (b *Broker) listenerProperties(controller, logins string) (string, error) {
	b.listeners = map[Listener]string{}
	bound, advertised := []string{"CLIENT://" + b.Address, "CONTROLLER://" + controller}, []string{"CLIENT://" + b.Address}
	for _, listener := range []Listener{TLS, MutualTLS, SASLOverTLS, Astray} {
		address, err := FreeAddress()
		b.listeners[listener], bound = address, append(bound, string(listener)+"://"+address)
		if listener == Astray && err == nil {
			address, err = FreeAddress()
		}
		if err != nil {
			return "", err
		}
		advertised = append(advertised, string(listener)+"://"+address)
	}
	return fmt.Sprintf(tlsProperties, strings.Join(bound, ","), strings.Join(advertised, ","), logins, Admin, Scram, ClientSubject), nil
}

// ListenerProperties are a super user's client properties for a listener of the Encrypted
// profile. They name JKS stores by their absolute paths.
func (b *Broker) ListenerProperties(listener Listener) map[string]string {
	properties := map[string]string{"security.protocol": "SSL"}
	switch listener {
	case Astray:
		return map[string]string{"bootstrap.servers": b.listeners[listener]}
	case SASLOverTLS:
		properties = b.Properties(Scram)
		properties["security.protocol"] = "SASL_SSL"
	case MutualTLS:
		properties["ssl.keystore.location"], properties["ssl.keystore.password"], properties["ssl.key.password"] = b.File("client.jks"), StorePassword, KeyPassword
	}
	properties["bootstrap.servers"] = b.listeners[listener]
	properties["ssl.truststore.location"], properties["ssl.truststore.password"] = b.File("trust.jks"), StorePassword
	return properties
}
