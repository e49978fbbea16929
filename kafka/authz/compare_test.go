package authz_test

import (
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

func TestABrokersWordBesideTheACLs(t *testing.T) {
	client := authz.Client{Principal: "User:app", Host: "10.0.0.1"}
	told := func(allowed ...kafka.Operation) kafka.Authorized {
		topic := kafka.Authorized{Type: kafka.ResourceTopic, Name: "orders", Told: map[kafka.Operation]bool{}}
		for _, operation := range kafka.ResourceTopic.Operations() {
			topic.Told[operation] = false
		}
		for _, operation := range allowed {
			topic.Told[operation] = true
		}
		return topic
	}
	reads := func(kind kafka.ResourceType, host string) kafka.ACL {
		on := kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: "orders"}
		return kafka.ACL{Resource: on, Principal: client.Principal, Host: host, Operation: kafka.OpRead, Permission: kafka.Allow}
	}
	// The group's coordinator hasn't answered.
	group := kafka.Authorized{Type: kafka.ResourceGroup, Name: "orders", Told: map[kafka.Operation]bool{kafka.OpDescribe: true}}
	topicRead, groupRead, reader := reads(kafka.ResourceTopic, "*"), reads(kafka.ResourceGroup, "*"), told(kafka.OpRead, kafka.OpDescribe)
	groupDescribe := groupRead
	groupDescribe.Operation = kafka.OpDescribe
	standard := kafka.Authorizer{Class: "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}
	for name, c := range map[string]struct {
		acls     []kafka.ACL
		settings kafka.Authorizer
		topic    kafka.Authorized
		causes   string
		consume  authz.Word
		certain  bool
	}{
		"the ACLs fill in a yes": {[]kafka.ACL{topicRead, groupRead}, standard, reader, "", authz.Yes, false},
		"the ACLs fill in a no":  {[]kafka.ACL{topicRead, groupDescribe}, standard, reader, "", authz.No, false},
		"a super user":           {[]kafka.ACL{topicRead, groupRead}, standard, told(kafka.ResourceTopic.Operations()...), "A super user, Principal mapping", authz.Unsaid, false},
		"another address":        {[]kafka.ACL{reads(kafka.ResourceTopic, "10.9.9.9"), groupRead}, standard, reader, "NAT or a proxy, Principal mapping", authz.Unsaid, false},
		"no ACL fits":            {[]kafka.ACL{topicRead}, kafka.Authorizer{}, reader, "Open by default, Principal mapping, Another authorizer", authz.Unsaid, false},
		"the broker's no wins":   {[]kafka.ACL{topicRead, groupRead}, kafka.Authorizer{Class: "com.example.Roles"}, told(), "Principal mapping, Another authorizer", authz.No, true},
	} {
		acls := map[kafka.ACL]bool{}
		for _, acl := range c.acls {
			acls[acl] = true
		}
		comparison := authz.Compare(authz.NewIndex(acls, c.settings), client, []kafka.Authorized{c.topic, group})
		var causes []string
		for _, cause := range comparison.Causes {
			heading, _, _ := strings.Cut(cause, ":")
			causes = append(causes, heading)
		}
		p := comparison.Prospect(authz.Job{Kind: authz.Consume, Topic: "orders", Group: "orders"})
		if got := strings.Join(causes, ", "); got != c.causes || p.Word != c.consume || p.Certain != c.certain {
			t.Errorf("%s: the causes are %q, and consuming is %+v", name, got, p)
		}
	}
}
