package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// linesAtOnce is how many connections a check sets up side by side.
const linesAtOnce = 64

// CheckClient connects as a client would, and asks what it may do to some resources, of which only the type and
// name are set. It only reads, and tries the credentials once unless they work. It stops at a cluster with
// another id, if one is given. It returns when ctx ends.
func CheckClient(ctx context.Context, settings conn.Settings, clusterID string, resources []kafka.Authorized) kafka.ClientCheck {
	check := kafka.ClientCheck{Protocol: settings.Protocol(), TLS: settings.TLS != nil, SASL: settings.Mechanism != ""}
	check.AnyHost = check.TLS && settings.TLS.AnyHost
	bootstrap := sideBySide(settings.Servers, func(address string) *conn.Line { return settings.Dial(ctx, address) })
	defer closeLines(bootstrap)
	entry, tokens := slices.MaxFunc(bootstrap, func(a, b *conn.Line) int { return cmp.Compare(a.Reached, b.Reached) }), settings.Tokens()
	metadata := enter(ctx, entry, tokens, clusterID)
	if !settings.DelegationToken {
		check.Principal = cmp.Or(tokens.Principal(), settings.Principal())
	}
	check.Entry, check.Bootstrap = entry.Contact, contacts(bootstrap)
	if metadata == nil {
		return check
	}
	check.ClusterID = conn.ClusterID(metadata)
	// These come first, so that a silent broker can't use up their time.
	for _, resource := range resources {
		check.Resources = append(check.Resources, askAuthorized(ctx, entry, resource))
	}
	slices.SortFunc(metadata.Brokers, func(a, b kmsg.MetadataResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	brokers := sideBySide(metadata.Brokers, func(broker kmsg.MetadataResponseBroker) *conn.Line {
		line := settings.Dial(ctx, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
		line.Broker = int(broker.NodeID)
		enter(ctx, line, tokens, check.ClusterID)
		return line
	})
	defer closeLines(brokers)
	check.Brokers = contacts(brokers)
	for i, resource := range check.Resources {
		if resource.Untold == noCoordinator {
			check.Resources[i] = askCoordinator(ctx, brokers, resource)
		}
	}
	return check
}

// enter logs in and checks the cluster's id. It gives nil if the line has failed.
func enter(ctx context.Context, line *conn.Line, tokens *conn.Tokens, clusterID string) *kmsg.MetadataResponse {
	metadata := line.Login(ctx, tokens)
	if metadata == nil {
		return nil
	}
	switch id := conn.ClusterID(metadata); {
	case id == "" || len(metadata.Brokers) == 0:
		line.Problem = line.Address + " gave no cluster id or no brokers; it may still be starting"
	case clusterID != "" && id != clusterID:
		line.Problem = fmt.Sprintf("%s belongs to another cluster: its id is %s, not %s; check the address, and advertised.listeners if it came from there", line.Address, id, clusterID)
	default:
		line.Reached = kafka.StageOperations
		return metadata
	}
	return nil
}

func sideBySide[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(linesAtOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait() // None fails.
	return results
}

func closeLines(lines []*conn.Line) {
	for _, line := range lines {
		line.Close()
	}
}

func contacts(lines []*conn.Line) (all []kafka.Contact) {
	for _, line := range lines {
		all = append(all, line.Contact)
	}
	return all
}
