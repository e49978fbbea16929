// Package clusters knows the configured clusters: who they are, how they are, and a recent
// read of each.
package clusters

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/store/config"
)

// Service is safe for concurrent use. No call to one cluster waits for another.
type Service struct {
	db      *store.Store
	members []*member

	// mu guards ids, and the health and recent read of each member. It is never held during a call.
	mu  sync.Mutex
	ids map[string]string
}

type member struct {
	config.Cluster
	client *cluster.Client

	status    kafka.Status
	problem   string
	checkedAt time.Time

	// reading lets one preview at a time refresh the recent read.
	reading chan struct{}
	recent  recentRead
}

// Open makes a client for each cluster. It contacts none of them.
func Open(ctx context.Context, db *store.Store, configured []config.Cluster) (*Service, error) {
	ids, err := db.ClusterIDs(ctx)
	if err != nil {
		return nil, err
	}
	s := &Service{db: db, ids: ids}
	for _, c := range configured {
		client, err := cluster.Open(c.Settings)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
		}
		s.members = append(s.members, &member{Cluster: c, client: client, status: kafka.NotChecked, reading: make(chan struct{}, 1)})
	}
	return s, nil
}

// Close ends every connection.
func (s *Service) Close() {
	for _, m := range s.members {
		m.client.Close()
	}
}

// Names lists the clusters in the order of the configuration.
func (s *Service) Names() []string {
	names := make([]string, len(s.members))
	for i, m := range s.members {
		names[i] = m.Name
	}
	return names
}

func (s *Service) member(name string) (*member, error) {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return s.members[i], nil
	}
	return nil, service.Errorf(service.NotFound, "there is no cluster named %s", usertext.Quote(name))
}

// Client is a cluster's client, for the apply function.
func (s *Service) Client(name string) (*cluster.Client, error) {
	m, err := s.member(name)
	if err != nil {
		return nil, err
	}
	return m.client, nil
}

// List describes the clusters as they were last seen, without contacting any.
func (s *Service) List(actor service.Actor) []kafka.Cluster {
	if actor.Require(store.Viewer) != nil {
		return nil
	}
	described := make([]kafka.Cluster, len(s.members))
	for i, m := range s.members {
		described[i] = s.describe(m)
	}
	return described
}

func (s *Service) describe(m *member) kafka.Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := kafka.Cluster{
		Name: m.Name, Servers: m.Settings.Servers, Protocol: m.Settings.Protocol(), Principal: m.Settings.Principal(),
		Ignored: m.Settings.Ignored, ID: s.ids[m.Name], Approvals: m.Approvals,
		Status: m.status, Problem: m.problem, CheckedAt: m.checkedAt,
	}
	for _, other := range s.members {
		if other != m && s.isCluster(other, c.ID) {
			c.Aliases, c.Approvals = append(c.Aliases, other.Name), max(c.Approvals, other.Approvals)
		}
	}
	return c
}

// isCluster reports whether a name stands for a cluster. One that has never answered is
// judged by its addresses, so that a wrong password doesn't lift its approvals. The caller holds mu.
func (s *Service) isCluster(m *member, clusterID string) bool {
	if id := s.ids[m.Name]; id != "" || clusterID == "" {
		return id != "" && id == clusterID
	}
	return slices.ContainsFunc(s.members, func(other *member) bool {
		return s.ids[other.Name] == clusterID &&
			slices.ContainsFunc(other.Settings.Servers, func(server string) bool { return slices.Contains(m.Settings.Servers, server) })
	})
}

// Aliases lists the other names of a cluster.
func (s *Service) Aliases(name string) []string {
	m, err := s.member(name)
	if err != nil {
		return nil
	}
	return s.describe(m).Aliases
}

// Approvals is how many a change needs: the most that its cluster asks for under any name.
func (s *Service) Approvals(name, clusterID string) int {
	needed := 0
	if _, err := s.member(name); err != nil {
		// A change to a cluster that has been removed must not turn approved.
		needed = 1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.members {
		if m.Name == name || s.isCluster(m, clusterID) {
			needed = max(needed, m.Approvals)
		}
	}
	return needed
}

// Overview is a cluster's page. State is nil if the cluster can't be read; its status then says why.
type Overview struct {
	Cluster kafka.Cluster
	State   *kafka.State
	// Owners maps topics to the specs that own them.
	Owners map[string][]string
}

// Overview contacts a cluster, unless that was done a moment ago.
func (s *Service) Overview(ctx context.Context, actor service.Actor, name string) (Overview, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return Overview{}, err
	}
	m, err := s.member(name)
	if err != nil {
		return Overview{}, err
	}
	var overview Overview
	overview.State, err = s.recent(ctx, m, kafka.Scope{ACLs: true}, 2*time.Second)
	if err == nil {
		overview.Owners, err = s.db.TopicOwners(ctx, overview.State.ClusterID)
	}
	overview.Cluster = s.describe(m)
	if service.Is(err, service.Unavailable) {
		return overview, nil
	}
	return overview, err
}
