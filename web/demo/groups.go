package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka/embedded"
	"kastellan/kafka/plan"
)

const (
	logs     = "platform.logs"
	archiver = "platform.log-archiver"
)

// addLogReaders gives a cluster six hours of logs, an indexer that runs and has fallen behind, and an archiver that is stopped.
func (c *Clusters) addLogReaders(ctx context.Context, running *embedded.Cluster) error {
	const indexer, count = "platform.log-indexer", 2400
	producer, err := running.Producer()
	if err != nil {
		return err
	}
	defer producer.Close()
	records := make([]embedded.Record, count)
	for i := range records {
		records[i] = embedded.Record{
			Topic: logs, Key: fmt.Appendf(nil, "host-%d", i%97), Value: fmt.Appendf(nil, `{"level":"info","message":"request served","ms":%d}`, i*37%400),
			Time: time.Now().Add(-time.Duration(count-i) * 6 * time.Hour / count),
		}
	}
	if err := producer.Produce(ctx, records...); err != nil {
		return err
	}
	var indexed, archived []int64
	for i, partition := range running.PartitionInfos(logs) {
		end := partition.HighWatermark
		indexed, archived = append(indexed, end-end*int64(i%4)/10), append(archived, end*9/10)
	}
	if err := errors.Join(running.CommitEach(ctx, indexer, logs, indexed...), running.CommitEach(ctx, archiver, logs, archived...)); err != nil {
		return err
	}
	for _, client := range []string{"log-indexer-0", "log-indexer-1"} {
		leave, err := running.Join(embedded.Member{Group: indexer, ClientID: client, Topics: []string{logs}, NewProtocol: true})
		if err != nil {
			return err
		}
		c.leaves = append(c.leaves, leave)
	}
	return nil
}

// replayLogs leaves a reset open, and gives team orders a group of its own to look at.
func (s *story) replayLogs(ctx context.Context, author service.Actor, clusters *Clusters) {
	prod := clusters.running[2]
	s.do(func() error { return prod.CommitEach(ctx, "orders.warehouse", "orders.created", 0, 0, 0, 0, 0, 0) })
	s.do(func() error {
		since := time.Now().Add(-3 * time.Hour).Truncate(time.Hour).Format(time.RFC3339)
		request, err := groups.ResetRequest("prod", archiver, groups.Reset{To: plan.ToTime, Time: since})
		if err == nil {
			_, err = s.Groups.Propose(ctx, author, request, "Archive the last hours of logs again, since the bucket refused them")
		}
		return err
	})
}
