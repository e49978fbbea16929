package apply

import (
	"context"
	"errors"
	"fmt"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/records"
)

// RecordStep writes one test record. It is never stored, since it has the record's contents.
type RecordStep struct {
	ClusterID, Topic string
	// Record may have records.AnyPartition.
	Record kafka.Record
}

// RecordJournal is a Journal for a RecordStep.
type RecordJournal interface {
	Starting(ctx context.Context, partition int32) error
	Finished(ctx context.Context, outcome Outcome, offset int64, detail string) error
}

// Record makes one call, and never repeats it: no reading back could tell its record from an equal one. An error
// means that it wasn't made, unless it is the journal's. The journal is told how the call went.
func Record(ctx context.Context, c *cluster.Client, step RecordStep, journal RecordJournal) error {
	topic, err := c.OpenTopic(ctx, step.Topic)
	if err != nil {
		return err
	}
	defer topic.Close()
	switch {
	case topic.ClusterID != step.ClusterID:
		return fmt.Errorf("the address now answers as cluster %s, not %s", topic.ClusterID, step.ClusterID)
	case topic.Internal:
		return errors.New("the topic is one of Kafka's own")
	}
	if step.Record.Partition, err = topic.PartitionFor(step.Record.Partition, step.Record.Key); err != nil {
		return err
	}
	if err := journal.Starting(ctx, step.Record.Partition); err != nil {
		return err
	}
	// Hanging up must not turn a plain answer into a doubt.
	ctx = context.WithoutCancel(ctx)
	offset, err := topic.Write(ctx, step.Record)
	switch _, refused := errors.AsType[*records.Refused](err); {
	case err == nil:
		return journal.Finished(ctx, Done, offset, "")
	case refused:
		return journal.Finished(ctx, Failed, 0, err.Error())
	}
	return journal.Finished(ctx, InDoubt, 0, err.Error())
}
