package plan

import (
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
)

func (p *credentialPlanner) planToken() {
	if p.Request.Form == CreationForm {
		p.createToken()
		return
	}
	token, listed := p.Tokens.Find(p.Request.Name)
	if !listed {
		p.find(kafka.Error, "the cluster lists no delegation token %s; it has ended, or the console may not describe it", kafka.Visible(p.Request.Name))
		return
	}
	if p.Request.Form == RenewalForm {
		p.renewToken(token)
	} else {
		p.expireToken(token)
	}
	if !token.Obeys(p.State.Principal) {
		p.find(kafka.Error, "only its owner and its renewers can %s a token, whatever the ACLs say, and the console's %s is neither; run kafka-delegation-tokens.sh as %s",
			p.steps[0].Action, kafka.Visible(p.State.Principal), strings.Join(visible(append([]string{token.Owner}, token.Renewers...)), " or "))
	}
}

func visible(names []string) []string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = kafka.Visible(name)
	}
	return shown
}

func (p *credentialPlanner) createToken() {
	asked, owner, console := p.Request.options(), p.Request.Name, p.State.Principal
	others := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(asked.Renewers))), func(r string) bool { return r == console || r == owner })
	// Without the console among them, nobody could renew or expire the token here.
	renewers := append([]string{console}, others...)
	life := changing("max life", "", "the brokers' longest")
	if asked.MaxLifeMillis > 0 {
		life = changing("max.life.ms", "", strconv.FormatInt(asked.MaxLifeMillis, 10))
	}
	fields := slices.Concat(changing("owner", "", owner), changing("renewer", "", console+" (the console)"))
	for i, renewer := range others {
		fields = append(fields, changing("renewer "+strconv.Itoa(i+2), "", renewer)...)
	}
	p.add(Create, Credential{Principal: owner, Renewers: renewers, MaxLifeMillis: asked.MaxLifeMillis}, append(fields, life...),
		"create a token that logs in as %s, with the console as a renewer so that it can be renewed and expired here; its HMAC is then shown once to whoever applies this", kafka.Visible(owner))
	if p.Tokens.OwnOnly {
		p.find(kafka.Error, "the brokers would make the token the console's own; naming an owner takes Kafka 3.3")
	}
	p.judgeNewSecret(owner)
	p.judgeListener(kafka.ScramMechanisms()...)
	if len(others) > 0 {
		p.find(kafka.Warning, "Kafka gives the HMAC to every renewer that asks, so %s can log in as %s too", strings.Join(visible(others), " and "), kafka.Visible(owner))
	}
	// Where the console may be a super user unawares, the broker's answer will tell.
	question := authz.Question{Client: authz.Client{Principal: console, Host: kafka.Wildcard}, Operation: kafka.OpCreateTokens, Type: kafka.ResourceUser, Name: owner}
	if answer := p.index.Decide(question); !answer.Allowed && answer.Assumed == 0 && p.State.ACLAccess == kafka.ACLsListed && owner != console {
		p.find(kafka.Warning, "the brokers will probably refuse this: the console's %s needs createtokens on user %s", kafka.Visible(console), kafka.Visible(owner))
	}
}

func (p *credentialPlanner) renewToken(token kafka.DelegationToken) {
	p.add(Renew, Credential{Principal: token.Owner}, changing("expiry", "as it is", "one renewal period from when this is applied"),
		"extend the token of %s by the brokers' delegation.token.expiry.time.ms, to %s at most; its HMAC stays the same", kafka.Visible(token.Owner), Moment(token.EndsAt))
	switch {
	case token.ExpiresAt.Before(p.State.ReadAt):
		p.find(kafka.Error, "the token lapsed at %s, and Kafka renews none that has; create another", Moment(token.ExpiresAt))
	case !token.ExpiresAt.Before(token.EndsAt):
		p.find(kafka.Error, "the token already lasts to the end of its max life, %s; create another", Moment(token.EndsAt))
	default:
		p.find(kafka.Note, "the token lapses at %s, so this must be applied before then", Moment(token.ExpiresAt))
		p.describeAccess(token.Owner)
	}
}

func (p *credentialPlanner) expireToken(token kafka.DelegationToken) {
	p.add(Expire, Credential{Principal: token.Owner}, slices.Concat(changing("owner", token.Owner, ""), changing("issued", Moment(token.IssuedAt), "")),
		"end the token of %s at once; it can't be brought back", kafka.Visible(token.Owner))
	if login := p.ownLogin(func(login kafka.OwnLogin) bool { return login.TokenID == token.ID }); login != "" {
		p.find(kafka.Error, "this token is %s, which expiring it would lock out; first give that login another", login)
	}
	p.find(kafka.Warning, "connections that are open now stay open until %s, or until connections.max.reauth.ms has them log in again; %s",
		Moment(token.ExpiresAt), p.whatADenyDoes(token.Owner))
}

func (p *credentialPlanner) whatADenyDoes(principal string) string {
	switch name := kafka.Visible(principal); {
	case p.State.ACLAccess == kafka.ACLsNoAuthorizer:
		return "no ACL can stop them, since the cluster has no authorizer"
	case p.index.IsSuperUser(principal):
		return "no ACL can stop them, since " + name + " is a super user"
	case p.State.Authorizer.SuperUsers.From == kafka.Assumed:
		return "a DENY for " + name + " stops them at once, unless it is a super user"
	default:
		return "a DENY for " + name + " stops them at once"
	}
}

// SeesEveryToken reports whether a listing is known to be whole. Kafka leaves out, without a word, what the login may not describe.
func SeesEveryToken(state *kafka.State) bool {
	about := map[kafka.ACL]bool{}
	for acl := range state.ACLs {
		if acl.Type == kafka.ResourceDelegationToken || acl.Type == kafka.ResourceUser {
			about[acl] = true
		}
	}
	index := authz.NewIndex(about, state.Authorizer)
	if state.ACLAccess == kafka.ACLsNoAuthorizer || index.IsSuperUser(state.Principal) {
		return true
	}
	return slices.ContainsFunc(index.Profile(state.Principal).Rights, func(right authz.Right) bool {
		operation := kafka.OpDescribe
		if right.Type == kafka.ResourceUser {
			operation = kafka.OpDescribeTokens
		}
		return right.Pattern == kafka.Literal && right.Name == kafka.Wildcard && right.Host == kafka.Wildcard && len(right.Except) == 0 && slices.Contains(right.Operations, operation)
	})
}
