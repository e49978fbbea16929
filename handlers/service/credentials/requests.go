package credentials

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

const (
	longestName  = 1024
	mostRenewers = 50
	// longestLifeMillis is 100 years, far below where older brokers overflow.
	longestLifeMillis = 100 * 365 * 24 * 3_600_000
)

// Proposal asks for one change to a credential.
type Proposal struct {
	Cluster string
	// Name is the user's, the owner of a new token, or else the token's id.
	Name   string
	Reason string
	plan.CredentialOptions
}

// ProposeUser opens the creation, the rotation or the deletion of a SCRAM user.
func (s *Service) ProposeUser(ctx context.Context, actor service.Actor, form plan.Form, proposal Proposal) (int64, error) {
	return s.propose(ctx, actor, plan.KindScramUser, form, proposal)
}

// ProposeToken opens the creation, the renewal or the expiry of a delegation token.
func (s *Service) ProposeToken(ctx context.Context, actor service.Actor, form plan.Form, proposal Proposal) (int64, error) {
	// This comes before a refusal could be audited. Kafka's ids have 22 characters, and its HMACs 88.
	if form != plan.CreationForm && len(proposal.Name) > 64 {
		return 0, service.BadField("id", "that is too long for a token's id; give the id, and never the HMAC")
	}
	return s.propose(ctx, actor, plan.KindToken, form, proposal)
}

func (s *Service) propose(ctx context.Context, actor service.Actor, kind plan.Kind, form plan.Form, proposal Proposal) (int64, error) {
	request := plan.Request{Form: form, Kind: kind, Name: proposal.Name, Cluster: proposal.Cluster}
	if o := proposal.CredentialOptions; len(o.Mechanisms)+len(o.Renewers) > 0 || o.Iterations != 0 || o.MaxLifeMillis != 0 {
		request.Options = &o
	}
	return s.changes.Request(ctx, actor, request, proposal.Reason)
}

// check refuses what no state of the cluster could make right.
func check(request plan.Request) error {
	options := *cmp.Or(request.Options, &plan.CredentialOptions{})
	switch isUser := request.Kind == plan.KindScramUser; {
	case isUser && request.Form == plan.CreationForm:
		return cmp.Or(checkNewName(request.Name), checkPassword(options))
	case isUser && (request.Form == plan.RotationForm || request.Form == plan.DeletionForm):
		// Another tool may have made a user with any name.
		return cmp.Or(checkText("name", request.Name), checkPassword(options))
	case request.MakesToken():
		return checkNewToken(request.Name, options)
	case !isUser && (request.Form == plan.RenewalForm || request.Form == plan.ExpiryForm):
		return checkText("id", request.Name)
	}
	return service.Errorf(service.Invalid, "there is no such thing as %s", request)
}

func checkText(field, text string) error {
	switch {
	case text == "":
		return service.BadField(field, "the %s is missing", field)
	case len(text) > longestName:
		return service.BadField(field, "the %s has %s, and the limit is %s", field, usertext.Count(len(text), "byte"), usertext.Number(longestName))
	case !utf8.ValidString(text):
		return service.BadField(field, "the %s is not valid UTF-8", field)
	}
	return nil
}

// checkNewName refuses names that Kafka would store, though no client could log in with them, or not as was meant.
func checkNewName(name string) error {
	odd := strings.IndexFunc(name, func(r rune) bool { return r < ' ' || r > '~' })
	switch err := checkText("name", name); {
	case err != nil:
		return err
	case odd >= 0:
		character, _ := utf8.DecodeRuneInString(name[odd:])
		return service.BadField("name", "the name has %#U, but Kafka lets only a name in printable ASCII log in with SCRAM", character)
	case name != strings.TrimSpace(name):
		return service.BadField("name", "the name %s starts or ends with a space, which ACLs would have to repeat", usertext.Quote(name))
	case name == kafka.Wildcard:
		return service.BadField("name", "a user can't be named *, since %s means everyone in ACLs", kafka.Everyone)
	case strings.HasPrefix(name, "User:"):
		return service.BadField("name", "leave out User:, which Kafka puts before the name to make its principal")
	}
	return nil
}

func checkPassword(options plan.CredentialOptions) error {
	for _, mechanism := range options.Mechanisms {
		if !slices.Contains(kafka.ScramMechanisms(), mechanism) {
			return service.BadField("mechanisms", "a mechanism is %s, but must be %s or %s", usertext.Quote(string(mechanism)), kafka.ScramSHA256, kafka.ScramSHA512)
		}
	}
	if n := options.Iterations; n != 0 && (n < kafka.MinIterations || n > kafka.MaxIterations) {
		return service.BadField("iterations", "iterations is %d, but Kafka takes %d to %d", n, kafka.MinIterations, kafka.MaxIterations)
	}
	return nil
}

func checkNewToken(owner string, options plan.CredentialOptions) error {
	err := checkUserPrincipal("owner", "owner", owner)
	for _, renewer := range options.Renewers {
		err = cmp.Or(err, checkUserPrincipal("renewers", "renewer", renewer))
	}
	switch {
	case err != nil:
		return err
	case len(options.Renewers) > mostRenewers:
		return service.BadField("renewers", "there are %d renewers, and the limit is %d", len(options.Renewers), mostRenewers)
	case options.MaxLifeMillis < 0 || options.MaxLifeMillis > longestLifeMillis:
		return service.BadField("max_life", "the max life must be above 0 and within 100 years; leave it out for the brokers' longest")
	}
	return nil
}

// checkUserPrincipal takes no other type, since a token logs in as User: and its owner's name, whatever the owner's type.
func checkUserPrincipal(field, what, principal string) error {
	name, isUser := strings.CutPrefix(principal, "User:")
	switch err := cmp.Or(checkText(what, principal), authz.Principal(principal)); {
	case err != nil:
		return service.BadField(field, "%v", err)
	case !isUser || name == "" || name == kafka.Wildcard:
		return service.BadField(field, "the %s is %s, but must be one user, written as User:name", what, usertext.Quote(principal))
	case name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return service.BadField(field, "the %s %s has a space at its edge, or a character that can't be seen", what, usertext.Quote(principal))
	}
	return nil
}
