package spec

import "strconv"

// Item is something that can be moved: a topic (all entries of that name, on any cluster) or one entry of acls.
type Item struct {
	// Key is "topic:NAME" or "acl:INDEX", counted from 0. It is stable for one text only.
	Key string
	// Topic is the topic's name, or empty for an ACL entry.
	Topic string
	// ACL is nil for a topic.
	ACL *ACLEntry
	// Line is that of the first entry.
	Line int
}

// Items lists the topics and then the ACL entries, each in the order of the text.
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
	return items
}

func topicKey(name string) string { return "topic:" + name }
func aclKey(index int) string     { return "acl:" + strconv.Itoa(index) }
