package clusters

import (
	"context"
	"errors"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/usertext"
)

// background is the reads that outlive the request that began them. The Service's mu guards it.
type background struct {
	ended   bool
	cancels map[*context.CancelFunc]bool
	running sync.WaitGroup
}

// beginBackground gives a context that ends with the Service, which waits for done. It gives nil after that.
func (s *Service) beginBackground() (ctx context.Context, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.background
	if b.ended {
		return nil, nil
	}
	if b.cancels == nil {
		b.cancels = map[*context.CancelFunc]bool{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestRead)
	b.cancels[&cancel] = true
	b.running.Add(1)
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(b.cancels, &cancel)
		b.running.Done()
	}
}

func (s *Service) endBackground() {
	s.mu.Lock()
	s.background.ended = true
	for cancel := range s.background.cancels {
		(*cancel)()
	}
	s.mu.Unlock()
	s.background.running.Wait()
}

// sighting is what tells whether a snapshot still belongs to a name.
type sighting struct {
	member *member
	id     string
	// disowned is set while its address answers as another cluster.
	disowned bool
	written  time.Time
	// registry is set only for a snapshot of that.
	registry *registryMember
}

func (s *Service) sighting(name string) (sighting, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.find(name)
	if m == nil {
		return sighting{}, service.Errorf(service.NotFound, noSuchCluster, usertext.Quote(name))
	}
	return sighting{m, s.ids[name], m.status == kafka.OtherCluster && m.answersAs != s.ids[name], m.written, nil}, nil
}

// readProven reads in the background, once the member's address has answered as its cluster. It gives that one's id, if it is known.
func (s *Service) readProven(m *member, read func(context.Context, *cluster.Client) error) (clusterID string, err error) {
	ctx, done := s.beginBackground()
	if ctx == nil {
		return "", service.Errorf(service.Unavailable, "the console is shutting down")
	}
	defer done()
	err = s.use(m.Name, func(current *member) error {
		if current != m {
			return service.Errorf(service.Unavailable, "cluster %s was edited while it was read; try again", m.Name)
		}
		state, err := m.client.Identify(ctx)
		if err := s.observe(ctx, m, state, err); err != nil {
			return err
		}
		return read(ctx, m.client)
	})
	if known := new(service.Error); err != nil && !errors.As(err, &known) {
		err = service.Errorf(service.Unavailable, "cluster %s can't be read: %v", m.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ids[m.Name], err
}

// UseToRead lends a cluster's client once its address has answered as that cluster. The caller has authorized it.
func (s *Service) UseToRead(ctx context.Context, name string, read func(*cluster.Client) error) error {
	return s.use(name, func(m *member) error {
		// A caller who gives up must not close the connections that others share.
		state, err := cluster.AsFacts(ctx, m.client, func(ctx context.Context, c *cluster.Client) (*kafka.State, error) { return c.Identify(ctx) })
		if ctx.Err() != nil {
			return service.Errorf(service.Unavailable, "cluster %s didn't answer in time", name)
		}
		if err := s.observe(ctx, m, state, err); err != nil {
			return err
		}
		return read(m.client)
	})
}
