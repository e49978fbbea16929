// Package clientconfig writes the settings that clients need for a cluster, with placeholders for all that is
// secret or on the client's machine. It is pure.
package clientconfig

import (
	"cmp"
	"strings"

	"kastellan/kafka"
)

// The placeholders.
//
//nolint:gosec // They stand where the secrets go.
const (
	User               = "<USER>"
	Password           = "<PASSWORD>"
	TokenID            = "<TOKEN_ID>"
	TokenHMAC          = "<TOKEN_HMAC>"
	TrustStore         = "<TRUSTSTORE_PATH>"
	TrustStorePassword = "<TRUSTSTORE_PASSWORD>"
	KeyStore           = "<KEYSTORE_PATH>"
	KeyStorePassword   = "<KEYSTORE_PASSWORD>"
	AuthorityPEM       = "<CA_PEM_PATH>"
	CertificatePEM     = "<CERTIFICATE_PEM_PATH>"
	KeyPEM             = "<KEY_PEM_PATH>"
)

const (
	kafkaPackage = "org.apache.kafka."
	// shadedPackage is where the jar of Flink's SQL connector has Kafka's classes.
	shadedPackage = "org.apache.flink.kafka.shaded." + kafkaPackage
)

// Client is what the settings are for. The listener's Mechanism is the client's: PLAIN, one of SCRAM's, or none.
type Client struct {
	kafka.Listener
	// User is a token's id if Token is set.
	User         string
	Token        bool
	Topic, Group string
}

// Snippet is a text to copy. One with no Text has a Note that says why.
type Snippet struct {
	// ID is the same for every client, such as "shell-file".
	ID, Title, Note, Text string
}

// Snippets are the settings in each language.
func (c Client) Snippets() []Snippet {
	c.Topic, c.Group = cmp.Or(c.Topic, "my-topic"), cmp.Or(c.Group, "my-group")
	return []Snippet{c.shellFile(), c.shellCommands(), c.java(), c.confluentPython(), c.kafkaPython(), c.flink(), c.flinkSQL()}
}

type property struct{ key, value string }

func (c Client) user() string {
	if c.Token {
		return cmp.Or(c.User, TokenID)
	}
	return cmp.Or(c.User, User)
}

// javaProperties are those of Kafka's own client, whose classes are in a package.
func (c Client) javaProperties(classes string) []property {
	properties := []property{{"bootstrap.servers", strings.Join(c.Servers, ",")}, {"security.protocol", c.Protocol()}}
	if c.Mechanism != "" {
		properties = append(properties, property{"sasl.mechanism", c.Mechanism}, property{"sasl.jaas.config", c.jaas(classes)})
	}
	if c.PrivateAuthority {
		properties = append(properties, property{"ssl.truststore.location", TrustStore}, property{"ssl.truststore.password", TrustStorePassword})
	}
	if c.ClientCertificate {
		properties = append(properties, property{"ssl.keystore.location", KeyStore}, property{"ssl.keystore.password", KeyStorePassword})
	}
	if c.AnyHost {
		properties = append(properties, property{"ssl.endpoint.identification.algorithm", ""})
	}
	return properties
}

//nolint:gosec // The password is a placeholder.
func (c Client) jaas(classes string) string {
	module, password, more := "scram.ScramLoginModule", Password, ""
	if c.Mechanism == "PLAIN" {
		module = "plain.PlainLoginModule"
	}
	if c.Token {
		password, more = TokenHMAC, ` tokenauth="true"`
	}
	return classes + "common.security." + module + " required username=" + jaasString(c.user()) + " password=" + jaasString(password) + more + ";"
}

// lines writes a line for each property.
func lines(properties []property, line func(key, value string) string) string {
	var text strings.Builder
	for _, p := range properties {
		text.WriteString(line(p.key, p.value) + "\n")
	}
	return text.String()
}
