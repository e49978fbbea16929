// Package clusters knows the clusters of the configuration file and of the browser: who they
// are, how they are, and a recent read of each.
package clusters

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/policy"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

// Service is safe for concurrent use. No call to one cluster waits for another.
type Service struct {
	db  *store.Store
	box *secret.Box
	// emergency is the configuration's choice for the clusters that it doesn't list.
	emergency bool
	// throttle is likewise for those that have none of their own, or nil.
	throttle *int64
	retiring sync.WaitGroup
	shared   []policy.Shared
	// access is for the clusters' own pages, and is read only when one is opened.
	access *Snapshots[kafka.State]
	// exporting has exports written one at a time, since each is parsed again. It is never held during a call.
	exporting sync.Mutex

	// editing keeps what is stored and what is in memory in step. It is never held during a call.
	editing sync.Mutex
	// mu guards all below it, and what changes of each member.
	mu      sync.Mutex
	members []*member
	ids     map[string]string
	former  []store.FormerName
	// registries has the names that have a Schema Registry.
	registries map[string]*registryMember

	background background
}

// member is a name with one set of settings. An edit of those makes a new member.
type member struct {
	config.Cluster
	inFile bool
	stored store.Cluster
	// client is nil if the login can't be decrypted. users keeps it open after an edit, until its calls have ended.
	client *cluster.Client
	users  sync.WaitGroup
	// reader and writer are the logins of streams, where a cluster of the file has them. Each has a role, and the cluster as its owner.
	reader, writer *member
	role           kafka.LoginRole
	owner          *member

	status    kafka.Status
	problem   string
	answersAs string
	checkedAt time.Time
	probing   bool

	// reading lets one preview at a time refresh the recent read.
	reading chan struct{}
	recent  recentRead
	// written is when the console last wrote to the cluster.
	written       time.Time
	editionsAsked int
}

func newMember(c config.Cluster) (*member, error) {
	client, err := cluster.Open(c.Settings)
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	return &member{Cluster: c, client: client, status: kafka.NotChecked, reading: make(chan struct{}, 1)}, nil
}

// Open makes a client for each cluster. It contacts none of them.
func Open(ctx context.Context, db *store.Store, box *secret.Box, configuration config.Config) (*Service, error) {
	s := &Service{db: db, box: box, emergency: configuration.Emergency, shared: configuration.Policies, throttle: configuration.Throttle}
	s.registries = registriesOf(configuration.Clusters)
	s.access = NewSnapshots(s, probeEvery, s.readAccess)
	for _, c := range configuration.Clusters {
		m, err := newMember(c)
		if err != nil {
			s.Close()
			return nil, err
		}
		m.inFile = true
		s.members = append(s.members, m)
		if err := m.openLogins(); err != nil {
			s.Close()
			return nil, err
		}
	}
	if err := s.reload(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// reload brings the members in line with the database. The file wins where both have a name.
// The caller holds editing.
func (s *Service) reload(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	stored, storedErr := s.db.Clusters(ctx)
	former, formerErr := s.db.FormerNames(ctx)
	registries, registriesErr := s.db.Registries(ctx)
	ids, err := s.db.ClusterIDs(ctx)
	if err := errors.Join(storedErr, formerErr, registriesErr, err); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	members := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return !m.inFile })
	for _, row := range stored {
		m := s.find(row.Name)
		if m != nil && m.inFile {
			continue
		}
		if m == nil || m.stored.Properties != row.Properties || !bytes.Equal(m.stored.Secrets, row.Secrets) {
			if m, err = s.restore(row); err != nil {
				return err
			}
		}
		m.stored, m.Approvals, m.Authorizer = row, row.Approvals, storedAuthorizer(row)
		members = append(members, m)
	}
	for _, m := range s.members {
		if !slices.Contains(members, m) && m.client != nil {
			s.retiring.Go(func() {
				m.users.Wait()
				m.client.Close()
			})
		}
	}
	s.members, s.ids, s.former = members, ids, former
	s.reloadRegistries(registries)
	return nil
}

func sealedFor(name string) string {
	return "cluster " + name
}

// restore makes a member of a stored cluster. One that can't be read is listed with why, so that
// a lost key doesn't keep the console from starting.
func (s *Service) restore(row store.Cluster) (*member, error) {
	c := config.Cluster{Name: row.Name, Emergency: s.emergency}
	var secrets map[string]string
	var err error
	if len(row.Secrets) > 0 {
		var plain []byte
		if plain, err = s.box.Unseal(sealedFor(row.Name), row.Secrets); err != nil || json.Unmarshal(plain, &secrets) != nil {
			err = errors.New("its login can't be decrypted, since " + secret.FileName + " is not the key that it was saved with")
		}
	}
	if err == nil {
		c.Settings, err = conn.Restore(row.Properties, secrets)
	}
	if err != nil {
		return &member{Cluster: c, status: kafka.NoLogin, problem: err.Error(), reading: make(chan struct{}, 1)}, nil //nolint:nilerr // The status says it.
	}
	return newMember(c)
}

// Close ends every connection.
func (s *Service) Close() {
	s.endBackground()
	for _, m := range s.all() {
		if m.client != nil {
			m.client.Close()
		}
		for _, login := range m.logins() {
			login.client.Close()
		}
	}
	s.closeRegistries()
	s.retiring.Wait()
}

func (s *Service) all() []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members
}

// Names lists the clusters of the file in its order, and then those that were added.
func (s *Service) Names() []string {
	var names []string
	for _, m := range s.all() {
		names = append(names, m.Name)
	}
	return names
}

// NamesFor lists the clusters that the actor has a grant on.
func (s *Service) NamesFor(actor service.Actor) []string {
	return slices.DeleteFunc(s.Names(), func(name string) bool { return !actor.Rights.Sees(name) })
}

// find gives nil for an unknown name. The caller holds mu.
func (s *Service) find(name string) *member {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return s.members[i]
	}
	return nil
}

const noSuchCluster = "there is no cluster named %s"

// Require refuses a name that is unknown, or that the actor has no grant on, in the same words.
func (s *Service) Require(actor service.Actor, name string) error {
	switch {
	case !slices.Contains(s.Names(), name):
		return service.Errorf(service.NotFound, noSuchCluster, usertext.Quote(name))
	case !actor.Rights.Sees(name):
		return service.Hide(noSuchCluster, usertext.Quote(name))
	}
	return nil
}

// use lends a member whose client stays open until work returns.
func (s *Service) use(name string, work func(*member) error) error {
	s.mu.Lock()
	m := s.find(name)
	if m != nil {
		m.users.Add(1)
		defer m.users.Done()
	}
	s.mu.Unlock()
	switch {
	case m == nil:
		return service.Errorf(service.NotFound, noSuchCluster, usertext.Quote(name))
	case m.client == nil:
		return service.Errorf(service.Unavailable, "cluster %s can't be read: %s", name, m.problem)
	}
	return work(m)
}

// Use lends a cluster's client, for the apply function. The caller has authorized it.
func (s *Service) Use(name string, work func(*cluster.Client) error) error {
	return s.use(name, func(m *member) error { return work(m.client) })
}

// UseToWrite first makes sure that this very client leads to the cluster with this id, since
// an admin may have edited the address after the plan was checked.
func (s *Service) UseToWrite(ctx context.Context, name, clusterID string, work func(*cluster.Client) error) error {
	return s.use(name, func(m *member) error { return s.useProven(ctx, m, clusterID, work) })
}

func (s *Service) useProven(ctx context.Context, m *member, clusterID string, work func(*cluster.Client) error) error {
	state, err := m.client.Probe(ctx)
	if err := s.observe(ctx, m, state, err); err != nil {
		return err
	}
	if state.ClusterID != clusterID {
		return service.Errorf(service.Unavailable, "%s is now cluster %s, not %s", m.Name, state.ClusterID, clusterID)
	}
	if err := mustBeLive(m.Name, clusterID); err != nil {
		return err
	}
	return work(m.client)
}
