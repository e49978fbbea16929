package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"kastellan/kafka/mirror"
)

// The exporter turns the hyphens of Kafka's names into underscores.
func consumerSeries(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("kafka_consumer_"+name, help, []string{"clientid"}, nil)
}

var (
	connections   = consumerSeries("connection_count", "A stream's open connections to its source.")
	consumerRates = map[*prometheus.Desc]func(mirror.Totals) int64{
		consumerSeries("request_rate", "Requests a second to the source."):                               func(t mirror.Totals) int64 { return t.Requests },
		consumerSeries("response_rate", "Responses a second from the source."):                           func(t mirror.Totals) int64 { return t.Responses },
		consumerSeries("network_io_rate", "Requests and responses a second."):                            func(t mirror.Totals) int64 { return t.Requests + t.Responses },
		consumerSeries("outgoing_byte_rate", "Bytes a second to the source."):                            func(t mirror.Totals) int64 { return t.BytesSent },
		consumerSeries("incoming_byte_rate", "Bytes a second from the source."):                          func(t mirror.Totals) int64 { return t.BytesReceived },
		consumerSeries("consumer_metadata_request_rate", "Metadata requests a second to the source."):    func(t mirror.Totals) int64 { return t.MetadataRequests },
		consumerSeries("failed_authentication_rate", "Connections a second that failed at TLS or SASL."): func(t mirror.Totals) int64 { return t.FailedLogins },
	}
)

// consumerKey has the source, since the totals of a stream start anew when that is changed.
type consumerKey struct {
	series         *prometheus.Desc
	stream, source string
}

// consumers has series only for the streams that run, as a consumer's beans go when it closes.
func (r *Reporter) consumers(activity mirror.Activity, now time.Time) []prometheus.Metric {
	r.windows.begin(now)
	defer r.windows.end(now)
	values := map[consumerKey]float64{}
	for _, stream := range activity.Streams {
		for series, total := range consumerRates {
			key := consumerKey{series, stream.Name, stream.Source}
			w := r.windows.of(key, newWindow)
			rate := w.observe(now, total(stream.Totals))
			if r.windows.next[key] = w; stream.Workers > 0 {
				values[consumerKey{series: series, stream: stream.Name}] += rate
			}
		}
		if stream.Workers > 0 {
			values[consumerKey{series: connections, stream: stream.Name}] += float64(stream.Connections)
		}
	}
	metrics := make([]prometheus.Metric, 0, len(values))
	for key, value := range values {
		metrics = append(metrics, prometheus.MustNewConstMetric(key.series, prometheus.UntypedValue, value, key.stream))
	}
	return metrics
}
