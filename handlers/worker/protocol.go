// Package worker has both ends of what a console and its workers say to each other, and the worker's process.
//
// A worker posts a kafka.WorkerReport every second, and the answer has its orders if they have changed. Between
// reports it keeps a request open that returns when they change, and then reports at once. Which worker has
// which partition is no part of this: the source's group coordinator decides that.
package worker

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"kastellan/kafka"
)

const (
	// Prefix starts every route.
	Prefix = "/worker"
	// version is in each path. It changes when either side would misread the other.
	version = "v1"
	// consoleHeader is on each answer, with the version. An answer without it is a proxy's, whatever it says.
	consoleHeader = "Kastellan-Worker-Protocol"

	// A report has room for some 30,000 partitions. Its values are bounded too, since an empty one takes far more memory than bytes.
	mostReportBytes, mostReportValues = 8 << 20, 400_000
	mostOrdersBytes                   = 64 << 20
	leastPacked                       = 4 << 10
	// longestWait is under the time after which proxies give a quiet request up.
	longestWait = 20 * time.Second
)

// refusal is the body of an answer that is no success.
type refusal struct {
	Code   refusalCode
	Detail string
}

// refusalCode is empty unless a worker acts on it.
type refusalCode string

const (
	tokenRevoked refusalCode = "token-revoked"
	tokenUnknown refusalCode = "token-unknown"
	otherVersion refusalCode = "other-version"
)

func (r *refusal) Error() string { return r.Detail }

func fitsReport(body []byte) bool {
	return len(body) <= mostReportBytes && bytes.Count(body, []byte(",")) <= mostReportValues
}

// decodeReport ignores fields that it doesn't know, so that a worker may be newer than its console.
func decodeReport(body []byte) (report kafka.WorkerReport, err error) {
	if err := json.Unmarshal(body, &report); err != nil {
		return report, fmt.Errorf("the body is not a worker's report: %w", err)
	}
	return report, nil
}

// packed compresses a report that is large enough to gain by it, and gives its Content-Encoding.
func packed(body []byte) (_ []byte, encoding string) {
	if len(body) < leastPacked {
		return body, ""
	}
	// Writing to memory can't fail.
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
	_, _ = writer.Write(body)
	_ = writer.Close()
	return buffer.Bytes(), "gzip"
}

// unpacked reads one byte more than a report may have.
func unpacked(body io.Reader, encoding string) (_ []byte, err error) {
	if encoding == "gzip" {
		if body, err = gzip.NewReader(io.LimitReader(body, mostReportBytes)); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(io.LimitReader(body, mostReportBytes+1))
}
