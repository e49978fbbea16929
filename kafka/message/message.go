// Package message has whole records as people read and write them: decoded, searched, and made from a form. It is pure.
package message

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"kastellan/kafka"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

// Message is a decoded record. It holds none of the record's bytes.
type Message struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	// Timestamp is in milliseconds, or -1 if there is none. AppendTime is set if it is the broker's.
	Timestamp  int64       `json:"timestamp"`
	AppendTime bool        `json:"append_time,omitempty"`
	Key        serde.Value `json:"key"`
	Value      serde.Value `json:"value"`
	// Headers are the first of HeaderCount, which is -1 if it is unknown.
	Headers     []Header          `json:"headers"`
	HeaderCount int               `json:"header_count"`
	Codec       string            `json:"codec,omitempty"`
	Transaction kafka.Transaction `json:"transaction,omitempty"`
	// Unreadable says why the offsets from Offset to Through can't be read.
	Unreadable string `json:"unreadable,omitempty"`
	Through    int64  `json:"through,omitempty"`
}

// Header is a decoded header.
type Header struct {
	Name  string      `json:"name"`
	Value serde.Value `json:"value"`
}

// Time is in UTC, and zero if the record has none.
func (m Message) Time() time.Time {
	if m.Timestamp < 0 {
		return time.Time{}
	}
	return time.UnixMilli(m.Timestamp).UTC()
}

// Weight is about the bytes of memory that it takes.
func (m Message) Weight() int {
	const perHeader = 200
	weight := len(m.Key.Text) + len(m.Value.Text)
	for _, header := range m.Headers {
		weight += perHeader + len(header.Name) + len(header.Value.Text)
	}
	return weight
}

// Brief is the message without its headers, and with only what a row shows of its key and value.
func (m Message) Brief() Message {
	m.Key, m.Value, m.Headers = brief(m.Key), brief(m.Value), []Header{}
	return m
}

func brief(value serde.Value) serde.Value {
	const most = 400
	if len(value.Text) > most {
		value.Text, value.Cut = strings.Clone(strings.ToValidUTF8(value.Text[:most], "")), true
		value.Note = "Only its start is kept, since the records before it are large. The record by itself has more."
	}
	return value
}

// Formats are how keys and values are read. The zero value detects both.
type Formats struct {
	Key, Value serde.Format
}

// Decoder decodes the records of one reading. It is for one goroutine.
type Decoder struct {
	key, value, header *serde.Decoder
}

// NewDecoder takes all of its options but the format from one set.
func NewDecoder(formats Formats, options serde.Options) *Decoder {
	return &Decoder{
		key: serde.NewDecoder(inFormat(options, formats.Key)), value: serde.NewDecoder(inFormat(options, formats.Value)),
		header: serde.NewDecoder(serde.Options{Limit: options.Limit}),
	}
}

func inFormat(options serde.Options, format serde.Format) serde.Options {
	options.Format = format
	return options
}

// Decode can't fail: what won't decode is hex, with the reason.
func (d *Decoder) Decode(r *kafka.Record) Message {
	m := Message{
		Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, AppendTime: r.AppendTime,
		Key: decode(d.key, r.Key, headerOf(r, serde.KeySchemaHeader)), Value: decode(d.value, r.Value, headerOf(r, serde.ValueSchemaHeader)),
		Headers: make([]Header, len(r.Headers)), HeaderCount: r.HeaderCount, Codec: r.Codec, Transaction: r.Transaction, Unreadable: r.Unreadable,
	}
	if r.Unreadable != "" {
		m.Through = r.Through
	}
	for i, header := range r.Headers {
		m.Headers[i] = Header{Name: strings.ToValidUTF8(string(header.Name.Bytes), "\uFFFD"), Value: decode(d.header, header.Value, nil)}
		if header.Name.Cut() {
			m.Headers[i].Name += "…"
		}
	}
	return m
}

// headerOf gives the last with a name, as Kafka's clients do.
func headerOf(r *kafka.Record, name string) (value []byte) {
	for i := range r.Headers {
		if string(r.Headers[i].Name.Bytes) == name {
			value = r.Headers[i].Value.Bytes
		}
	}
	return value
}

// bytesOf is nil only for a null. It drops a character that a cut has split, which would make text look like none.
func bytesOf(p kafka.Payload) []byte {
	switch {
	case p.Null():
		return nil
	case len(p.Bytes) == 0:
		return []byte{}
	case p.Cut():
		for start := len(p.Bytes) - 1; start >= max(len(p.Bytes)-utf8.UTFMax, 0); start-- {
			if utf8.RuneStart(p.Bytes[start]) && !utf8.FullRune(p.Bytes[start:]) {
				return p.Bytes[:start]
			}
		}
	}
	return p.Bytes
}

func decode(d *serde.Decoder, p kafka.Payload, header []byte) serde.Value {
	value := d.Decode(bytesOf(p), header)
	if !p.Cut() {
		return value
	}
	value.Size, value.Cut = p.Size, true
	value.Note = strings.TrimSpace(fmt.Sprintf("It has %s, of which the first %s were read. %s", usertext.Count(p.Size, "byte"), usertext.Number(len(p.Bytes)), value.Note))
	// A schema that can't be had is the reason whatever the record's size.
	if lacksSchema := value.SchemaID != 0 && value.SchemaType == ""; value.Problem != "" && !lacksSchema {
		value.Problem = "What was read of it doesn't decode by itself."
	}
	return value
}
