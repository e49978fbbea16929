package kraft

import (
	"fmt"
	"io/fs"
	"slices"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Event is something that was done to a topic, a config, an ACL, a quota or a credential.
type Event struct {
	Offset int64
	At     time.Time
	// What is one line, and has no secret.
	What string
}

// History is Read from as far back as the folder goes, with a call for each event on the way.
func History(files fs.FS, until Until, each func(Event)) (*Image, error) {
	folder, err := openFolder(files)
	if err != nil {
		return nil, err
	}
	r := newReplay(folder, until)
	start, err := r.newestSnapshot()
	if err != nil {
		return nil, err
	}
	if oldest := folder.oldestStart(); oldest.offset < start.offset {
		start = oldest
	}
	h := historian{state: r.state, each: each}
	r.observe = h.observe
	defer h.flush()
	return r.from(start)
}

// historian makes one event of the partitions that a topic gains at once.
type historian struct {
	state *state
	each  func(Event)

	growing UUID
	// gained counts the partitions that wait to be told, from the record first on.
	gained int
	first  Event
	total  int
}

func (h *historian) observe(p placed) {
	event := Event{Offset: p.offset, At: time.UnixMilli(p.millis).UTC()}
	added, grows := p.record.(*newPartition)
	if !grows || added.topic != h.growing || !event.At.Equal(h.first.At) {
		h.flush()
	}
	if topic := h.topicOf(added); topic != nil {
		if h.gained == 0 {
			h.growing, h.first, h.first.What = added.topic, event, topic.name
		}
		h.gained, h.total = h.gained+1, len(topic.partitions)+1
	} else if event.What = h.describe(p.record); event.What != "" {
		h.each(event)
	}
}

func (h *historian) topicOf(added *newPartition) *topicState {
	if added == nil {
		return nil
	}
	return h.state.topics[added.topic]
}

func (h *historian) flush() {
	if h.gained > 0 {
		h.first.What = fmt.Sprintf("topic %s gains %s, and has %d", kafka.Visible(h.first.What), usertext.Count(h.gained, "partition"), h.total)
		h.each(h.first)
	}
	h.gained = 0
}

// describe is empty for what the cluster does by itself, such as electing leaders. The record has not been applied yet.
func (h *historian) describe(r record) string {
	switch r := r.(type) {
	case newTopic:
		return fmt.Sprintf("topic %s is created, with id %s", kafka.Visible(r.name), kafka.TopicIDText(r.id))
	case removeTopic:
		if topic := h.state.topics[r]; topic != nil {
			return fmt.Sprintf("topic %s is deleted, with id %s", kafka.Visible(topic.name), kafka.TopicIDText(r))
		}
	case *partitionChange:
		if topic := h.state.topics[r.topic]; topic != nil && topic.partitions[r.Number] != nil && r.Replicas != nil && !slices.Equal(topic.partitions[r.Number].Replicas, r.Replicas) {
			return fmt.Sprintf("partition %d of topic %s has the replicas %v", r.Number, kafka.Visible(topic.name), r.Replicas)
		}
	case configChange:
		return r.String()
	case newACL:
		return "ACL is added: " + r.String()
	case removeACL:
		if acl, held := h.state.acls[r]; held {
			return "ACL is removed: " + acl.String()
		}
	case quotaChange:
		if r.removed {
			return fmt.Sprintf("quota of %s loses %s", r.entity, kafka.Visible(string(r.key)))
		}
		return fmt.Sprintf("quota of %s has %s=%s", r.entity, kafka.Visible(string(r.key)), kafka.QuotaText(r.value))
	case newCredential:
		return fmt.Sprintf("user %s has a new %s credential", kafka.Visible(r.user), r.mechanism)
	case removeCredential:
		return fmt.Sprintf("user %s loses its %s credential", kafka.Visible(r.user), r.mechanism)
	case unregisterBroker:
		return fmt.Sprintf("broker %d is unregistered", r)
	}
	return ""
}

func (r configChange) String() string {
	switch name := kafka.Visible(r.name); {
	case r.removed:
		return fmt.Sprintf("%s loses %s", r.resource, name)
	case r.value == nil:
		return fmt.Sprintf("%s has a new %s, which is not shown", r.resource, name)
	default:
		return fmt.Sprintf("%s has %s=%s", r.resource, name, kafka.Visible(*r.value))
	}
}

func (r Resource) String() string {
	const clientMetrics, group = 16, 32
	if r == (Resource{Type: BrokerResource}) {
		return "the brokers' default"
	}
	kind, known := map[int8]string{TopicResource: "topic", BrokerResource: "broker", clientMetrics: "client metrics", group: "group"}[r.Type]
	if !known {
		kind = fmt.Sprintf("resource of type %d", r.Type)
	}
	return kind + " " + kafka.Visible(r.Name)
}
