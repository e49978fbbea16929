package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// errMoving is a topic caught between two answers while it was created or deleted.
var errMoving = errors.New("is being created or deleted")

// Probe logs in and learns who the cluster is, and whether its ACLs can be listed. The
// state has no topics and no ACLs. An error in connecting is a *conn.Failure.
func (c *Client) Probe(ctx context.Context) (*kafka.State, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	state, err := c.Identify(ctx)
	if err != nil {
		return nil, err
	}
	_, state.ACLAccess, err = c.listACLs(ctx, kmsg.ACLResourceTypeCluster, &state.Lacks)
	return state, err
}

// Identify is Probe without the question about ACLs.
func (c *Client) Identify(ctx context.Context) (*kafka.State, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	response, err := c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	if err != nil {
		return nil, err
	}
	state := c.newState(response)
	if err := c.reachAny(ctx, state.Brokers); err != nil {
		return nil, err
	}
	return state, nil
}

// ReadAccess is a Read of the ACLs and the authorizer that leaves out the topics.
func (c *Client) ReadAccess(ctx context.Context) (*kafka.State, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	response, err := c.metadata(ctx, []kmsg.MetadataRequestTopic{})
	if err != nil {
		return nil, err
	}
	state := c.newState(response)
	if err := c.fill(ctx, state, kafka.Scope{ACLs: true}, true); err != nil {
		return nil, err
	}
	return state, nil
}

// Read lists the topics, and reads what the scope names, in bulk. It gives the whole
// answer or an error. An error in connecting is a *conn.Failure.
func (c *Client) Read(ctx context.Context, scope kafka.Scope) (*kafka.State, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	for attempt := 1; ; attempt++ {
		patience := c.settings.Timeout
		if attempt == 1 {
			patience = c.settings.Attempt()
		}
		state, err := c.readOnce(ctx, scope, patience)
		// Each broker answers from its own copy of the metadata, and they soon agree.
		if again := errors.Is(err, errMoving) || errors.Is(err, context.DeadlineExceeded); !again || attempt == 10 {
			return state, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(time.Duration(attempt) * 50 * time.Millisecond):
		}
	}
}

func (c *Client) readOnce(ctx context.Context, scope kafka.Scope, patience time.Duration) (*kafka.State, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	state, err := c.list(ctx)
	if err == nil {
		err = c.fill(ctx, state, scope, true)
	}
	if err != nil {
		return nil, err
	}
	return state, nil
}

// Extend adds to an earlier read what a wider scope needs. The earlier state stays as it is.
func (c *Client) Extend(ctx context.Context, earlier *kafka.State, scope kafka.Scope) (*kafka.State, error) {
	missing := kafka.Scope{
		Topics: slices.DeleteFunc(slices.Clone(scope.Topics), earlier.Knows),
		ACLs:   scope.ACLs && earlier.ACLAccess == kafka.ACLsNotRead,
		Quotas: scope.Quotas && earlier.QuotaAccess == kafka.QuotasNotRead,
	}
	if len(missing.Topics) == 0 && !missing.ACLs && !missing.Quotas {
		return earlier, nil
	}
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	state := *earlier
	state.Topics, state.Absent, state.Denied = maps.Clone(state.Topics), maps.Clone(state.Absent), maps.Clone(state.Denied)
	err := c.fill(ctx, &state, missing, false)
	if errors.Is(err, errMoving) {
		return c.Read(ctx, scope)
	}
	if err != nil {
		return nil, err
	}
	return &state, nil
}

// fill runs the reads side by side. Each writes its own fields of the state.
func (c *Client) fill(ctx context.Context, state *kafka.State, scope kafka.Scope, withDefaults bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.readTopics(ctx, state, scope.Topics) })
	if scope.ACLs {
		group.Go(func() (err error) {
			state.ACLs, state.ACLAccess, err = c.listACLs(ctx, kmsg.ACLResourceTypeAny, &state.Lacks)
			if err == nil {
				state.Authorizer.HostRanges = c.HostRanges(ctx, state.ACLs)
			}
			return err
		})
	}
	if scope.Quotas {
		group.Go(func() (err error) {
			state.Quotas, state.QuotaAccess, err = c.Quotas(ctx)
			return err
		})
	}
	if withDefaults {
		group.Go(func() error {
			c.readBrokerDefaults(ctx, state)
			return nil
		})
	}
	return group.Wait()
}

// metadata asks for the given topics, or for all if that is nil. It never creates one.
func (c *Client) metadata(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = topics, false
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil {
		return nil, c.settings.Diagnose(err)
	}
	if response.Version < kafka.MetadataOf20 {
		return nil, errBefore20
	}
	if conn.ClusterID(response) == "" || len(response.Brokers) == 0 {
		return nil, errors.New("the broker gave no cluster id or no brokers; it may still be starting")
	}
	return response, nil
}

func (c *Client) newState(response *kmsg.MetadataResponse) *kafka.State {
	return &kafka.State{
		ClusterID: conn.ClusterID(response),
		Brokers:   brokersIn(response),
		ReadAt:    time.Now(),
		Principal: c.Principal(),
		Topics:    make(map[string]kafka.Topic, len(response.Topics)),
		Absent:    map[string]bool{},
		Denied:    map[string]bool{},
		Lacks:     kafka.Lacks{Zstd: response.Version < kafka.MetadataOf21, MaxCompactionLag: response.Version < kafka.MetadataOf23},
	}
}

func brokersIn(response *kmsg.MetadataResponse) (brokers []kafka.Broker) {
	for _, b := range response.Brokers {
		brokers = append(brokers, kafka.Broker{ID: int(b.NodeID), Address: net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))})
	}
	slices.SortFunc(brokers, func(a, b kafka.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers
}

func (c *Client) list(ctx context.Context) (*kafka.State, error) {
	response, err := c.metadata(ctx, nil)
	if err != nil {
		return nil, err
	}
	state := c.newState(response)
	return state, c.addTopics(ctx, state, response.Topics)
}

// readBrokerDefaults serves warnings only, and a login may well not read brokers. So a
// failure is no error, and leaves the assumptions that give the warnings.
func (c *Client) readBrokerDefaults(ctx context.Context, state *kafka.State) {
	const replicationFactor, autoCreate = "default.replication.factor", "auto.create.topics.enable"
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker,
		ResourceName: strconv.Itoa(state.Brokers[0].ID),
		ConfigNames:  []string{replicationFactor, autoCreate, allowEveryone, superUsers, authorizerClass},
	}}
	response, err := request.RequestWith(ctx, c.franz)
	if err != nil || len(response.Resources) == 0 || response.Resources[0].ErrorCode != 0 {
		state.AutoCreates, state.MayBeOpen = true, true
		return
	}
	readAuthorizer(&state.Authorizer, response.Resources[0].Configs)
	state.MayBeOpen = state.Authorizer.AllowEveryone.Value || state.Authorizer.AllowEveryone.Hidden
	for _, config := range response.Resources[0].Configs {
		value := *cmp.Or(config.Value, new(""))
		switch config.Name {
		case autoCreate:
			state.AutoCreates = value != "false"
		case replicationFactor:
			state.DefaultReplicationFactor, _ = strconv.Atoi(value)
		}
	}
}
