package access

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/clientconfig"
	"kastellan/kafka/conn"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
)

const (
	maxClientName = 1024
	maxBootstrap  = 64
)

// ClientRequest is a check as the form sends it.
type ClientRequest struct {
	conn.Guest
	// Listener is the name of one of Listeners, or empty for the first.
	Listener string
	// Address, which only an admin may give, replaces the listener's. AddressTLS goes with it.
	Address    string
	AddressTLS bool
	// Principal is who the broker takes the client for, where that isn't the login's name.
	Principal                     string
	Topic, Group, TransactionalID string
}

// Listeners are where the actor may check a client of a cluster.
func (s *Service) Listeners(actor service.Actor, name string) (listeners []kafka.Listener, err error) {
	doors, _, err := s.clusters.Doors(actor, name)
	for _, door := range doors {
		listeners = append(listeners, door.Listener)
	}
	return listeners, err
}

func doorNamed(doors []conn.Door, name string) (conn.Door, error) {
	i := slices.IndexFunc(doors, func(d conn.Door) bool { return name == "" || d.Name == name })
	if i < 0 {
		return conn.Door{}, service.BadField("listener", "this cluster has no listener %s; choose one from the list", usertext.Quote(name))
	}
	return doors[i], nil
}

func forbiddenField(field, message string) error {
	return &service.Error{Kind: service.Forbidden, Field: field, Message: message}
}

func checkClientName(field, what, name string) error {
	if len(name) > maxClientName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return service.BadField(field, "the %s is too long, or has a control character", what)
	}
	return nil
}

func checkTopicField(topic string) error {
	if err := kafka.CheckTopicName(topic); topic != "" && err != nil {
		return service.BadField("topic", "that is no topic's name: %v", err)
	}
	return nil
}

// resources are those to ask about. The cluster is among them for someone whose grant has no prefix.
func (r ClientRequest) resources(actor service.Actor, name string) (resources []kafka.Authorized, err error) {
	if err := authz.Principal(r.Principal); r.Principal != "" && err != nil {
		return nil, service.BadField("principal", "%v", err)
	}
	for _, err := range []error{
		checkTopicField(r.Topic), checkClientName("group", "group", r.Group),
		checkClientName("transactional_id", "transactional id", r.TransactionalID), checkClientName("principal", "principal", r.Principal),
	} {
		if err != nil {
			return nil, err
		}
	}
	names := actor.Rights.On(grants.Viewer, name)
	for _, resource := range []kafka.Authorized{
		{Type: kafka.ResourceTopic, Name: r.Topic}, {Type: kafka.ResourceGroup, Name: r.Group}, {Type: kafka.ResourceTransactionalID, Name: r.TransactionalID},
	} {
		if resource.Name == "" {
			continue
		}
		if !names.Cover(resource.Name) {
			field := strings.ReplaceAll(string(resource.Type), "-", "_")
			return nil, forbiddenField(field, "your grants on "+name+" don't cover "+string(resource.Type)+" "+usertext.Quote(resource.Name))
		}
		resources = append(resources, resource)
	}
	if names.Cover(grants.All) {
		resources = append(resources, kafka.Authorized{Type: kafka.ResourceCluster, Name: kafka.ClusterResourceName})
	}
	return resources, nil
}

func (r ClientRequest) jobs() []authz.Job {
	if r.Topic == "" {
		return nil
	}
	jobs := []authz.Job{{Kind: authz.Produce, Topic: r.Topic}, {Kind: authz.Consume, Topic: r.Topic, Group: r.Group}}
	if r.TransactionalID != "" {
		jobs = append(jobs, authz.Job{Kind: authz.Transact, Topic: r.Topic, TransactionalID: r.TransactionalID})
	}
	return jobs
}

// settings lead only to the cluster's own addresses, unless the actor is an admin, who can test any.
func (r ClientRequest) settings(actor service.Actor, name string, doors []conn.Door) (settings conn.Settings, lent bool, err error) {
	isAdmin := actor.RequireAdmin() == nil
	door, err := doorNamed(doors, r.Listener)
	switch {
	case err != nil:
		return conn.Settings{}, false, err
	case r.Address != "" && !isAdmin:
		return conn.Settings{}, false, forbiddenField("", "only an admin may check a client at another address")
	case r.Address != "":
		door, err = door.At(r.Address, r.AddressTLS)
	}
	if err == nil {
		settings, lent, err = r.Settings(door, doors)
	}
	var known []string
	for _, door := range doors {
		known = append(known, door.Servers...)
	}
	foreign := func(server string) bool {
		return !slices.ContainsFunc(doors, func(d conn.Door) bool { return d.Has(server) })
	}
	switch {
	case err != nil:
		return conn.Settings{}, false, r.blame(err)
	case !isAdmin && slices.ContainsFunc(settings.Servers, foreign):
		return conn.Settings{}, false, forbiddenField("properties", "bootstrap.servers has an address that the console doesn't know for "+name+", and only an admin may check another; use "+usertext.JoinSome(slices.Compact(known), 6))
	case !isAdmin && settings.OAuth != nil:
		return conn.Settings{}, false, forbiddenField("properties", "OAUTHBEARER would have the console call a token endpoint, which only an admin may give")
	case len(settings.Servers) > maxBootstrap:
		return conn.Settings{}, false, service.Errorf(service.Invalid, "a check takes at most %d bootstrap servers", maxBootstrap)
	}
	return settings, lent, nil
}

var guestFields = map[string]string{
	conn.GuestAddress: "address", conn.GuestMechanism: "mechanism", conn.GuestUser: "user", conn.GuestPassword: "password", conn.GuestTokenID: "token_id", conn.GuestHMAC: "password",
	string(conn.TrustStore): clusters.StoreFields[conn.TrustStore], string(conn.KeyStore): clusters.StoreFields[conn.KeyStore],
}

func (r ClientRequest) blame(err error) error {
	field := "properties"
	if bad, ok := errors.AsType[*conn.PropertyError](err); ok && guestFields[bad.Key] != "" {
		field = guestFields[bad.Key]
	}
	return service.BadField(field, "%v", err)
}

// SettingsRequest asks for ready client settings. An empty Mechanism is the listener's.
type SettingsRequest struct {
	Listener, Mechanism, User string
	Token                     bool
	Topic, Group              string
}

// NoMechanism asks for settings without SASL.
const NoMechanism = "none"

// ClientSettings contacts no cluster, and so tells nothing of the names in the request.
func (s *Service) ClientSettings(actor service.Actor, name string, r SettingsRequest) (clientconfig.Client, error) {
	doors, _, err := s.clusters.Doors(actor, name)
	if err != nil {
		return clientconfig.Client{}, err
	}
	// A link to a user's settings names no listener, and the first may take no login.
	if i := slices.IndexFunc(doors, func(d conn.Door) bool { return d.Mechanism != "" }); i >= 0 && r.Listener == "" && (r.User != "" || r.Token) {
		r.Listener = doors[i].Name
	}
	door, err := doorNamed(doors, r.Listener)
	for _, err := range []error{err, checkClientName("user", "user name", r.User), checkTopicField(r.Topic), checkClientName("group", "group", r.Group)} {
		if err != nil {
			return clientconfig.Client{}, err
		}
	}
	client := clientconfig.Client{Listener: door.Listener, User: r.User, Token: r.Token, Topic: r.Topic, Group: r.Group}
	isScram := func() bool { return strings.HasPrefix(client.Mechanism, "SCRAM-") }
	switch r.Mechanism {
	case conn.Plain, conn.ScramSHA256, conn.ScramSHA512:
		client.Mechanism = r.Mechanism
	case NoMechanism:
		client.Mechanism = ""
	case "":
		if client.Mechanism == conn.OAuthBearer || r.Token && !isScram() {
			client.Mechanism = conn.ScramSHA512
		}
	default:
		return clientconfig.Client{}, service.BadField("mechanism", "there are no ready settings for the mechanism %s; choose one from the list", usertext.Quote(r.Mechanism))
	}
	if r.Token && !isScram() {
		return clientconfig.Client{}, service.BadField("mechanism", "a delegation token logs in with %s or %s", conn.ScramSHA256, conn.ScramSHA512)
	}
	return client, nil
}
