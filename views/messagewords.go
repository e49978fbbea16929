package views

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

// MessagesOf is what every page of a topic's messages has.
type MessagesOf struct {
	Cluster, Topic string
	// Choices are the parameters that say what is read and how, such as "partitions" and "value".
	Choices url.Values
}

// URL is a page such as "/tail", with pairs of parameters.
func (m MessagesOf) URL(page string, pairs ...string) string {
	return TopicURL(m.Cluster, m.Topic, "/messages"+page, pairs...)
}

// keeping is URL with some of the choices.
func (m MessagesOf) keeping(names []string, page string, pairs ...string) string {
	for _, name := range names {
		pairs = append(pairs, name, m.Choices.Get(name))
	}
	return m.URL(page, pairs...)
}

var (
	formatChoices = []string{"key", "value"}
	tailChoices   = []string{"key", "value", "partitions", "isolation"}
	rangeChoices  = []string{"key", "value", "partitions", "isolation", "from", "at"}
)

// TailURL is the page of a tail. Without an id it begins one.
func (m MessagesOf) TailURL(id string) string {
	return m.keeping(tailChoices, "/tail", "id", id)
}

func recordPage(record message.Message) string {
	return fmt.Sprintf("/%d/%d", record.Partition, record.Offset)
}

func (m MessagesOf) recordURL(record message.Message) string {
	return m.keeping(formatChoices, recordPage(record))
}

// aroundURL is the list of a record's partition from the record on.
func (m MessagesOf) aroundURL(record message.Message) string {
	isolation := ""
	if record.Transaction == kafka.Aborted || record.Transaction == kafka.Unsettled {
		isolation = "uncommitted"
	}
	return m.keeping(formatChoices, "", "from", "offset", "at", strconv.FormatInt(record.Offset, 10), "partitions", strconv.Itoa(int(record.Partition)), "isolation", isolation)
}

func recordTime(record message.Message) string {
	if record.Timestamp < 0 {
		return "no time"
	}
	return record.Time().Format(time.DateTime + ".000")
}

// oneLine is the start of a text, for a row.
func oneLine(text string) string {
	const most = 400
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

func valueFacts(value serde.Value) string {
	facts := []string{value.Label(), usertext.Count(value.Size, "byte")}
	if value.Message != "" {
		facts[0] += " " + usertext.Shorten(value.Message)
	}
	return strings.Join(facts, " · ")
}

func recordFacts(record message.Message) string {
	facts := []string{"Time set by the producer"}
	if record.AppendTime {
		facts[0] = "Time set by the broker"
	}
	if record.Timestamp < 0 {
		facts = nil
	} else {
		facts[0] += " (" + strconv.FormatInt(record.Timestamp, 10) + ")"
	}
	if record.Codec != "" && record.Codec != "none" {
		facts = append(facts, "compressed with "+record.Codec)
	}
	if words := transactionWords[record.Transaction]; words != "" {
		facts = append(facts, words)
	}
	return strings.Join(facts, " · ")
}

var transactionWords = map[kafka.Transaction]string{
	kafka.Committed: "in a committed transaction",
	kafka.Aborted:   "in an aborted transaction, which consumers that read committed skip",
	kafka.Unsettled: "in a transaction that is open, or is behind one that is",
}

func lostWords(record message.Message) string {
	if record.Through == record.Offset {
		return fmt.Sprintf("The record at offset %d can't be read. Its batch is at fault: %s.", record.Offset, record.Unreadable)
	}
	return fmt.Sprintf("Offsets %d to %d can't be read. Their batch is at fault: %s.", record.Offset, record.Through, record.Unreadable)
}

func count64(n int64, noun string) string { return usertext.Count(int(n), noun) }

// MessageSearch is how a search stands.
type MessageSearch struct {
	ID string
	records.Progress
	Bounds    records.Bounds
	Found     []message.Message
	Undecoded int
	Earlier   int64
	Took      time.Duration
	// Ending is empty while it runs.
	Ending, Problem       string
	Backward, CanContinue bool
}

func (s MessageSearch) verdict() (string, tone) {
	switch s.Ending {
	case "":
		return "Searching…", accent
	case string(records.Exhausted):
		if s.Backward {
			return "Searched back to the topic's oldest record.", good
		}
		return "Searched up to the topic's end.", good
	case string(records.AtHits):
		return "Stopped at the bound of " + usertext.Count(s.Bounds.Hits, "hit") + ".", caution
	case string(records.AtRecords):
		return "Stopped at the bound of " + count64(s.Bounds.Records, "record") + ".", caution
	case string(records.AtBytes):
		return "Stopped at the bound of " + byteWords(float64(s.Bounds.Bytes)) + ".", caution
	case string(records.AtTime):
		return "Stopped at the bound of " + usertext.Count(int(s.Bounds.Time.Seconds()), "second") + ".", caution
	case "cancelled":
		return "Cancelled.", neutral
	case "abandoned":
		return "Stopped, since nobody was looking at this page.", neutral
	}
	if s.Problem == "" {
		return "Stopped, since some partitions can't be read.", bad
	}
	return sentence(s.Problem), bad
}

// gaps say what the search can't vouch for.
func (s MessageSearch) gaps() (gaps []string) {
	if s.Cut > 0 {
		gaps = append(gaps, "only the start of "+count64(s.Cut, "very large record")+" was searched")
	}
	if s.Undecoded > 0 {
		gaps = append(gaps, "keys and values that didn't decode, and were searched only as bytes: "+usertext.Number(s.Undecoded))
	}
	if s.Unreadable > 0 {
		gaps = append(gaps, count64(s.Unreadable, "offset")+" in batches that can't be read went unsearched")
	}
	return append(gaps, s.Notes...)
}
