package main

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// startCluster runs an imitation that holds what the estate's specs declare, but for one drifted topic of each team, and returns its address.
func (e estate) startCluster(b *testing.B) string {
	b.Helper()
	fake := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID(estateID)))
	b.Cleanup(fake.Close)
	client := must(kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...)))
	defer client.Close()
	admin := kadm.NewClient(client)
	var resources []kmsg.DescribeACLsResponseResource
	for team := range int(e) {
		names := topicsOf(team, 0, teamTopics)
		must(0, must(admin.CreateTopics(b.Context(), 1, 1, map[string]*string{"retention.ms": new("86400000")}, names[1:]...)).Error())
		must(0, fake.CreateTopic(names[0], 1, map[string]string{"retention.ms": "3600000"}))
		for i := range teamStrays {
			must(0, fake.CreateTopic(fmt.Sprint(teamPrefix(team), "stray-", i), 1, nil))
		}
		resources = append(resources, onTheWire(declare(names, fiveOperations))...)
		for i := range teamGroups {
			var offsets kadm.Offsets
			offsets.AddOffset(names[i], 0, 0, -1)
			must(0, admin.CommitAllOffsets(b.Context(), fmt.Sprint(teamPrefix(team), "reader-", i), offsets))
		}
	}
	// kfake takes quadratic time to store bindings.
	fake.ControlKey(kmsg.DescribeACLs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeACLsResponse)
		if request.(*kmsg.DescribeACLsRequest).ResourceType == kmsg.ACLResourceTypeAny {
			response.Resources = resources
		}
		return response, nil, true
	})
	return fake.ListenAddrs()[0]
}

// onTheWire is the bindings of a text from declare, as a broker lists them.
func onTheWire(text string) (resources []kmsg.DescribeACLsResponseResource) {
	places := map[string]int{}
	for _, acl := range parsed(text).ACLs {
		if _, listed := places[acl.Name]; !listed {
			places[acl.Name] = len(resources)
			resources = append(resources, kmsg.DescribeACLsResponseResource{ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: acl.Name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral})
		}
		resource := &resources[places[acl.Name]]
		resource.ACLs = append(resource.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: acl.Principal, Host: acl.Host, Operation: kmsg.ACLOperation(kafka.WireOperations.ID(acl.Operation)), PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	return resources
}
