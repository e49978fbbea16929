package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/usertext"
)

// CredentialInput is all that a plan about a SCRAM user or a delegation token depends on.
type CredentialInput struct {
	Request Request
	// State has the ACLs, and an Authorizer that counts the cluster's settings in.
	State  *kafka.State
	Users  kafka.ScramUsers
	Tokens kafka.DelegationTokens
	Logins []kafka.OwnLogin
	// Offered are the SASL mechanisms of the console's listener, if OfferKnown.
	Offered    []string
	OfferKnown bool
}

type credentialPlanner struct {
	CredentialInput
	index    *authz.Index
	steps    []Step
	findings kafka.Findings
}

// ForCredential plans a request about a credential. Its steps hold nothing that moves by itself, such as an expiry.
func ForCredential(in CredentialInput) *Plan {
	p := credentialPlanner{CredentialInput: in, index: authz.NewIndex(in.State.ACLs, in.State.Authorizer), steps: []Step{}}
	obstacle, planIt := in.Users.Obstacle, p.planUser
	if in.Request.Kind == KindToken {
		obstacle, planIt = in.Tokens.Obstacle, p.planToken
	}
	if obstacle.Exists() {
		p.find(kafka.Error, "%s", obstacle.Message)
	} else {
		planIt()
	}
	return Of(in.State.ClusterID, "", p.steps, p.findings)
}

func (p *credentialPlanner) find(severity kafka.Severity, format string, args ...any) {
	p.findings.Add(severity, kafka.Position{}, format, args...)
}

func (p *credentialPlanner) add(action Action, credential Credential, fields []Field, format string, args ...any) {
	// Ending a token is urgent, and takes nothing but that token away.
	credential.TakesAdmin = action != Expire && p.index.IsSuperUser(credential.Principal)
	p.steps = append(p.steps, Step{Action: action, Kind: p.Request.Kind, Name: p.Request.Name, Credential: &credential, Fields: fields, Says: fmt.Sprintf(format, args...)})
}

// ownLogin describes the first of the console's logins that fits, or is empty. It names no other cluster, since not every reader may know of it.
func (p *credentialPlanner) ownLogin(fits func(kafka.OwnLogin) bool) string {
	i := slices.IndexFunc(p.Logins, fits)
	if i < 0 {
		return ""
	}
	words := "the console's own login"
	if role := p.Logins[i].Role; role != "" {
		words = "the " + string(role) + " login of streams"
	}
	if p.Logins[i].Elsewhere {
		words += " under another name of this cluster"
	}
	return words
}

// ownLoginAs is ownLogin for a principal, however it logs in.
func (p *credentialPlanner) ownLoginAs(principal string) string {
	return p.ownLogin(func(login kafka.OwnLogin) bool {
		token, known := p.Tokens.Find(login.TokenID)
		return login.Principal == principal || known && token.Owner == principal
	})
}

// judgeNewSecret says what whoever is given a password or a token for a principal gets with it.
func (p *credentialPlanner) judgeNewSecret(principal string) {
	name := kafka.Visible(principal)
	if login := p.ownLoginAs(principal); login != "" {
		p.find(kafka.Error, "%s is %s, so this would hand out all of that login's access; use another name", name, login)
		return
	}
	if login := p.ownLogin(func(login kafka.OwnLogin) bool {
		_, known := p.Tokens.Find(login.TokenID)
		return login.TokenID != "" && !known
	}); login != "" {
		p.find(kafka.Warning, "%s is a delegation token whose owner Kafka doesn't tell; make sure that it isn't %s", login, name)
	}
	p.describeAccess(principal)
}

func (p *credentialPlanner) describeAccess(principal string) {
	name, profile := kafka.Visible(principal), p.index.Profile(principal)
	switch {
	case p.State.ACLAccess == kafka.ACLsNoAuthorizer:
		p.find(kafka.Warning, "the cluster has no authorizer, so whoever logs in may do anything")
		return
	case profile.SuperUser:
		p.find(kafka.Warning, "%s is a super user, so whoever logs in as it may do anything; only an admin can propose and apply this", name)
		return
	}
	if p.State.Authorizer.SuperUsers.From == kafka.Assumed {
		p.find(kafka.Warning, "the console doesn't know the brokers' super.users, which usually has their own login; if %s is among them, whoever logs in as it may do anything, "+
			"whatever the ACLs say. Check the brokers' files; an admin can copy super.users into the cluster's settings", name)
	}
	if p.State.ACLAccess != kafka.ACLsListed {
		p.find(kafka.Warning, "the console may not list ACLs, so it can't tell what whoever logs in as %s may do", name)
		return
	}
	var rights []string
	severity := kafka.Note
	for _, right := range profile.Rights {
		if len(right.Operations) > 0 {
			rights = append(rights, rightInWords(right))
		}
	}
	// A name that is new to SCRAM may be somebody's under PLAIN or a certificate.
	if p.Request.Kind == KindScramUser && p.Request.Form == CreationForm && p.bindingsOf(principal) > 0 {
		severity = kafka.Warning
	}
	const most = 12
	if len(rights) > most {
		rights = append(rights[:most], "and "+usertext.Count(len(rights)-most, "more pattern"))
	}
	if len(rights) > 0 {
		p.find(severity, "whoever logs in as %s gets all that it may do already: %s", name, strings.Join(rights, "; "))
	} else {
		p.find(kafka.Note, "no ACL allows %s anything yet", name)
	}
	for _, power := range profile.Powers {
		p.find(kafka.Warning, "%s", name+strings.TrimSuffix(strings.TrimPrefix(power, "It"), "."))
	}
	if profile.Open {
		p.find(kafka.Warning, "%s may do anything to a resource that no ACL fits, since allow.everyone.if.no.acl.found is true", name)
	}
	if clauses := (profile.Assumed &^ authz.NoSuperUser).Clauses(); len(clauses) > 0 {
		p.find(kafka.Note, "this assumes that %s", strings.Join(clauses, ", and that "))
	}
}

func rightInWords(right authz.Right) string {
	operations := make([]string, len(right.Operations))
	for i, operation := range right.Operations {
		operations[i] = string(operation)
	}
	words := strings.Join(operations, ", ") + " on " + right.String()
	if right.Host != kafka.Wildcard {
		words += " from " + kafka.Visible(right.Host)
	}
	if len(right.Except) > 0 {
		words += ", less what " + usertext.Count(len(right.Except), "DENY binding") + " takes away"
	}
	return words
}

func (p *credentialPlanner) bindingsOf(principal string) (count int) {
	for acl := range p.State.ACLs {
		if acl.Principal == principal {
			count++
		}
	}
	return count
}

// judgeListener warns unless the console's listener offers one of the mechanisms. It can't see the others.
func (p *credentialPlanner) judgeListener(mechanisms ...kafka.ScramMechanism) {
	if !p.OfferKnown || slices.ContainsFunc(mechanisms, func(m kafka.ScramMechanism) bool { return slices.Contains(p.Offered, string(m)) }) {
		return
	}
	offer := cmp.Or(strings.Join(slices.Sorted(slices.Values(p.Offered)), ", "), "no SASL login")
	p.find(kafka.Warning, "the listener that the console uses offers %s, and not %s; this logs in only at a listener that has it in sasl.enabled.mechanisms", offer, usertext.Join(mechanisms))
}

const connectionsLiveOn = "connections that are open now stay open; the brokers end them only if connections.max.reauth.ms is set"

// Moment is a token's time, as plans and journals write it.
func Moment(at time.Time) string {
	return at.UTC().Format(time.DateTime) + " UTC"
}
