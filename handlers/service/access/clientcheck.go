package access

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const (
	// After this many checks that didn't log in, a person has one more in each pause.
	checkFailures = 5
	checkPause    = 30 * time.Second
	checksAtOnce  = 4
	// checkPatience is for all of a check: learning the cluster's id, the client's part, and reading the ACLs.
	checkPatience  = 20 * time.Second
	idPatience     = 3 * time.Second
	clientPatience = 12 * time.Second
)

// checkLimits keep checks from being a way to guess passwords.
type checkLimits struct {
	failures *service.Throttle
	running  chan struct{}
	// opening has the people whose stores are being opened.
	opening *sync.Map
}

func newCheckLimits() checkLimits {
	return checkLimits{service.NewThrottle(checkFailures, checkPause), make(chan struct{}, checksAtOnce), new(sync.Map)}
}

// open lets a person open one request's stores at a time. That can't be stopped, and a store can hide how long it
// takes, so else one person could hold every place for good.
func (l checkLimits) open(person string, open func() error) error {
	if _, busy := l.opening.LoadOrStore(person, true); busy {
		return service.Errorf(service.TooMany, "the stores of your last check are still being opened; try again in a few seconds")
	}
	defer l.opening.Delete(person)
	return open()
}

// CheckClient connects with a client's credentials, which it keeps nowhere. A client that fails is no error.
func (s *Service) CheckClient(ctx context.Context, actor service.Actor, name string, request ClientRequest) (authz.Checked, error) {
	entry := actor.Entry("client.check", name)
	entry.Cluster = name
	checked, err := s.checkClient(ctx, actor, name, request)
	if err != nil {
		return authz.Checked{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	// The login's own name, since a stated one would hide whose password was tried.
	who := cmp.Or(checked.Principal, "a delegation token")
	if checked.Principal == "" && !checked.Stated && checked.Comparison.Principal != "" {
		who += " of " + checked.Comparison.Principal
	}
	entry.Detail = "checked a client as " + kafka.Visible(usertext.Shorten(who)) + " at " + usertext.Shorten(checked.Entry.Address) + " (" + checked.Protocol + "): "
	if failed, found := checked.Failure(); found {
		entry.Outcome, entry.Detail = store.OutcomeFailed, entry.Detail+"failed at "+failed.Reached.String()
	} else {
		entry.Detail += "connected"
	}
	return checked, service.Record(ctx, s.db, entry)
}

func (s *Service) checkClient(ctx context.Context, actor service.Actor, name string, request ClientRequest) (authz.Checked, error) {
	doors, clusterID, err := s.clusters.Doors(actor, name)
	if err != nil {
		return authz.Checked{}, err
	}
	resources, err := request.resources(actor, name)
	if err != nil {
		return authz.Checked{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	// Opening a key store can be slow too, so that counts as running.
	select {
	case s.checks.running <- struct{}{}:
		defer func() { <-s.checks.running }()
	default:
		return authz.Checked{}, service.Errorf(service.TooMany, "other checks are running; try again in a few seconds")
	}
	var settings conn.Settings
	var lent bool
	err = s.checks.open(actor.Name, func() (err error) {
		settings, lent, err = request.settings(actor, name, doors)
		return err
	})
	if err != nil {
		return authz.Checked{}, err
	}
	refund, wait := s.checks.failures.Charge(actor.Name, s.db.Now())
	if wait > 0 {
		return authz.Checked{}, service.Errorf(service.TooMany, "too many of your checks have failed; try again in %s", usertext.Count(int(wait/time.Second)+1, "second"))
	}
	checked := s.connect(ctx, actor, name, clusterID, settings, resources, request.Principal)
	if checked.LoggedIn() {
		refund()
	}
	checked.LentTrust = lent
	for _, job := range request.jobs() {
		if checked.Entry.Problem == "" {
			checked.Prospects = append(checked.Prospects, checked.Comparison.Prospect(job))
		}
	}
	return checked, nil
}

// connect reads the ACLs afresh, since they have often just been changed, but only for a client that gets in.
func (s *Service) connect(ctx context.Context, actor service.Actor, name, clusterID string, settings conn.Settings, resources []kafka.Authorized, stated string) authz.Checked {
	if clusterID == "" {
		clusterID = s.learnID(ctx, actor, name)
	}
	connecting, cancel := context.WithTimeout(ctx, clientPatience)
	defer cancel()
	checked := authz.Checked{ClientCheck: cluster.CheckClient(connecting, settings, clusterID, resources), Stated: stated != "", Unconfirmed: clusterID == ""}
	client := authz.Client{Principal: cmp.Or(stated, checked.Principal)}
	if checked.Entry.Problem != "" {
		checked.Comparison.Client = client
		return checked
	}
	client.Host, _ = authz.Host(checked.Entry.From) // It is a connection's own.
	index, unpredicted := s.predictor(ctx, actor, name)
	if client.Principal == "" {
		client.Principal = s.ownerOf(ctx, name, settings.Username)
	}
	switch {
	case index == nil:
	case checked.Unconfirmed:
		index, unpredicted = nil, "the console couldn't make sure that this is the same cluster; check again"
	case client.Principal == "":
		index, unpredicted = nil, "a token acts as its owner, and the console can't see who that is; check again with the owner stated as the principal"
	}
	checked.Comparison, checked.Unpredicted = authz.Compare(index, client, checked.Resources), unpredicted
	if !actor.Rights.On(grants.Viewer, name).Cover(grants.All) {
		checked.Comparison.HideSuperUsers()
	}
	return checked
}

// learnID is for a cluster that hasn't answered the console yet. It gives nothing if it still doesn't.
func (s *Service) learnID(ctx context.Context, actor service.Actor, name string) string {
	ctx, cancel := context.WithTimeout(ctx, idPatience)
	defer cancel()
	_, _ = s.clusters.Recent(ctx, name, kafka.Scope{}) // The read of the ACLs will say what is wrong.
	_, id, _ := s.clusters.Doors(actor, name)
	return id
}

// predictor gives the index, or else why there is none.
func (s *Service) predictor(ctx context.Context, actor service.Actor, name string) (*authz.Index, string) {
	l, err := s.load(ctx, actor, name, afresh)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, "the console couldn't read the ACLs in time"
	case err != nil:
		return nil, service.AsError(err).Message
	case l.State.ACLAccess == kafka.ACLsNoAuthorizer:
		return nil, "this cluster has no authorizer, so it has no ACLs and refuses nothing"
	}
	return l.Index, ""
}

// ownerOf is empty unless the console's login may describe the token. Kafka doesn't tell the token's holder.
func (s *Service) ownerOf(ctx context.Context, name, tokenID string) (owner string) {
	// The page says that the owner isn't known, whatever the reason.
	_ = s.clusters.Use(name, func(client *cluster.Client) error {
		tokens, err := client.DelegationTokens(ctx)
		if i := slices.IndexFunc(tokens.All, func(t kafka.DelegationToken) bool { return t.ID == tokenID }); i >= 0 {
			owner = tokens.All[i].Owner
		}
		return err
	})
	return owner
}
