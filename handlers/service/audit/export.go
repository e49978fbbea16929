package audit

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Record is an entry as the API and the JSON export give it.
type Record struct {
	ID      int64  `json:"id"`
	Time    string `json:"time"`
	Actor   string `json:"actor"`
	Via     string `json:"via"`
	Address string `json:"address"`
	Action  string `json:"action"`
	Outcome string `json:"outcome"`
	Cluster string `json:"cluster"`
	Object  string `json:"object"`
	// Change is 0 for an entry that belongs to none.
	Change int64           `json:"change"`
	Reason string          `json:"reason"`
	Detail string          `json:"detail"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	Hash   string          `json:"hash"`
}

// RecordOf converts an entry.
func RecordOf(e store.Entry) Record {
	return Record{
		ID: e.ID, Time: e.At.Format(store.TimeFormat), Actor: e.Actor, Via: e.Via, Address: e.Address, Action: e.Action,
		Outcome: e.Outcome, Cluster: e.Cluster, Object: e.Object, Change: e.ChangeID, Reason: e.Reason, Detail: e.Detail,
		Before: json.RawMessage(e.Before), After: json.RawMessage(e.After), Hash: e.Hash,
	}
}

// Format is a kind of export.
type Format string

// The formats.
const (
	CSV  Format = "csv"
	JSON Format = "json"
)

// exportPage keeps memory small, and no read open while a slow client downloads.
const exportPage = 1000

// Export writes every entry that a query finds, newest first. A bad query fails before anything is written.
func (s *Service) Export(ctx context.Context, actor service.Actor, query Query, format Format, out io.Writer) error {
	query.Cursor = ""
	var writer exporter
	switch format {
	case CSV:
		writer = csvExporter{out}
	case JSON:
		writer = &jsonExporter{out: out}
	default:
		return service.Errorf(service.Invalid, "the format is %s, but must be csv or json", usertext.Quote(string(format)))
	}
	reader, err := newReader(ctx, s.db.Reader, actor)
	if err != nil {
		return err
	}
	for {
		page, err := reader.search(ctx, query, exportPage)
		if err != nil {
			return err
		}
		if err := writer.write(page.Entries, query.Cursor == "", page.Next == ""); err != nil || page.Next == "" {
			return err
		}
		query.Cursor = page.Next
	}
}

type exporter interface {
	write(entries []store.Entry, first, last bool) error
}

type jsonExporter struct {
	out     io.Writer
	started bool
}

func (j *jsonExporter) write(entries []store.Entry, first, last bool) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if first {
		text.WriteString("[\n")
	}
	for _, entry := range entries {
		if j.started {
			text.WriteString(",")
		}
		j.started = true
		if err := encoder.Encode(RecordOf(entry)); err != nil {
			return err
		}
	}
	if last {
		text.WriteString("]\n")
	}
	_, err := io.WriteString(j.out, text.String())
	return err
}

type csvExporter struct {
	out io.Writer
}

func (c csvExporter) write(entries []store.Entry, first, _ bool) error {
	var rows [][]string
	if first {
		rows = append(rows, strings.Fields("id time actor via address action outcome cluster object change reason detail before after hash"))
	}
	for _, e := range entries {
		row := []string{
			strconv.FormatInt(e.ID, 10), e.At.Format(store.TimeFormat), e.Actor, e.Via, e.Address, e.Action, e.Outcome,
			e.Cluster, e.Object, strconv.FormatInt(e.ChangeID, 10), e.Reason, e.Detail, e.Before, e.After, e.Hash,
		}
		for i, cell := range row {
			row[i] = inert(cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(c.out).WriteAll(rows)
}

// formulaStart finds where a spreadsheet would start a formula: at the start of a cell, and
// after a semicolon, tab or line break, where one set to another separator starts a new cell.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+@-])`)

// inert keeps a spreadsheet from running a cell as a formula.
func inert(cell string) string {
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
