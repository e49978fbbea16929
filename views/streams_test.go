package views

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/a-h/templ"

	"kastellan/kafka"
)

func rendered(t *testing.T, query string, page func(Frame) templ.Component) *goquery.Document {
	t.Helper()
	var html strings.Builder
	if err := page(Frame{URL: &url.URL{Path: "/streams", RawQuery: query}}).Render(t.Context(), &html); err != nil {
		t.Fatal(err)
	}
	document, err := goquery.NewDocumentFromReader(strings.NewReader(html.String()))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func texts(document *goquery.Document, selector string) []string {
	return document.Find(selector).Map(func(_ int, s *goquery.Selection) string { return s.Text() })
}

func TestAChartBreaksOffWhereNothingWasMeasured(t *testing.T) {
	from := time.Unix(1000, 0)
	history := kafka.StreamHistory{From: from, To: from.Add(100 * time.Second), Step: 10 * time.Second}
	for _, sample := range [][2]int{{10, 0}, {20, 150}, {90, 75}} {
		history.Samples = append(history.Samples, kafka.StreamSample{At: from.Add(time.Duration(sample[0]) * time.Second), RecordsPerSecond: float64(sample[1])})
	}
	s := measured(history, inCount, recordRate)
	if want := []string{"0", "150", "not measured", "75"}; !slices.Equal(s.Labels, want) || s.Values[2] != nil {
		t.Errorf("the values are %q", s.Labels)
	}
	if line, _ := s.paths(); line != "M10.00 100.0 20.00 0.0 h0M90.00 50.0 h0" {
		t.Errorf("the line is %q", line)
	}
}

func TestAnAxisHasRoundTicksUpToThePeak(t *testing.T) {
	for _, c := range []struct {
		in   unit
		peak float64
		want string
	}{
		{inCount, 0, "0|1|2"},
		{inCount, 1_300_000, "0|500,000|1M|1.5M"},
		{inBytes, 52_000, "0 B|20 kB|40 kB|60 kB"},
		{inSeconds, 0.2, "0 s|0.5 s|1 s"},
		{inSeconds, 700, "0 s|5 min|10 min|15 min"},
		{inSeconds, 400_000, "0 s|2 d|4 d|6 d"},
	} {
		s := newSeries(time.Time{}, time.Time{}, c.in)
		s.add(time.Time{}, c.peak)
		var labels []string
		for _, tick := range s.scale().Ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != c.want {
			t.Errorf("up to %v: got %s, want %s", c.peak, got, c.want)
		}
	}
}

func TestAThousandPartitionsComeAPageAtATimeHaltedFirst(t *testing.T) {
	var s Stream
	for i := range int32(1000) {
		report := kafka.PartitionReport{TopicPartition: kafka.TopicPartition{Topic: "orders", Partition: i}, State: kafka.PartitionCopying}
		s.Partitions = append(s.Partitions, kafka.PartitionStatus{PartitionReport: report})
	}
	s.Partitions[700].State, s.Partitions[500].State = kafka.PartitionHalted, kafka.PartitionPaused
	for query, want := range map[string]struct {
		first string
		rows  int
	}{"": {"orders:700", 25}, "page=40": {"orders:975", 25}, "state=paused": {"orders:500", 1}, "q=ORDERS:99": {"orders:99", 11}} {
		rows := texts(rendered(t, query, func(f Frame) templ.Component { return StreamPage(f, s) }), ".partitions .name")
		if len(rows) != want.rows || rows[0] != want.first {
			t.Errorf("%q shows %v", query, rows)
		}
	}
}

func TestTheListOfStreamsIsSortedAndFilteredByItsAddress(t *testing.T) {
	stream := func(name, source string, state kafka.StreamState, lag int64) ListedStream {
		return ListedStream{StreamSummary: kafka.StreamSummary{Stream: kafka.Stream{Name: name, Source: source}, State: state, Now: kafka.StreamSample{Lag: lag}}}
	}
	streams := []ListedStream{stream("a", "edge", kafka.StreamRunning, 5), stream("b", "prod", kafka.StreamPaused, 90), stream("c", "prod", kafka.StreamHalted, 7)}
	for query, want := range map[string]string{"": "abc", "sort=lag": "bca", "sort=state": "cba", "sort=nonsense": "abc", "q=prod&sort=state": "cb", "q=paused": "b"} {
		names := texts(rendered(t, query, func(f Frame) templ.Component { return StreamsPage(f, streams) }), ".streams .name")
		if got := strings.Join(names, ""); got != want {
			t.Errorf("%q shows %s, want %s", query, got, want)
		}
	}
}

func TestALagThatIsUnknownDoesNotCountAsZero(t *testing.T) {
	known := ListedStream{StreamSummary: kafka.StreamSummary{LagKnown: true, Now: kafka.StreamSample{Lag: 5}}}
	for want, streams := range map[string][]ListedStream{"10": {known, known}, "≥ 5": {known, {}}, unknown: {{}}} {
		if got := texts(rendered(t, "", func(f Frame) templ.Component { return StreamsPage(f, streams) }), "#lag"); got[0] != want {
			t.Errorf("the sum is %s, want %s", got, want)
		}
	}
	for end, want := range map[int64]string{12: "5", kafka.NoOffset: unknown} {
		if got := carriedLag(kafka.CarriedOffset{Source: 7, SourceEnd: end}); got != want {
			t.Errorf("a group's lag is %s, want %s", got, want)
		}
	}
}
