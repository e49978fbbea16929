package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// aclsOnUsers is the version of the ACL requests that came with Kafka 3.3.
const aclsOnUsers = 3

func (c *Client) listACLs(ctx context.Context, of kmsg.ACLResourceType, lacks *kafka.Lacks) (map[kafka.ACL]bool, kafka.ACLAccess, error) {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = of, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return nil, kafka.ACLsNotRead, fmt.Errorf("listing ACLs: %w", c.settings.Diagnose(err))
	}
	lacks.UserACLs = response.Version < aclsOnUsers
	switch response.ErrorCode {
	case kerr.SecurityDisabled.Code:
		return nil, kafka.ACLsNoAuthorizer, nil
	case kerr.ClusterAuthorizationFailed.Code:
		return nil, kafka.ACLsDenied, nil
	}
	if err := itemError(response.ErrorCode, response.ErrorMessage); err != nil {
		return nil, kafka.ACLsNotRead, fmt.Errorf("listing ACLs: %w", err)
	}
	acls := make(map[kafka.ACL]bool, 2*len(response.Resources))
	for _, r := range response.Resources {
		resource := kafka.Resource{
			Type: kafka.WireResourceTypes.Word(int8(r.ResourceType)), Pattern: kafka.WirePatterns.Word(int8(r.ResourcePatternType)), Name: r.ResourceName,
		}
		for _, a := range r.ACLs {
			acls[kafka.ACL{
				Resource: resource, Principal: a.Principal, Host: a.Host,
				Operation: kafka.WireOperations.Word(int8(a.Operation)), Permission: kafka.WirePermissions.Word(int8(a.PermissionType)),
			}] = true
		}
	}
	return acls, kafka.ACLsListed, nil
}

func creation(acl kafka.ACL) kmsg.CreateACLsRequestCreation {
	return kmsg.CreateACLsRequestCreation{
		ResourceType:        kmsg.ACLResourceType(kafka.WireResourceTypes.ID(acl.Type)),
		ResourcePatternType: kmsg.ACLResourcePatternType(kafka.WirePatterns.ID(acl.Pattern)),
		ResourceName:        acl.Name,
		Principal:           acl.Principal,
		Host:                acl.Host,
		Operation:           kmsg.ACLOperation(kafka.WireOperations.ID(acl.Operation)),
		PermissionType:      kmsg.ACLPermissionType(kafka.WirePermissions.ID(acl.Permission)),
	}
}

// CreateACLs creates bindings, and returns a result for each.
func (c *Client) CreateACLs(ctx context.Context, acls []kafka.ACL) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrCreateACLsRequest()
	for _, acl := range acls {
		request.Creations = append(request.Creations, creation(acl))
	}
	response, err := request.RequestWith(ctx, c.unhurried(c.franz))
	if err != nil {
		return inOrder(acls, kafka.ACL.Key, nil, c.settings.Diagnose(err))
	}
	results := map[string]error{}
	for i, answer := range response.Results[:min(len(acls), len(response.Results))] {
		results[acls[i].Key()] = itemError(answer.ErrorCode, answer.ErrorMessage)
	}
	return inOrder(acls, kafka.ACL.Key, results, nil)
}

// DeleteACLs deletes exactly these bindings: all seven fields of each filter are concrete.
func (c *Client) DeleteACLs(ctx context.Context, acls []kafka.ACL) []error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrDeleteACLsRequest()
	for _, acl := range acls {
		exact := creation(acl)
		request.Filters = append(request.Filters, kmsg.DeleteACLsRequestFilter{
			ResourceType: exact.ResourceType, ResourcePatternType: exact.ResourcePatternType, ResourceName: &exact.ResourceName,
			Principal: &exact.Principal, Host: &exact.Host, Operation: exact.Operation, PermissionType: exact.PermissionType,
		})
	}
	response, err := request.RequestWith(ctx, c.unhurried(c.franz))
	if err != nil {
		return inOrder(acls, kafka.ACL.Key, nil, c.settings.Diagnose(err))
	}
	results := map[string]error{}
	for i, answer := range response.Results[:min(len(acls), len(response.Results))] {
		err := itemError(answer.ErrorCode, answer.ErrorMessage)
		if err == nil && len(answer.MatchingACLs) > 0 {
			err = itemError(answer.MatchingACLs[0].ErrorCode, answer.MatchingACLs[0].ErrorMessage)
		}
		results[acls[i].Key()] = err
	}
	return inOrder(acls, kafka.ACL.Key, results, nil)
}
