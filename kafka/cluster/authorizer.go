package cluster

import (
	"context"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

const allowEveryone, superUsers, authorizerClass = "allow.everyone.if.no.acl.found", "super.users", "authorizer.class.name"

// readAuthorizer takes a broker's answer. Apache Kafka lists every key of its file, and hides the values of those that it
// doesn't define itself, as it does these two. So a key that it leaves out is unset. A server that doesn't even
// name its authorizer picks what it lists, and its silence says nothing.
func readAuthorizer(a *kafka.Authorizer, configs []kmsg.DescribeConfigsResponseResourceConfig) {
	listed := map[string]*string{}
	for _, config := range configs {
		// Some servers put an empty text or stars in the place of what they hide.
		if listed[config.Name] = config.Value; config.IsSensitive {
			listed[config.Name] = nil
		}
	}
	if class := listed[authorizerClass]; class != nil {
		a.Class = kafka.TrimAsJava(*class)
	}
	a.SuperUsers = told(listed, superUsers, a.Class != "", kafka.SplitSuperUsers)
	a.AllowEveryone = told(listed, allowEveryone, a.Class != "", func(value string) bool { return strings.EqualFold(kafka.TrimAsJava(value), "true") })
}

func told[T any](listed map[string]*string, key string, listsAll bool, parse func(string) T) kafka.Setting[T] {
	switch value, set := listed[key]; {
	case value != nil:
		return kafka.Setting[T]{Value: parse(*value), From: kafka.FromBroker}
	case !set && listsAll:
		return kafka.Setting[T]{From: kafka.FromBroker}
	default:
		return kafka.Setting[T]{Hidden: set}
	}
}

// hostRangesLevel is metadata.version 4.4-IV1.
const hostRangesLevel = 32

// HostRanges says whether the brokers would match the ranges among some bindings' hosts. It asks only if there is one.
// The cluster's metadata.version says whether one can be created, but a broker that knows of ranges matches those
// that are there, so what it supports is what counts.
func (c *Client) HostRanges(ctx context.Context, acls map[kafka.ACL]bool) kafka.Setting[bool] {
	matters := false
	for acl := range acls {
		matters = matters || strings.Contains(acl.Host, "/")
	}
	if !matters {
		return kafka.Setting[bool]{}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	response, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, c.franz)
	if err != nil || response.ErrorCode != 0 {
		return kafka.Setting[bool]{}
	}
	ranges := kafka.Setting[bool]{From: kafka.FromBroker}
	for _, feature := range response.SupportedFeatures {
		ranges.Value = ranges.Value || feature.Name == "metadata.version" && feature.MaxVersion >= hostRangesLevel
	}
	return ranges
}
