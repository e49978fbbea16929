package cluster

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// Kafka describes each token with its HMAC, and renews and expires it by that. None leaves this file but a new token's.

// tokenOwnerVersion is the first version of CreateDelegationToken that names an owner.
const tokenOwnerVersion = 3

type describedToken = kmsg.DescribeDelegationTokenResponseTokenDetail

// DelegationTokens lists those that the login may describe, or says what is in the way.
func (c *Client) DelegationTokens(ctx context.Context) (tokens kafka.DelegationTokens, err error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	version, err := c.newestVersion(ctx, c.franz, kmsg.CreateDelegationToken)
	if err != nil {
		return tokens, err
	}
	if version < 0 {
		return kafka.DelegationTokens{Obstacle: c.tokenObstacle(kerr.UnsupportedVersion.Message)}, nil
	}
	described, err := c.describeTokens(ctx)
	if refusal, refused := errors.AsType[*Refusal](err); refused && c.tokenObstacle(refusal.Code).Exists() {
		return kafka.DelegationTokens{Obstacle: c.tokenObstacle(refusal.Code)}, nil
	}
	tokens.OwnOnly = version < tokenOwnerVersion
	for _, d := range described {
		token := kafka.DelegationToken{
			ID: d.TokenID, Owner: principalOf(d.PrincipalType, d.PrincipalName), Requester: principalOf(d.TokenRequesterPrincipalType, d.TokenRequesterPrincipalName),
			Renewers: []string{}, IssuedAt: timeOf(d.IssueTimestamp), ExpiresAt: timeOf(d.ExpiryTimestamp), EndsAt: timeOf(d.MaxTimestamp),
		}
		for _, renewer := range d.Renewers {
			token.Renewers = append(token.Renewers, principalOf(renewer.PrincipalType, renewer.PrincipalName))
		}
		tokens.All = append(tokens.All, token)
	}
	slices.SortFunc(tokens.All, func(a, b kafka.DelegationToken) int {
		return cmp.Or(b.IssuedAt.Compare(a.IssuedAt), cmp.Compare(a.ID, b.ID))
	})
	return tokens, err
}

func (c *Client) tokenObstacle(code string) kafka.Obstacle {
	switch code {
	case kerr.UnsupportedVersion.Message:
		return kafka.Obstacle{Message: "this cluster has no API for delegation tokens. That takes Kafka 1.1, or 3.6 with KRaft; a hosted cluster may leave it out"}
	case kerr.DelegationTokenAuthDisabled.Message:
		return kafka.Obstacle{Message: "delegation tokens are off on this cluster. Set the same delegation.token.secret.key on every broker and controller, and restart them"}
	case kerr.DelegationTokenRequestNotAllowed.Message:
		how := "connects over " + c.settings.Protocol() + " without a login"
		if c.settings.DelegationToken {
			how = "logs in with a delegation token itself"
		}
		return kafka.Obstacle{Forbidden: true, Message: "Kafka takes no request about tokens from the console, which " + how + ". Give it a SASL login or a client certificate"}
	case kerr.DelegationTokenAuthorizationFailed.Message, kerr.ClusterAuthorizationFailed.Message:
		return kafka.Obstacle{Forbidden: true, Message: "the console's login may not list delegation tokens. Allow " + kafka.Visible(c.Principal()) + " to describe them"}
	}
	return kafka.Obstacle{}
}

func principalOf(kind, name string) string {
	if kind == "" {
		return ""
	}
	return kind + ":" + name
}

// timeOf keeps a max life of "for ever" within the years that JSON can write.
func timeOf(millis int64) time.Time {
	const endOf9999 = 253_402_300_799_000
	return time.UnixMilli(min(max(millis, 0), endOf9999)).UTC()
}

func (c *Client) describeTokens(ctx context.Context) ([]describedToken, error) {
	response, err := kmsg.NewPtrDescribeDelegationTokenRequest().RequestWith(ctx, c.franz)
	if err != nil {
		return nil, fmt.Errorf("listing delegation tokens: %w", c.settings.Diagnose(err))
	}
	if err := itemError(response.ErrorCode, nil); err != nil {
		return nil, fmt.Errorf("listing delegation tokens: %w", err)
	}
	return response.TokenDetails, nil
}

func (c *Client) hmacOf(ctx context.Context, id string) ([]byte, error) {
	described, err := c.describeTokens(ctx)
	if i := slices.IndexFunc(described, func(d describedToken) bool { return d.TokenID == id }); i >= 0 {
		return described[i].HMAC, nil
	}
	return nil, &Unsent{cmp.Or(err, errors.New("the cluster no longer lists the token"))}
}

// brokerForTokens is one that answers, and that knows how to make a token for somebody else.
func (c *Client) brokerForTokens(ctx context.Context) (kmsg.Requestor, error) {
	cluster, err := c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	if err != nil {
		return nil, err
	}
	for _, listed := range cluster.Brokers {
		broker := c.at(listed.NodeID)
		attempt, cancel := context.WithTimeout(ctx, c.settings.Attempt())
		version, failure := c.newestVersion(attempt, broker, kmsg.CreateDelegationToken)
		cancel()
		if failure == nil && version >= tokenOwnerVersion {
			return broker, nil
		}
		err = cmp.Or(failure, errors.New("the brokers would make the token the console's own; naming an owner takes Kafka 3.3"))
	}
	return nil, err
}

// CreateDelegationToken asks once, since asking again would make another. A max life of 0 is the brokers' longest.
// The HMAC is in base64, as clients take it, and is given only if the token is that owner's, and the owner is not the client.
func (c *Client) CreateDelegationToken(ctx context.Context, owner string, renewers []string, maxLifeMillis int64) (token kafka.DelegationToken, hmac conn.Secret, err error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	broker, err := c.brokerForTokens(ctx)
	if err != nil {
		return token, "", &Unsent{err}
	}
	request := kmsg.NewPtrCreateDelegationTokenRequest()
	kind, name, _ := strings.Cut(owner, ":")
	request.OwnerPrincipalType, request.OwnerPrincipalName, request.MaxLifetimeMillis = &kind, &name, cmp.Or(maxLifeMillis, -1)
	for _, renewer := range renewers {
		kind, name, _ := strings.Cut(renewer, ":")
		request.Renewers = append(request.Renewers, kmsg.CreateDelegationTokenRequestRenewer{PrincipalType: kind, PrincipalName: name})
	}
	r, err := request.RequestWith(ctx, c.unhurried(broker))
	switch {
	case err != nil:
		return token, "", c.settings.Diagnose(err)
	case r.ErrorCode == kerr.DelegationTokenAuthorizationFailed.Code:
		return token, "", itemError(r.ErrorCode, new(fmt.Sprintf("%s lacks createtokens on user %s", kafka.Visible(c.Principal()), kafka.Visible(owner))))
	case r.ErrorCode != 0:
		return token, "", itemError(r.ErrorCode, nil)
	}
	token = kafka.DelegationToken{
		ID: r.TokenID, Owner: principalOf(r.PrincipalType, r.PrincipalName), Requester: principalOf(r.TokenRequesterPrincipalType, r.TokenRequesterPrincipalName),
		Renewers: renewers, IssuedAt: timeOf(r.IssueTimestamp), ExpiresAt: timeOf(r.ExpiryTimestamp), EndsAt: timeOf(r.MaxTimestamp),
	}
	if token.Owner != owner || token.Owner == token.Requester {
		return token, "", nil
	}
	return token, conn.Secret(base64.StdEncoding.EncodeToString(r.HMAC)), nil
}

// RenewDelegationToken extends a token by the brokers' renewal period, and gives its new expiry.
func (c *Client) RenewDelegationToken(ctx context.Context, id string) (expires time.Time, err error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrRenewDelegationTokenRequest()
	request.RenewTimeMillis = -1
	if request.HMAC, err = c.hmacOf(ctx, id); err != nil {
		return expires, err
	}
	response, err := request.RequestWith(ctx, c.unhurried(c.franz))
	if err != nil {
		return expires, c.settings.Diagnose(err)
	}
	return timeOf(response.ExpiryTimestamp), itemError(response.ErrorCode, nil)
}

// ExpireDelegationToken removes a token at once.
func (c *Client) ExpireDelegationToken(ctx context.Context, id string) (err error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := kmsg.NewPtrExpireDelegationTokenRequest()
	request.ExpiryPeriodMillis = -1
	if request.HMAC, err = c.hmacOf(ctx, id); err != nil {
		return err
	}
	response, err := request.RequestWith(ctx, c.unhurried(c.franz))
	if err != nil {
		return c.settings.Diagnose(err)
	}
	return unlessGone(itemError(response.ErrorCode, nil), kerr.DelegationTokenNotFound)
}
