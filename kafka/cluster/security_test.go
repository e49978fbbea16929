package cluster_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/youmark/pkcs8"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
)

const (
	clientSecret = "oauth-secret+/ %"
	oauthModule  = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
	hostCheck    = "ssl.endpoint.identification.algorithm"
)

// with is properties with pairs of key and value set.
func with(properties map[string]string, pairs ...string) map[string]string {
	properties = maps.Clone(properties)
	for i := 0; i < len(pairs); i += 2 {
		properties[pairs[i]] = pairs[i+1]
	}
	return properties
}

func byName(properties map[string]string) map[string]string {
	return with(properties, "bootstrap.servers", strings.Replace(properties["bootstrap.servers"], "127.0.0.1", "localhost", 1))
}

func withIdentity(properties map[string]string, key, chain string) map[string]string {
	// A properties file joins the lines of a value.
	oneLine := strings.NewReplacer("\n", " ").Replace
	return with(properties, "ssl.keystore.location", "", "ssl.keystore.type", "PEM", "ssl.keystore.key", oneLine(key), "ssl.keystore.certificate.chain", oneLine(chain))
}

// withRSA gives the client's subject an RSA key, in PKCS#1.
func withRSA(t *testing.T, properties map[string]string, broker *kafkatest.Broker) map[string]string {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	like := broker.Client.Chain[0]
	template := &x509.Certificate{RawSubject: like.RawSubject, NotBefore: like.NotBefore, NotAfter: like.NotAfter}
	der, err := x509.CreateCertificate(rand.Reader, template, broker.Authority.Chain[0], key.Public(), broker.Authority.Key)
	if err != nil {
		t.Fatal(err)
	}
	return withIdentity(properties, pemOf("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), pemOf("CERTIFICATE", der))
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// tokenEndpoint gives unsigned tokens for the super user. Those of the scope "stale" have expired.
func tokenEndpoint(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != "console" || secret != clientSecret || r.PostFormValue("grant_type") != "client_credentials" {
		http.Error(w, fmt.Sprintf(`{"error":"invalid_client","error_description":%q}`, secret), http.StatusUnauthorized)
		return
	}
	expires := time.Now().Add(time.Hour)
	if r.PostFormValue("scope") == "stale" {
		expires = time.Now().Add(-time.Hour)
	}
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":3600}`, encode(`{"alg":"none"}`), encode(fmt.Sprintf(`{"sub":%q,"exp":%d}`, kafkatest.Admin, expires.Unix())))
}

func oauthLogin(t *testing.T, broker *kafkatest.Broker) map[string]string {
	server := httptest.NewServer(http.HandlerFunc(tokenEndpoint))
	t.Cleanup(server.Close)
	return with(broker.ListenerProperties(kafkatest.SASLOverTLS), "sasl.mechanism", "OAUTHBEARER", "sasl.jaas.config", oauthModule+";",
		"sasl.oauthbearer.token.endpoint.url", server.URL,
		"sasl.oauthbearer.client.credentials.client.id", "console", "sasl.oauthbearer.client.credentials.client.secret", clientSecret)
}

func tokenLogin(broker *kafkatest.Broker, id, hmac string) map[string]string {
	return with(broker.ListenerProperties(kafkatest.SASLOverTLS), "sasl.jaas.config",
		fmt.Sprintf(`org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q tokenauth="true";`, id, hmac))
}

func newDelegationToken(t *testing.T, broker *kafkatest.Broker) map[string]string {
	t.Helper()
	options, _ := kafkatest.Settings(t, broker.Properties(kafkatest.Admin)).FranzOptions(nil)
	client, err := kgo.NewClient(options...)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	request := kmsg.NewPtrCreateDelegationTokenRequest()
	request.MaxLifetimeMillis = -1
	token, err := request.RequestWith(t.Context(), client)
	if err != nil || token.ErrorCode != 0 {
		t.Fatal(token, err)
	}
	properties := tokenLogin(broker, token.TokenID, base64.StdEncoding.EncodeToString(token.HMAC))
	probing := kafkatest.Open(t, properties)
	soon(t, func() error { _, err := probing.Probe(t.Context()); return err })
	return properties
}

// soon waits for the broker to catch up with its controller.
func soon(t *testing.T, try func() error) {
	t.Helper()
	err := try()
	for tries := 0; err != nil && tries < 100; tries++ {
		time.Sleep(100 * time.Millisecond)
		err = try()
	}
	if err != nil {
		t.Fatal(err)
	}
}

// writesAndReads makes every call that the confluent client serves, and those of franz-go on the way.
func writesAndReads(t *testing.T, client *cluster.Client) (state *kafka.State) {
	t.Helper()
	name := kafkatest.Prefix() + "orders"
	create := []cluster.TopicWrite{{Name: name, Set: map[string]string{"retention.ms": "1000", "segment.ms": "600000"}}}
	change := []cluster.TopicWrite{{Name: name, Partitions: 2, Set: map[string]string{"retention.ms": "2000"}, Remove: []string{"segment.ms"}}}
	_, err := client.Probe(t.Context())
	if err == nil {
		err = errors.Join(client.CreateTopics(t.Context(), create, cluster.ValidateOnly)[0], client.CreateTopics(t.Context(), create, cluster.Write)[0])
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := client.CreateTopics(t.Context(), create, cluster.Write)[0]; !cluster.AlreadyExists(err) {
		t.Errorf("a second create gave %v", err)
	}
	if err := client.AddPartitions(t.Context(), change, cluster.Write)[0]; err != nil {
		t.Fatal(err)
	}
	soon(t, func() error { return client.AlterConfigs(t.Context(), change, cluster.Write)[0] })
	soon(t, func() error {
		if state, err = client.Read(t.Context(), kafka.Scope{Topics: []string{name}, ACLs: true}); err != nil {
			return err
		}
		topic := state.Topics[name]
		if topic.Partitions != 2 || !maps.Equal(topic.Overrides, change[0].Set) || topic.Inherited["cleanup.policy"] != "delete" || state.ACLAccess != kafka.ACLsListed {
			return fmt.Errorf("read %+v", topic)
		}
		return nil
	})
	return state
}

func TestEachSecurityModeWritesAndReads(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	tls, mutual, sasl := broker.ListenerProperties(kafkatest.TLS), broker.ListenerProperties(kafkatest.MutualTLS), broker.ListenerProperties(kafkatest.SASLOverTLS)
	stores := func(key, trust string) map[string]string {
		return with(mutual, "ssl.keystore.location", broker.File(key), "ssl.truststore.location", broker.File(trust), "ssl.key.password", "")
	}
	encrypted, err := pkcs8.MarshalPrivateKey(broker.Client.Key, []byte(kafkatest.KeyPassword), nil)
	if err != nil {
		t.Fatal(err)
	}
	secureEndpoint := httptest.NewTLSServer(http.HandlerFunc(tokenEndpoint))
	defer secureEndpoint.Close()
	endpointTrust := kafkatest.Identity{Chain: []*x509.Certificate{secureEndpoint.Certificate()}}.ChainPEM()
	const anonymous, certified = "ANONYMOUS", kafkatest.ClientSubject
	for name, c := range map[string]struct {
		properties map[string]string
		principal  string
		franzOnly  bool
	}{
		"JKS trust store":      {properties: tls, principal: anonymous},
		"with no password":     {properties: with(tls, "ssl.truststore.password", ""), principal: anonymous},
		"another host name":    {properties: with(byName(tls), hostCheck, ""), principal: anonymous},
		"JKS key store":        {properties: mutual, principal: certified},
		"PKCS12 called JKS":    {properties: with(stores("client.p12", "trust.p12"), "ssl.keystore.type", "JKS"), principal: certified},
		"one PKCS12 for both":  {properties: stores("both.p12", "both.p12"), principal: certified},
		"one JKS for both":     {properties: stores("both.jks", "both.jks"), principal: certified},
		"PEM files":            {properties: stores("client.pem", "ca.pem"), principal: certified},
		"inline PEM":           {properties: with(withIdentity(mutual, broker.Client.KeyPEM(), broker.Client.ChainPEM()), "ssl.truststore.location", "", "ssl.truststore.certificates", broker.Authority.ChainPEM()), principal: certified},
		"encrypted PEM key":    {properties: withIdentity(mutual, pemOf("ENCRYPTED PRIVATE KEY", encrypted), broker.Client.ChainPEM()), principal: certified},
		"RSA key":              {properties: withRSA(t, mutual, broker), principal: certified},
		"only TLS 1.2":         {properties: with(mutual, "ssl.enabled.protocols", "TLSv1.2,TLSv1.1,TLSv1"), principal: certified, franzOnly: true},
		"a pinned certificate": {properties: with(tls, "ssl.truststore.location", "", "ssl.truststore.certificates", kafkatest.Identity{Chain: broker.Server.Chain[:1]}.ChainPEM()), principal: anonymous, franzOnly: true},
		"SCRAM over TLS":       {properties: sasl, principal: kafkatest.Scram},
		"PLAIN over TLS": {principal: kafkatest.Admin, properties: with(sasl, "sasl.mechanism", "PLAIN",
			"sasl.jaas.config", `org.little.broker.auth.PlainLoginModule required username="admin" password="admin-secret";`)},
		"delegation token": {properties: newDelegationToken(t, broker), principal: "(owner of token", franzOnly: true},
		"OAuth":            {properties: oauthLogin(t, broker), principal: kafkatest.Admin},
		"OAuth in a JAAS line": {principal: kafkatest.Admin, properties: with(sasl, "sasl.mechanism", "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url", secureEndpoint.URL,
			"sasl.login.callback.handler.class", "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler",
			"sasl.jaas.config", oauthModule+fmt.Sprintf(`clientId="console" clientSecret=%q scope="kafka" extension_pool="a" ssl.truststore.certificates=%q;`, clientSecret, endpointTrust))},
	} {
		t.Run(name, func(t *testing.T) {
			if kafkatest.Settings(t, c.properties).SuitsConfluent() == c.franzOnly {
				t.Errorf("franz-go alone should be %t", c.franzOnly)
			}
			if state := writesAndReads(t, kafkatest.Open(t, c.properties)); !strings.HasPrefix(state.Principal, "User:"+c.principal) {
				t.Errorf("the principal is %s", state.Principal)
			}
		})
	}
}

func TestSecurityFailuresAreToldApart(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	tls, mutual, sasl := broker.ListenerProperties(kafkatest.TLS), broker.ListenerProperties(kafkatest.MutualTLS), broker.ListenerProperties(kafkatest.SASLOverTLS)
	at := func(properties, listener map[string]string) map[string]string {
		return with(properties, "bootstrap.servers", listener["bootstrap.servers"])
	}
	stranger, oauth := kafkatest.NewAuthority("Stranger"), oauthLogin(t, broker)
	distrusting := with(tls, "ssl.truststore.location", "", "ssl.truststore.certificates", stranger.ChainPEM())
	expired := broker.Authority.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "old"}, NotAfter: time.Now().Add(-48 * time.Hour)})
	foreign := stranger.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "foreign"}})
	closed, err := kafkatest.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		properties map[string]string
		status     kafka.Status
		message    string
	}{
		// No resolver sends a name with an empty label anywhere.
		"DNS":                      {map[string]string{"bootstrap.servers": "a..invalid:1"}, kafka.Unreachable, "a..invalid can't be resolved"},
		"TLS against plaintext":    {at(tls, broker.Properties(kafkatest.Admin)), kafka.WrongProtocol, "doesn't speak TLS"},
		"plaintext against TLS":    {at(map[string]string{}, tls), kafka.WrongProtocol, "wants TLS; set security.protocol to SSL"},
		"SASL without TLS":         {at(broker.Properties(kafkatest.Admin), sasl), kafka.WrongProtocol, "wants TLS; set security.protocol to SASL_SSL"},
		"no login":                 {at(tls, sasl), kafka.WrongProtocol, "wants a SASL login"},
		"needless login":           {at(sasl, tls), kafka.WrongProtocol, "takes no login; set security.protocol to SSL"},
		"another authority":        {distrusting, kafka.BadCertificate, `is not trusted: it was issued by "CN=Test authority"`},
		"the same, for any host":   {with(distrusting, hostCheck, ""), kafka.BadCertificate, "is not trusted"},
		"no trust store":           {with(tls, "ssl.truststore.location", "", "ssl.truststore.password", ""), kafka.BadCertificate, "is not trusted"},
		"wrong host name":          {byName(tls), kafka.BadCertificate, "127.0.0.1, not for the host name localhost"},
		"no client certificate":    {at(tls, mutual), kafka.BadCertificate, "wants a client certificate"},
		"the same, in TLS 1.2":     {with(at(tls, mutual), "ssl.protocol", "TLSv1.2"), kafka.BadCertificate, "wants a client certificate"},
		"expired certificate":      {withIdentity(mutual, expired.KeyPEM(), expired.ChainPEM()), kafka.BadCertificate, `"CN=old", which expired on`},
		"foreign certificate":      {withIdentity(mutual, foreign.KeyPEM(), foreign.ChainPEM()), kafka.BadCertificate, `doesn't trust its issuer, "CN=Stranger"`},
		"wrong mechanism":          {with(sasl, "sasl.mechanism", conn.ScramSHA256), kafka.WrongProtocol, "doesn't offer SCRAM-SHA-256"},
		"wrong password":           {with(sasl, "sasl.jaas.config", "", "sasl.username", "scram", "sasl.password", "bad-secret"), kafka.WrongPassword, "password of scram"},
		"unknown delegation token": {tokenLogin(broker, "id", "bad-secret"), kafka.WrongPassword, "refused the delegation token"},
		"refused OAuth client":     {with(oauth, "sasl.oauthbearer.client.credentials.client.secret", "bad-secret"), kafka.NoToken, "refused the client console (HTTP 401, invalid_client)"},
		"no token endpoint":        {with(oauth, "sasl.oauthbearer.token.endpoint.url", "http://"+closed), kafka.NoToken, "can't be reached: it refused the connection"},
		"refused OAuth token":      {with(oauth, "sasl.oauthbearer.scope", "stale"), kafka.WrongPassword, "refused the token"},
		"advertised elsewhere":     {broker.ListenerProperties(kafkatest.Astray), kafka.Unreachable, "the cluster advertises a broker at"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := kafkatest.Open(t, c.properties).Probe(t.Context())
			if failure, ok := errors.AsType[*conn.Failure](err); !ok || failure.Status != c.status || !strings.Contains(err.Error(), c.message) || strings.Contains(err.Error(), "-secret") {
				t.Errorf("got %#v", err)
			}
		})
	}
}

// franz-go would hide it if librdkafka checked less, since it connects first.
func TestConfluentVerifiesTheBrokerToo(t *testing.T) {
	tls := kafkatest.Shared(t, kafkatest.Encrypted).ListenerProperties(kafkatest.TLS)
	distrusting := with(tls, hostCheck, "", "ssl.truststore.location", "", "ssl.truststore.certificates", kafkatest.NewAuthority("Stranger").ChainPEM())
	for name, properties := range map[string]map[string]string{"host name": byName(tls), "chain": distrusting} {
		if _, err := confluentAdmin(t, properties).DescribeCluster(t.Context(), confluent.SetAdminRequestTimeout(time.Second)); err == nil {
			t.Errorf("it took a wrong %s", name)
		}
	}
}

func TestProbeEndsWithItsContext(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, protocol := range []string{"PLAINTEXT", "SSL"} {
		client := kafkatest.Open(t, map[string]string{"bootstrap.servers": silent.Addr().String(), "security.protocol": protocol, "request.timeout.ms": "300000"})
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := client.Probe(ctx)
		cancel()
		// The socket's own deadline would give another error.
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "didn't answer in time") {
			t.Errorf("%s: got %v", protocol, err)
		}
	}
}

func TestAHangUpDuringALoginGetsAdvice(t *testing.T) {
	_, err := kafkatest.Open(t, with(fake(t).Properties(), "sasl.password", "wrong")).Probe(t.Context())
	if err == nil || !strings.Contains(err.Error(), "check the user name, password and mechanism") {
		t.Errorf("got %v", err)
	}
}
