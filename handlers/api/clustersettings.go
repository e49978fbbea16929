package api

import (
	"context"
	"strconv"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// Stores are the files that go with client properties.
type Stores struct {
	TrustStore []byte `json:"truststore,omitempty" doc:"A JKS, PKCS#12 or PEM file, in Base64"`
	KeyStore   []byte `json:"keystore,omitempty" doc:"Likewise. In PEM, it has both the key and its certificate"`
}

func (s Stores) uploads() (uploads []conn.Upload) {
	if len(s.TrustStore) > 0 {
		uploads = append(uploads, conn.Upload{Store: conn.TrustStore, Content: conn.Secret(s.TrustStore)})
	}
	if len(s.KeyStore) > 0 {
		uploads = append(uploads, conn.Upload{Store: conn.KeyStore, Content: conn.Secret(s.KeyStore)})
	}
	return uploads
}

// Connection is how to reach a cluster.
type Connection struct {
	Properties string `json:"properties" doc:"The text of a client properties file. It can't name a file or a variable of the server"`
	Stores
}

// EditedConnection may leave out the secrets and stores that a cluster has, unless it changes where or how they are sent.
type EditedConnection struct {
	Connection
	DropTrustStore bool `json:"drop_truststore,omitempty" doc:"Do without the stored one"`
	DropKeyStore   bool `json:"drop_keystore,omitempty" doc:"Do without the stored one"`
}

func (c EditedConnection) uploads() []conn.Upload {
	uploads := c.Stores.uploads()
	if c.DropTrustStore && len(c.TrustStore) == 0 {
		uploads = append(uploads, conn.Upload{Store: conn.TrustStore, Drop: true})
	}
	if c.DropKeyStore && len(c.KeyStore) == 0 {
		uploads = append(uploads, conn.Upload{Store: conn.KeyStore, Drop: true})
	}
	return uploads
}

// ClusterSettings are those of a cluster that isn't in the configuration file. They have no secret.
type ClusterSettings struct {
	Properties string     `json:"properties"`
	Username   string     `json:"username" doc:"Empty if the cluster takes no login"`
	TrustStore string     `json:"truststore,omitempty" doc:"What it holds, in words"`
	KeyStore   string     `json:"keystore,omitempty" doc:"What it holds, in words"`
	Approvals  int        `json:"approvals" doc:"What this name asks for, whatever its aliases do"`
	Authorizer Authorizer `json:"authorizer" doc:"What an admin has said of it"`
}

// ConnectionTest is how a connection fared.
type ConnectionTest struct {
	Status    kafka.Status    `json:"status" doc:"connected, or what is wrong"`
	Problem   string          `json:"problem,omitempty"`
	Principal string          `json:"principal"`
	Ignored   []string        `json:"ignored,omitempty" doc:"Properties that are not used"`
	ID        string          `json:"id,omitempty" doc:"The cluster id, if it answered"`
	Brokers   int             `json:"brokers,omitempty"`
	ACLAccess kafka.ACLAccess `json:"acls,omitempty" doc:"listed, denied or no-authorizer"`
	SameAs    []string        `json:"same_as,omitempty" doc:"The other names that this cluster has here"`
	Was       string          `json:"was,omitempty" doc:"The id that the tested name stands for"`
}

func (a *API) registerClusterSettings() {
	const cluster = "/clusters/{name}"
	route(a, withSecrets(creating("add-cluster", "/clusters")), a.addCluster)
	route(a, withSecrets(posting("test-connection", "/connection-tests")), a.testConnection)
	route(a, reading("get-cluster-settings", cluster+"/settings"), a.clusterSettings)
	route(a, withSecrets(posting("test-cluster", cluster+"/test")), a.testCluster)
	route(a, withSecrets(putting("set-connection", cluster+"/connection")), a.setConnection)
	route(a, withSecrets(putting("rotate-login", cluster+"/login")), a.rotateLogin)
	route(a, putting("set-authorizer", cluster+"/authorizer"), a.setAuthorizer)
	route(a, putting("set-approvals", cluster+"/approvals"), a.withApprovals(a.Clusters.SetApprovals))
	route(a, posting("confirm-approvals", cluster+"/approvals/confirm"), a.withApprovals(a.Clusters.ConfirmApprovals))
	route(a, posting("confirm-cluster-id", cluster+"/confirm"), a.confirmClusterID)
	route(a, deleting("remove-cluster", cluster), a.removeCluster)
}

// clusterAfter answers with the cluster, unless what was done to it failed. It doesn't contact it.
func (a *API) clusterAfter(actor service.Actor, name string, err error) (*answer[Cluster], error) {
	if err != nil {
		return nil, err
	}
	for _, cluster := range a.Clusters.List(actor) {
		if cluster.Name == name {
			return &answer[Cluster]{clusterOf(cluster)}, nil
		}
	}
	return nil, service.Errorf(service.Conflict, "cluster %s has just been removed", name)
}

type addClusterInput struct {
	Body struct {
		Name      string `json:"name"`
		Approvals int    `json:"approvals" doc:"How many a change needs"`
		Connection
	}
}

func (a *API) addCluster(ctx context.Context, actor service.Actor, in *addClusterInput) (*answer[Cluster], error) {
	body := in.Body
	return a.clusterAfter(actor, body.Name, a.Clusters.Add(ctx, actor, body.Name, body.Properties, body.Approvals, body.uploads()...))
}

func (a *API) testConnection(ctx context.Context, actor service.Actor, in *struct{ Body Connection }) (*answer[ConnectionTest], error) {
	trial, err := a.Clusters.Test(ctx, actor, "", in.Body.Properties, in.Body.uploads()...)
	return &answer[ConnectionTest]{ConnectionTest(trial)}, err
}

func (a *API) clusterSettings(_ context.Context, actor service.Actor, in *NamePath) (*answer[ClusterSettings], error) {
	c, err := a.Clusters.Editable(actor, in.Name)
	return &answer[ClusterSettings]{ClusterSettings{
		Properties: c.Properties, Username: c.Username, TrustStore: c.Stores[conn.TrustStore], KeyStore: c.Stores[conn.KeyStore],
		Approvals: c.OwnApprovals, Authorizer: authorizerOf(c.Authorizer, false),
	}}, err
}

type connectionInput struct {
	NamePath
	Body EditedConnection
}

func (a *API) testCluster(ctx context.Context, actor service.Actor, in *connectionInput) (*answer[ConnectionTest], error) {
	trial, err := a.Clusters.Test(ctx, actor, in.Name, in.Body.Properties, in.Body.uploads()...)
	return &answer[ConnectionTest]{ConnectionTest(trial)}, err
}

func (a *API) setConnection(ctx context.Context, actor service.Actor, in *connectionInput) (*answer[Cluster], error) {
	return a.clusterAfter(actor, in.Name, a.Clusters.Edit(ctx, actor, in.Name, in.Body.Properties, in.Body.uploads()...))
}

type rotateLoginInput struct {
	NamePath
	Body struct {
		Username string `json:"username"`
		Password string `json:"password" format:"password"`
	}
}

func (a *API) rotateLogin(ctx context.Context, actor service.Actor, in *rotateLoginInput) (*answer[Cluster], error) {
	return a.clusterAfter(actor, in.Name, a.Clusters.RotateLogin(ctx, actor, in.Name, in.Body.Username, in.Body.Password))
}

type setAuthorizerInput struct {
	NamePath
	Body struct {
		SuperUsers    []string `json:"super_users,omitempty" doc:"The brokers' super.users. Leave it out to say nothing of them"`
		AllowEveryone *bool    `json:"allow_everyone,omitempty" doc:"Their allow.everyone.if.no.acl.found. Leave it out to say nothing of it"`
	}
}

func (a *API) setAuthorizer(ctx context.Context, actor service.Actor, in *setAuthorizerInput) (*answer[Cluster], error) {
	var allowEveryone string
	if in.Body.AllowEveryone != nil {
		allowEveryone = strconv.FormatBool(*in.Body.AllowEveryone)
	}
	return a.clusterAfter(actor, in.Name, a.Clusters.SetAuthorizer(ctx, actor, in.Name, strings.Join(in.Body.SuperUsers, ";"), allowEveryone))
}

// Approvals is a number of approvals.
type Approvals struct {
	Approvals int `json:"approvals"`
}

type approvalsInput struct {
	NamePath
	Body Approvals
}

func (a *API) withApprovals(act func(context.Context, service.Actor, string, int) error) func(context.Context, service.Actor, *approvalsInput) (*answer[Cluster], error) {
	return func(ctx context.Context, actor service.Actor, in *approvalsInput) (*answer[Cluster], error) {
		return a.clusterAfter(actor, in.Name, act(ctx, actor, in.Name, in.Body.Approvals))
	}
}

type confirmClusterIDInput struct {
	NamePath
	Body struct {
		ID string `json:"id" doc:"The cluster's answers_as"`
	}
}

func (a *API) confirmClusterID(ctx context.Context, actor service.Actor, in *confirmClusterIDInput) (*answer[Cluster], error) {
	return a.clusterAfter(actor, in.Name, a.Clusters.ConfirmID(ctx, actor, in.Name, in.Body.ID))
}

type removeClusterInput struct {
	NamePath
	Confirm string `query:"confirm" required:"true" doc:"The cluster's name again"`
}

func (a *API) removeCluster(ctx context.Context, actor service.Actor, in *removeClusterInput) (*noContent, error) {
	return &noContent{}, a.Clusters.Remove(ctx, actor, in.Name, in.Confirm)
}
