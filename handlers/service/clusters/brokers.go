package clusters

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/datastream"
)

// brokersFor is how long a list of a cluster's brokers is reused.
const brokersFor = 5 * time.Second

// Connection has the bootstrap servers with which a stream reads or writes a cluster. The caller has authorized it.
func (s *Service) Connection(name string, role kafka.LoginRole) datastream.Connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.find(name)
	if m == nil || m.client == nil {
		return datastream.Connection{Brokers: []string{name + ".invalid:9092"}}
	}
	for _, login := range m.logins() {
		if login.role == role {
			m = login
		}
	}
	return datastream.Connection{Secure: strings.HasSuffix(m.Settings.Protocol(), "SSL"), Brokers: m.Settings.Servers}
}

// Foreign keeps those of some addresses that are not a cluster's: neither a bootstrap server nor an advertised broker, for any of
// its logins or of its names that the actor may know of. It compares texts, and never resolves or dials one of the addresses.
// If some are left and the advertised brokers couldn't be read, unread says why.
func (s *Service) Foreign(ctx context.Context, actor service.Actor, name string, addresses []string) (foreign []string, unread error) {
	foreign = slices.Clone(addresses)
	strike := func(known string) {
		key := datastream.BrokerKey(known)
		foreign = slices.DeleteFunc(foreign, func(address string) bool { return datastream.BrokerKey(address) == key })
	}
	names := append([]string{name}, slices.DeleteFunc(s.Aliases(name), func(alias string) bool { return !actor.Rights.Sees(alias) })...)
	each := func(visit func(*member) error) {
		for _, name := range names {
			err := s.use(name, func(m *member) (err error) {
				for _, login := range append([]*member{m}, m.logins()...) {
					if len(foreign) > 0 {
						err = cmp.Or(err, visit(login))
					}
				}
				return err
			})
			unread = cmp.Or(unread, err)
		}
	}
	each(func(m *member) error {
		for _, server := range m.Settings.Servers {
			strike(server)
		}
		return nil
	})
	each(func(m *member) error {
		state, err := s.refresh(ctx, m, kafka.Scope{}, brokersFor)
		if err != nil {
			return err
		}
		for _, broker := range state.Brokers {
			strike(broker.Address)
		}
		return nil
	})
	if len(foreign) == 0 {
		return nil, nil
	}
	return foreign, unread
}
