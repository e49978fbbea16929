package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"kastellan/kafka"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
)

var partitionings = []kafka.Partitioning{kafka.ByIdentity, kafka.ByKey}

// rig is one test's stream between the shared clusters.
type rig struct {
	assignment
	t                   *testing.T
	prefix              string
	source, destination *kafkatest.Cluster
	// reading and writing are the links of the workers that start from now on.
	reading, writing *kafkatest.Link
	worker           *mirror.Worker
	producer         *kafkatest.Producer
	numbered         int
	stopFeeding      func()

	mu        sync.Mutex
	incidents []kafka.Incident
}

func newRig(t *testing.T, partitioning kafka.Partitioning) *rig {
	t.Helper()
	r := &rig{t: t, prefix: kafkatest.Prefix(), stopFeeding: func() {}}
	r.source, r.destination = kafkatest.Pair(t)
	r.Options = mirror.Options{SessionTimeout: 30 * time.Second, CommitEvery: 200 * time.Millisecond, LookEvery: 300 * time.Millisecond, RetryEvery: 500 * time.Millisecond}
	r.Stream = kafka.Stream{Name: r.prefix + "stream", SourceID: r.source.ID, DestinationID: r.destination.ID, Partitioning: partitioning, GroupID: r.prefix + "group"}
	r.Orders.Control.Mode = kafka.ModeRunning
	r.connect(kafkatest.Admin)
	return r
}

// bothWays runs a test by identity and by key.
func bothWays(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, partitioning := range partitionings {
		t.Run(string(partitioning), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, partitioning))
		})
	}
}

func (r *rig) byIdentity() bool { return r.Stream.Partitioning == kafka.ByIdentity }

// connect gives the next workers a login and links of their own.
func (r *rig) connect(user string) {
	id := kafkatest.Prefix() + "mirror"
	r.reading, r.writing = r.source.Link(r.t, id), r.destination.Link(r.t, id)
	r.Source, r.Destination = r.source.Properties(user), r.destination.Properties(user)
	r.Source["client.id"], r.Destination["client.id"] = id, id
}

func copyOf(topic string) string { return topic + ".copy" }

// route creates a topic and its copy, adds them to the orders, and gives the topic's full name. By
// key the copy has a partition more, so that no record is in the right one by inheritance.
func (r *rig) route(topic kafkatest.Topic, copyConfigs map[string]string) string {
	r.t.Helper()
	topic.Name = r.prefix + topic.Name
	r.source.CreateTopic(r.t, topic)
	copied := kafkatest.Topic{Name: copyOf(topic.Name), Partitions: topic.Partitions, Replicas: topic.Replicas, Configs: copyConfigs}
	if !r.byIdentity() {
		copied.Partitions++
	}
	r.destination.CreateTopic(r.t, copied)
	r.Orders.Routes = append(r.Orders.Routes, kafka.Route{Source: topic.Name, Destination: copied.Name})
	return topic.Name
}

func (r *rig) plainRoute(name string, partitions int) string {
	r.t.Helper()
	return r.route(kafkatest.Topic{Name: name, Partitions: partitions}, nil)
}

func (r *rig) topics() (topics []string) {
	for _, route := range r.Orders.Routes {
		topics = append(topics, route.Source)
	}
	return topics
}

// start starts a worker in this process, which becomes the rig's.
func (r *rig) start() *mirror.Worker {
	r.t.Helper()
	worker, err := r.assignment.start(func(incident kafka.Incident) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.incidents = append(r.incidents, incident)
	})
	if err != nil {
		r.t.Fatal(err)
	}
	r.worker = worker
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("%s: the report: %+v\nthe incidents: %v", r.Stream.Partitioning, worker.Report(), r.told())
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = worker.Stop(ctx)
	})
	return worker
}

func (r *rig) told() []kafka.Incident {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.incidents)
}

func (r *rig) toldOf(topic string) bool {
	return slices.ContainsFunc(r.told(), func(incident kafka.Incident) bool { return incident.Topic == topic && incident.Message != "" })
}

func (r *rig) stop() {
	r.t.Helper()
	if err := stop(r.worker); err != nil {
		r.t.Fatalf("stopping: %v", err)
	}
}

// control gives the worker the rig's routes with a control.
func (r *rig) control(control kafka.StreamControl) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	r.Orders.Control = control
	if err := r.worker.Update(ctx, r.Orders); err != nil {
		r.t.Fatalf("updating: %v", err)
	}
}

func (r *rig) pause()  { r.control(kafka.StreamControl{Mode: kafka.ModePaused}) }
func (r *rig) resume() { r.control(kafka.StreamControl{Mode: kafka.ModeRunning}) }

// awaitState waits until the worker reports a partition in a state.
func (r *rig) awaitState(topic string, partition int32, state kafka.PartitionState) (found kafka.PartitionReport) {
	r.t.Helper()
	kafkatest.Await(r.t, func() error {
		for _, found = range r.worker.Report().Partitions {
			if found.Topic == topic && found.Partition == partition && found.State == state {
				return nil
			}
		}
		return fmt.Errorf("partition %d of %s is not %s", partition, topic, state)
	})
	return found
}

// checkpoints are the group's offsets in a topic, by partition, according to the source.
func (r *rig) checkpoints(topic string) []int64 {
	r.t.Helper()
	checkpoints := slices.Repeat([]int64{kafka.NoOffset}, len(r.source.Ends(r.t, topic)))
	kafkatest.Await(r.t, func() error {
		offsets, err := r.source.Admin.FetchOffsets(r.t.Context(), r.Stream.GroupID)
		for partition, offset := range offsets[topic] {
			checkpoints[partition] = offset.At
		}
		return errors.Join(err, offsets.Error())
	})
	return checkpoints
}

func (r *rig) awaitCheckpoint(topic string, partition int32, offset int64) {
	r.t.Helper()
	kafkatest.Await(r.t, func() error {
		if at := r.checkpoints(topic)[partition]; max(at, 0) < offset {
			return fmt.Errorf("the checkpoint of partition %d of %s is %d, not %d", partition, topic, at, offset)
		}
		return nil
	})
}

// catchUp waits until the checkpoints have reached what the topics hold now, committed.
func (r *rig) catchUp(topics ...string) {
	r.t.Helper()
	var ends kadm.ListedOffsets
	kafkatest.Await(r.t, func() (err error) {
		ends, err = r.source.Admin.ListCommittedOffsets(r.t.Context(), topics...)
		return errors.Join(err, ends.Error())
	})
	for _, topic := range topics {
		for partition, end := range ends[topic] {
			r.awaitCheckpoint(topic, partition, end.Offset)
		}
	}
}

func (r *rig) awaitMembers(count int) {
	r.t.Helper()
	kafkatest.Await(r.t, func() error {
		groups, err := r.source.Admin.DescribeGroups(r.t.Context(), r.Stream.GroupID)
		if group := groups[r.Stream.GroupID]; len(group.Members) != count || count > 0 && group.State != "Stable" {
			return errors.Join(err, fmt.Errorf("the group is %s with %d members, not %d", group.State, len(group.Members), count))
		}
		return err
	})
}
