package importer_test

import (
	"strings"
	"testing"

	"kastellan/store/config"
)

func TestAConnectorAndAProviderOfOneNameAreItsLogins(t *testing.T) {
	got := run(t, `@@coordinator.cluster=${our} "mirrors"
@@httpPort=4000
@@csvMetricsDir=/var/metrics
@@coordinator.defaultTransportProviderName=stg
@@connectorNames=dev, stg
@@transportProviderNames=dev,stg
@c.dev:mirror
@c.dev.consumer.security.protocol=sasl_plaintext
@c.dev.consumer.sasl.mechanism=PLAIN
@c.dev.consumer.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
    username="reader" password="hunter2\\\\ é${env:HOME}";
@c.stg:mirror
@p.dev:kafka
@p.dev.bootstrap.servers= PLAINTEXT://DEV1:9092
@p.dev.client.id=dev-producer
@p.stg:kafka
@p.stg.bootstrap.servers=stg1:9092`, datastream("x", "dev", "", "dev1:9092,dev2:9092/x"), datastream("y", "dev", "stg", "dev3:9092, dev2:9092/y"))
	got.has(t, "dev DEV1:9092 dev1:9092,dev2:9092,dev3:9092 DEV1:9092", "stg stg1:9092 stg1:9092 stg1:9092")
	got.tells(t, "check server:5: connector stg has no bootstrap.servers and no saved datastream")
	if dev := got.Clusters[0]; dev.Read.Username != "reader" || dev.Read.Password != `hunter2\ é${env:HOME}` || dev.Write.Password != "" || dev.Write.ClientID != "dev-producer" || dev.Approvals != 2 {
		t.Errorf("got %+v, which reads with %+v", dev, dev.Read)
	}
	if b := got.Brooklin; b.Listen != "127.0.0.1:4000" || b.ClusterName != `${our} "mirrors"` || b.DefaultTransportProvider != "stg" || b.AnonymousAs != "" || got.Metrics.CSV.Dir != "/var/metrics" {
		t.Errorf("got %+v and %+v", b, got.Metrics)
	}
	if got.files["x"] != "specs/to-stg.yaml" || got.files["y"] != got.files["x"] {
		t.Errorf("the streams are in %s and %s", got.files["x"], got.files["y"])
	}
}

func TestNamesInOnlyOneList(t *testing.T) {
	got := run(t, `@@connectorNames=in,in.other,nowhere,file
@@transportProviderNames=out,far
@c.in:mirror
@c.in.other:mirror
@c.in.other.consumer.bootstrap.servers=c1:1
@c.nowhere:mirror
@c.file.factoryClassName=com.linkedin.datastream.connectors.file.FileConnectorFactory
@c.file.strategy.maxTasks=1
@p.out:kafka
@p.out.bootstrap.servers=a1:1
@p.far:kafka`, datastream("x", "in", "far", "a1:1,a2:1/x", `"destination": {"connectionString": "kafka://b1:1/*"}`),
		`{"name": "f", "connectorName": "file", "transportProviderName": "out", "source": {"connectionString": "NOTICE"}}`, datastream("g", "gone", "out", "a1:1/g"))
	got.has(t, "out a1:1 a1:1,a2:1 a1:1", "far b1:1 - b1:1", "in a1:1 a1:1,a2:1 a1:1", "in.other c1:1 c1:1 -")
	got.tells(t, "left out server:1: connector nowhere: nothing says where its brokers are; add @c.nowhere.consumer.bootstrap.servers",
		"left out server:7: connector file, with 2 keys", "left out answer2:1: datastream f", "left out answer3:1: datastream g: server has no connector gone")
}

func TestOneNameForSeveralClusters(t *testing.T) {
	const server = "@@connectorNames=k\n@@transportProviderNames=k,far\n@c.k:mirror\n@p.k:kafka\n@p.k.bootstrap.servers=b1:1\n@p.far:kafka\n@p.far.bootstrap.servers=z1:1\n"
	sources := func(got imported) string {
		return strings.TrimSpace(got.streams["w"].Source + " " + got.streams["x"].Source + " " + got.streams["y"].Source + " " + got.streams["z"].Source)
	}
	// The last connection string shows that the first two are one cluster.
	got := run(t, server, datastream("w", "k", "k", "a1:1/w")+datastream("x", "k", "k", "a2:1/x")+datastream("y", "k", "far", "b1:1/y")+datastream("z", "k", "k", "a2:1,a1:1/z"))
	got.has(t, "k b1:1 b1:1 b1:1", "far z1:1 - z1:1", "k-2 a1:1,a2:1 a1:1,a2:1 -")
	got.tells(t, "so that is cluster k-2; if the two differ, scripts must send this name as the connectorName")
	if sources(got) != "k-2 k-2 k k-2" {
		t.Errorf("the sources are %s", sources(got))
	}
	if got = run(t, server, datastream("x", "k", "k", "a1:1/x")); sources(got) != "k-2" {
		t.Errorf("a stream from k to k has the source %s", sources(got))
	}
	got = run(t, server, datastream("x", "k", "far", "b2:1/x"))
	got.has(t, "k b1:1 b2:1 b1:1", "far z1:1 - z1:1")
	got.tells(t, "have no address in common, and are taken for one cluster")
}

func TestEveryOtherKeyIsListed(t *testing.T) {
	got := run(t, twoClusters+`@@coordinator.zkAddress=zk:2181
@c.a.commitIntervalMs=1
@c.a.consumer.ssl.keystore.password=hunter2
@c.a.consumer.fetch.max.bytes=1
@p.b.request.timeout.ms=2147483647
@p.b.partitioner.class=x
@p.old.sasl.password=hunter2
hunter2
@p.b.bootstrap.servers=b2:9092`)
	got.tells(t, "dropped server:8: @@coordinator.zkAddress: there is no ZooKeeper", "dropped server:9: @c.a.commitIntervalMs",
		"dropped server:10: @c.a.consumer.ssl.keystore.password: Brooklin made no use of it either", "dropped server:11: @c.a.consumer.fetch.max.bytes",
		"dropped server:12: @p.b.request.timeout.ms", "check server:13: @p.b.partitioner.class is dropped", "dropped server:14: @p.old.sasl.password: it belongs to none",
		"dropped server:15: a line that has no key", "check server:16: @p.b.bootstrap.servers is also on line 7")
	got.has(t, "b b2:9092 - b2:9092", "a a1:9092 a1:9092 -")
	if got.Brooklin.Listen != config.DefaultBrooklinListen {
		t.Errorf("got %+v", got.Brooklin)
	}
}

func TestWhatTheConsoleWouldRefuseComesFirst(t *testing.T) {
	got := run(t, twoClusters+"@p.b.security.protocol=SSL\n@p.b.ssl.cipher.suites=X\n@c.a.consumer.security.protocol=SSL\n@c.a.consumer.ssl.truststore.location=trust.jks")
	got.tells(t, "blocking server:9: @p.b.ssl.cipher.suites is not supported", "check server:11: @c.a.consumer.ssl.truststore.location is a relative path, and is taken for /home/trust.jks")
	if !strings.HasPrefix(got.notices, "blocking") {
		t.Error(got.notices)
	}
}
