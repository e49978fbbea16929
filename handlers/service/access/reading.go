package access

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/cluster"
	"kastellan/kafka/whocan"
)

// Inquiry is one operation or a job.
type Inquiry = whocan.Inquiry

// Parse runs one of whocan's parsers, and makes its mistake an Invalid error about that field.
func Parse[T any](parse func(url.Values) (T, error), values url.Values) (T, error) {
	parsed, err := parse(values)
	if mistake, found := errors.AsType[*whocan.Mistake](err); found {
		err = service.BadField(mistake.Field, "%s", mistake.Message)
	}
	return parsed, err
}

// Ask reads the cluster afresh. It takes grants on all the names in the inquiry.
func (s *Service) Ask(ctx context.Context, actor service.Actor, cluster string, inquiry Inquiry) (whocan.Reply, error) {
	l, err := s.loadFor(ctx, actor, cluster, inquiry, afresh)
	if err != nil {
		return whocan.Reply{}, err
	}
	return l.Answer(inquiry), nil
}

// Hints suggests names that contain a text, and things to ask.
func (s *Service) Hints(ctx context.Context, actor service.Actor, cluster, text string) (whocan.Hints, error) {
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Hints{}, err
	}
	return l.Hints(text), nil
}

// Search lists a page of bindings, with their owners.
func (s *Service) Search(ctx context.Context, actor service.Actor, cluster string, filter whocan.Filter, page int) (whocan.Found, error) {
	return s.search(ctx, actor, cluster, func(l *loaded) whocan.Found { return l.Search(filter, page) })
}

// SearchWindow is Search for a window.
func (s *Service) SearchWindow(ctx context.Context, actor service.Actor, cluster string, filter whocan.Filter, window whocan.Window) (whocan.Found, error) {
	return s.search(ctx, actor, cluster, func(l *loaded) whocan.Found { return l.SearchWindow(filter, window) })
}

func (s *Service) search(ctx context.Context, actor service.Actor, cluster string, find func(*loaded) whocan.Found) (whocan.Found, error) {
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Found{}, err
	}
	found := find(l)
	bindings := make([]*whocan.Binding, len(found.Bindings.Items))
	for i := range bindings {
		bindings[i] = &found.Bindings.Items[i]
	}
	return found, s.addOwners(ctx, l, bindings)
}

// Principals lists a page of those whose name contains a text.
func (s *Service) Principals(ctx context.Context, actor service.Actor, cluster, text string, page int) (whocan.Roster, error) {
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Roster{}, err
	}
	return l.Principals(text, page), nil
}

// PrincipalsWindow is Principals for a window.
func (s *Service) PrincipalsWindow(ctx context.Context, actor service.Actor, cluster, text string, window whocan.Window) (whocan.Roster, error) {
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Roster{}, err
	}
	return l.PrincipalsWindow(text, window), nil
}

// Principal says all that one can do.
func (s *Service) Principal(ctx context.Context, actor service.Actor, cluster, name string, narrowing whocan.Narrowing, patternPage, topicPage int) (whocan.Portrait, error) {
	if err := authz.Principal(name); err != nil {
		return whocan.Portrait{}, service.BadField("name", "%v", err)
	}
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Portrait{}, err
	}
	return l.Principal(name, narrowing, patternPage, topicPage), nil
}

// Resource says who can do what to one. It takes a grant on its name.
func (s *Service) Resource(ctx context.Context, actor service.Actor, cluster string, r kafka.Resource, narrowing whocan.Narrowing, page int) (whocan.Company, error) {
	if err := s.mayAskAbout(ctx, actor, cluster, r); err != nil {
		return whocan.Company{}, err
	}
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Company{}, err
	}
	return l.Resource(r, narrowing, page), nil
}

// Hygiene lists a page of each kind of flaw, with the owners.
func (s *Service) Hygiene(ctx context.Context, actor service.Actor, cluster, text string, page func(authz.FlawKind) int) (whocan.Checkup, error) {
	l, err := s.loadList(ctx, actor, cluster)
	if err != nil {
		return whocan.Checkup{}, err
	}
	examination, err := s.examine(ctx, l)
	if err != nil {
		return whocan.Checkup{}, err
	}
	checkup := examination.Checkup(text, page)
	var bindings []*whocan.Binding
	for _, group := range checkup.Groups {
		for i := range group.Items {
			bindings = append(bindings, &group.Items[i].Binding)
		}
	}
	return checkup, s.addOwners(ctx, l, bindings)
}

// examined is all that an examination depends on, but for the cluster's groups.
type examined struct {
	state             *kafka.State
	index             *authz.Index
	cluster, prefixes string
}

func (e examined) replaces(older examined) bool {
	return e.cluster == older.cluster && e.state != older.state
}

func (s *Service) examine(ctx context.Context, l *loaded) (whocan.Examination, error) {
	key := examined{l.State, l.Index, l.cluster, fmt.Sprintf("%q", l.Basis().Prefixes)}
	return s.examinations.Get(ctx, key, func() (whocan.Examination, bool, error) {
		survey, err := s.survey(ctx, l)
		if err != nil {
			return whocan.Examination{}, false, err
		}
		return l.Examine(survey), clusters.IsLarge(l.State) && survey.GroupsProblem == "", nil
	})
}

// survey leaves unknown what the cluster doesn't answer. A login that lists ACLs may describe the cluster, and so is told of all groups.
func (s *Service) survey(ctx context.Context, l *loaded) (survey whocan.Survey, err error) {
	if len(l.State.ACLs) == 0 {
		return survey, nil
	}
	err = s.clusters.Use(l.cluster, func(client *cluster.Client) error {
		var err error
		if survey.Absent, err = client.AbsentTopics(ctx, l.Probes()); err != nil {
			return service.Errorf(service.Unavailable, "cluster %s can't be read: %v", l.cluster, err)
		}
		if survey.Groups, err = client.GroupNames(ctx); err != nil {
			survey.GroupsProblem = err.Error()
		}
		return nil
	})
	return survey, err
}

func (s *Service) addOwners(ctx context.Context, l *loaded, bindings []*whocan.Binding) error {
	keys := make([]string, len(bindings))
	for i, binding := range bindings {
		keys[i] = binding.Key()
	}
	owners, err := s.db.ACLOwners(ctx, l.State.ClusterID, keys)
	if err != nil {
		return err
	}
	known, err := l.actor.KnownSpecs(ctx, s.db.Reader)
	for i, binding := range bindings {
		all := owners[keys[i]]
		binding.Managed, binding.Owners = len(all) > 0, known.Among(all)
	}
	return err
}
