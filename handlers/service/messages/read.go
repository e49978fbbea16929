package messages

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

// The records of a page.
const (
	DefaultPage = 50
	MostOnPage  = 500
)

// What is read of a record in a list, and of one that is asked for by itself.
var (
	keepInList = records.Keep{Payload: 1 << 20, Headers: 50, HeaderBytes: 8 << 10}
	keepAlone  = records.Keep{Payload: 32 << 20, Headers: 1000, HeaderBytes: 1 << 20}
)

// What is shown of a key or value in a list, in bytes of text. One by itself has serde's default.
const (
	textInPage   = 8 << 10
	textInScript = 64 << 10
)

const pagePatience = 10 * time.Second

// Page is a page of decoded records.
type Page struct {
	Messages []message.Message
	// Backward is set if the newest come first.
	Backward           bool
	Older, Newer       records.Cursor
	HasOlder, HasNewer bool
	Notes              []string
}

// decoderFor indents for a person, and leaves a script the text as it is.
func (s *Service) decoderFor(ctx context.Context, actor service.Actor, at Place, formats message.Formats, inList bool) *message.Decoder {
	options := serde.Options{Schemas: s.schemasFor(ctx, at.Cluster), Pretty: actor.Via == service.ViaBrowser}
	if inList && options.Pretty {
		options.Limit = textInPage
	} else if inList {
		options.Limit = textInScript
	}
	return message.NewDecoder(formats, options)
}

func decodeAll(decoder *message.Decoder, read []kafka.Record) []message.Message {
	decoded := make([]message.Message, len(read))
	for i := range read {
		decoded[i] = decoder.Decode(&read[i])
	}
	return decoded
}

// Read gives a page of a topic's records, once that is in the audit log.
func (s *Service) Read(ctx context.Context, actor service.Actor, at Place, query Query, limit int) (page Page, err error) {
	if err := s.authorize(ctx, actor, actionRead, at); err != nil {
		return page, err
	}
	wanted, formats, err := query.parse()
	if err != nil {
		return page, err
	}
	if limit < 1 || limit > MostOnPage {
		return page, service.BadField("limit", "a page has 1 to %d records", MostOnPage)
	}
	err = s.inTurn(ctx, at, func() error {
		var read records.Page
		if err := s.useTopic(ctx, at, func(topic *records.Topic) (err error) {
			read, err = topic.Read(ctx, wanted, records.PageSize{Records: limit, Keep: keepInList, Patience: pagePatience})
			return err
		}); err != nil {
			return err
		}
		detail := fmt.Sprintf("read %s of %s, %s%s", usertext.Count(len(read.Records), "record"), at.Topic, inWords(wanted), offsetsInWords(read.Records))
		if err := s.audit(ctx, at.entry(actor, actionRead, detail)); err != nil {
			return err
		}
		page = Page{
			Messages: decodeAll(s.decoderFor(ctx, actor, at, formats, true), read.Records), Backward: wanted.From.Backward(),
			Older: read.Older, Newer: read.Newer, HasOlder: read.HasOlder, HasNewer: read.HasNewer, Notes: read.Notes,
		}
		return nil
	})
	return page, err
}

// offsetsInWords reads " (0:5-9, 1:7)".
func offsetsInWords(read []kafka.Record) string {
	offsets := map[int32][]int64{}
	for _, record := range read {
		offsets[record.Partition] = append(offsets[record.Partition], record.Offset)
	}
	var words []string
	for _, partition := range slices.Sorted(maps.Keys(offsets)) {
		first, last := slices.Min(offsets[partition]), slices.Max(offsets[partition])
		if words = append(words, fmt.Sprintf("%d:%d", partition, first)); last > first {
			words[len(words)-1] += fmt.Sprintf("-%d", last)
		}
	}
	if len(words) == 0 {
		return ""
	}
	return " (" + usertext.JoinSome(words, 50) + ")"
}

// Spot is a record's place in its topic.
type Spot struct {
	Partition int32
	Offset    int64
}

// useRecord reads one record, and audits what is done with it, such as "read".
func (s *Service) useRecord(ctx context.Context, actor service.Actor, at Place, spot Spot, deed string, use func(*kafka.Record) error) error {
	return s.inTurn(ctx, at, func() error {
		var record kafka.Record
		err := s.useTopic(ctx, at, func(topic *records.Topic) (err error) {
			found := false
			if spot.Partition >= 0 && int(spot.Partition) < topic.Partitions() {
				record, found, err = topic.One(ctx, spot.Partition, spot.Offset, keepAlone)
			}
			if err == nil && !found {
				return service.Errorf(service.NotFound, "%s has no record at offset %d of partition %d: it is deleted, compacted away, a transaction's marker, or not written yet",
					at, spot.Offset, spot.Partition)
			}
			return err
		})
		if err == nil {
			err = use(&record)
		}
		if err != nil {
			return err
		}
		return s.audit(ctx, at.entry(actor, actionRead, fmt.Sprintf("%s the record at %d:%d of %s", deed, spot.Partition, spot.Offset, at.Topic)))
	})
}

// Get gives one record with far more of its text than a page has. Only the query's formats count.
func (s *Service) Get(ctx context.Context, actor service.Actor, at Place, spot Spot, query Query) (message.Message, error) {
	formats, err := query.formats()
	if refusal := s.authorize(ctx, actor, actionRead, at); refusal != nil {
		err = refusal
	}
	var decoded message.Message
	if err == nil {
		err = s.useRecord(ctx, actor, at, spot, "read", func(record *kafka.Record) error {
			decoded = s.decoderFor(ctx, actor, at, formats, false).Decode(record)
			return nil
		})
	}
	if err != nil {
		return message.Message{}, err
	}
	return decoded, nil
}

// Download gives the bytes of a record's key or value: all of them, or an error.
func (s *Service) Download(ctx context.Context, actor service.Actor, at Place, spot Spot, part message.Part) ([]byte, error) {
	if err := s.authorize(ctx, actor, actionRead, at); err != nil {
		return nil, err
	}
	if part != message.InKey && part != message.InValue {
		return nil, service.Errorf(service.NotFound, "a record has a key and a value to download, and no %s", usertext.Quote(string(part)))
	}
	var payload kafka.Payload
	if err := s.useRecord(ctx, actor, at, spot, "downloaded the "+string(part)+" of", func(record *kafka.Record) error {
		if payload = record.Value; part == message.InKey {
			payload = record.Key
		}
		switch {
		case record.Unreadable != "":
			return service.Errorf(service.Unavailable, "the record's batch can't be read: %s", record.Unreadable)
		case payload.Null():
			return service.Errorf(service.NotFound, "the record's %s is null, which no file can hold", part)
		case payload.Cut():
			return service.Errorf(service.TooLarge, "the %s has %s, and a download at most %d MiB; read it with a Kafka client", part, usertext.Count(payload.Size, "byte"), keepAlone.Payload>>20)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return payload.Bytes, nil
}
