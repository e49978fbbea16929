package cluster_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
)

var loopback = []net.IP{net.IPv4(127, 0, 0, 1)}

func fakeWithTLS(t *testing.T, identity kafkatest.Identity) *kfake.Cluster {
	t.Helper()
	certificate, err := tls.X509KeyPair([]byte(identity.ChainPEM()), []byte(identity.KeyPEM()))
	if err != nil {
		t.Fatal(err)
	}
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return fake
}

func trusting(authority kafkatest.Identity, servers string) map[string]string {
	return map[string]string{"bootstrap.servers": servers, "security.protocol": "SSL", "ssl.truststore.certificates": authority.ChainPEM()}
}

func TestOneBadBootstrapServerIsPassedOver(t *testing.T) {
	authority := kafkatest.NewAuthority("ca")
	good := fakeWithTLS(t, authority.Issue(x509.Certificate{IPAddresses: loopback})).ListenAddrs()[0]
	expired := fakeWithTLS(t, authority.Issue(x509.Certificate{IPAddresses: loopback, NotAfter: time.Now().Add(-time.Hour)})).ListenAddrs()[0]
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	// The client starts with a server of its own choosing.
	const tries = 6
	results := make(chan error)
	for _, bad := range []string{expired, silent.Addr().String()} {
		for range tries {
			client := kafkatest.Open(t, trusting(authority, bad+","+good))
			go func() {
				_, err := client.Probe(t.Context())
				results <- err
			}()
		}
	}
	for range 2 * tries {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
}

func TestACommonNameDoesNotEscapeAnIssuersLimits(t *testing.T) {
	root := kafkatest.NewAuthority("ca")
	issuer := root.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "team"}, IsCA: true, PermittedDNSDomains: []string{"team.example"}})
	address := fakeWithTLS(t, issuer.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, IPAddresses: loopback})).ListenAddrs()[0]
	_, err := kafkatest.Open(t, trusting(root, strings.Replace(address, "127.0.0.1", "localhost", 1))).Probe(t.Context())
	if err == nil || !strings.Contains(err.Error(), "not for the host name localhost") {
		t.Errorf("got %v", err)
	}
}

func TestACreateThatWasSentTwiceIsNotRefusedButInDoubt(t *testing.T) {
	authority := kafkatest.NewAuthority("ca")
	fake := fakeWithTLS(t, authority.Issue(x509.Certificate{IPAddresses: loopback}))
	client := kafkatest.Open(t, with(trusting(authority, fake.ListenAddrs()[0]), "ssl.protocol", "TLSv1.2"))
	create := func() error {
		return client.CreateTopics(t.Context(), []cluster.TopicWrite{{Name: "a"}}, cluster.Write)[0]
	}
	if first, second := create(), create(); first != nil || !cluster.AlreadyExists(second) {
		t.Fatal(first, second)
	}
	fake.ControlKey(int16(kmsg.CreateTopics), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("cut"), true })
	if err := create(); !errors.Is(err, kerr.TopicAlreadyExists) || cluster.AlreadyExists(err) {
		t.Errorf("got %T %v", err, err)
	}
}
