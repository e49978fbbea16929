package spec

import (
	"strconv"

	"kastellan/kafka"
)

// Item is something that can be moved: a topic, a stream, a quota or a subject (all entries of that name, on any cluster), or one entry of acls.
type Item struct {
	// Key is "topic:NAME", "stream:NAME", "quota:KEY", "schema:SUBJECT" or "acl:INDEX", counted from 0. It is stable for one text only.
	Key string
	// One of Topic, ACL, Stream, Quota and Subject is set.
	Topic   string
	ACL     *ACLEntry
	Stream  *Stream
	Quota   *Quota
	Subject string
	// Line is that of the first entry.
	Line int
}

// Items lists the topics, the ACL entries, the streams, the quotas and the subjects, each in the order of the text.
func (s *Spec) Items() []Item {
	items := make([]Item, 0, len(s.Topics)+len(s.ACLs))
	seen := make(map[string]bool, len(s.Topics))
	for _, topic := range s.Topics {
		if !seen[topic.Name] {
			seen[topic.Name] = true
			items = append(items, Item{Key: topicKey(topic.Name), Topic: topic.Name, Line: topic.Line})
		}
	}
	for i := range s.ACLs {
		items = append(items, Item{Key: aclKey(i), ACL: &s.ACLs[i], Line: s.ACLs[i].Line})
	}
	clear(seen)
	for i, stream := range s.Streams {
		if !seen[stream.Name] {
			seen[stream.Name] = true
			items = append(items, Item{Key: streamKey(stream.Name), Stream: &s.Streams[i], Line: stream.Line})
		}
	}
	clear(seen)
	for i, quota := range s.Quotas {
		if key := quotaKey(quota.QuotaEntity); !seen[key] {
			seen[key] = true
			items = append(items, Item{Key: key, Quota: &s.Quotas[i], Line: quota.Line})
		}
	}
	clear(seen)
	for _, schema := range s.Schemas {
		if !seen[schema.Subject] {
			seen[schema.Subject] = true
			items = append(items, Item{Key: schemaKey(schema.Subject), Subject: schema.Subject, Line: schema.Line})
		}
	}
	return items
}

func quotaKey(entity kafka.QuotaEntity) string { return "quota:" + entity.Key() }

func topicKey(name string) string  { return "topic:" + name }
func streamKey(name string) string { return "stream:" + name }
func schemaKey(name string) string { return "schema:" + name }
func aclKey(index int) string      { return "acl:" + strconv.Itoa(index) }
