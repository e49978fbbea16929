package changes

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Preview is a plan that isn't stored.
type Preview struct {
	Plan *plan.Plan
	// ReadAt is when the cluster was read.
	ReadAt time.Time
}

// Preview plans a text that needn't be saved, from a recent read. It writes nothing, here or on the cluster.
func (s *Service) Preview(ctx context.Context, actor service.Actor, specName, text, cluster string) (Preview, error) {
	if err := actor.Require(store.Viewer); err != nil {
		return Preview{}, err
	}
	return s.plan(ctx, planRequest{spec: specName, text: text, cluster: cluster, read: s.clusters.Recent})
}

type planRequest struct {
	spec, revision, text string
	cluster              string
	options              plan.Options
	read                 func(context.Context, string, kafka.Scope) (*kafka.State, error)
}

func (s *Service) plan(ctx context.Context, request planRequest) (Preview, error) {
	if _, err := s.clusters.Client(request.cluster); err != nil {
		return Preview{}, err
	}
	parsed, warnings, err := s.specs.Parse(ctx, request.text)
	if err != nil {
		return Preview{}, err
	}
	input := plan.Input{Spec: request.spec, Revision: request.revision, Desired: parsed.For(request.cluster), Options: request.options}
	scope := input.Desired.Scope()
	if !scope.ACLs {
		if scope.ACLs, err = s.db.OwnsACLs(ctx, request.spec); err != nil {
			return Preview{}, err
		}
	}
	if input.State, err = request.read(ctx, request.cluster, scope); err != nil {
		return Preview{}, err
	}
	if parsed.AppliesTo(request.cluster) {
		if input.Claims, err = s.db.Claims(ctx, input.State.ClusterID); err != nil {
			return Preview{}, err
		}
		if input.Unfinished, err = s.unfinishedReplacements(ctx, request.spec, input.State.ClusterID); err != nil {
			return Preview{}, err
		}
	} else {
		// With its claims, the plan would remove all that the spec owns there.
		warnings.Add(kafka.Error, kafka.Position{}, "this spec may not be applied to %s: its clusters are %s", request.cluster, usertext.Join(parsed.ClusterNames()))
	}
	p := plan.Make(input)
	p.Findings = slices.Concat(p.Findings, warnings, s.unknownClusters(parsed), s.aliasFindings(parsed, request, p)).WorstFirst()
	return Preview{Plan: p, ReadAt: input.State.ReadAt}, nil
}

// unknownClusters catches a misspelt name, which would silently leave its entries out.
func (s *Service) unknownClusters(parsed *spec.Spec) kafka.Findings {
	var findings kafka.Findings
	known := s.clusters.Names()
	for _, name := range parsed.ClusterNames() {
		if !slices.Contains(known, name) {
			findings.Add(kafka.Warning, parsed.Mentions[name], "this console has no cluster named %s; %s", usertext.Quote(name), usertext.Suggest(name, known))
		}
	}
	return findings
}

// aliasFindings covers entries that are limited to another name of the same cluster. They
// are left out under this name, which makes what the spec owns of them look dropped.
func (s *Service) aliasFindings(parsed *spec.Spec, request planRequest, p *plan.Plan) kafka.Findings {
	var findings kafka.Findings
	severity := kafka.Warning
	if _, named := parsed.Mentions[request.cluster]; !named && p.Offers.Release && !request.options.Release {
		severity = kafka.Error
	}
	for _, alias := range s.clusters.Aliases(request.cluster) {
		if at, mentioned := parsed.Mentions[alias]; mentioned {
			findings.Add(severity, at, "%[1]s and %[2]s are one cluster; under the name %[1]s, entries for %[2]s only are left out, "+
				"and the ACLs and configs that the spec owns of them are removed", request.cluster, alias)
		}
	}
	return findings
}

// planRevision plans a stored revision from a fresh read.
func (s *Service) planRevision(ctx context.Context, revision store.Revision, cluster string, options plan.Options) (Preview, error) {
	text, err := s.db.Text(ctx, revision)
	if err != nil {
		return Preview{}, err
	}
	return s.plan(ctx, planRequest{
		spec: revision.Spec, revision: fmt.Sprintf("%d %d %s", revision.SpecID, revision.Number, revision.SHA256), text: text,
		cluster: cluster, options: options, read: s.clusters.Read,
	})
}

// planChecked also asks the broker about the topic steps, so that its refusals show before review.
func (s *Service) planChecked(ctx context.Context, revision store.Revision, cluster string, options plan.Options) (Preview, error) {
	preview, err := s.planRevision(ctx, revision, cluster, options)
	if err != nil {
		return preview, err
	}
	client, err := s.clusters.Client(cluster)
	if err != nil {
		return preview, err
	}
	refusals, err := apply.Validate(ctx, client, preview.Plan)
	if err != nil {
		return preview, service.Errorf(service.Unavailable, "cluster %s: %v", cluster, err)
	}
	preview.Plan.Findings = append(preview.Plan.Findings, refusals...).WorstFirst()
	return preview, nil
}
