package cluster

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// Why a broker leaves operations untold.
const (
	needsDescribe = "a broker tells the rest only to a client that may describe it"
	noCoordinator = "only the group's coordinator tells the rest, and none answered; a cluster has none until its first consumer"
	needsWriting  = "the rest can't be learnt without starting a producer, which would fence the one that has this id"
	noOperations  = "this broker doesn't report authorized operations for it"
)

// lastOfAbsentGroups is the last version of DescribeGroups that gives the operations on a group that doesn't
// exist, or is of the newer protocol.
const lastOfAbsentGroups = 5

// reply is a broker's answer about one resource.
type reply struct {
	code int16
	// bits has one set for each wire id of an authorized operation. It is math.MinInt32 if they aren't told.
	bits int32
}

func askAuthorized(ctx context.Context, line *conn.Line, resource kafka.Authorized) kafka.Authorized {
	ask := map[kafka.ResourceType]func(context.Context, *conn.Line, string) (reply, error){
		kafka.ResourceTopic: askTopic, kafka.ResourceGroup: askGroup, kafka.ResourceCluster: askCluster, kafka.ResourceTransactionalID: askTransactionalID,
	}[resource.Type]
	r, err := ask(ctx, line, resource.Name)
	answer := kafka.Authorized{Type: resource.Type, Name: resource.Name}
	answer.Absent = err == nil && r.code == kerr.UnknownTopicOrPartition.Code
	describes := map[kafka.Operation]bool{kafka.OpDescribe: true}
	switch refusal := kerr.TypedErrorForCode(r.code); {
	case errors.Is(err, conn.ErrUnsupported):
		answer.Untold = noOperations
	case err != nil:
		answer.Untold = line.Address + " didn't answer the question; check again"
	case slices.Contains([]*kerr.Error{kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed}, refusal):
		answer.Told, answer.Untold = map[kafka.Operation]bool{kafka.OpDescribe: false}, needsDescribe
	// Each broker checks the right to describe before it looks for a coordinator, or for the thing itself.
	case resource.Type == kafka.ResourceTransactionalID:
		answer.Told, answer.Untold = describes, needsWriting
	case refusal == kerr.NotCoordinator, refusal == kerr.CoordinatorNotAvailable, refusal == kerr.CoordinatorLoadInProgress:
		answer.Told, answer.Untold = describes, noCoordinator
	case r.bits > 0:
		answer.Told = map[kafka.Operation]bool{}
		for _, operation := range resource.Type.Operations()[1:] {
			answer.Told[operation] = r.bits&(1<<kafka.WireOperations.ID(operation)) != 0
		}
		// Groups have configs from Kafka 4.0, which brought the next version too.
		if resource.Type == kafka.ResourceGroup && line.Version(kmsg.DescribeGroups) <= lastOfAbsentGroups {
			delete(answer.Told, kafka.OpDescribeConfigs)
			delete(answer.Told, kafka.OpAlterConfigs)
		}
	case refusal != nil && !answer.Absent:
		answer.Untold = "the broker answered " + refusal.Message
	default:
		answer.Untold = noOperations
	}
	return answer
}

// askCoordinator asks every broker, since FindCoordinator would create the offsets topic on a cluster that has none.
func askCoordinator(ctx context.Context, lines []*conn.Line, group kafka.Authorized) kafka.Authorized {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line *conn.Line) bool { return line.Problem != "" })
	for _, answer := range sideBySide(lines, func(line *conn.Line) kafka.Authorized { return askAuthorized(ctx, line, group) }) {
		if answer.Untold == "" {
			return answer
		}
	}
	return group
}

func askTopic(ctx context.Context, line *conn.Line, name string) (reply, error) {
	// Before version 4, to ask for a topic is to create it.
	if line.Version(kmsg.Metadata) < 4 {
		return reply{}, conn.ErrUnsupported
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation, request.IncludeTopicAuthorizedOperations = []kmsg.MetadataRequestTopic{{Topic: &name}}, false, true
	response, err := request.RequestWith(ctx, line)
	if err != nil || len(response.Topics) != 1 {
		return reply{}, errors.Join(err, errNoAnswer)
	}
	return reply{response.Topics[0].ErrorCode, response.Topics[0].AuthorizedOperations}, nil
}

func askGroup(ctx context.Context, line *conn.Line, name string) (reply, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Version, request.Groups, request.IncludeAuthorizedOperations = lastOfAbsentGroups, []string{name}, true
	response, err := request.RequestWith(ctx, line)
	if err != nil || len(response.Groups) != 1 {
		return reply{}, errors.Join(err, errNoAnswer)
	}
	return reply{response.Groups[0].ErrorCode, response.Groups[0].AuthorizedOperations}, nil
}

func askCluster(ctx context.Context, line *conn.Line, _ string) (reply, error) {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := request.RequestWith(ctx, line)
	switch {
	case err != nil:
		return reply{}, err
	case response.ErrorCode == 0 && response.ClusterAuthorizedOperations == 0:
		// That is how Kafka answers a client that may not describe the cluster, whatever else it may do.
		return reply{code: kerr.ClusterAuthorizationFailed.Code}, nil
	}
	return reply{response.ErrorCode, response.ClusterAuthorizedOperations}, nil
}

func askTransactionalID(ctx context.Context, line *conn.Line, name string) (reply, error) {
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{name}
	response, err := request.RequestWith(ctx, line)
	if err != nil || len(response.TransactionStates) != 1 {
		return reply{}, errors.Join(err, errNoAnswer)
	}
	return reply{response.TransactionStates[0].ErrorCode, math.MinInt32}, nil
}
