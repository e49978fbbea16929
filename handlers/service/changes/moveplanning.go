package changes

import (
	"context"
	"fmt"
	"slices"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
	"kastellan/kafka/impact"
	"kastellan/kafka/plan"
	"kastellan/kafka/replicas"
	"kastellan/store"
)

// forecastMoves says what the reassignments among some steps would do to the cluster as it is now. It returns when ctx ends.
func forecastMoves(ctx context.Context, client *cluster.Client, steps []plan.Step, state *kafka.State) kafka.Findings {
	p := &plan.Plan{ClusterID: state.ClusterID, Steps: steps}
	goals := p.Goals()
	if len(goals) == 0 {
		return nil
	}
	findings, err := cluster.AsFacts(ctx, client, func(ctx context.Context, client *cluster.Client) (kafka.Findings, error) {
		return apply.ForecastMoves(ctx, client, p, state)
	})
	if err == nil {
		return findings
	}
	if len(findings) == 0 {
		findings = tooFewBrokers(goals, len(state.Brokers))
	}
	findings.Add(kafka.Warning, kafka.Position{}, "not all is known of what changing the replication factor takes, or of whether it can be done: %v", err).
		Subject = grants.CommonPrefix(replicas.TopicsOf(goals))
	return findings
}

func moveConsequences(in impact.Input) kafka.Findings {
	findings := tooFewBrokers((&plan.Plan{Steps: in.Steps}).Goals(), len(in.State.Brokers))
	if in.Facts != nil {
		findings = slices.Clone(in.Facts.Moves)
	}
	for i := range findings {
		findings[i].Ground, findings[i].Position = kafka.Consequence, in.Places[findings[i].Subject]
	}
	return findings
}

// tooFewBrokers is all that is said while someone types, since it takes no call.
func tooFewBrokers(goals []replicas.Goal, brokers int) (findings kafka.Findings) {
	for _, goal := range goals {
		if obstacle, tooFew := goal.TooFew(brokers); tooFew {
			findings.Add(kafka.Error, kafka.Position{}, "%v", obstacle).Subject = goal.Topic
		}
	}
	return findings
}

// checkMoves refuses a throttle that is none, and warns of the topics that another change's moves have reserved.
func (s *Service) checkMoves(ctx context.Context, options plan.Options, p *plan.Plan) error {
	if options.Throttle != nil {
		if err := replicas.CheckRate(*options.Throttle); err != nil {
			return service.Errorf(service.Invalid, "%v", err)
		}
	}
	reserved, err := reservedIn(ctx, s.db.Reader, p)
	for _, topic := range reserved {
		p.Findings.Add(kafka.Warning, kafka.Position{}, "%s, so this can't be applied until that has ended", topic).Subject = topic.name
	}
	return err
}

type reservedTopic struct {
	name string
	by   int64
}

func (r reservedTopic) String() string {
	return fmt.Sprintf("change %d is moving the replicas of topic %s", r.by, r.name)
}

// reservedIn lists the topics of a plan's steps that running moves hold.
func reservedIn(ctx context.Context, r store.Reader, p *plan.Plan) (reserved []reservedTopic, err error) {
	running, err := r.RunningMoves(ctx, p.ClusterID)
	holders := map[string]int64{}
	for _, moves := range running {
		for _, name := range replicas.Names(moves.Topics) {
			holders[name] = moves.ChangeID
		}
	}
	for _, step := range p.Steps {
		if by, held := holders[step.Name]; held && step.Kind == plan.KindTopic {
			reserved = append(reserved, reservedTopic{step.Name, by})
			delete(holders, step.Name)
		}
	}
	return reserved, err
}

// mustBeFree refuses a change that touches what a running move holds: its topics, and its spec, whose revisions must end in order.
func mustBeFree(ctx context.Context, r store.Reader, change store.Change, p *plan.Plan) error {
	if !change.HasSpec() {
		return nil
	}
	reserved, err := reservedIn(ctx, r, p)
	if len(reserved) > 0 {
		return service.Errorf(service.Conflict, "%s; apply this when that has ended, or cancel that move", reserved[0])
	}
	if err != nil {
		return err
	}
	running, err := r.RunningMoves(ctx, change.ClusterID)
	if i := slices.IndexFunc(running, func(m store.Moves) bool { return m.SpecID == change.SpecID }); i >= 0 {
		return service.Errorf(service.Conflict, "change %d, of the same spec, is still moving replicas on this cluster; apply this when that has ended, or cancel that move", running[i].ChangeID)
	}
	return err
}
