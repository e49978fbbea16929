package access_test

import (
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
	"kastellan/store"
	"kastellan/store/config"
)

func TestTheProposedACLsAreEnoughAndTheLeastForKafkasJavaClient(t *testing.T) {
	broker := kafkatest.Shared(t, kafkatest.Secured)
	for _, kind := range []authz.JobKind{authz.Produce, authz.Consume, authz.Transact} {
		t.Run(string(kind), func(t *testing.T) {
			w, ns := newWorld(t, config.Cluster{Settings: kafkatest.Settings(t, broker.Properties(kafkatest.Admin))}), kafkatest.Prefix()
			w.deploy("topics", "topics: [{name: "+ns+"orders}]")
			w.NoError(broker.Java(t, broker.Properties(kafkatest.Admin)).Produce(ns+"orders", "first"))
			job := authz.Job{Kind: kind, Topic: ns + "orders", Group: ns + "billing", TransactionalID: ns + "tx"}
			inquiry := access.Inquiry{Client: authz.Client{Principal: "User:" + kafkatest.Limited, Host: "*"}, Job: job}
			client := broker.Java(t, broker.Login(conn.Plain, kafkatest.Limited, kafkatest.Password(kafkatest.Limited)))
			// works wants the client and the console to agree.
			works := func(want bool, when string) {
				t.Helper()
				var err error
				switch kind {
				case authz.Produce:
					err = client.Produce(job.Topic, "value")
				case authz.Consume:
					_, err = client.Consume(job.Group, job.Topic)
				case authz.Transact:
					err = client.With("transactional.id", job.TransactionalID).Produce(job.Topic, "value")
				}
				reply := must(w.Ask(w.Ctx, w.Editor, "prod", inquiry))
				if reply.Allowed != want || want != (err == nil) || !want && !strings.Contains(err.Error(), "AuthorizationException") {
					t.Errorf("%s, the console says %q, and the client %v", when, reply.Summary(), err)
				}
			}
			works(false, "with no ACL")
			offer := w.offer(w.Editor, inquiry)
			w.Ends(must(w.click(w.Editor, offer)), store.StateApplied)
			works(true, "with the proposed ACLs")
			for _, acl := range offer.Bindings {
				weaker, deny := acl, acl
				weaker.Operation, deny.Operation, deny.Permission = kafka.OpDescribe, kafka.OpDescribe, kafka.Deny
				w.setBehind(acl, false)
				works(false, "without "+acl.String())
				w.setBehind(weaker, true)
				works(false, "with only "+weaker.String())
				w.setBehind(weaker, false)
				w.setBehind(acl, true)
				w.setBehind(deny, true)
				works(false, "with "+deny.String())
				w.setBehind(deny, false)
			}
			works(true, "with all put back")
		})
	}
}

func TestTheFirstACLOnAResourceComesWithAWarning(t *testing.T) {
	broker, ns := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Prefix()
	// This login lists ACLs, and may not ask whether the cluster is open by default.
	broker.RunWarm(t, kafkatest.ConfigsTool, "--alter", "--user", ns+"console", "--add-config", "SCRAM-SHA-256=[password=secret]")
	newWorld(t, config.Cluster{Settings: kafkatest.Settings(t, broker.Properties(kafkatest.Admin))}).deploy("others", strings.ReplaceAll(`acls:
- {resource-type: cluster, mask: kafka-cluster, principals: [User:NS-console], operations: [describe]}
- {resource-type: topic, resource-pattern: PREFIXED, mask: NS-, principals: [User:other], operations: [read]}`, "NS-", ns))
	prod := config.Cluster{Settings: kafkatest.Settings(t, broker.Login(conn.ScramSHA256, ns+"console", "secret"))}
	inquiry := access.Inquiry{Client: app, Job: authz.Job{Kind: authz.Consume, Topic: ns + "orders", Group: ns + "billing"}}
	w := newWorld(t, prod)
	if offer := w.offer(w.Editor, inquiry); len(offer.Bindings) != 2 || !slices.Equal(offer.Closes, []kafka.Resource{inquiry.Questions()[2].Resource()}) {
		t.Errorf("where the setting is unknown, the offer is %+v", offer)
	}
	prod.Authorizer.AllowEveryone.From = kafka.FromSettings
	if offer := newWorld(t, prod).offer(w.Editor, inquiry); len(offer.Bindings) != 2 || len(offer.Closes) > 0 {
		t.Errorf("where it is false, the offer is %+v", offer)
	}
	prod.Authorizer.AllowEveryone.Value = true
	w = newWorld(t, prod)
	if offer := w.offer(w.Editor, inquiry); len(offer.Bindings) != 1 || offer.Bindings[0].Type != kafka.ResourceTopic || len(offer.Closes) > 0 {
		t.Errorf("where the group is known to be open, the offer is %+v", offer)
	}
}
