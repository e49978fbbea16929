package accounts

import (
	"context"
	"errors"

	"kastellan/handlers/service"
	"kastellan/store"
)

// Anonymous is the actor for a caller with no token, whom the configuration lets act as a person.
func (s *Service) Anonymous(ctx context.Context, name, address string) (service.Actor, error) {
	person, err := s.db.Person(ctx, name)
	if errors.Is(err, store.ErrNotFound) || err == nil && person.Disabled {
		return service.Actor{}, service.Errorf(service.Unauthenticated, "the person whom anonymous_as names doesn't exist, or is disabled; send an API token")
	}
	if err != nil {
		return service.Actor{}, err
	}
	if err := mustNotHaveLapsed(person, s.db.Now()); err != nil {
		return service.Actor{}, err
	}
	rights, err := s.db.Rights(ctx, person.ID)
	return service.Actor{Person: person, Rights: rights, Via: service.ViaAnonymous, Address: address}, err
}
