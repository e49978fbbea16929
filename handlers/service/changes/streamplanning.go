package changes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// streamInput contacts a source only if that has never answered, to learn its id.
func (s *Service) streamInput(ctx context.Context, request planRequest, desired spec.Desired, clusterID string) (plan.StreamInput, error) {
	input, existingErr := StreamsAround(ctx, s.db.Reader, clusterID)
	known, err := s.db.ClusterIDs(ctx)
	input.Cluster, input.IDs = request.cluster, map[string]string{}
	for _, name := range s.clusters.Names() {
		if !slices.ContainsFunc(desired.Streams, func(stream spec.Stream) bool { return stream.Source == name && !stream.Disabled }) {
			continue
		}
		if input.IDs[name] = known[name]; known[name] == "" && request.reader.Rights.Sees(name) {
			// Why it can't be read is told by the forecast.
			if state, err := request.read(ctx, name, kafka.Scope{}); err == nil {
				input.IDs[name] = state.ClusterID
			}
		}
	}
	if err := errors.Join(existingErr, err); err != nil {
		return input, err
	}
	input.Stranded, err = s.stranded(ctx, request.spec, input.Existing)
	// One that is made afresh under such a name runs.
	maps.DeleteFunc(input.CutOver, func(name string, _ bool) bool { return input.Stranded[name] })
	return input, err
}

// stranded picks a spec's streams whose destination was removed, or replaced by another cluster.
func (s *Service) stranded(ctx context.Context, specName string, streams []kafka.Stream) (map[string]bool, error) {
	stranded := map[string]bool{}
	for _, stream := range streams {
		if s.clusters.NameOf(stream.DestinationID, "") != "" {
			continue
		}
		owner, err := s.db.StreamOwner(ctx, store.Stream{Stream: stream})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		stranded[stream.Name] = err == nil && owner == specName
	}
	return stranded, nil
}

// topicsHad names the topics that a step's stream has a record of.
func topicsHad(ctx context.Context, r store.Reader, step plan.Step) (map[string]bool, error) {
	had := map[string]bool{}
	if step.Afresh() {
		return had, nil
	}
	stream, err := r.Stream(ctx, step.Name)
	if err != nil {
		return nil, err
	}
	topics, err := r.StreamTopics(ctx, stream.ID)
	for _, topic := range topics {
		had[topic.Topic] = true
	}
	return had, err
}

// forecasts reads both sides of each stream that a plan makes or widens. It also names those that take over a group.
func (s *Service) forecasts(ctx context.Context, request planRequest, input plan.Input, p *plan.Plan) (kafka.Findings, []string) {
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(step plan.Step) bool { return !step.Widens() })
	findings, takers := make([]kafka.Findings, len(steps)), make([]string, len(steps))
	// A source that is down is waited for once, however many streams it has.
	listings := map[string]func() (*kafka.State, error){}
	var group errgroup.Group
	group.SetLimit(4)
	for i, step := range steps {
		source := step.Stream.Source
		if !request.reader.Rights.SeesSource(*step.Stream) {
			findings[i].Add(kafka.Warning, kafka.Position{}, "stream %s was not checked, since your grants don't cover what it reads on %s", step.Name, kafka.Visible(source))
			continue
		}
		if listings[source] == nil {
			listings[source] = sync.OnceValues(func() (*kafka.State, error) { return s.listSource(ctx, request, source) })
		}
		list := listings[source]
		group.Go(func() error {
			read, err := s.readStream(ctx, request, step, list, input.State)
			if err != nil {
				read = plan.StreamRead{Problem: err.Error()}
			}
			findings[i] = plan.Forecast(input, p, step, read)
			if step.TakesOver(read.Group) {
				takers[i] = step.Name
			}
			return nil
		})
	}
	_ = group.Wait() // Each failure is a finding.
	return slices.Concat(findings...), slices.DeleteFunc(takers, func(name string) bool { return name == "" })
}

func (s *Service) listSource(ctx context.Context, request planRequest, name string) (*kafka.State, error) {
	if known := s.clusters.Names(); !slices.Contains(known, name) {
		return nil, errors.New(service.NoSuchCluster(name, known))
	}
	return request.readSource(ctx, name, kafka.Scope{})
}

func (s *Service) readStream(ctx context.Context, request planRequest, step plan.Step, list func() (*kafka.State, error), destination *kafka.State) (plan.StreamRead, error) {
	var read plan.StreamRead
	stream := *step.Stream
	listing, err := list()
	if err != nil {
		return read, err
	}
	if listing.ClusterID != stream.SourceID {
		return read, errors.New("it was identified only just now; plan again")
	}
	if read.Had, err = topicsHad(ctx, s.db.Reader, step); err != nil {
		return read, err
	}
	read.Topics = step.Joining(listing, read.Had)
	onSource, onDestination := plan.CopyScopes(stream, read.Topics, destination)
	var errs [3]error
	read.Source, errs[0] = request.readSource(ctx, stream.Source, onSource)
	read.Destination, errs[1] = request.read(ctx, stream.Destination, onDestination)
	errs[2] = s.clusters.Sources().Use(stream.Source, func(client *cluster.Client) (err error) {
		read.Group, err = client.Group(ctx, stream.GroupID)
		return err
	})
	if err := errors.Join(errs[:]...); err != nil {
		return read, err
	}
	read.Judge = s.clusters.CopyJudge(ctx, stream, read.Destination)
	if err := s.measure(ctx, stream, &read); err != nil {
		read.Unmeasured = err.Error()
	}
	return read, nil
}

func (s *Service) measure(ctx context.Context, stream kafka.Stream, read *plan.StreamRead) error {
	copies := make([]string, len(read.Topics))
	for i, topic := range read.Topics {
		copies[i] = stream.CopyOf(topic)
	}
	return errors.Join(s.clusters.Sources().Use(stream.Source, func(client *cluster.Client) (err error) {
		topics := present(read.Source, read.Topics)
		read.Sizes = client.Sizes(ctx, topics)
		read.Ranges, err = client.Offsets(ctx, topics)
		return err
	}), s.clusters.Use(stream.Destination, func(client *cluster.Client) (err error) {
		read.Held, err = client.Offsets(ctx, present(read.Destination, copies))
		return err
	}))
}

// present picks the topics of these names that a cluster lists.
func present(state *kafka.State, names []string) []kafka.Topic {
	var topics []kafka.Topic
	for _, name := range names {
		if topic, listed := state.Topics[name]; listed {
			topics = append(topics, topic)
		}
	}
	return topics
}
