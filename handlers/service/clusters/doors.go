package clusters

import (
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka/conn"
)

// Doors are the addresses of a cluster under the names that the actor may see, the one asked about first, each
// with its read and write logins. The id is empty if the cluster has never answered.
func (s *Service) Doors(actor service.Actor, name string) (doors []conn.Door, clusterID string, err error) {
	if err := s.Require(actor, name); err != nil {
		return nil, "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	add := func(door conn.Door) {
		same := func(d conn.Door) bool {
			return slices.Equal(d.Servers, door.Servers) && d.Protocol() == door.Protocol()
		}
		if len(door.Servers) > 0 && !slices.ContainsFunc(doors, same) {
			doors = append(doors, door)
		}
	}
	for _, alias := range append([]string{name}, s.namesOf(s.ids[name], name)...) {
		if m := s.find(alias); m != nil && actor.Rights.Sees(alias) {
			add(m.Settings.Door(alias))
			for _, login := range m.logins() {
				add(login.Settings.Door(alias + ", " + string(login.role) + " login"))
			}
		}
	}
	if len(doors) == 0 {
		return nil, "", service.Errorf(service.Unavailable, "the console has no address of cluster %s, since its settings can't be read; an admin can give them again", name)
	}
	return doors, s.ids[name], nil
}
