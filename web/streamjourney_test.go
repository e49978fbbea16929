package web

import (
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"kastellan/kafka/kafkatest"
)

func TestFromTheFormToACopyOnRealKafka(t *testing.T) {
	edge, prod := kafkatest.Pair(t)
	topic := kafkatest.Prefix() + "orders"
	edge.CreateTopic(t, kafkatest.Topic{Name: topic, Partitions: 3})
	producer := edge.Producer(t, map[string]string{"compression.type": "zstd"})
	load := kafkatest.Load{Records: 3000, Size: 200, Partitions: 3}
	producer.Fill(t, topic, load)
	s := newSite(t, named(t, "prod", 1, prod.Properties(kafkatest.Admin)), named(t, "edge", 1, edge.Properties(kafkatest.Admin)))
	s.letApproverRead()

	b := newBrowser(t, s.url)
	b.signIn("admin", password)
	b.open("/new-stream")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=destination]"), "p"), chromedp.SendKeys(chromedp.CSS("[name=source]"), "e"))
	b.see(".picker", topic+" 3 partitions")
	b.click("[name=topics][value=" + topic + "]")
	b.fill("[name=name]", "copy")
	b.follow("#write")
	b.see("#preview", "+1 added", "a backlog of 3,000 records")
	b.throughReview(s, 1)

	b.open("/streams/copy")
	b.see("#definition", "3,000 records")
	b.follow("#pause")
	producer.Fill(t, topic, load)
	b.see("#lag", "3,000")
	b.follow("#resume")
	b.see("#definition", "6,000 records")
	b.see("#partitions", "3 copying")
	b.inspect("stream-on-kafka")
	if ends := prod.Ends(t, topic); !slices.Equal(ends, edge.Ends(t, topic)) {
		t.Errorf("the copy's partitions end at %d", ends)
	}
}
