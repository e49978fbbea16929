package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// load does the calls that a feed needs before it can flow.
func (w *Worker) load(ctx context.Context) {
	w.loadCheckpoints(ctx)
	w.begin(ctx)
	w.loadProducers(ctx)
	w.anchor(ctx)
}

func (w *Worker) pickFeeds(pick func(*feed) bool) []*feed {
	w.mu.Lock()
	defer w.mu.Unlock()
	var picked []*feed
	for _, f := range w.feeds {
		if !f.leaving && pick(f) {
			picked = append(picked, f)
		}
	}
	return picked
}

// loadFailed has the load tried again soon. The caller holds mu.
func (w *Worker) loadFailed(feeds []*feed, words string) {
	now := time.Now()
	for _, f := range feeds {
		f.trouble.fail(now, words)
	}
	if feeds[0].trouble.lasting(now) {
		w.incidents.add(kafka.TopicPartition{}, words)
	} else {
		time.AfterFunc(200*time.Millisecond, w.loadSoon.ring)
	}
}

func (w *Worker) loadCheckpoints(ctx context.Context) {
	feeds := w.pickFeeds(func(f *feed) bool { return !f.asked })
	if len(feeds) == 0 {
		return
	}
	answers, err := w.fetchCheckpoints(ctx, feeds)
	w.mu.Lock()
	defer w.mu.Unlock()
	// A flow's checkpoints are taken all at once, since any of them may have its latest producer.
	unread := map[*flow]bool{}
	for _, f := range feeds {
		answer, answered := answers[f.TopicPartition]
		if refusal := kerr.ErrorForCode(answer.ErrorCode); !answered || refusal != nil {
			err, unread[f.flow] = errors.Join(err, refusal), true
		}
	}
	for _, f := range feeds {
		if unread[f.flow] {
			continue
		}
		answer := answers[f.TopicPartition]
		f.asked, f.trouble = true, trouble{}
		if answer.Offset >= 0 {
			w.resume(f, parseCheckpoint(point{answer.Offset, answer.LeaderEpoch}, deref(answer.Metadata)))
		} else if int(f.Partition) < w.orders.routes[f.Topic].Checkpointed || w.job.Stream.Start == kafka.NoStart {
			f.sourceID = w.source.topics[f.Topic].id
			w.haltWithoutCheckpoint(f)
		}
	}
	for _, f := range feeds {
		if f.asked {
			f.flow.inherit()
		}
	}
	if feeds = slices.DeleteFunc(feeds, func(f *feed) bool { return f.asked }); len(feeds) > 0 {
		w.loadFailed(feeds, "the checkpoints can't be read: "+w.explainGroup(err))
	}
	w.commitSoon.ring()
}

func deref(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func (w *Worker) fetchCheckpoints(ctx context.Context, feeds []*feed) (map[kafka.TopicPartition]kmsg.OffsetFetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	topics := map[string][]int32{}
	for _, f := range feeds {
		topics[f.Topic] = append(topics[f.Topic], f.Partition)
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = w.job.Stream.GroupID
	for name, partitions := range topics {
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: name, Partitions: partitions})
	}
	response, err := request.RequestWith(ctx, w.group)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	answers := map[kafka.TopicPartition]kmsg.OffsetFetchResponseTopicPartition{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			answers[kafka.TopicPartition{Topic: topic.Topic, Partition: answer.Partition}] = answer
		}
	}
	return answers, nil
}

// resume takes up a feed where its last owner left it. The caller holds mu.
func (w *Worker) resume(f *feed, saved checkpoint) {
	f.moveTo(saved.point)
	f.saved, f.sourceID, f.destinationID, f.destination = saved, saved.sourceID, saved.destinationID, cmp.Or(saved.destination, f.flow.destination)
	w.checkTopics(f, w.source.topics[f.Topic], w.destination.topics[f.flow.destination])
}

// startOf says where a feed without a usable position is to begin, if anywhere. The caller holds mu.
func (w *Worker) startOf(f *feed) (kafka.ResetTo, bool) {
	if !f.asked || len(f.rounds) > 0 || f.leader.broker < 0 {
		return "", false
	}
	if !f.halt.needsPerson() {
		return kafka.FromOldest, !f.loaded
	}
	to := w.orders.resets[haltOf{f.TopicPartition, f.halt.Key}]
	return to, slices.Contains(f.halt.Choices, to) && f.obstacle == ""
}

// begin gives a position to the feeds that are new, and to those that a person has reset.
func (w *Worker) begin(ctx context.Context) {
	for _, to := range []kafka.ResetTo{kafka.FromOldest, kafka.FromEnd, kafka.FromCheckpoint} {
		wants := func(f *feed) bool {
			start, due := w.startOf(f)
			return due && start == to
		}
		feeds := w.pickFeeds(wants)
		if len(feeds) == 0 {
			continue
		}
		ends, err := w.listOffsets(ctx, feeds, false)
		offsets := ends
		if to == kafka.FromOldest && len(ends) > 0 {
			offsets, err = w.listOffsets(ctx, slices.Collect(maps.Keys(ends)), true)
		}
		w.mu.Lock()
		feeds = slices.DeleteFunc(feeds, func(f *feed) bool {
			offset, listed := offsets[f]
			if listed && wants(f) {
				w.beginAt(f, to, offset, ends[f])
			}
			return listed
		})
		if len(feeds) > 0 {
			w.source.lookSoon.ring()
			w.loadFailed(feeds, w.source.explain(err))
		}
		w.mu.Unlock()
		w.commitSoon.ring()
	}
}

func (w *Worker) beginAt(f *feed, to kafka.ResetTo, offset, end int64) {
	source, target, route := w.source.topics[f.Topic], w.destination.topics[f.flow.destination], w.orders.routes[f.Topic]
	place := at(offset)
	switch {
	case to == kafka.FromCheckpoint:
		place = f.position
	case int(f.Partition) >= len(route.Starts) || route.StartsID != "" && route.StartsID != source.id.String():
	case f.halt.needsPerson() && f.halt.Cause == kafka.HaltCheckpointLost && route.StartsID == "" && route.Starts[f.Partition] > end:
		// With no topic ids, that is the sign of a start in an earlier topic of this name.
	case f.halt.needsPerson():
		// Nobody has approved a copy of what came before the start.
		place = at(max(offset, min(route.Starts[f.Partition], end)))
	default:
		place = at(route.Starts[f.Partition])
	}
	f.moveTo(place)
	f.sourceID, f.destinationID, f.destination = source.id, target.id, f.flow.destination
	// No page may cover what a reset leaves out.
	f.halt, f.trouble, f.page = nil, trouble{}, nil
	f.hearEnd(time.Now(), end)
}
