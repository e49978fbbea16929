package mirror

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

type offer struct {
	feed *feed
	checkpoint
}

// commit saves the checkpoints that have moved. The group refuses it if this worker has lost its place.
// It goes no further than the ledger has covered, if that is given, so that a crash leaves no hole there.
func (w *Worker) commit(ctx context.Context, covered map[*feed]checkpoint) error {
	select {
	case w.committing <- struct{}{}:
		defer func() { <-w.committing }()
	case <-ctx.Done():
		return errors.New("the checkpoints can't be saved: the source has not answered the last commit")
	}
	// The generation is read first, so that it is never newer than the ownership of the feeds.
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = w.job.Stream.GroupID
	request.MemberID, request.Generation = w.group.GroupMetadata()
	if err := w.confirmCheckpoints(ctx); err != nil {
		return fmt.Errorf("the checkpoints can't be saved: %s", w.explainGroup(w.committed(nil, nil, err)))
	}
	offers := w.offers(covered)
	if len(offers) == 0 {
		return w.committed(nil, nil, nil)
	}
	if request.MemberID == "" || request.Generation < 0 {
		// The coordinator would take that for a tool's commit, and check nothing.
		return errors.New("the worker is not in its group")
	}
	topics := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for partition, o := range offers {
		item := kmsg.NewOffsetCommitRequestTopicPartition()
		item.Partition, item.Offset, item.LeaderEpoch, item.Metadata = partition.Partition, o.offset, o.epoch, new(o.metadata())
		topics[partition.Topic] = append(topics[partition.Topic], item)
	}
	for name, partitions := range topics {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: name, Partitions: partitions})
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := request.RequestWith(ctx, w.group)
	if err = w.committed(offers, response, err); err != nil {
		return fmt.Errorf("the checkpoints can't be saved: %s", w.explainGroup(err))
	}
	return nil
}

func (w *Worker) offers(covered map[*feed]checkpoint) map[kafka.TopicPartition]offer {
	w.mu.Lock()
	defer w.mu.Unlock()
	offers := map[kafka.TopicPartition]offer{}
	for partition, f := range w.feeds {
		if !w.isDue(f) {
			continue
		}
		now := f.checkpoint()
		// Unless the feed has been reset, or a drain has committed more since.
		if then, has := covered[f]; has && f.saved.offset <= then.offset && then.offset < now.offset && then.offset != kafka.NoOffset && then.sameBut(now) {
			now = then
		}
		offers[partition] = offer{f, now}
	}
	return offers
}

// committed takes in the answer, and returns an error if any partition had one.
func (w *Worker) committed(offers map[kafka.TopicPartition]offer, response *kmsg.OffsetCommitResponse, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && response != nil {
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				if o, asked := offers[kafka.TopicPartition{Topic: topic.Topic, Partition: answer.Partition}]; asked {
					if refusal := w.takeCommit(o, kerr.ErrorForCode(answer.ErrorCode)); refusal != nil {
						err = refusal
					}
				}
			}
		}
		w.wakeFetchers()
	}
	switch {
	case err == nil:
		w.setProblem(ofCommits, "")
	case errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.UnknownMemberID), w.life.Err() != nil:
		// The member sorts that out, and says so if it has lost its place.
	default:
		w.setProblem(ofCommits, "the checkpoints can't be saved: "+w.explainGroup(err))
	}
	return err
}

func (w *Worker) takeCommit(o offer, refusal error) error {
	switch {
	case refusal == nil:
		o.feed.saved, o.feed.savedAt = o.checkpoint, time.Now()
	case errors.Is(refusal, kerr.TopicAuthorizationFailed):
		w.haltUnreadable(o.feed)
	case errors.Is(refusal, kerr.UnknownTopicOrPartition):
		w.source.lookSoon.ring()
	default:
		return refusal
	}
	return nil
}

// commitInsistently outlasts a rebalance, for the last commit before a pause, a hand-over or a stop.
func (w *Worker) commitInsistently(ctx context.Context, covered map[*feed]checkpoint) error {
	last, cancel := withLastWord(ctx)
	defer cancel()
	for began := time.Now(); ; {
		err := w.commit(last, covered)
		if err == nil || time.Since(began) > callTimeout || !sleep(last, 100*time.Millisecond) {
			return err
		}
	}
}
