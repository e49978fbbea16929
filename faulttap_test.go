package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/embedded"
)

// writeTap is a cluster's own record of the writes that it has carried out. It knows nothing of the console.
type writeTap struct {
	fake *embedded.Cluster

	mu sync.Mutex
	// writes has an action and an object for each item of each request, such as "topic.create orders".
	writes []string
	// names are of the topics that a request may delete by id.
	names map[[16]byte]string
	calls int
	// strike runs when call number strikeAt arrives, and says whether that is lost.
	strikeAt int
	strike   func() (lost bool)
	silence  *silence
}

// silence is a time in which no request is answered.
type silence struct {
	over chan struct{}
	// late has the requests that waited carried out afterwards, though their senders may have left.
	late    bool
	waiting sync.WaitGroup
}

var errLostRequest = errors.New("the request is lost")

func tapWrites(fake *embedded.Cluster) *writeTap {
	tap := &writeTap{fake: fake, names: map[[16]byte]string{}}
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if !tap.pass(request) {
			return nil, errLostRequest, true
		}
		return nil, nil, false
	})
	return tap
}

func (t *writeTap) pass(request kmsg.Request) bool {
	t.mu.Lock()
	writes, strike := t.itemsOf(request), t.strike
	if len(writes) > 0 {
		t.calls++
	}
	due := len(writes) > 0 && t.calls == t.strikeAt
	t.mu.Unlock()
	if due && strike() {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.silence; s != nil {
		s.waiting.Add(1)
		defer s.waiting.Done()
		t.mu.Unlock()
		t.fake.SleepControl(func() { <-s.over })
		t.mu.Lock()
		if !s.late {
			return false
		}
	}
	t.writes = append(t.writes, writes...)
	return true
}

func (t *writeTap) itemsOf(request kmsg.Request) []string {
	switch r := request.(type) {
	case *kmsg.CreateTopicsRequest:
		return tapped("topic.create", r.ValidateOnly, r.Topics, func(topic kmsg.CreateTopicsRequestTopic) string { return topic.Topic })
	case *kmsg.CreatePartitionsRequest:
		return tapped("topic.add-partitions", r.ValidateOnly, r.Topics, func(topic kmsg.CreatePartitionsRequestTopic) string { return topic.Topic })
	case *kmsg.IncrementalAlterConfigsRequest:
		return tapped("topic.alter", r.ValidateOnly, r.Resources, func(resource kmsg.IncrementalAlterConfigsRequestResource) string { return resource.ResourceName })
	case *kmsg.DeleteTopicsRequest:
		return tapped("topic.delete", false, r.Topics, func(topic kmsg.DeleteTopicsRequestTopic) string {
			if name, known := t.names[topic.TopicID]; known {
				return name
			}
			return fmt.Sprintf("a later topic, %x", topic.TopicID)
		})
	case *kmsg.CreateACLsRequest:
		return tapped("acl.create", false, r.Creations, func(acl kmsg.CreateACLsRequestCreation) string { return acl.ResourceName })
	case *kmsg.DeleteACLsRequest:
		return tapped("acl.delete", false, r.Filters, func(acl kmsg.DeleteACLsRequestFilter) string { return *acl.ResourceName })
	case *kmsg.AlterPartitionAssignmentsRequest:
		return tapped("topic.reassign", false, r.Topics, func(topic kmsg.AlterPartitionAssignmentsRequestTopic) string { return topic.Topic })
	}
	return nil
}

func tapped[T any](action string, validateOnly bool, items []T, name func(T) string) (writes []string) {
	if validateOnly {
		return nil
	}
	for _, item := range items {
		writes = append(writes, action+" "+name(item))
	}
	return writes
}

// restart forgets the writes so far, and learns the ids that these topics have now.
func (t *writeTap) restart(topics ...string) {
	names := map[[16]byte]string{}
	for _, topic := range topics {
		names[t.fake.TopicInfo(topic).TopicID] = topic
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writes, t.names, t.calls, t.strikeAt = nil, names, 0, 0
}

// at has something happen when a write request arrives, before the cluster takes it. The first is 1. struck is closed after that.
func (t *writeTap) at(call int, strike func() (lost bool)) (struck <-chan struct{}) {
	done := make(chan struct{})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.strikeAt, t.strike = call, func() bool {
		defer close(done)
		return strike()
	}
	return done
}

// hush holds every request from now on. As a strike, it holds the one that has arrived too.
func (t *writeTap) hush() (lost bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.silence = &silence{over: make(chan struct{})}
	return false
}

// resume ends a silence, and returns when the requests that waited are carried out or lost.
func (t *writeTap) resume(late bool) {
	t.mu.Lock()
	s := t.silence
	t.silence = nil
	t.mu.Unlock()
	if s != nil {
		s.late = late
		close(s.over)
		s.waiting.Wait()
	}
}

func (t *writeTap) record() (writes []string, calls int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.writes), t.calls
}
