package changes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// A stream copies data out of its source. These are the rules that the source adds to a change that makes or widens one.

// MayMakeStream says why the actor can't propose a stream, or is nil.
func (s *Service) MayMakeStream(actor service.Actor, stream kafka.Stream) error {
	if err := actor.Require(grants.Editor); err != nil {
		return err
	}
	if copies := grants.NamesOf(stream).Written(); !actor.Rights.On(grants.Editor, stream.Destination).CoverEach(copies) {
		return service.Errorf(service.Forbidden, "stream %s takes the editor role on %s on %s, which your grants don't cover", stream.Name, grants.InWords(copies), stream.Destination)
	}
	return mayCopy(actor.Rights, []kafka.Stream{stream})
}

// mayCopy goes by the source's name alone, so its answer doesn't tell whether there is such a cluster.
func mayCopy(rights grants.Rights, streams []kafka.Stream) error {
	for _, stream := range streams {
		if err := rights.MayCopy(stream); err != nil {
			return service.Errorf(service.Forbidden, "%v, which your grants don't cover", err)
		}
	}
	return nil
}

// rules are those of a change's cluster, with the approvals of the strictest that it copies from or touches.
func (j *judge) rules(change store.Change) clusters.Rules {
	rules := j.clusters.RulesWith(change.Cluster, change.ClusterID, change.Losses)
	for _, other := range othersOf(change) {
		if theirs := j.clusters.RulesWith(other.Cluster, other.ClusterID, lossesOf(other.Names, change.Losses)); theirs.Approvals > rules.Approvals {
			rules.Approvals, rules.Why = theirs.Approvals, theirs.Why
		}
	}
	return rules
}

// onSources says what rights lack on a change's sources. A source that needs approvals needs
// them of its own approvers, or a sandbox's could send its data anywhere.
func (j *judge) onSources(rights grants.Rights, role grants.Role, change store.Change) error {
	if err := cmp.Or(mayCopy(rights, change.Widened), j.onOthers(rights, role, change.Elsewhere, change.Losses)); err != nil || !role.Includes(grants.Approver) {
		return err
	}
	for _, stream := range change.Widened {
		rules := j.clusters.Rules(stream.Source, stream.SourceID)
		if topics := grants.NamesOf(stream).Source; rules.Approvals > 0 && !rights.On(role, rules.Strictest).CoverEach(topics) {
			where := stream.Source
			if rules.Strictest != where {
				where = "the strictest name of " + where
			}
			return service.Errorf(service.Forbidden, "stream %s takes the %s role on %s on %s, which your grants don't cover", stream.Name, role, grants.InWords(topics), where)
		}
	}
	return nil
}

// hasWithSources is has for what moves a change on. To comment, reject or withdraw takes nothing on a source.
func (j *judge) hasWithSources(ctx context.Context, personID int64, role grants.Role, change store.Change) (bool, error) {
	rights, err := j.rightsOf(ctx, personID)
	if err != nil {
		return false, err
	}
	has, err := j.has(ctx, personID, role, change)
	return has && j.onSources(rights, role, change) == nil, err
}

func (j *judge) requireWithSources(ctx context.Context, role grants.Role, change store.Change) error {
	rights, err := j.rightsOf(ctx, j.actor.ID)
	return cmp.Or(err, j.require(ctx, role, change), j.onSources(rights, role, change))
}

// hideStreams takes out of a plan's findings what the actor may not know of sources, and of other teams' streams.
func (s *Service) hideStreams(ctx context.Context, actor service.Actor, p *plan.Plan) error {
	if !slices.ContainsFunc(p.Findings, func(f kafka.Finding) bool { return f.Streams != "" }) {
		return nil
	}
	stored, err := s.db.Streams(ctx)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, stream := range stored {
		seen[stream.Name] = actor.Rights.SeesStream(stream.Stream)
	}
	for _, step := range p.Steps {
		if step.Stream != nil {
			seen[step.Name] = actor.Rights.SeesSource(*step.Stream)
		}
	}
	shown, hidden, seesAll := kafka.Findings{}, 0, actor.Rights.Everywhere(grants.Viewer)
	p.TakesOver = slices.DeleteFunc(p.TakesOver, func(name string) bool { return !seesAll && !seen[name] })
	for _, finding := range p.Findings {
		if !seesAll && slices.ContainsFunc(strings.Fields(finding.Streams), func(name string) bool { return !seen[name] }) {
			finding = finding.InBrief()
		}
		if finding.Streams, finding.Brief = "", ""; finding.Message == "" {
			hidden++
		} else {
			shown = append(shown, finding)
		}
	}
	if hidden > 0 {
		shown.Add(kafka.Note, kafka.Position{}, "not shown: %s about sources that your grants don't cover", usertext.Count(hidden, "finding"))
	}
	p.Findings = shown
	return nil
}
