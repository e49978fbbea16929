package changes

import (
	"context"
	"errors"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
)

// standingPatience is how long a plan waits to hear what one login may do.
const standingPatience = 5 * time.Second

// accessConsequences blocks a plan whose lockouts can't be judged, since nothing here could undo one.
func (s *Service) accessConsequences(ctx context.Context, name string, in impact.Input) kafka.Findings {
	written := map[kafka.ACL]bool{}
	for _, step := range in.Steps {
		if step.Kind == plan.KindACL && step.Writes() {
			written[*step.ACL] = true
		}
	}
	if len(written) == 0 {
		return nil
	}
	in.State = s.clusters.WithSettings(name, in.State)
	if ranges := &in.State.Authorizer.HostRanges; ranges.From == kafka.Assumed {
		_ = s.clusters.Use(name, func(client *cluster.Client) error { // It stays unknown.
			*ranges = client.HostRanges(ctx, written)
			return nil
		})
	}
	own, err := s.ownWork(ctx, name, in.State.ClusterID)
	if err != nil {
		s.log.ErrorContext(ctx, "reading what the console needs of a cluster", "cluster", name, "error", err)
		return kafka.Findings{{Severity: kafka.Error, Ground: kafka.Consequence, Message: "whether this locks the console out is unknown, since its database can't be read; plan again"}}
	}
	return impact.Access(in, own)
}

func (s *Service) ownWork(ctx context.Context, name, clusterID string) (impact.Own, error) {
	own := impact.Own{
		Cluster: name, Logins: s.clusters.WaysIn(name, clusterID), Stopped: map[string]bool{}, Copied: map[string][]string{}, StepsPerCall: apply.StepsPerCall,
		Ask: func(login impact.Login, resources []kafka.Authorized) kafka.Standing {
			ctx, cancel := context.WithTimeout(ctx, standingPatience)
			defer cancel()
			return s.clusters.Standing(ctx, login, clusterID, resources)
		},
	}
	streams, err := s.db.Streams(ctx)
	for _, stream := range streams {
		own.Stopped[stream.Name] = stream.Control.Mode == kafka.ModeStopped
		if stream.Pattern == "" || stream.SourceID != clusterID && stream.DestinationID != clusterID {
			continue
		}
		topics, topicsErr := s.db.StreamTopics(ctx, stream.ID)
		err = errors.Join(err, topicsErr)
		for _, topic := range topics {
			own.Copied[stream.Name] = append(own.Copied[stream.Name], topic.Topic)
		}
	}
	claims, claimsErr := s.db.Claims(ctx, clusterID)
	own.Claims = claims
	return own, errors.Join(err, claimsErr)
}

// hideWider tells in brief the findings that draw on bindings outside a reader's grants.
func hideWider(findings kafka.Findings, covered func(name string) bool) {
	for i, f := range findings {
		name := f.Wider
		if name == kafka.Wildcard {
			name = grants.All
		}
		if f.Wider != "" && !covered(name) {
			findings[i].Message = f.Brief
		}
		if findings[i].Wider = ""; f.Streams == "" && f.Wider != "" {
			findings[i].Brief = ""
		}
	}
}
