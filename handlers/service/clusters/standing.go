package clusters

import (
	"context"

	"kastellan/kafka"
	"kastellan/kafka/impact"
)

// WaysIn lists the logins of all of a cluster's names.
func (s *Service) WaysIn(name, clusterID string) (logins []impact.Login) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.members {
		if m.client == nil || m.Name != name && !s.isCluster(m, clusterID) {
			continue
		}
		var its []impact.Login
		for _, way := range append([]*member{m}, m.logins()...) {
			its = append(its, impact.Login{Cluster: m.Name, Role: way.role, Principal: way.client.Principal()})
		}
		if m.Name == name {
			logins = append(its, logins...)
		} else {
			logins = append(logins, its...)
		}
	}
	return logins
}

// Standing asks a broker what one of them may do to some resources. It tells nothing if that can't be asked.
func (s *Service) Standing(ctx context.Context, login impact.Login, clusterID string, resources []kafka.Authorized) (standing kafka.Standing) {
	_ = s.use(login.Cluster, func(m *member) error {
		for _, way := range append([]*member{m}, m.logins()...) {
			if way.role == login.Role {
				standing = way.client.Standing(ctx, clusterID, resources)
			}
		}
		return nil
	})
	return standing
}
