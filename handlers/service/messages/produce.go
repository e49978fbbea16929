package messages

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/message"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	// tokenMemory is how long a token keeps a record from being sent again.
	tokenMemory  = 7 * 24 * time.Hour
	longestToken = 200
)

// SpentToken is the Field of an error after which the order's token writes nothing more.
const SpentToken = "token"

// Order is a test record to send.
type Order struct {
	message.Draft
	// Token makes the order safe to repeat: of a person's orders with the same one, only the first writes.
	Token string
	// Confirm is the topic's name, which a Target with cautions takes.
	Confirm, Reason string
}

// Produce writes a test record. It takes a right, but no approval and no lock.
func (s *Service) Produce(ctx context.Context, actor service.Actor, at Place, order Order) (message.Sent, error) {
	if err := s.authorize(ctx, actor, actionProduce, at); err != nil {
		return message.Sent{}, err
	}
	j := &journal{db: s.db, at: at, row: store.TestRecord{PersonID: actor.ID, Token: cmp.Or(order.Token, rand.Text()), Entry: at.entry(actor, actionProduce, "")}}
	attempt := j.row.Entry
	step, err := s.prepare(ctx, actor, order, j)
	if err == nil {
		err = s.inTurn(ctx, at, func() error {
			return s.clusters.UseToWrite(ctx, at.Cluster, step.ClusterID, func(client *cluster.Client) error { return apply.Record(ctx, client, step, j) })
		})
		if j.err != nil {
			err = j.err
		} else {
			err = at.explain(ctx, "written to", err)
		}
	}
	return j.sent, service.RecordRefusal(ctx, s.db, attempt, err)
}

func (s *Service) prepare(ctx context.Context, actor service.Actor, order Order, j *journal) (step apply.RecordStep, err error) {
	if len(order.Token) > longestToken {
		return step, service.Errorf(service.Invalid, "the token has more than %d bytes", longestToken)
	}
	if j.row.Entry.Reason, err = service.Prose("reason", order.Reason); err != nil {
		return step, err
	}
	target, clusterID, err := s.assess(ctx, actor, j.at)
	if err != nil {
		return step, err
	}
	if target.Refusal != "" {
		return step, service.Errorf(service.Forbidden, "%s", target.Refusal)
	}
	step = apply.RecordStep{ClusterID: clusterID, Topic: j.at.Topic}
	if step.Record, err = s.encode(ctx, actor, j.at, order.Draft); err != nil {
		return step, err
	}
	if len(target.Cautions) > 0 && order.Confirm != j.at.Topic {
		return step, &service.Error{Kind: service.Conflict, Field: "confirm", Message: "confirm with the topic's name: " + strings.Join(target.Cautions, "; ")}
	}
	if j.what = "a test record"; step.Record.Value.Null() {
		j.what = "a tombstone"
	}
	j.row.Entry.After = service.Values{"key": sizeInWords(step.Record.Key), "value": sizeInWords(step.Record.Value), "headers": usertext.Number(len(step.Record.Headers))}.JSON()
	return step, nil
}

func sizeInWords(p kafka.Payload) string {
	if p.Null() {
		return "null"
	}
	return usertext.Count(p.Size, "byte")
}

// journal is an apply.RecordJournal.
type journal struct {
	db   *store.Store
	at   Place
	what string
	row  store.TestRecord
	sent message.Sent
	// err is what the person is told, if the journal knows better than the call's own error.
	err error
}

func (j *journal) Starting(ctx context.Context, partition int32) error {
	j.sent.Partition = partition
	j.tell(apply.InDoubt, 0, "no answer has been recorded")
	j.err = j.db.Write(ctx, func(tx *store.Tx) error {
		switch earlier, err := tx.TestRecord(ctx, j.row.PersonID, j.row.Token); {
		case err == nil:
			return &service.Error{Kind: service.Conflict, Field: SpentToken, Message: "this was sent before, and is not sent again: the console " + earlier.Entry.Detail}
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
		return tx.AddTestRecord(ctx, j.row, tokenMemory)
	})
	return j.err
}

func (j *journal) Finished(ctx context.Context, outcome apply.Outcome, offset int64, detail string) error {
	j.sent.Offset = offset
	j.tell(outcome, offset, detail)
	switch j.err = j.db.Write(ctx, func(tx *store.Tx) error { return tx.SettleTestRecord(ctx, j.row) }); {
	case j.err != nil:
	case outcome == apply.Failed:
		j.err = service.Errorf(service.Invalid, "nothing was written: %s", detail)
	case outcome == apply.InDoubt:
		j.err = &service.Error{Kind: service.Unavailable, Field: SpentToken, Message: "the console " + j.row.Entry.Detail + "; look there before you send it again"}
	}
	return j.err
}

func (j *journal) tell(outcome apply.Outcome, offset int64, why string) {
	entry, where := &j.row.Entry, fmt.Sprintf("%s to partition %d of %s", j.what, j.sent.Partition, j.at.Topic)
	switch outcome {
	case apply.Done:
		entry.Outcome, entry.Detail = store.OutcomeOK, fmt.Sprintf("wrote %s, at offset %d", where, offset)
	case apply.Failed:
		entry.Outcome, entry.Detail = store.OutcomeFailed, "could not write "+where+": "+why
	default:
		entry.Outcome, entry.Detail = string(apply.InDoubt), "can't tell whether it wrote "+where+": "+why
	}
}

// Recover audits, as in doubt, the test records that an earlier run was sending when it ended. None is sent again.
func (s *Service) Recover(ctx context.Context) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		unsettled, err := tx.UnsettledTestRecords(ctx)
		for _, record := range unsettled {
			err = errors.Join(err, tx.SettleTestRecord(ctx, record))
		}
		return err
	})
}
