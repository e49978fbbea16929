package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kastellan/kafka"
)

// handOver is how long a partition that goes to another worker may take to drain. The whole group waits for it.
const handOver = 10 * time.Second

// openGroup makes the client that is the group's member. It reads no records, since it would open every batch.
func (w *Worker) openGroup() (*kgo.Client, error) {
	// Later versions name topics by id. A checkpoint carries the id itself, so that it can outlive its topic.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	session := w.engine.options.SessionTimeout
	var named []kgo.Opt
	if name := w.engine.options.Name; name != "" {
		named = append(named, kgo.ClientID(name))
	}
	return kgo.NewClient(slices.Concat(w.source.options, named, []kgo.Opt{
		kgo.MaxVersions(versions),
		kgo.ConsumerGroup(w.job.Stream.GroupID),
		kgo.Balancers(w.tally.counting(newBalancer(w.job.Stream))),
		kgo.SessionTimeout(session),
		kgo.HeartbeatInterval(session / 10),
		kgo.RequestTimeoutOverhead(callTimeout),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*100*time.Millisecond, 2*time.Second) }),
		kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return map[string]map[int32]kgo.Offset{}, nil
		}),
		kgo.OnPartitionsAssigned(w.onAssigned),
		kgo.OnPartitionsRevoked(w.onRevoked),
		kgo.OnPartitionsLost(w.onLost),
	})...)
}

func (w *Worker) onAssigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			w.assigned[kafka.TopicPartition{Topic: topic, Partition: number}] = true
		}
	}
	w.tally.assignments++
	w.setProblem(ofGroup, "")
	w.arrange()
	w.commitSoon.ring()
}

// onRevoked hands partitions over with no duplicates, if the destination allows that in time.
func (w *Worker) onRevoked(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	if len(partitions) == 0 {
		return
	}
	leaving := w.rearrange(func() {
		for topic, numbers := range partitions {
			for _, number := range numbers {
				delete(w.assigned, kafka.TopicPartition{Topic: topic, Partition: number})
			}
		}
	})
	ctx, cancel := context.WithTimeout(ctx, handOver)
	defer cancel()
	if err := w.settle(ctx, leaving); err != nil && w.life.Err() == nil {
		w.incidents.add(kafka.TopicPartition{}, "partitions went to another worker, which may copy some records again: "+err.Error())
	}
	// No commit of those partitions may still be on its way when their next owner begins.
	w.committing <- struct{}{}
	<-w.committing
}

// onLost commits nothing, since another worker may have the partitions by now.
func (w *Worker) onLost(context.Context, *kgo.Client, map[string][]int32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally.lose(len(w.assigned))
	clear(w.assigned)
	w.drop(func(*feed) bool { return true })
}

// watchGroup reads the member's errors, which are all that it ever returns.
func (w *Worker) watchGroup(ctx context.Context) {
	for {
		fetches := w.group.PollFetches(ctx)
		if ctx.Err() != nil || fetches.IsClientClosed() {
			return
		}
		fetches.EachError(func(_ string, _ int32, err error) {
			if session, ok := errors.AsType[*kgo.ErrGroupSession](err); ok {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.setProblem(ofGroup, w.explainGroup(session.Err))
			}
		})
	}
}

func (w *Worker) explainGroup(err error) string {
	group := w.job.Stream.GroupID
	switch {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Sprintf("%s may not use group %s, which holds the checkpoints; it needs read on that group", w.source.login(), group)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		return fmt.Sprintf("group %s has members of another program, or workers that still run the stream with other partitioning; "+
			"stop them, or give the stream another group-id", group)
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration):
		return fmt.Sprintf("the worker lost its place in group %s, and joins again; records since the last checkpoint may be copied twice", group)
	}
	return fmt.Sprintf("group %s can't be used, since %s", group, w.source.explain(err))
}

// subscription keeps the member's topics in step with the source. franz-go looks only every few minutes
// by itself, and never accepts a topic that was created again.
type subscription struct {
	group  *kgo.Client
	topics map[string]topic
}

func (s *subscription) follow(topics map[string]topic) {
	var purge, add []string
	grown := false
	for name, was := range s.topics {
		now, wanted := topics[name]
		switch {
		case !wanted || now.id.replaces(was.id):
			purge = append(purge, name)
			delete(s.topics, name)
		case len(now.leaders) > len(was.leaders):
			s.topics[name], grown = now, true
		}
	}
	if s.topics == nil {
		s.topics = map[string]topic{}
	}
	for name, now := range topics {
		if _, subscribed := s.topics[name]; !subscribed && now.has(0) {
			s.topics[name], add = now, append(add, name)
		}
	}
	s.group.PurgeTopicsFromClient(purge...)
	s.group.AddConsumeTopics(add...)
	if grown {
		// Once more a little later, since the broker that the member asks may not know yet.
		s.group.ForceMetadataRefresh()
		time.AfterFunc(grace, s.group.ForceMetadataRefresh)
	}
}
