package messages

import (
	"context"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
)

const (
	// TailRows is the records that a tail keeps. It starts with the newest firstRows.
	TailRows  = 100
	firstRows = 10
	// A person's oldest tail ends when they begin more than mostTailsEach.
	mostTailsEach, mostTails = 4, 64
	tailPatience             = 3 * time.Second
)

// Tail is the newest records of a topic, the newest first.
type Tail struct {
	ID       string
	Query    Query
	Messages []message.Message
	// Arrived counts the records that it has read since its start, and Skipped the offsets that came too fast for that.
	Arrived, Skipped int64
	Notes            []string
	// Problem says why the last poll failed. The next goes on from the same place.
	Problem string
}

// tail reads only when it is polled, so it costs the cluster nothing once its person has left.
type tail struct {
	*lease
	wanted  records.Range
	formats message.Formats

	// polling guards the rest.
	polling sync.Mutex
	cursor  records.Cursor
	shown   Tail
}

// BeginTail starts at a topic's end, whatever the query says of that. It is audited once.
func (s *Service) BeginTail(ctx context.Context, actor service.Actor, at Place, query Query) (id string, err error) {
	if err := s.authorize(ctx, actor, actionTail, at); err != nil {
		return "", err
	}
	query.From, query.At, query.Before, query.After = "", "", "", ""
	t := &tail{lease: newLease(actor, at, func(Ending) {})}
	t.shown = Tail{ID: t.id, Query: query}
	if t.wanted, t.formats, err = query.parse(); err != nil {
		return "", err
	}
	if err := s.poll(ctx, t, firstRows); err != nil {
		return "", err
	}
	t.shown.Arrived = 0
	s.mu.Lock()
	admitted := admit(s.tails, t, mostTailsEach, mostTails, s.pace.Abandoned)
	s.mu.Unlock()
	if !admitted {
		return "", service.Errorf(service.TooMany, "the console has %d live tails already; try again later", mostTails)
	}
	if err := s.audit(ctx, at.entry(actor, actionTail, "began a live tail of "+at.Topic+", "+inWords(t.wanted))); err != nil {
		return "", err
	}
	return t.id, nil
}

// Tail gives a tail's records. Unless it is paused, it first reads what has come since the last call.
func (s *Service) Tail(ctx context.Context, actor service.Actor, at Place, id string, paused bool) (Tail, error) {
	t, err := visit(ctx, s, s.tails, actor, actionTail, at, id)
	if err != nil {
		return Tail{}, err
	}
	t.polling.Lock()
	defer t.polling.Unlock()
	if paused {
		return t.shown, nil
	}
	t.shown.Problem = ""
	if err = s.poll(ctx, t, TailRows); err != nil && !service.Is(err, service.Internal) {
		t.shown.Problem, err = err.Error(), nil
	}
	return t.shown, err
}

func (s *Service) poll(ctx context.Context, t *tail, rows int) error {
	return s.inTurn(ctx, t.at, func() error {
		var read records.Page
		if err := s.useTopic(ctx, t.at, func(topic *records.Topic) (err error) {
			read, err = topic.Follow(ctx, t.wanted, t.cursor, records.PageSize{Records: rows, Keep: keepInList, Patience: tailPatience})
			return err
		}); err != nil {
			return err
		}
		kept := t.shown.Messages[:min(len(t.shown.Messages), TailRows-len(read.Records))]
		t.shown.Messages = slices.Concat(decodeAll(s.decoderFor(ctx, t.owner, t.at, t.formats, true), read.Records), kept)
		t.cursor, t.shown.Notes = read.Newer, read.Notes
		t.shown.Arrived, t.shown.Skipped = t.shown.Arrived+int64(len(read.Records)), t.shown.Skipped+read.Left
		return nil
	})
}
