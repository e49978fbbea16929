package cluster

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

// DeleteGroup deletes a group that has no members, with its offsets. After ErrGroupInUse or a Refusal it is as it was.
func (c *Client) DeleteGroup(ctx context.Context, name string) error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrDeleteGroupsRequest()
	request.Groups = []string{name}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return c.diagnose(err)
	}
	if len(response.Groups) != 1 {
		return errNoAnswer
	}
	switch code := response.Groups[0].ErrorCode; code {
	case kerr.NonEmptyGroup.Code:
		return ErrGroupInUse
	case kerr.GroupAuthorizationFailed.Code:
		return itemError(code, new(fmt.Sprintf("the login %s needs delete on group %s", c.Principal(), kafka.Visible(name))))
	case kerr.CoordinatorNotAvailable.Code, kerr.NotCoordinator.Code, kerr.GroupIDNotFound.Code:
		// A coordinator also says the first two of a write that it couldn't see through, and the last
		// when franz-go repeats a call whose answer was lost.
		return kerr.ErrorForCode(code)
	default:
		return itemError(code, response.Groups[0].ErrorMessage)
	}
}
