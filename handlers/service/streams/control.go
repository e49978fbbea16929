package streams

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Order says what to act on, and why.
type Order struct {
	Stream string
	// Partitions are of the source. None means the whole stream.
	Partitions []kafka.TopicPartition
	Reason     string
}

// Pause holds a stream, or some of its partitions. It returns when what was in flight is drained and committed,
// except by the workers that the stream then names as pending.
func (s *Service) Pause(ctx context.Context, actor service.Actor, order Order) error {
	return s.control(ctx, actor, "stream.pause", order, mayControl, func(_ *store.Tx, stream *store.Stream) (string, error) {
		control := &stream.Control
		if len(order.Partitions) > 0 {
			control.Paused = sorted(slices.Concat(control.Paused, order.Partitions))
			return "paused " + order.subject(), s.checkPartitions(*stream, order.Partitions)
		}
		if control.Mode == kafka.ModeStopped {
			return "", service.Errorf(service.Conflict, "stream %s is stopped; resume it first", stream.Name)
		}
		control.Mode = kafka.ModePaused
		return "paused " + order.subject(), nil
	})
}

// Resume lets some partitions go on, or a paused or stopped stream. If the stream is running, it lets all its partitions go on.
func (s *Service) Resume(ctx context.Context, actor service.Actor, order Order) error {
	return s.control(ctx, actor, "stream.resume", order, mayControl, func(tx *store.Tx, stream *store.Stream) (_ string, err error) {
		switch control := &stream.Control; {
		case len(order.Partitions) > 0:
			// A paused partition may be gone by now.
			err = s.checkPartitions(*stream, without(order.Partitions, control.Paused))
			control.Paused = without(control.Paused, order.Partitions)
		case control.Mode == kafka.ModeRunning:
			control.Paused = nil
		case control.Mode == kafka.ModeStopped:
			// Nobody has kept the destination meanwhile.
			control.Mode, err = kafka.ModeRunning, tx.UnjoinStreamTopics(ctx, stream.ID)
		default:
			control.Mode = kafka.ModeRunning
		}
		return "resumed " + order.subject(), err
	})
}

// Stop drains a stream, and takes it out of its group. Its checkpoints stay, and Resume goes on from them.
func (s *Service) Stop(ctx context.Context, actor service.Actor, order Order) error {
	return s.control(ctx, actor, "stream.stop", order, mayControl, func(_ *store.Tx, stream *store.Stream) (string, error) {
		if len(order.Partitions) > 0 {
			return "", service.BadField("partitions", "a stream is stopped as a whole; pause single partitions instead")
		}
		stream.Control.Mode = kafka.ModeStopped
		return "stopped " + order.subject(), nil
	})
}

// Reset answers the halts of partitions. A reset with no key is for the halt that the partition has now.
// It takes the rights that making the stream does, since it decides which of the source's records are copied.
func (s *Service) Reset(ctx context.Context, actor service.Actor, order Order, resets []kafka.Reset) error {
	return s.control(ctx, actor, "stream.reset", order, s.changes.MayMakeStream, func(_ *store.Tx, stream *store.Stream) (string, error) {
		if len(resets) == 0 || len(order.Partitions) > 0 {
			return "", service.BadField("partitions", "name each halted partition with where it is to go on")
		}
		halts, stored := map[kafka.TopicPartition]*kafka.Halt{}, map[kafka.Reset]bool{}
		for _, p := range s.meterOf(*stream).read(*stream).Partitions {
			halts[p.TopicPartition] = p.Halt
		}
		var words []string
		var answers []kafka.Reset
		for _, reset := range resets {
			halt := halts[reset.TopicPartition]
			if err := checkReset(reset, halt); err != nil {
				return "", err
			}
			reset.HaltKey = halt.Key
			key := kafka.Reset{TopicPartition: reset.TopicPartition, HaltKey: halt.Key}
			if stored[key] {
				return "", service.BadField("partitions", "%s is named twice", inWords(reset.TopicPartition))
			}
			stored[key], answers = true, append(answers, reset)
			words = append(words, fmt.Sprintf("%s (%s) to %s", inWords(reset.TopicPartition), halt.Cause, reset.To))
		}
		stream.Control.Resets = append(slices.DeleteFunc(stream.Control.Resets, func(earlier kafka.Reset) bool {
			earlier.To = ""
			return stored[earlier]
		}), answers...)
		return "reset stream " + stream.Name + ": " + usertext.Join(words), nil
	})
}

func checkReset(reset kafka.Reset, halt *kafka.Halt) error {
	switch partition := inWords(reset.TopicPartition); {
	case halt == nil:
		return service.Errorf(service.Conflict, "%s is not halted", partition)
	case len(halt.Choices) == 0:
		return service.Errorf(service.Conflict, "%s needs no reset: it goes on by itself once the cause is gone", partition)
	case reset.HaltKey != "" && reset.HaltKey != halt.Key:
		return service.Errorf(service.Conflict, "%s is halted for another reason by now; read it again", partition)
	case !slices.Contains(halt.Choices, reset.To):
		return service.BadField("to", "%s can't go on from %s; the choices are %s", partition, usertext.Quote(string(reset.To)), usertext.Join(halt.Choices))
	}
	return nil
}

// control stores and audits what edit makes of a stream's control, and passes it on to the workers. Edit gives what it did in words.
func (s *Service) control(ctx context.Context, actor service.Actor, action string, order Order,
	may func(service.Actor, kafka.Stream) error, edit func(*store.Tx, *store.Stream) (string, error),
) error {
	entry := actor.Entry(action, order.Stream)
	var stream store.Stream
	err := service.Audited(ctx, s.db, &entry, func(tx *store.Tx) (err error) {
		if stream, err = find(ctx, tx.Reader, actor, order.Stream); err != nil {
			return err
		}
		entry.Cluster, entry.Prefix = stream.Destination, grants.PrefixOf(stream.Stream)
		if err := may(actor, stream.Stream); err != nil {
			return err
		}
		if err := mustTakeOrders(stream); err != nil {
			return err
		}
		if entry.Reason, err = service.Prose("reason", order.Reason); err != nil {
			return err
		}
		entry.Before = controlValues(stream.Control)
		if entry.Detail, err = edit(tx, &stream); err != nil {
			return err
		}
		entry.After = controlValues(stream.Control)
		return tx.SetStreamControl(ctx, stream.ID, stream.Control)
	})
	r := s.runner(stream.ID)
	if err != nil || r == nil {
		return err
	}
	defer r.toKeep.Raise()
	if err := r.steer(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	r.awaitBriefly(ctx)
	return nil
}

func controlValues(control kafka.StreamControl) string {
	values := service.Values{"mode": string(control.Mode)}
	if len(control.Paused) > 0 {
		values["paused"] = listed(control.Paused)
	}
	return values.JSON()
}

// checkPartitions goes by the source's last listing, or by the names alone while there is none.
func (s *Service) checkPartitions(stream store.Stream, partitions []kafka.TopicPartition) error {
	matches, sizes := stream.Matcher(), s.meterOf(stream).survey().sizes
	for _, p := range partitions {
		switch size, exists := sizes[p.Topic]; {
		case kafka.CheckTopicName(p.Topic) != nil || !matches(p.Topic) || sizes != nil && !exists:
			return service.BadField("partitions", "stream %s copies no topic %s from %s", stream.Name, usertext.Quote(p.Topic), stream.Source)
		case p.Partition < 0:
			return service.BadField("partitions", "topic %s has no partition %d; they are counted from 0", p.Topic, p.Partition)
		case exists && int(p.Partition) >= size:
			return service.BadField("partitions", "topic %s has no partition %d; its last is %d", p.Topic, p.Partition, size-1)
		}
	}
	return nil
}

func sorted(partitions []kafka.TopicPartition) []kafka.TopicPartition {
	return slices.Compact(slices.SortedFunc(slices.Values(partitions), kafka.TopicPartition.Compare))
}

func without(partitions, others []kafka.TopicPartition) []kafka.TopicPartition {
	others = sorted(others)
	return slices.DeleteFunc(slices.Clone(partitions), func(p kafka.TopicPartition) bool {
		_, found := slices.BinarySearchFunc(others, p, kafka.TopicPartition.Compare)
		return found
	})
}

func inWords(p kafka.TopicPartition) string {
	return fmt.Sprintf("partition %d of %s", p.Partition, kafka.Visible(usertext.Shorten(p.Topic)))
}

// listed reads "orders:0,1 refunds:4", as Kafka's tools take partitions.
func listed(partitions []kafka.TopicPartition) string {
	var text strings.Builder
	for i, p := range partitions {
		if i > 0 && partitions[i-1].Topic == p.Topic {
			text.WriteString(",")
		} else {
			text.WriteString(" " + p.Topic + ":")
		}
		text.WriteString(strconv.Itoa(int(p.Partition)))
	}
	return strings.TrimSpace(text.String())
}

func (o Order) subject() string {
	if len(o.Partitions) == 0 {
		return "stream " + o.Stream
	}
	return listed(sorted(o.Partitions)) + " of stream " + o.Stream
}
