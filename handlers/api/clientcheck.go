package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/conn"
)

// ClientCredentials are a client's, with what it wants to use. None of it is kept.
type ClientCredentials struct {
	With       kafka.Way `json:"with" enum:"password,token,certificate,properties,nothing"`
	Listener   string    `json:"listener,omitempty" doc:"A listener's name; the first by default"`
	Address    string    `json:"address,omitempty" doc:"Replaces the listener's. It takes an admin"`
	AddressTLS bool      `json:"address_tls,omitempty" doc:"Whether that address takes TLS"`
	Mechanism  string    `json:"mechanism,omitempty" doc:"PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"`
	User       string    `json:"user,omitempty" doc:"The user's name, or a delegation token's id"`
	Password   string    `json:"password,omitempty" format:"password" doc:"The password, or the token's HMAC"`
	Properties string    `json:"properties,omitempty" doc:"The text of the client's properties file"`
	Stores
	TrustStorePassword string `json:"truststore_password,omitempty" format:"password"`
	KeyStorePassword   string `json:"keystore_password,omitempty" format:"password"`
	KeyPassword        string `json:"key_password,omitempty" format:"password"`
	Principal          string `json:"principal,omitempty" doc:"Who the broker takes the client for, where that isn't the login's name"`
	Topic              string `json:"topic,omitempty"`
	Group              string `json:"group,omitempty"`
	TransactionalID    string `json:"transactional_id,omitempty"`
}

// ClientCheck is how a client fared.
type ClientCheck struct {
	Connected   bool              `json:"connected" doc:"Whether no connection failed that would stop or hold up the client"`
	LoggedIn    bool              `json:"logged_in"`
	Failure     *Contact          `json:"failure,omitempty" doc:"The connection that did"`
	Protocol    string            `json:"protocol"`
	Principal   string            `json:"principal" doc:"Whom the ACLs were asked about. Empty if that isn't known"`
	ClusterID   string            `json:"cluster_id,omitempty"`
	Unconfirmed bool              `json:"unconfirmed,omitempty" doc:"The console doesn't know the cluster's id, so it may be another cluster"`
	AnyHost     bool              `json:"any_host,omitempty" doc:"Host names weren't checked"`
	LentTrust   bool              `json:"lent_trust,omitempty" doc:"The console's authorities stood in for the client's"`
	Bootstrap   []Contact         `json:"bootstrap"`
	Entry       Contact           `json:"entry" doc:"The bootstrap server that got furthest, and the only one that was logged in to"`
	Brokers     []Contact         `json:"brokers" doc:"Those that the cluster advertises"`
	Jobs        []JobProspect     `json:"jobs"`
	Resources   []CheckedResource `json:"resources"`
	Causes      []string          `json:"causes,omitempty" doc:"Likely reasons why the broker and the ACLs differ, if they do"`
	Unpredicted string            `json:"unpredicted,omitempty" doc:"Why the ACLs predict nothing"`
}

// Contact is how far one connection got.
type Contact struct {
	Address    string     `json:"address"`
	From       string     `json:"from,omitempty" doc:"The IP address at the console's end"`
	FailedAt   string     `json:"failed_at,omitempty" doc:"network, TLS, SASL, cluster id or authorized operations"`
	Problem    string     `json:"problem,omitempty"`
	Handshake  *Handshake `json:"handshake,omitempty"`
	Mechanisms []string   `json:"mechanisms,omitempty" doc:"Those that the listener offers"`
}

// Handshake is what a broker showed of itself in TLS, trusted or not.
type Handshake struct {
	Version string    `json:"version,omitempty" doc:"Missing if the handshake didn't finish"`
	Subject string    `json:"subject"`
	Issuer  string    `json:"issuer"`
	Hosts   []string  `json:"hosts"`
	Expires time.Time `json:"expires"`
}

// JobProspect says whether the client may produce, consume or transact.
type JobProspect struct {
	Job     authz.JobKind `json:"job"`
	Allowed *bool         `json:"allowed" doc:"Null if that can't be told"`
	Certain bool          `json:"certain" doc:"Whether it is all the broker's word. If not, the ACLs have filled in"`
}

// CheckedResource is what the client may do to a resource.
type CheckedResource struct {
	Type       kafka.ResourceType `json:"resource_type"`
	Name       string             `json:"name"`
	Absent     bool               `json:"absent,omitempty" doc:"The topic doesn't exist"`
	Untold     string             `json:"untold,omitempty" doc:"Why the broker said nothing of some operations"`
	Operations []CheckedOperation `json:"operations"`
}

// CheckedOperation sets the broker's word beside what the ACLs predict.
type CheckedOperation struct {
	Operation kafka.Operation `json:"operation"`
	Broker    *bool           `json:"broker" doc:"Whether the broker allows it, or null if it didn't say"`
	ACLs      *bool           `json:"acls" doc:"Whether the ACLs do, or null if that is unknown"`
}

func wordOrNull(word authz.Word) *bool {
	return orNull(word == authz.Yes, word != authz.Unsaid)
}

func contactOf(c kafka.Contact) Contact {
	contact := Contact{Address: c.Address, From: c.From, Problem: c.Problem, Mechanisms: c.Mechanisms}
	if c.Problem != "" {
		contact.FailedAt = c.Reached.String()
	}
	if c.Handshake != nil {
		contact.Handshake = new(Handshake(*c.Handshake))
	}
	return contact
}

func checkedResourceOf(r authz.Compared) CheckedResource {
	return CheckedResource{Type: r.Type, Name: r.Name, Absent: r.Absent, Untold: r.Untold, Operations: each(r.Pairs, func(p authz.Pair) CheckedOperation {
		return CheckedOperation{p.Operation, wordOrNull(p.Broker), wordOrNull(p.ACLs)}
	})}
}

type checkClientInput struct {
	NamePath
	Body ClientCredentials
}

func (a *API) checkClient(ctx context.Context, actor service.Actor, in *checkClientInput) (*answer[ClientCheck], error) {
	body := in.Body
	c, err := a.Access.CheckClient(ctx, actor, in.Name, access.ClientRequest{
		Guest: conn.Guest{
			Way: body.With, Mechanism: body.Mechanism, Username: body.User, Password: conn.Secret(body.Password), Properties: conn.Secret(body.Properties), Uploads: body.uploads(),
			TrustStorePassword: conn.Secret(body.TrustStorePassword), KeyStorePassword: conn.Secret(body.KeyStorePassword), KeyPassword: conn.Secret(body.KeyPassword),
		},
		Listener: body.Listener, Address: body.Address, AddressTLS: body.AddressTLS,
		Principal: body.Principal, Topic: body.Topic, Group: body.Group, TransactionalID: body.TransactionalID,
	})
	if err != nil {
		return nil, err
	}
	failure, failed := c.Failure()
	return &answer[ClientCheck]{ClientCheck{
		Connected: !failed, LoggedIn: c.LoggedIn(), Failure: orNull(contactOf(failure), failed), Protocol: c.Protocol, Principal: c.Comparison.Principal,
		ClusterID: c.ClusterID, Unconfirmed: c.Unconfirmed, AnyHost: c.AnyHost, LentTrust: c.LentTrust,
		Bootstrap: each(c.Bootstrap, contactOf), Entry: contactOf(c.Entry), Brokers: each(c.Brokers, contactOf),
		Jobs:      each(c.Prospects, func(p authz.Prospect) JobProspect { return JobProspect{p.Kind, wordOrNull(p.Word), p.Certain} }),
		Resources: each(c.Comparison.Resources, checkedResourceOf), Causes: c.Comparison.Causes, Unpredicted: c.Unpredicted,
	}}, nil
}
