package clusters

import (
	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// LoginsTo lists the console's ways into a cluster, under all its names. Workers have their own, which it doesn't know.
func (s *Service) LoginsTo(name, clusterID string) []kafka.OwnLogin {
	s.mu.Lock()
	defer s.mu.Unlock()
	var logins []kafka.OwnLogin
	for _, m := range s.members {
		if m.client == nil || m.Name != name && !s.isCluster(m, clusterID) {
			continue
		}
		for _, way := range append([]*member{m}, m.logins()...) {
			login := kafka.OwnLogin{Role: way.role, Principal: way.client.Principal(), ClientID: way.Settings.ClientID, Elsewhere: m.Name != name}
			if settings := way.Settings; settings.DelegationToken {
				login.TokenID = settings.Username
			} else {
				login.Scram = settings.Mechanism == conn.ScramSHA256 || settings.Mechanism == conn.ScramSHA512
			}
			logins = append(logins, login)
		}
	}
	return logins
}
