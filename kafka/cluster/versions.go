package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// offer has a broker's newest version of each request that it knows.
type offer map[kmsg.Key]int16

func (o offer) has(key kmsg.Key) bool {
	_, offered := o[key]
	return offered
}

func offerOf(ctx context.Context, broker kmsg.Requestor) (offer, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	// Without these a broker answers INVALID_REQUEST, and franz-go adds them only where it picks the broker itself.
	request.ClientSoftwareName, request.ClientSoftwareVersion = "kastellan", "1"
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return nil, err
	}
	offered := make(offer, len(response.ApiKeys))
	for _, known := range response.ApiKeys {
		offered[kmsg.Key(known.ApiKey)] = known.MaxVersion
	}
	return offered, kerr.ErrorForCode(response.ErrorCode)
}

// newestVersion is -1 for a request that the broker doesn't know.
func (c *Client) newestVersion(ctx context.Context, broker kmsg.Requestor, key kmsg.Key) (int16, error) {
	offered, err := offerOf(ctx, broker)
	switch {
	case err != nil:
		return 0, c.diagnose(err)
	case !offered.has(key):
		return -1, nil
	}
	return offered[key], nil
}

// lacksAPI asks a broker, since franz-go's error for a request that it won't send has no type.
func (c *Client) lacksAPI(ctx context.Context, api kmsg.Key) bool {
	version, err := c.newestVersion(ctx, c.franz, api)
	return err == nil && version < 0
}

// looksUnoffered tells that error by its text. It is only for choosing words, where asking a broker that may be dead would take too long.
func looksUnoffered(err error) bool {
	return strings.Contains(err.Error(), "broker is too old")
}

// ifSpoken makes a call to one of the live brokers, unless that one is too old for its kind of request. If it fails, it tries others.
// franz-go's own choice may be a bootstrap server that is down and, amid an upgrade, another broker than the one that told its versions.
func (c *Client) ifSpoken(ctx context.Context, live []kmsg.MetadataResponseBroker, key kmsg.Key, call func(kmsg.Requestor) error) (spoken bool, err error) {
	const attempts = 3
	first := rand.IntN(len(live)) //nolint:gosec // It only spreads the load.
	for i := range attempts {
		broker := c.franz.Broker(int(live[(first+i)%len(live)].NodeID))
		var offered offer
		if offered, err = offerOf(ctx, broker); err != nil {
			continue
		}
		if !offered.has(key) {
			return false, nil
		}
		if err = call(broker); err == nil || errors.Is(err, kerr.ClusterAuthorizationFailed) {
			break
		}
	}
	return true, err
}
