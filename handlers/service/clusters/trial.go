package clusters

import (
	"cmp"
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
)

// trialPatience is how long a person waits for a test, whatever timeout the properties ask for.
const trialPatience = 10 * time.Second

// Test connects with pasted properties, and stores nothing but an audit entry. With the name of
// a cluster that is being edited, it may use that one's password and stores as Edit would.
func (s *Service) Test(ctx context.Context, actor service.Actor, edited, properties string, uploads ...conn.Upload) (kafka.Trial, error) {
	entry := clusterEntry(actor, "cluster.test", edited)
	var c standing
	err := actor.RequireAdmin()
	if err == nil && edited != "" {
		c, err = s.standing(actor, edited)
		err = cmp.Or(err, c.mustBeEditable())
	}
	if err != nil {
		return kafka.Trial{}, service.RecordRefusal(ctx, s.db, entry, err)
	}
	settings, err := pasted(properties, c.settings, uploads)
	if err != nil {
		return kafka.Trial{}, err
	}
	trial := s.try(ctx, edited, settings)
	entry.Detail = "tested a connection to " + usertext.Join(settings.Servers) + " as " + settings.Principal() + ": " + string(trial.Status)
	return trial, service.Record(ctx, s.db, entry)
}

func (s *Service) try(ctx context.Context, name string, settings conn.Settings) kafka.Trial {
	settings.Timeout = min(settings.Timeout, trialPatience)
	trial := kafka.Trial{Principal: settings.Principal(), Ignored: settings.Ignored}
	client, err := cluster.Open(settings)
	var state *kafka.State
	if err == nil {
		defer client.Close()
		state, err = client.Probe(ctx)
	}
	if trial.Status = statusOf(state, err); err != nil {
		trial.Problem = err.Error()
		return trial
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	trial.ID, trial.Brokers, trial.ACLAccess = state.ClusterID, len(state.Brokers), state.ACLAccess
	trial.Principal = state.Principal
	trial.SameAs, trial.Was = s.namesOf(state.ClusterID, name), s.ids[name]
	return trial
}
