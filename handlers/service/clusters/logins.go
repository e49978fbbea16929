package clusters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/store/config"
)

func (m *member) openLogins() (err error) {
	if m.reader, err = m.openLogin(kafka.ReadLogin, m.Read); err == nil {
		m.writer, err = m.openLogin(kafka.WriteLogin, m.Write)
	}
	return err
}

func (m *member) openLogin(role kafka.LoginRole, settings *conn.Settings) (login *member, err error) {
	if settings == nil {
		return login, nil
	}
	if login, err = newMember(config.Cluster{Name: m.Name, Settings: *settings}); err != nil {
		return nil, fmt.Errorf("the %s login of %w", role, err)
	}
	login.role, login.owner = role, m
	return login, nil
}

// logins lists those that the cluster has besides the console's own.
func (m *member) logins() []*member {
	return slices.DeleteFunc([]*member{m.reader, m.writer}, func(login *member) bool { return login == nil })
}

// source is the login that reads the cluster for a stream.
func (m *member) source() *member {
	return cmp.Or(m.reader, m)
}

// probeLogins checks those of a cluster's logins that weren't checked within maxAge. Their statuses say how it went.
func (s *Service) probeLogins(ctx context.Context, name string, maxAge time.Duration) {
	var probes sync.WaitGroup
	defer probes.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.find(name); m != nil {
		for _, login := range m.logins() {
			if time.Since(login.checkedAt) >= maxAge {
				probes.Go(func() { _ = s.probe(ctx, login) })
			}
		}
	}
}

// observeLogin is observe for a read or write login. Only the console's own login says which cluster a name
// stands for, and the others must agree with it.
func (s *Service) observeLogin(ctx context.Context, login *member, state *kafka.State, err error) error {
	var id string
	if err == nil {
		if id, err = s.idOf(ctx, login.owner); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	login.checkedAt = time.Now()
	switch {
	case err != nil:
		login.status, login.problem = statusOf(nil, err), err.Error()
	case state.ClusterID != id:
		login.status, login.problem = kafka.OtherCluster, "it leads to cluster "+state.ClusterID+", not "+id
		login.answersAs, login.recent = state.ClusterID, recentRead{}
	default:
		// It needs no right on the cluster itself, so it is never NotAuthorized.
		login.status, login.problem, login.answersAs = kafka.Connected, "", ""
		return nil
	}
	return login.failure()
}

// idOf contacts the cluster if it has never answered.
func (s *Service) idOf(ctx context.Context, m *member) (string, error) {
	s.mu.Lock()
	id := s.ids[m.Name]
	s.mu.Unlock()
	if id != "" {
		return id, nil
	}
	state, err := m.client.Probe(ctx)
	if err := s.observe(ctx, m, state, err); err != nil {
		return "", err
	}
	return state.ClusterID, nil
}

// leadsAstray reports whether a login last answered as another cluster than this one. The caller holds mu.
func (m *member) leadsAstray(clusterID string) bool {
	return m.answersAs != "" && m.answersAs != clusterID
}

// failure is for a caller who holds mu.
func (m *member) failure() error {
	return service.Errorf(service.Unavailable, "the %s login of cluster %s can't be used: %s", m.role, m.Name, m.problem)
}

// describeLogin is for a caller who holds mu.
func (m *member) describeLogin(clusterID string) kafka.Login {
	login := kafka.Login{
		Role: m.role, Servers: m.Settings.Servers, Protocol: m.Settings.Protocol(), Principal: m.Settings.Principal(), Ignored: m.Settings.Ignored,
		Status: m.status, Problem: m.problem,
	}
	if m.status == kafka.OtherCluster && !m.leadsAstray(clusterID) {
		// An admin has just confirmed that id.
		login.Status, login.Problem = kafka.NotChecked, ""
	}
	return login
}
