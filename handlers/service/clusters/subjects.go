package clusters

import (
	"context"

	"kastellan/kafka"
	"kastellan/kafka/registry"
	"kastellan/kafka/spec"
)

// WithSubjects is a state with some subjects, read afresh from the cluster's registry. With no names, no registry is contacted.
func (s *Service) WithSubjects(ctx context.Context, name string, state *kafka.State, subjects []string) *kafka.State {
	if len(subjects) == 0 {
		return state
	}
	return s.withRegistry(name, state, func(client *registry.Client) kafka.SubjectStates { return client.States(ctx, subjects) })
}

// WithTrials is WithSubjects for what a spec declares, with the registry's word on each schema.
func (s *Service) WithTrials(ctx context.Context, name string, state *kafka.State, desired spec.Desired) *kafka.State {
	if len(desired.Schemas) == 0 {
		return state
	}
	return s.withRegistry(name, state, func(client *registry.Client) kafka.SubjectStates { return client.Trials(ctx, desired) })
}

func (s *Service) withRegistry(name string, state *kafka.State, read func(*registry.Client) kafka.SubjectStates) *kafka.State {
	if !s.HasRegistry(name) {
		return state
	}
	with := *state
	if err := s.UseRegistry(name, func(client *registry.Client) error {
		with.Subjects = read(client)
		return nil
	}); err != nil {
		with.Subjects.Problem = err.Error()
	}
	return &with
}
