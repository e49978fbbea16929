package mirror

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// address names a partition as a response does: by the topic's name or, in later versions, by its id.
type address struct {
	kafka.TopicPartition
	id topicID
}

func addressIn(name string, id topicID, partition int32) address {
	if id != (topicID{}) {
		name = ""
	}
	return address{kafka.TopicPartition{Topic: name, Partition: partition}, id}
}

// ask is what a fetch wants of a feed.
type ask struct {
	feed        *feed
	sourceID    topicID
	from        point
	leaderEpoch int32
	maxBytes    int32
}

// session is a fetch session. The broker remembers what was asked, so that a request names only what has
// changed and an answer only what has news. That keeps a thousand quiet partitions cheap.
type session struct {
	id, epoch int32
	asked     map[*feed]ask
	// feeds finds a feed by both kinds of address.
	feeds map[address]*feed
}

func (a ask) addresses() [2]address {
	return [2]address{{TopicPartition: a.feed.TopicPartition}, addressIn(a.feed.Topic, a.sourceID, a.feed.Partition)}
}

// reset makes the next request a full one. It keeps the id, so that the broker drops the old session.
func (s *session) reset() {
	s.epoch, s.asked, s.feeds = 0, map[*feed]ask{}, map[address]*feed{}
}

// request fills in the partitions.
func (s *session) request(request *kmsg.FetchRequest, asks []ask) {
	if s.epoch == 0 || !s.forget(request, asks) {
		s.reset()
		request.ForgottenTopics = nil
	}
	request.SessionID, request.SessionEpoch = s.id, s.epoch
	places := map[string]int{}
	for _, a := range asks {
		was, known := s.asked[a.feed]
		if was == a {
			continue
		}
		if s.asked[a.feed] = a; !known {
			for _, address := range a.addresses() {
				s.feeds[address] = a.feed
			}
		}
		place, listed := places[a.feed.Topic]
		if !listed {
			place, places[a.feed.Topic] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: a.feed.Topic, TopicID: a.sourceID})
		}
		item := kmsg.NewFetchRequestTopicPartition()
		item.Partition, item.FetchOffset, item.LastFetchedEpoch = a.feed.Partition, a.from.offset, a.from.epoch
		item.CurrentLeaderEpoch, item.PartitionMaxBytes = a.leaderEpoch, a.maxBytes
		request.Topics[place].Partitions = append(request.Topics[place].Partitions, item)
	}
}

// forget takes out the feeds that are no longer asked for. It reports false if a partition has come back
// as another feed or topic, which one request can't express.
func (s *session) forget(request *kmsg.FetchRequest, asks []ask) bool {
	kept := 0
	for _, a := range asks {
		if was, known := s.asked[a.feed]; known && was.sourceID == a.sourceID {
			kept++
		} else if s.feeds[address{TopicPartition: a.feed.TopicPartition}] != nil {
			return false
		}
	}
	if kept == len(s.asked) {
		return true
	}
	wanted := make(map[*feed]bool, len(asks))
	for _, a := range asks {
		wanted[a.feed] = true
	}
	for f, was := range s.asked {
		if !wanted[f] {
			request.ForgottenTopics = append(request.ForgottenTopics, kmsg.FetchRequestForgottenTopic{
				Topic: f.Topic, TopicID: was.sourceID, Partitions: []int32{f.Partition},
			})
			delete(s.asked, f)
			for _, address := range was.addresses() {
				delete(s.feeds, address)
			}
		}
	}
	return true
}

// answered takes the id that the broker gave, which is 0 if it keeps no session.
func (s *session) answered(id int32) {
	switch {
	case id == 0:
		s.id, s.epoch = 0, 0
	case s.epoch == math.MaxInt32:
		s.epoch = 0
	default:
		s.id, s.epoch = id, s.epoch+1
	}
}
