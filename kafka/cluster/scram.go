package cluster

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// ScramUsers lists them all, or says what is in the way.
func (c *Client) ScramUsers(ctx context.Context) (users kafka.ScramUsers, err error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	unsupported := kafka.Obstacle{Message: "this cluster has no API for SCRAM users. That takes Kafka 2.7, or 3.5 with KRaft; a hosted cluster may keep its users elsewhere"}
	if version, err := c.newestVersion(ctx, c.franz, kmsg.DescribeUserSCRAMCredentials); err != nil || version < 0 {
		return kafka.ScramUsers{Obstacle: unsupported}, err
	}
	response, err := c.describeUsers(ctx)
	if err != nil {
		return users, fmt.Errorf("listing SCRAM users: %w", c.settings.Diagnose(err))
	}
	switch response.ErrorCode {
	case kerr.ClusterAuthorizationFailed.Code:
		message := "the console's login may not list SCRAM users. Allow " + kafka.Visible(c.Principal()) + " to describe the cluster, and to alter it for changes"
		return kafka.ScramUsers{Obstacle: kafka.Obstacle{Forbidden: true, Message: message}}, nil
	case kerr.UnsupportedVersion.Code:
		return kafka.ScramUsers{Obstacle: unsupported}, nil
	}
	err = itemError(response.ErrorCode, response.ErrorMessage)
	for _, result := range response.Results {
		user := kafka.ScramUser{Name: result.User}
		for _, info := range result.CredentialInfos {
			user.Credentials = append(user.Credentials, kafka.ScramCredential{Mechanism: kafka.WireScramMechanisms.Word(info.Mechanism), Iterations: int(info.Iterations)})
		}
		slices.SortFunc(user.Credentials, func(a, b kafka.ScramCredential) int { return cmp.Compare(a.Mechanism, b.Mechanism) })
		if len(user.Credentials) > 0 {
			users.All = append(users.All, user)
		} else if result.ErrorCode != kerr.ResourceNotFound.Code {
			err = cmp.Or(err, itemError(result.ErrorCode, result.ErrorMessage))
		}
	}
	if err != nil {
		return kafka.ScramUsers{}, fmt.Errorf("listing SCRAM users: %w", err)
	}
	slices.SortFunc(users.All, func(a, b kafka.ScramUser) int { return cmp.Compare(a.Name, b.Name) })
	users.ReadOnly = c.mayNotAlterCluster(ctx)
	return users, nil
}

// describeUsers asks for all in both ways that the protocol has. Kafka never answers a null list
// that it refuses, and some imitations take an empty one for nobody.
func (c *Client) describeUsers(ctx context.Context) (*kmsg.DescribeUserSCRAMCredentialsResponse, error) {
	request := kmsg.NewPtrDescribeUserSCRAMCredentialsRequest()
	request.Users = []kmsg.DescribeUserSCRAMCredentialsRequestUser{}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil || response.ErrorCode != 0 || len(response.Results) > 0 {
		return response, err
	}
	return kmsg.NewPtrDescribeUserSCRAMCredentialsRequest().RequestWith(ctx, c.franz)
}

// mayNotAlterCluster is false if the broker doesn't tell.
func (c *Client) mayNotAlterCluster(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := request.RequestWith(ctx, c.franz)
	return err == nil && response.ClusterAuthorizedOperations > 0 && response.ClusterAuthorizedOperations&(1<<kmsg.ACLOperationAlter) == 0
}

// SetScramCredential creates or replaces one credential; Kafka takes only one of a user's in a request. The password itself isn't sent.
func (c *Client) SetScramCredential(ctx context.Context, user string, credential kafka.ScramCredential, password conn.Secret) error {
	hash, salt := sha512.New, []byte(rand.Text())
	if credential.Mechanism == kafka.ScramSHA256 {
		hash = sha256.New
	}
	salted, err := pbkdf2.Key(hash, string(password), salt, credential.Iterations, hash().Size())
	if err != nil {
		return err
	}
	request := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
	request.Upsertions = []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{{
		Name: user, Mechanism: kafka.WireScramMechanisms.ID(credential.Mechanism), Salt: salt, SaltedPassword: salted,
		Iterations: int32(credential.Iterations), //nolint:gosec // It is within Kafka's bounds.
	}}
	return c.alterScram(ctx, request)
}

// DeleteScramCredential deletes one credential.
func (c *Client) DeleteScramCredential(ctx context.Context, user string, mechanism kafka.ScramMechanism) error {
	request := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
	request.Deletions = []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: user, Mechanism: kafka.WireScramMechanisms.ID(mechanism)}}
	return unlessGone(c.alterScram(ctx, request), kerr.ResourceNotFound)
}

func (c *Client) alterScram(ctx context.Context, request *kmsg.AlterUserSCRAMCredentialsRequest) error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	response, err := request.RequestWith(ctx, c.unhurried(c.franz))
	switch {
	case err != nil:
		return c.settings.Diagnose(err)
	case len(response.Results) == 0:
		return errNoAnswer
	case response.Results[0].ErrorCode == kerr.ClusterAuthorizationFailed.Code:
		return itemError(response.Results[0].ErrorCode, new(kafka.Visible(c.Principal())+" may not alter the cluster"))
	}
	return itemError(response.Results[0].ErrorCode, response.Results[0].ErrorMessage)
}

// ListenerMechanisms are the SASL mechanisms that the client's listener offers. They aren't known if the broker doesn't tell.
func (c *Client) ListenerMechanisms(ctx context.Context) (mechanisms []string, known bool) {
	if c.settings.Mechanism == "" {
		return nil, true
	}
	// The broker lists them in the handshake, which only a connection that hasn't logged in can ask for.
	settings := c.settings
	settings.Mechanism, settings.OAuth = "", nil
	stranger, err := Open(settings)
	if err != nil {
		return nil, false
	}
	defer stranger.Close()
	ctx, cancel := context.WithTimeout(ctx, c.settings.Attempt())
	defer cancel()
	request := kmsg.NewPtrSASLHandshakeRequest()
	request.Mechanism = c.settings.Mechanism
	response, err := request.RequestWith(ctx, stranger.franz)
	if err != nil {
		return nil, false
	}
	return response.SupportedMechanisms, len(response.SupportedMechanisms) > 0
}

// TryPassword logs in at the client's listener as a SCRAM user. It is the only way to read a password back.
func (c *Client) TryPassword(ctx context.Context, user string, mechanism kafka.ScramMechanism, password conn.Secret) error {
	settings := c.settings
	settings.Mechanism, settings.Username, settings.Password, settings.DelegationToken, settings.OAuth = string(mechanism), user, password, false, nil
	other, err := Open(settings)
	if err != nil {
		return err
	}
	defer other.Close()
	ctx, cancel := context.WithTimeout(ctx, c.settings.Attempt())
	defer cancel()
	_, err = other.metadata(ctx, []kmsg.MetadataRequestTopic{})
	return err
}
