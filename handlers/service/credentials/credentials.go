// Package credentials lists a cluster's SCRAM users and delegation tokens, and changes them through review.
package credentials

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// DefaultHold is how long a new secret waits in memory for the person who applied its change.
const DefaultHold = 15 * time.Minute

// Service is safe for concurrent use.
type Service struct {
	db       *store.Store
	clusters *clusters.Service
	changes  *changes.Service
	patience apply.Patience
	hold     time.Duration

	mu sync.Mutex
	// held has the secrets that nobody has collected yet, by change.
	held map[int64]heldSecret
}

// New makes the service, and hands its forms to changes.
func New(db *store.Store, clusters *clusters.Service, reviews *changes.Service, patience apply.Patience, hold time.Duration) *Service {
	s := &Service{db: db, clusters: clusters, changes: reviews, patience: patience, hold: hold, held: map[int64]heldSecret{}}
	f := form{s}
	reviews.AddForms(map[plan.Form]changes.Form{plan.CreationForm: f, plan.RotationForm: f, plan.DeletionForm: f, plan.RenewalForm: f, plan.ExpiryForm: f})
	return s
}

func (s *Service) require(actor service.Actor, role grants.Role, name string) error {
	if err := s.clusters.Require(actor, name); err != nil || actor.Rights.On(role, name).Cover(grants.All) {
		return err
	}
	return service.Errorf(service.Forbidden, "SCRAM users and delegation tokens belong to no prefix, so this takes the %s role on all of %s", role, name)
}

// ask lends the client for a listing. It is no part of the shared read, so that no other page waits for it, or fails with it.
func ask[T any](ctx context.Context, s *Service, name string, list func(*cluster.Client, context.Context) (T, error)) (listed T, err error) {
	err = s.clusters.Use(name, func(client *cluster.Client) (err error) {
		if listed, err = list(client, ctx); err != nil {
			return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", name, err)
		}
		return nil
	})
	return listed, err
}

// Listing is what the lists of both kinds have.
type Listing struct {
	// Console is the principal of the console's login, and Logins are all that it has for the cluster.
	Console string
	Logins  []kafka.OwnLogin
	// Open are the changes of this kind that wait to be applied.
	Open       []store.Change
	MayPropose bool
}

func (s *Service) listing(ctx context.Context, actor service.Actor, name string, kind plan.Kind, scope kafka.Scope) (Listing, *kafka.State, error) {
	if err := s.require(actor, grants.Viewer, name); err != nil {
		return Listing{}, nil, err
	}
	state, err := s.clusters.Recent(ctx, name, scope)
	if err != nil {
		return Listing{}, nil, err
	}
	open, err := s.changes.List(ctx, actor, store.ChangeFilter{ClusterID: state.ClusterID, States: []store.State{store.StateOpen, store.StateApplying}})
	return Listing{
		Console: state.Principal, Logins: s.clusters.LoginsTo(name, state.ClusterID), MayPropose: s.require(actor, grants.Editor, name) == nil,
		Open: slices.DeleteFunc(open, func(change store.Change) bool { return change.Request.Kind != kind || change.Blocked }),
	}, state, err
}

// Users are a cluster's SCRAM users.
type Users struct {
	kafka.ScramUsers
	Listing
	// Last has, by user, the console's last change to it, where the actor may see that.
	Last map[string]store.Change
}

// Users lists them afresh.
func (s *Service) Users(ctx context.Context, actor service.Actor, name string) (Users, error) {
	listing, state, err := s.listing(ctx, actor, name, plan.KindScramUser, kafka.Scope{})
	if err != nil {
		return Users{}, err
	}
	users := Users{Listing: listing, Last: map[string]store.Change{}}
	if users.ScramUsers, err = ask(ctx, s, name, (*cluster.Client).ScramUsers); err != nil {
		return Users{}, err
	}
	written, err := s.db.LastWrites(ctx, state.ClusterID, plan.KindScramUser, "")
	for _, change := range written {
		seen, seenErr := s.db.Sees(ctx, actor.Rights, change)
		// A user that is there after its deletion was made again by somebody else.
		if deleted := change.Request.Form == plan.DeletionForm && change.State == store.StateApplied; seen && !deleted {
			users.Last[change.Request.Name] = change
		}
		err = errors.Join(err, seenErr)
	}
	return users, err
}

// Tokens are a cluster's delegation tokens.
type Tokens struct {
	kafka.DelegationTokens
	Listing
	// Whole is set if the console's login is known to see every token.
	Whole bool
}

// Tokens lists them afresh.
func (s *Service) Tokens(ctx context.Context, actor service.Actor, name string) (Tokens, error) {
	listing, state, err := s.listing(ctx, actor, name, plan.KindToken, kafka.Scope{ACLs: true})
	if err != nil {
		return Tokens{}, err
	}
	listed, err := ask(ctx, s, name, (*cluster.Client).DelegationTokens)
	return Tokens{DelegationTokens: listed, Listing: listing, Whole: plan.SeesEveryToken(s.clusters.WithSettings(name, state))}, err
}

// Holdings are the credentials that log in as one principal.
type Holdings struct {
	User   kafka.ScramUser
	Tokens []kafka.DelegationToken
	// NoUsers and NoTokens say why that kind isn't known.
	NoUsers, NoTokens kafka.Obstacle
}

// Of finds a principal's credentials, for a page that has read the cluster already.
func (s *Service) Of(ctx context.Context, actor service.Actor, name, principal string) (Holdings, error) {
	if err := s.require(actor, grants.Viewer, name); err != nil {
		return Holdings{}, err
	}
	var holdings Holdings
	var group sync.WaitGroup
	group.Go(func() {
		users, err := ask(ctx, s, name, (*cluster.Client).ScramUsers)
		if i := slices.IndexFunc(users.All, func(u kafka.ScramUser) bool { return kafka.UserPrincipal(u.Name) == principal }); i >= 0 {
			holdings.User = users.All[i]
		}
		holdings.NoUsers = obstacleOf(users.Obstacle, err)
	})
	group.Go(func() {
		tokens, err := ask(ctx, s, name, (*cluster.Client).DelegationTokens)
		holdings.Tokens, holdings.NoTokens = tokens.OwnedBy(principal), obstacleOf(tokens.Obstacle, err)
	})
	group.Wait()
	return holdings, nil
}

// obstacleOf is for a listing that the rest can do without. As with one that is forbidden, what it would have listed may exist.
func obstacleOf(obstacle kafka.Obstacle, err error) kafka.Obstacle {
	if err != nil {
		return kafka.Obstacle{Forbidden: true, Message: err.Error()}
	}
	return obstacle
}
