package embedded

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// Allow creates bindings from any host, as another tool would.
func (c *Cluster) Allow(ctx context.Context, principal string, on kafka.Resource, operations ...kafka.Operation) error {
	request := kmsg.NewPtrCreateACLsRequest()
	for _, operation := range operations {
		acl := kmsg.CreateACLsRequestCreation{ResourceName: on.Name, Principal: principal, Host: kafka.Wildcard, PermissionType: kmsg.ACLPermissionTypeAllow}
		err := errors.Join(acl.ResourceType.UnmarshalText([]byte(on.Type)), acl.ResourcePatternType.UnmarshalText([]byte(on.Pattern)), acl.Operation.UnmarshalText([]byte(operation)))
		if err != nil {
			return err
		}
		request.Creations = append(request.Creations, acl)
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return fmt.Errorf("creating ACLs: %w", err)
	}
	for _, result := range response.Results {
		err = errors.Join(err, kerr.ErrorForCode(result.ErrorCode))
	}
	return err
}
