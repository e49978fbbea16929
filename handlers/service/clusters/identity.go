package clusters

import (
	"context"
	"errors"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/store"
)

// A cluster is its Kafka cluster id. These are the rules for the names that stand for one.

// isCluster reports whether a name stands for a cluster. One that has never answered is
// judged by its addresses, so that a wrong password doesn't lift its approvals. The caller holds mu.
func (s *Service) isCluster(m *member, clusterID string) bool {
	if id := s.ids[m.Name]; id != "" || clusterID == "" || kafka.IsMetadataLog(clusterID) {
		return kafka.OneCluster(id, clusterID)
	}
	return slices.ContainsFunc(s.members, func(other *member) bool {
		return s.ids[other.Name] == clusterID &&
			slices.ContainsFunc(other.Settings.Servers, func(server string) bool { return slices.Contains(m.Settings.Servers, server) })
	})
}

// Rules are what a cluster asks of a change: the strictest of all its names.
type Rules struct {
	Approvals int
	// Strictest is the name that asks for the most approvals; of equals, the one that was asked about.
	Strictest string
	Emergency bool
	// Why is set where a policy has raised the approvals for one change.
	Why string
}

// Rules are those for a change that was proposed under a name.
func (s *Service) Rules(name, clusterID string) Rules {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rules(name, clusterID)
}

func (s *Service) rules(name, clusterID string) Rules {
	// A change to a cluster that has been removed must not turn approved.
	rules := Rules{Approvals: 1, Strictest: name}
	if m := s.find(name); m != nil {
		rules.Approvals, rules.Emergency = m.Approvals, m.Emergency
	}
	for _, m := range s.members {
		if !s.isCluster(m, clusterID) {
			continue
		}
		if m.Approvals > rules.Approvals {
			rules.Approvals, rules.Strictest = m.Approvals, m.Name
		}
		rules.Emergency = rules.Emergency && (m.Emergency || !m.inFile)
	}
	rules.Approvals = max(rules.Approvals, s.strictestFormer(clusterID).Approvals)
	return rules
}

// strictestFormer is the cluster's former name that asked for the most. The file speaks for a name that it has. The caller holds mu.
func (s *Service) strictestFormer(clusterID string) (strictest store.FormerName) {
	for _, former := range s.former {
		m := s.find(former.Name)
		if former.ClusterID == clusterID && former.Approvals > strictest.Approvals && (m == nil || !m.inFile || s.ids[m.Name] != clusterID) {
			strictest = former
		}
	}
	return strictest
}

// NameOf is a name that stands for a cluster now, the preferred one if it does. It is empty if none does.
func (s *Service) NameOf(clusterID, preferred string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := ""
	for _, m := range s.members {
		if s.ids[m.Name] == clusterID && (name == "" || m.Name == preferred) {
			name = m.Name
		}
	}
	return name
}

// Aliases lists the other names of a cluster.
func (s *Service) Aliases(name string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.namesOf(s.ids[name], name)
}

// namesOf lists the names of a cluster but one. The caller holds mu.
func (s *Service) namesOf(clusterID, except string) []string {
	var names []string
	for _, m := range s.members {
		if m.Name != except && s.isCluster(m, clusterID) {
			names = append(names, m.Name)
		}
	}
	return names
}

// identify stores the first id that a name answers with, and refuses any other.
func (s *Service) identify(ctx context.Context, m *member, id string) error {
	s.mu.Lock()
	known := s.ids[m.Name]
	s.mu.Unlock()
	if known == "" {
		var err error
		if known, err = s.learnID(ctx, m, id); err != nil {
			return err
		}
	}
	if known == id {
		return nil
	}
	problem := "its address now answers as cluster " + id + ", not " + known
	s.mu.Lock()
	news := m.answersAs != id
	m.status, m.problem, m.answersAs, m.checkedAt, m.recent = kafka.OtherCluster, problem, id, time.Now(), recentRead{}
	s.mu.Unlock()
	if news {
		entry := idEntry(service.Console(), "cluster.identify", m.Name, known, id)
		entry.Outcome, entry.Detail = store.OutcomeRefused, m.Name+" is not used, since "+problem
		if err := service.Record(ctx, s.db, entry); err != nil {
			return err
		}
	}
	return service.Errorf(service.Unavailable, "cluster %s is not used, since %s; an admin can confirm that on its page", m.Name, problem)
}

func idEntry(actor service.Actor, action, name, before, after string) store.Entry {
	entry := clusterEntry(actor, action, name)
	entry.After = service.Values{"id": after}.JSON()
	if before != "" {
		entry.Before = service.Values{"id": before}.JSON()
	}
	return entry
}

// learnID returns the id that the name stands for afterwards.
func (s *Service) learnID(ctx context.Context, m *member, id string) (string, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	s.mu.Lock()
	known, current := s.ids[m.Name], s.find(m.Name) == m
	s.mu.Unlock()
	if known != "" {
		return known, nil
	}
	if !current {
		return "", service.Errorf(service.Unavailable, "cluster %s was edited while it was read; try again", m.Name)
	}
	entry := idEntry(service.Console(), "cluster.identify", m.Name, "", id)
	entry.Detail = m.Name + " answers as cluster " + id
	if err := service.Audited(ctx, s.db, &entry, func(tx *store.Tx) error { return tx.SetClusterID(ctx, m.Name, id) }); err != nil {
		return "", err
	}
	return id, s.reload(ctx)
}

// ConfirmID makes a name stand for the other cluster that it answers as. What specs own stays with the old id.
func (s *Service) ConfirmID(ctx context.Context, actor service.Actor, name, id string) error {
	entry := clusterEntry(actor, "cluster.confirm", name)
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, c standing) error {
		if c.Status != kafka.OtherCluster || c.AnswersAs != id {
			return service.Errorf(service.Conflict, "cluster %s doesn't answer with that id now; read its page again", name)
		}
		entry = idEntry(actor, entry.Action, name, c.ID, id)
		entry.Detail = "confirmed that " + name + " is now cluster " + id
		// What was said of the old cluster's authorizer could silence warnings on the new one, under all its names.
		if c.stored.SuperUsers != "" || c.stored.AllowEveryone != "" {
			entry.Detail += ", and cleared the settings of its authorizer"
		}
		return errors.Join(s.leave(ctx, tx, actor, c, name+" is now another cluster."), tx.SetClusterID(ctx, name, id), tx.SetAuthorizer(ctx, store.Cluster{Name: name}))
	})
}

// leave is a name's parting from its cluster. The cluster keeps needing its approvals, and the open changes under the name end.
func (s *Service) leave(ctx context.Context, tx *store.Tx, actor service.Actor, c standing, why string) error {
	if err := requireNoStreams(ctx, tx.Reader, c.Name); err != nil {
		return err
	}
	if err := service.WithdrawAll(ctx, tx, actor, store.ChangeFilter{Cluster: c.Name}, why); err != nil || c.ID == "" {
		return err
	}
	return tx.AddFormerName(ctx, store.FormerName{ClusterID: c.ID, Name: c.Name, Approvals: c.ownApprovals})
}
