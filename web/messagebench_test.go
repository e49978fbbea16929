package web

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"kastellan/kafka/grants"
	"kastellan/kafka/kafkatest"
)

var searchScale = flag.Float64("search-scale", 1, "multiplies the records of BenchmarkMessageSearch")

// BenchmarkMessageSearch has the API search a whole topic for a text that no record has, in any letter case, and then
// has Kafka's console consumer print that topic. A ratio above 1 means that the search is the faster.
func BenchmarkMessageSearch(b *testing.B) {
	broker := kafkatest.Shared(b, kafkatest.NoAuthorizer)
	kafka, script := broker.AsCluster(b), newSite(b, named(b, "prod", 1, broker.Properties(""))).script(grants.Admin)
	for _, load := range []kafkatest.Load{{Records: 2_000_000, Size: 100}, {Records: 500_000, Size: 1000}} {
		load.Records, load.Partitions = int(float64(load.Records)**searchScale), 6
		for _, codec := range []string{"none", "lz4", "zstd", "gzip"} {
			b.Run(fmt.Sprintf("%dB/%s", load.Size, codec), func(b *testing.B) {
				topic := kafkatest.Prefix() + "events"
				kafka.CreateTopic(b, kafkatest.Topic{Name: topic, Partitions: load.Partitions})
				kafka.Producer(b, map[string]string{"compression.type": codec, "batch.size": "65536", "linger.ms": "50"}).Fill(b, topic, load)
				took := map[string]time.Duration{}
				for b.Loop() {
					for _, from := range []string{"start", "end"} {
						began := time.Now()
						found := script.search(b, "/api/v1/clusters/prod/topics/"+topic, `{"text":"Reykjavik","from":"`+from+`","bounds":{"seconds":300}}`)
						if took[from] += time.Since(began); found.Records != int64(load.Records) || found.State != "end" {
							b.Fatalf("the search came to %+v", found)
						}
					}
					printed := broker.ConsoleConsumer(b, load.Records, "--topic", topic, "--from-beginning")
					took["launched"], took["reading"] = took["launched"]+printed.Took, took["reading"]+printed.Reading
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(b.N*load.Records)/took["start"].Seconds(), "records/s")
				b.ReportMetric(took["launched"].Seconds()/took["start"].Seconds(), "x-with-JVM-start")
				b.ReportMetric(took["reading"].Seconds()/took["start"].Seconds(), "x-without")
				b.ReportMetric(took["reading"].Seconds()/took["end"].Seconds(), "x-without-newest-first")
				kafka.DeleteTopics(b, topic)
			})
		}
	}
}
