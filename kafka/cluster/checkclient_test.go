package cluster_test

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
)

func resourcesNamed(name string) []kafka.Authorized {
	return []kafka.Authorized{
		{Type: kafka.ResourceTopic, Name: name}, {Type: kafka.ResourceGroup, Name: name},
		{Type: kafka.ResourceTransactionalID, Name: name}, {Type: kafka.ResourceCluster, Name: kafka.ClusterResourceName},
	}
}

// toldOf has the allowed operations of each resource, and "…" where the broker left some out.
func toldOf(check kafka.ClientCheck) string {
	var all []string
	for _, resource := range check.Resources {
		words := []string{string(resource.Type)}
		for _, operation := range resource.Type.Operations() {
			if resource.Told[operation] {
				words = append(words, string(operation))
			}
		}
		if resource.Untold != "" {
			words = append(words, "…")
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, "; ")
}

func TestACheckHasTheBrokersWordAndChangesNothing(t *testing.T) {
	broker, name := kafkatest.Shared(t, kafkatest.Encrypted), kafkatest.Prefix()+"orders"
	check := func(user string) kafka.ClientCheck {
		return cluster.CheckClient(t.Context(), kafkatest.Settings(t, broker.Properties(user)), broker.ClusterID, resourcesNamed(name))
	}
	holdings := func() string {
		return broker.RunWarm(t, kafkatest.TopicsTool, "--list") + broker.RunWarm(t, kafkatest.GroupsTool, "--list")
	}
	// A super user could create anything, the internal topics too.
	before := holdings()
	if topic := check(kafkatest.Admin).Resources[0]; !topic.Absent || !topic.Told[kafka.OpWrite] {
		t.Errorf("of a topic that doesn't exist, the broker says %+v", topic)
	}
	if got := toldOf(check(kafkatest.Limited)); got != "topic …; group …; transactional-id …; cluster …" {
		t.Errorf("with no ACLs: %s", got)
	}

	var acls []kafka.ACL
	for kind, operation := range map[kafka.ResourceType]kafka.Operation{kafka.ResourceTopic: kafka.OpWrite, kafka.ResourceGroup: kafka.OpRead, kafka.ResourceTransactionalID: kafka.OpWrite} {
		on := kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}
		acls = append(acls, kafka.ACL{Resource: on, Principal: "User:" + kafkatest.Limited, Host: check(kafkatest.Limited).Entry.From, Operation: operation, Permission: kafka.Allow})
	}
	kafkatest.Open(t, broker.Properties(kafkatest.Admin)).CreateACLs(t.Context(), acls)
	expect := func(want string) {
		t.Helper()
		soon(t, func() error {
			if got := toldOf(check(kafkatest.Limited)); got != want {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
	if !strings.Contains(before, "__consumer_offsets") {
		expect("topic write describe; group describe …; transactional-id describe …; cluster …")
	}
	if after := holdings(); after != before {
		t.Errorf("the topics and groups were %q, and are now %q", before, after)
	}

	java := broker.Java(t, broker.Properties(kafkatest.Admin))
	if err := java.Produce(name, "the only one"); err != nil {
		t.Fatal(err)
	}
	if _, err := java.Consume(name+"-first", name); err != nil {
		t.Fatal(err)
	}
	before = holdings()
	expect("topic write describe; group read describe; transactional-id describe …; cluster …")
	if got := toldOf(check(kafkatest.Admin)); !strings.HasSuffix(got, "cluster create alter describe clusteraction describeconfigs alterconfigs idempotentwrite") {
		t.Errorf("as a super user: %s", got)
	}
	if after := holdings(); after != before {
		t.Errorf("the topics and groups were %q, and are now %q", before, after)
	}
	if ends := broker.RunWarm(t, "org.apache.kafka.tools.GetOffsetShell", "--topic", name); strings.TrimSpace(ends) != name+":0:1" {
		t.Errorf("the topic ends at %s", ends)
	}
}

func TestACheckFailsAtTheRightStage(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	plain, secure, mutual, sasl := broker.Properties(kafkatest.Admin), broker.ListenerProperties(kafkatest.TLS), broker.ListenerProperties(kafkatest.MutualTLS), broker.ListenerProperties(kafkatest.SASLOverTLS)
	closed, _ := kafkatest.FreeAddress()
	servers := func(properties map[string]string) string { return properties["bootstrap.servers"] }
	stranger := kafkatest.NewAuthority("Stranger")
	expired := broker.Authority.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "old"}, NotAfter: time.Now().Add(-time.Hour)})
	const passes = kafka.StageOperations
	for name, c := range map[string]struct {
		properties map[string]string
		stage      kafka.Stage
		says       string
	}{
		"PLAIN":                 {plain, passes, "User:admin"},
		"SCRAM over TLS":        {sasl, passes, "User:scram"},
		"TLS alone":             {secure, passes, "User:ANONYMOUS"},
		"a certificate":         {mutual, passes, "User:" + kafkatest.ClientSubject},
		"OAuth":                 {oauthLogin(t, broker), passes, "User:admin"},
		"a token":               {newDelegationToken(t, broker), passes, "[OAUTHBEARER PLAIN SCRAM-SHA-512]"},
		"one dead bootstrap":    {with(plain, "bootstrap.servers", closed+","+broker.Address), passes, "User:admin"},
		"a closed port":         {with(plain, "bootstrap.servers", closed), kafka.StageNetwork, "refused the connection"},
		"advertised astray":     {broker.ListenerProperties(kafkatest.Astray), kafka.StageNetwork, "check advertised.listeners"},
		"no TLS where wanted":   {with(plain, "bootstrap.servers", servers(sasl)), kafka.StageTLS, "wants TLS"},
		"TLS where there's not": {with(sasl, "bootstrap.servers", broker.Address), kafka.StageTLS, "doesn't speak TLS"},
		"another authority":     {trusting(stranger, servers(secure)), kafka.StageTLS, "is not trusted"},
		"another host name":     {byName(secure), kafka.StageTLS, "not for the host name localhost"},
		"no certificate":        {with(secure, "bootstrap.servers", servers(mutual)), kafka.StageTLS, "wants a client certificate"},
		"an old certificate":    {withIdentity(mutual, expired.KeyPEM(), expired.ChainPEM()), kafka.StageTLS, "expired on"},
		"a wrong password":      {login(broker.Address, conn.Plain, "admin", "wrong"), kafka.StageLogin, "refused the user name or password"},
		"a wrong SCRAM one":     {login(broker.Address, conn.ScramSHA256, "scram", "wrong"), kafka.StageLogin, "refused the user name or password"},
		"a wrong token":         {tokenLogin(broker, "id", "aG1hYw=="), kafka.StageLogin, "refused the delegation token (SCRAM"},
		"a mechanism not there": {with(sasl, "sasl.mechanism", conn.ScramSHA256), kafka.StageLogin, "doesn't offer SCRAM-SHA-256; set sasl.mechanism to one that it does [OAUTHBEARER PLAIN SCRAM-SHA-512]"},
		"no login":              {map[string]string{"bootstrap.servers": broker.Address}, kafka.StageLogin, "SASL_PLAINTEXT [PLAIN SCRAM-SHA-256 SCRAM-SHA-512]"},
		"a needless login":      {with(sasl, "bootstrap.servers", servers(secure)), kafka.StageLogin, "takes no login"},
	} {
		t.Run(name, func(t *testing.T) {
			check := cluster.CheckClient(t.Context(), kafkatest.Settings(t, c.properties), broker.ClusterID, nil)
			contact, failed := check.Failure()
			if !failed {
				contact = check.Brokers[0]
			}
			got := fmt.Sprint(contact.Problem, " ", slices.Sorted(slices.Values(contact.Mechanisms)), " ", check.Principal)
			if contact.Reached != c.stage || !strings.Contains(got, c.says) {
				t.Errorf("it got to %s: %s", contact.Reached, got)
			}
			if h := contact.Handshake; check.TLS && servers(c.properties) != broker.Address && (h == nil || h.Subject != "CN=broker" || h.Hosts[0] != "127.0.0.1" || !failed && h.Version != "TLS 1.3") {
				t.Errorf("the handshake is %+v", h)
			}
		})
	}
	check := cluster.CheckClient(t.Context(), kafkatest.Settings(t, plain), "another", resourcesNamed("a"))
	if !check.Entry.FailedAt(kafka.StageIdentity) || check.Brokers != nil || check.Resources != nil {
		t.Errorf("at another cluster: %+v", check)
	}
}

func TestACheckSendsOnlyRequestsThatRead(t *testing.T) {
	fake, err := embedded.Start(3)
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	var mu sync.Mutex
	sent := map[string]int{}
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		mu.Lock()
		defer mu.Unlock()
		sent[kmsg.NameForKey(request.Key())]++
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.AllowAutoTopicCreation {
			t.Error("it lets the broker create topics")
		}
		return nil, nil, false
	})
	cluster.CheckClient(t.Context(), kafkatest.Settings(t, with(fake.Properties(), "sasl.password", "a guess")), "", nil)
	mu.Lock()
	if sent["SASLAuthenticate"] != 1 {
		t.Errorf("a wrong password was tried %d times", sent["SASLAuthenticate"])
	}
	mu.Unlock()
	// Some of these have another coordinator than the first broker.
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		check := cluster.CheckClient(t.Context(), kafkatest.Settings(t, fake.Properties()), "", resourcesNamed(name))
		if len(check.Brokers) != 3 || !check.Resources[1].Told[kafka.OpRead] {
			t.Errorf("%d brokers, and %s", len(check.Brokers), toldOf(check))
		}
	}
	mu.Lock()
	defer mu.Unlock()
	want := []string{"ApiVersions", "DescribeCluster", "DescribeGroups", "DescribeTransactions", "Metadata", "SASLAuthenticate", "SASLHandshake"}
	if got := slices.Sorted(maps.Keys(sent)); !slices.Equal(got, want) {
		t.Errorf("it sent %v", got)
	}
}

func TestACheckOfASilentServerEndsWithItsContext(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	check := cluster.CheckClient(ctx, kafkatest.Settings(t, login(silent.Addr().String(), conn.Plain, "a", "b")), "", nil)
	if !check.Entry.FailedAt(kafka.StageNetwork) || !strings.Contains(check.Entry.Problem, "didn't answer in time") {
		t.Errorf("%+v", check.Entry)
	}
}
