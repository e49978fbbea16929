// Package worker has both ends of what a console and its workers say to each other, and the worker's process.
//
// A worker posts a kafka.WorkerReport every second, and the answer has its orders if they have changed. Between
// reports it keeps a request open that returns when they change, and then reports at once. Which worker has
// which partition is no part of this: the source's group coordinator decides that.
package worker

import (
	"bytes"
	"encoding/json"
	"fmt"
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

// encodeReport leaves the partitions out if they don't fit, since a worker that can't report gets no orders.
func encodeReport(report kafka.WorkerReport) ([]byte, error) {
	body, err := json.Marshal(report)
	if err != nil || fitsReport(body) {
		return body, err
	}
	shares := report.Shares
	report.Shares = nil
	for _, share := range shares {
		share.Partitions, share.Problem = nil, "there are more partitions than a report holds, so they aren't shown; add workers"
		share.Earlier, share.Incidents = share.Earlier+int64(len(share.Incidents)), nil
		report.Shares = append(report.Shares, share)
	}
	return json.Marshal(report)
}
