package worker

import (
	"bytes"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/mirror"
)

// largeReport has one halted partition, and more incidents than a slim report holds.
func largeReport(partitions int) kafka.WorkerReport {
	share, random := kafka.ShareReport{Mark: "m", Running: true}, rand.New(rand.NewPCG(1, 2))
	for i := range partitions {
		end := random.Int64N(1e11)
		share.Partitions = append(share.Partitions, kafka.PartitionReport{
			TopicPartition: kafka.TopicPartition{Topic: "storefront.page-views.v2", Partition: int32(i % 500)}, State: kafka.PartitionCopying, Position: end, Checkpoint: end - 100, End: end,
			CurrentAt: time.Now(), Traffic: kafka.Traffic{Records: random.Int64N(1e9), Bytes: random.Int64N(1e12)},
		})
	}
	share.Partitions[partitions-1].State = kafka.PartitionHalted
	for range keptIncidents {
		share.Incidents = append(share.Incidents, kafka.Incident{Message: strings.Repeat("x", 2000)})
	}
	return kafka.WorkerReport{Shares: []kafka.ShareReport{share}}
}

func TestOrdersArriveWhateverBecomesOfALargeReport(t *testing.T) {
	tooLarge := func(w http.ResponseWriter) { w.WriteHeader(http.StatusRequestEntityTooLarge) }
	for name, c := range map[string]struct {
		partitions, limit, kept, requests int
		refuse                            func(http.ResponseWriter)
	}{
		"within nginx's limit":      {15_000, 1 << 20, 15_000, 2, tooLarge},
		"within the console's":      {30_000, mostReportBytes, 30_000, 2, tooLarge},
		"beyond the console's":      {45_000, mostReportBytes, 1, 2, tooLarge},
		"a proxy that says so":      {2000, 16 << 10, 1, 3, tooLarge},
		"a proxy that doesn't tell": {2000, 16 << 10, 1, 3, func(http.ResponseWriter) { panic(http.ErrAbortHandler) }},
	} {
		t.Run(name, func(t *testing.T) {
			requests := make(chan int, 10)
			// Reports are opened after the answer, so that a slow machine doesn't make the worker give up.
			accepted := make(chan func() []byte, 10)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				sent := must(io.ReadAll(r.Body))
				if requests <- len(sent); len(sent) > c.limit {
					c.refuse(w)
					return
				}
				accepted <- func() []byte { return must(unpacked(bytes.NewReader(sent), r.Header.Get("Content-Encoding"))) }
				w.Header().Set(consoleHeader, version)
				_, _ = io.WriteString(w, ordersV1)
			}))
			defer server.Close()
			p, report := must(New("w", must(NewConsole(server.URL, "kstw_X")), nil, mirror.Options{}, slog.New(slog.DiscardHandler))), largeReport(c.partitions)
			for range 2 {
				if orders, err := p.send(t.Context(), report); err != nil || len(orders.Streams) != 1 {
					t.Fatalf("got %+v and %v", orders, err)
				}
				body := (<-accepted)()
				got := must(decodeReport(body)).Shares[0]
				if !fitsReport(body) || got.Mark != "m" || got.Problem != "" || len(got.Partitions) != c.kept || got.Omitted != c.partitions-c.kept ||
					got.Partitions[c.kept-1].State != kafka.PartitionHalted || len(got.Incidents) == 0 || int(got.Earlier)+len(got.Incidents) != keptIncidents {
					t.Errorf("%d bytes have %d partitions and %d incidents", len(body), len(got.Partitions), len(got.Incidents))
				}
			}
			if len(requests) != c.requests {
				t.Errorf("two reports took %d requests, want %d", len(requests), c.requests)
			}
		})
	}
}

func TestAPackedReportIsBoundedOnceUnpacked(t *testing.T) {
	sent, encoding := packed(make([]byte, 2*mostReportBytes))
	if body := must(unpacked(bytes.NewReader(sent), encoding)); len(body) != mostReportBytes+1 || fitsReport(body) {
		t.Errorf("%d bytes were read", len(body))
	}
	if _, err := unpacked(bytes.NewReader(sent[:100]), encoding); err == nil {
		t.Error("a report that is cut off was read")
	}
}
