package conn

import (
	"regexp"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

// keyWords are what the keys of Kafka's clients and their usual plug-ins are made of.
var keyWords = strings.Fields(`
	access acks adaptive address age algorithm algorithms allow api assignment assignor auth auto
	availability avro backoff basic batch bearer block bootstrap broker brokers buffer buffering bytes
	ca cache callback cert certificate certificates chain check cipher class classes client cluster cmd
	codec commit compression config connect connection connections consumer context controllers
	converter crcs create credentials debug default delivery deserializer directory dns enable enabled
	endpoint engine env eof exclude expected factor factory fallback family fetch file flight group
	gzip handler heartbeat id idempotence identification identity idle ignore in include info instance
	interceptor internal interval isolation jaas jitter jmx jwks keepalive kerberos key keymanager keys
	keystore keytab kinit latest level linger list location log login lookup lz4 max mechanism
	mechanisms memory message messages metadata method metric metrics min ms name num oauthbearer
	offset param partition partitioner partitioning password pem per period poll pool principal
	producer protocol protocols provider providers push queue rack random read reader rebootstrap
	receive reconnect recording records recovery refresh register registry remote replication reporter
	reporters request requests required reset retries retry sample samples sasl schema schemas scope
	seconds secret secure security send serializer server servers service session setup size socket
	source specific ssl statistics store strategy subject suites timeout token topic topics
	transaction transactional trigger trustmanager truststore type url use user username value
	verification version wait window zstd application claim clock jwt renew retriever
	skew ticket time to validator audience issuer`)

var (
	keyShape     = regexp.MustCompile(`^[A-Za-z][\w-]*(\.[\w-]+)+$`)
	secretInKey  = regexp.MustCompile(`password|secret|token|userinfo|keystorekey|sslkeypem`)
	keySeparator = func(r rune) bool { return r == '.' || r == '_' || r == '-' }
)

// isKnownKey reports whether a key is safe to repeat. Any other may be a password, or the
// start of one, on a line of its own.
func isKnownKey(key string) bool {
	words := strings.FieldsFunc(strings.ToLower(key), keySeparator)
	if len(words) > 1 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(keyWords, word) }) {
		return true
	}
	_, edits := usertext.Nearest(key, usedKeys)
	return edits <= 2 || slices.Contains([]string{"acks", "retries", "debug", "partitioner", "username", "password"}, key)
}

// isSecretKey also takes a misspelt "password", which is one reason for a form to be refused.
func isSecretKey(key string) bool {
	if key == keyEndpoint {
		return false
	}
	if secretInKey.MatchString(usertext.Fold(key)) {
		return true
	}
	last := strings.ToLower(key[strings.LastIndexFunc(key, keySeparator)+1:])
	_, edits := usertext.Nearest(last, []string{"password"})
	return edits <= 2 || last == "pass" || last == "pwd" || last == "passphrase"
}
