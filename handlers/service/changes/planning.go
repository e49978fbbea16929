package changes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/cluster"
	"kastellan/kafka/grants"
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
	// Unknown are the names in the text's clusters lists that the actor has no cluster for. They are set even if there is no plan.
	Unknown []string
	// Approvals is how many a change with this plan would need.
	Approvals int
	// lateFacts is set if the cluster was too slow with some facts for the consequences.
	lateFacts bool
	// WhyMore is set where a policy has raised them.
	WhyMore string
}

// Preview plans a text that needn't be saved, from a recent read. It writes nothing, here or on the cluster.
// The text must fit the spec's scope, or a preview would show any team's topic to whoever types its name.
func (s *Service) Preview(ctx context.Context, actor service.Actor, draft specs.Draft, cluster string) (Preview, error) {
	parsed, warnings, scope, err := s.specs.ParseDraft(ctx, actor, draft)
	if err != nil {
		return Preview{}, err
	}
	known := s.clusters.NamesFor(actor)
	unknown := slices.DeleteFunc(parsed.ClusterNames(), func(name string) bool { return slices.Contains(known, name) })
	if cluster == "" {
		return Preview{Unknown: unknown}, service.Errorf(service.NotFound, "there is no cluster in this spec's scope to preview it against; an admin can add one")
	}
	if err := cmp.Or(s.clusters.Require(actor, cluster), mustBeInScope(scope, cluster)); err != nil {
		return Preview{Unknown: unknown}, err
	}
	request := planRequest{parsed: parsed, warnings: warnings, scope: scope, cluster: cluster, read: s.clusters.Recent, readSource: s.clusters.Sources().Recent, reader: actor}
	// A new spec owns nothing, even while its name is typed as another's.
	if draft.Base != specs.NoBase {
		request.spec = draft.Name
	}
	preview, err := s.plan(ctx, request)
	if preview.Unknown = unknown; err != nil {
		return preview, err
	}
	return preview, s.fitFor(ctx, actor, grants.Viewer, cluster, preview.Plan)
}

func mustBeInScope(scope grants.Scope, cluster string) error {
	if !scope.HasCluster(cluster) {
		return service.Errorf(service.Forbidden, "this spec's scope doesn't include %s: it is %s", cluster, scope)
	}
	return nil
}

// fitFor refuses a plan with a step outside the actor's grants, and takes out of the rest what they may not know of.
func (s *Service) fitFor(ctx context.Context, actor service.Actor, role grants.Role, cluster string, p *plan.Plan) error {
	if err := mustCover(actor, role, cluster, p); err != nil {
		return err
	}
	known, err := actor.KnownSpecs(ctx, s.db.Reader)
	known.HideOwners(p.Findings)
	nameGroups(p.Findings, actor.Rights.On(grants.Viewer, cluster).Cover)
	hideWider(p.Findings, actor.Rights.On(grants.Viewer, cluster).Cover)
	return cmp.Or(err, s.hideStreams(ctx, actor, p))
}

func mustCover(actor service.Actor, role grants.Role, cluster string, p *plan.Plan) error {
	names := actor.Rights.On(role, cluster)
	if slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return !names.CoverEach(step.AllNeeds()) }) {
		return service.Errorf(service.Forbidden, "this takes the %s role on %s for every step, which your grants don't cover", role, cluster)
	}
	if !role.Includes(grants.Editor) {
		return nil
	}
	return cmp.Or(mayCopy(actor.Rights, p.Widened()), mustCoverSharers(actor, p))
}

type planRequest struct {
	spec, revision string
	parsed         *spec.Spec
	warnings       kafka.Findings
	scope          grants.Scope
	cluster        string
	options        plan.Options
	// readSource is for the sources of streams, and read for all else.
	read, readSource func(context.Context, string, kafka.Scope) (*kafka.State, error)
	// reader is who asks. No source is read that they may not see.
	reader service.Actor
	// withFacts has records, sizes and groups read for the consequences, which is too dear for each keystroke.
	withFacts bool
}

func (s *Service) plan(ctx context.Context, request planRequest) (Preview, error) {
	parsed, warnings := request.parsed, request.warnings
	input := plan.Input{Spec: request.spec, Revision: request.revision, Desired: parsed.For(request.cluster), Options: request.options}
	scope := input.Desired.Scope()
	var err error
	if !scope.ACLs {
		if scope.ACLs, err = s.db.OwnsACLs(ctx, request.spec); err != nil {
			return Preview{}, err
		}
	}
	if !scope.Quotas {
		if scope.Quotas, err = s.db.OwnsQuotas(ctx, request.spec); err != nil {
			return Preview{}, err
		}
	}
	if input.State, err = request.read(ctx, request.cluster, scope); err != nil {
		return Preview{}, err
	}
	input.State = s.clusters.WithSettings(request.cluster, input.State)
	if parsed.AppliesTo(request.cluster) {
		if input.Claims, err = s.db.Claims(ctx, input.State.ClusterID); err != nil {
			return Preview{}, err
		}
		if input.Unfinished, err = s.unfinishedReplacements(ctx, request.spec, input.State.ClusterID); err != nil {
			return Preview{}, err
		}
		shared, err := s.sharedClaims(ctx, request.cluster, input)
		if err != nil {
			return Preview{}, err
		}
		input.Claims = append(input.Claims, shared...)
		input.State = s.clusters.WithTrials(ctx, request.cluster, input.State, input.Desired)
		if input.Streams, err = s.streamInput(ctx, request, input.Desired, input.State.ClusterID); err != nil {
			return Preview{}, err
		}
	} else {
		// With its claims, the plan would remove all that the spec owns there.
		warnings.Add(kafka.Error, kafka.Position{}, "this spec may not be applied to %s: its clusters are %s", request.cluster, usertext.Join(parsed.ClusterNames()))
	}
	if err := s.clusters.MustBeLive(request.cluster); err != nil {
		warnings = append(slices.Clone(warnings), kafka.Finding{Severity: kafka.Error, Message: err.Error()})
	}
	input.Logins = s.clusters.LoginsTo(request.cluster, input.State.ClusterID)
	input.Throttle = s.clusters.Throttle(request.cluster, input.State.ClusterID)
	input.TellsAccess = true
	p := plan.Make(input)
	if err := s.checkMoves(ctx, request.options, p); err != nil {
		return Preview{}, err
	}
	late := s.addConsequences(ctx, request, input, p)
	s.addBreaches(ctx, request, input, p)
	s.addSharers(request.cluster, p)
	var forecasts kafka.Findings
	forecasts, p.TakesOver = s.forecasts(ctx, request, input, p)
	p.Findings = slices.Concat(p.Findings, forecasts, warnings, s.unknownClusters(parsed, request.scope), s.aliasFindings(parsed, request, p)).WorstFirst()
	rules := s.judge(s.db.Reader, request.reader).rules(store.Change{Cluster: request.cluster, ClusterID: p.ClusterID, Widened: p.Widened(), Losses: p.Losses, Elsewhere: p.Elsewhere})
	return Preview{Plan: p, lateFacts: late, ReadAt: input.State.ReadAt, Approvals: rules.Approvals, WhyMore: rules.Why}, nil
}

// unknownClusters catches a misspelt name, which would silently leave its entries out. It
// names only clusters of the scope, which all who read the spec may know of.
func (s *Service) unknownClusters(parsed *spec.Spec, scope grants.Scope) kafka.Findings {
	var findings kafka.Findings
	known := slices.DeleteFunc(s.clusters.Names(), func(name string) bool { return !scope.HasCluster(name) })
	for _, name := range parsed.ClusterNames() {
		switch {
		case !scope.HasCluster(name):
			findings.Add(kafka.Warning, parsed.Mentions[name], "%s is not in this spec's scope, which has %s, so nothing is applied there", usertext.Quote(name), scope.Where())
		case !slices.Contains(known, name):
			findings.Add(kafka.Warning, parsed.Mentions[name], "%s", service.NoSuchCluster(name, known))
		}
	}
	return findings
}

// aliasFindings covers entries that are limited to another name of the same cluster. They
// are left out under this name, which makes what the spec owns of them look dropped.
func (s *Service) aliasFindings(parsed *spec.Spec, request planRequest, p *plan.Plan) kafka.Findings {
	var findings kafka.Findings
	severity := kafka.Warning
	removes := p.Offers.Release && !request.options.Release || slices.ContainsFunc(p.Steps, func(step plan.Step) bool {
		return step.Phase() == plan.PhaseDeleteStreams && step.Stream.DestinationID == p.ClusterID
	})
	if _, named := parsed.Mentions[request.cluster]; !named && removes {
		severity = kafka.Error
	}
	for _, alias := range s.clusters.Aliases(request.cluster) {
		if at, mentioned := parsed.Mentions[alias]; mentioned {
			findings.Add(severity, at, "%[1]s and %[2]s are one cluster; under the name %[1]s, entries for %[2]s only are left out, "+
				"and the ACLs, configs, quotas and streams that the spec owns of them are removed", request.cluster, alias)
		}
	}
	return findings
}

// planRevision plans a stored revision from a fresh read.
func (s *Service) planRevision(ctx context.Context, reader service.Actor, revision store.Revision, cluster string, options plan.Options) (Preview, error) {
	text, err := s.specs.Text(ctx, revision)
	if err != nil {
		return Preview{}, err
	}
	parsed, warnings, err := s.specs.Parse(ctx, text)
	if err != nil {
		return Preview{}, err
	}
	preview, err := s.plan(ctx, planRequest{
		spec: revision.Spec, revision: revisionKey(revision),
		parsed: parsed, warnings: warnings, scope: revision.Scope, cluster: cluster, options: options, reader: reader,
		read: s.clusters.Read, readSource: s.clusters.Sources().Read, withFacts: true,
	})
	if err != nil {
		return preview, err
	}
	return preview, s.warnOfLaterMoves(ctx, revision, preview.Plan)
}

// planChecked also asks the broker about the steps on topics and quotas, so that its refusals show before review.
func (s *Service) planChecked(ctx context.Context, reader service.Actor, revision store.Revision, name string, options plan.Options) (Preview, error) {
	preview, err := s.planRevision(ctx, reader, revision, name, options)
	if err != nil {
		return preview, err
	}
	return preview, s.addRefusals(ctx, name, preview.Plan)
}

func (s *Service) addRefusals(ctx context.Context, name string, p *plan.Plan) error {
	return s.clusters.Use(name, func(client *cluster.Client) error {
		refusals, err := apply.Validate(ctx, client, p)
		if err != nil {
			return service.Errorf(service.Unavailable, "cluster %s: %v", name, err)
		}
		p.Findings = append(p.Findings, refusals...).WorstFirst()
		return nil
	})
}
