package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
)

// Cluster is a name for a Kafka cluster, as the console last saw it.
type Cluster struct {
	Name       string         `json:"name"`
	ID         string         `json:"id" doc:"The Kafka cluster id that the name stands for. Empty if it has never answered"`
	AnswersAs  string         `json:"answers_as,omitempty" doc:"With the status other-cluster, the id that it has now"`
	Aliases    []string       `json:"aliases" doc:"Its other names"`
	Servers    []string       `json:"servers"`
	Protocol   string         `json:"protocol"`
	Principal  string         `json:"principal" doc:"Who the console is to the cluster"`
	Ignored    []string       `json:"ignored,omitempty" doc:"Client properties that were given and are not used"`
	Status     kafka.Status   `json:"status" doc:"connected, not-checked, or what is wrong, such as unreachable, wrong-password or other-cluster"`
	Problem    string         `json:"problem,omitempty" doc:"Why it can't be read"`
	CheckedAt  *time.Time     `json:"checked_at"`
	Approvals  int            `json:"approvals" doc:"What a change needs: the most that any of its names asks for"`
	Lowering   *Lowering      `json:"lowering,omitempty" doc:"A request for fewer approvals that waits for a second admin"`
	Emergency  bool           `json:"emergency" doc:"Whether an admin may apply without the approvals"`
	Configured bool           `json:"configured" doc:"Whether it is in the configuration file, where alone it can then be edited"`
	Logins     []StreamLogin  `json:"logins,omitempty" doc:"Those that streams use in place of the console's own"`
	Registry   *RegistryState `json:"registry,omitempty" doc:"Its Schema Registry, if it has one"`
}

// Lowering is a request for fewer approvals.
type Lowering struct {
	By        string `json:"by"`
	Approvals int    `json:"approvals"`
}

// StreamLogin is a login that streams use.
type StreamLogin struct {
	Role      kafka.LoginRole `json:"role"`
	Servers   []string        `json:"servers"`
	Protocol  string          `json:"protocol"`
	Principal string          `json:"principal"`
	Ignored   []string        `json:"ignored,omitempty"`
	Status    kafka.Status    `json:"status"`
	Problem   string          `json:"problem,omitempty"`
}

// RegistryState is a Schema Registry as the console last saw it.
type RegistryState struct {
	URLs      []string     `json:"urls"`
	Login     string       `json:"login" doc:"How the console logs in, in words"`
	Status    kafka.Status `json:"status"`
	Problem   string       `json:"problem,omitempty"`
	CheckedAt time.Time    `json:"checked_at,omitzero"`
}

// ClusterOverview is a cluster that has just been contacted.
type ClusterOverview struct {
	Cluster
	Contents *ClusterContents `json:"contents" doc:"Null if it can't be read; status then says why"`
}

// ClusterContents is what a cluster holds, in brief.
type ClusterContents struct {
	Brokers       int             `json:"brokers"`
	ACLs          kafka.ACLAccess `json:"acls" doc:"listed, denied or no-authorizer"`
	Bindings      *int            `json:"bindings" doc:"How many ACL bindings your grants cover, or null if they can't be listed"`
	Authorizer    Authorizer      `json:"authorizer" doc:"The broker's word, and where that is silent the cluster's settings"`
	Disagreements []string        `json:"disagreements,omitempty" doc:"Where the settings differ from the broker's word"`
	Partial       bool            `json:"partial" doc:"Whether your grants cover only some names"`
}

// Authorizer is how a cluster's authorizer is set.
type Authorizer struct {
	SuperUsers    *[]string `json:"super_users" doc:"super.users, or null if that is unknown or outside your grants"`
	AllowEveryone *bool     `json:"allow_everyone" doc:"allow.everyone.if.no.acl.found, or null if that is unknown"`
	Class         string    `json:"class,omitempty" doc:"authorizer.class.name, if a broker tells it"`
}

func clusterOf(c kafka.Cluster) Cluster {
	cluster := Cluster{
		Name: c.Name, ID: c.ID, AnswersAs: c.AnswersAs, Aliases: orEmpty(c.Aliases), Servers: orEmpty(c.Servers), Protocol: c.Protocol, Principal: c.Principal,
		Ignored: c.Ignored, Status: c.Status, Problem: c.Problem, CheckedAt: timeOrNull(c.CheckedAt), Approvals: c.Approvals, Emergency: c.Emergency, Configured: c.InFile,
		Lowering: orNull(Lowering{c.LowerBy, c.LowerTo}, c.LowerBy != ""), Logins: each(c.Logins, func(l kafka.Login) StreamLogin { return StreamLogin(l) }),
	}
	if c.Registry != nil {
		cluster.Registry = new(RegistryState(*c.Registry))
	}
	return cluster
}

func authorizerOf(settings kafka.Authorizer, partial bool) Authorizer {
	return Authorizer{
		SuperUsers:    orNull(orEmpty(settings.SuperUsers.Value), settings.SuperUsers.From != kafka.Assumed && !partial),
		AllowEveryone: orNull(settings.AllowEveryone.Value, settings.AllowEveryone.From != kafka.Assumed), Class: settings.Class,
	}
}

func (a *API) registerClusters() {
	route(a, reading("list-clusters", "/clusters"), a.listClusters)
	route(a, reading("get-cluster", "/clusters/{name}"), a.getCluster)
	route(a, posting("refresh-cluster", "/clusters/{name}/refresh"), a.refresh)
	route(a, reading("list-quotas", "/clusters/{name}/quotas"), a.listQuotas)
}

func (a *API) listClusters(_ context.Context, actor service.Actor, _ *struct{}) (*answer[List[Cluster]], error) {
	return listOf(a.Clusters.List(actor), "", clusterOf), nil
}

func (a *API) getCluster(ctx context.Context, actor service.Actor, in *NamePath) (*answer[ClusterOverview], error) {
	found, err := a.Clusters.Glance(ctx, actor, in.Name)
	overview := ClusterOverview{Cluster: clusterOf(found.Cluster)}
	if c := found.Contents; c != nil {
		overview.Contents = &ClusterContents{
			Brokers: len(c.Brokers), ACLs: c.ACLAccess, Bindings: orNull(c.Bindings, c.ACLAccess == kafka.ACLsListed),
			Authorizer: authorizerOf(c.Authorizer, c.Partial), Disagreements: c.Disagreements, Partial: c.Partial,
		}
	}
	return &answer[ClusterOverview]{overview}, err
}

type refreshInput struct {
	NamePath
	Body struct {
		List string `json:"list" enum:"topics,groups,subjects,acls"`
	}
}

func (a *API) refresh(ctx context.Context, actor service.Actor, in *refreshInput) (*noContent, error) {
	refreshers := map[string]func(context.Context, service.Actor, string) error{
		"topics": a.Browse.Refresh, "groups": a.Groups.Refresh, "subjects": a.Schemas.Refresh, "acls": a.Access.Refresh,
	}
	return &noContent{}, refreshers[in.Body.List](ctx, actor, in.Name)
}

// ListedQuota is the limits of one entity.
type ListedQuota struct {
	kafka.Quota
	Managed bool     `json:"managed" doc:"Whether any spec owns it"`
	Specs   []string `json:"specs" doc:"Its owners, of those that you may read"`
}

func (a *API) listQuotas(ctx context.Context, actor service.Actor, in *NamePath) (*answer[List[ListedQuota]], error) {
	listing, err := a.Clusters.Quotas(ctx, actor, in.Name)
	switch {
	case err != nil:
		return nil, err
	case listing.Access == kafka.QuotasDenied:
		return nil, service.Errorf(service.Unavailable, "cluster %s doesn't let %s list its quotas", in.Name, listing.Principal)
	case listing.Access != kafka.QuotasListed:
		return nil, service.Errorf(service.Unavailable, "cluster %s has no API for quotas", in.Name)
	}
	return listOf(listing.Quotas.Sorted(), "", func(quota kafka.Quota) ListedQuota {
		specs, managed := listing.Owners[quota.QuotaEntity]
		return ListedQuota{Quota: quota, Managed: managed, Specs: orEmpty(specs)}
	}), nil
}
