package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/usertext"
)

// planUser has a step for each mechanism, since Kafka refuses a request that names a user twice.
func (p *credentialPlanner) planUser() {
	user := p.Users.Named(p.Request.Name)
	name, exists := kafka.Visible(user.Name), len(user.Credentials) > 0
	switch form := p.Request.Form; {
	case form == CreationForm && exists:
		p.find(kafka.Error, "the SCRAM user %s exists already; to give it a new password or another mechanism, rotate it", name)
		return
	case form != CreationForm && !exists:
		p.find(kafka.Error, "there is no SCRAM user %s", name)
		return
	case form == DeletionForm:
		p.deleteUser(user)
	default:
		p.setPassword(user)
	}
	if p.Users.ReadOnly {
		p.find(kafka.Error, "the console's login may not change SCRAM users; allow %s to alter the cluster", kafka.Visible(p.State.Principal))
	}
	for _, credential := range user.Credentials {
		if !slices.Contains(kafka.ScramMechanisms(), credential.Mechanism) {
			p.find(kafka.Error, "%s has a mechanism that the console doesn't know (%s), whose password would go on working; use kafka-configs.sh", name, credential.Mechanism)
		}
	}
}

func passwordInWords(which string, iterations int) string {
	if iterations == 0 {
		return ""
	}
	return which + ", " + strconv.Itoa(iterations) + " iterations"
}

// setPassword covers every mechanism that the user has, or the old password would still work.
func (p *credentialPlanner) setPassword(user kafka.ScramUser) {
	asked, principal, name := p.Request.options(), kafka.UserPrincipal(user.Name), kafka.Visible(user.Name)
	if len(asked.Mechanisms) == 0 && len(user.Credentials) == 0 {
		asked.Mechanisms = []kafka.ScramMechanism{kafka.ScramSHA512}
	}
	with := "a new random password, which is then shown once to whoever applies this"
	for _, mechanism := range kafka.ScramMechanisms() {
		was, action, verb := user.Iterations(mechanism), Rotate, "replace the %s password of %s with %s"
		if was == 0 {
			action, verb = Create, "let %[2]s log in by %[1]s with %[3]s"
		}
		if was == 0 && !slices.Contains(asked.Mechanisms, mechanism) {
			continue
		}
		scram := kafka.ScramCredential{Mechanism: mechanism, Iterations: cmp.Or(asked.Iterations, was, kafka.MinIterations)}
		fields := changing(string(mechanism), passwordInWords("old password", was), passwordInWords("new password", scram.Iterations))
		p.add(action, Credential{Principal: principal, Scram: scram}, fields, verb, mechanism, name, with)
		p.judgeListener(mechanism)
		with = "that new password too"
	}
	if p.mustNotLockOut(principal, "rotating") {
		p.judgeNewSecret(principal)
	}
	if p.Request.Form == RotationForm {
		p.find(kafka.Warning, "the old password stops working at once, so a client that still has it can't connect again")
		p.find(kafka.Note, "%s", connectionsLiveOn)
		p.judgeBrokerLogin(principal)
		p.noteTokensOf(principal, "a new password")
	}
}

// mustNotLockOut reports whether the console does without the user's present password.
func (p *credentialPlanner) mustNotLockOut(principal, doing string) bool {
	login := p.ownLogin(func(login kafka.OwnLogin) bool { return login.Scram && login.Principal == principal })
	if login == "" || p.Request.Form == CreationForm {
		return true
	}
	p.find(kafka.Error, "%s is %s, which %s it would lock out; first give that login another user", kafka.Visible(principal), login, doing)
	return false
}

// judgeBrokerLogin warns unless the principal is known not to be the brokers' own. They hide who that is, but it must have clusteraction.
func (p *credentialPlanner) judgeBrokerLogin(principal string) {
	name := kafka.Visible(principal)
	verdict := p.index.CheckOne(authz.Question{
		Client: authz.Client{Principal: principal, Host: kafka.Wildcard}, Operation: kafka.OpClusterAction, Type: kafka.ResourceCluster, Name: kafka.ClusterResourceName,
	})
	const harm = "if they log in to each other as it with SCRAM, they can't connect again after this, and replication stops"
	switch known := p.State.ACLAccess == kafka.ACLsListed && p.State.Authorizer.SuperUsers.From != kafka.Assumed; {
	case verdict.Allowed || len(verdict.OtherHosts) > 0:
		p.find(kafka.Warning, "%s may act as a broker, so it may be the brokers' own login; %s", name, harm)
	case !known:
		p.find(kafka.Warning, "the console can't tell whether %s is the brokers' own login; %s", name, harm)
	}
}

func (p *credentialPlanner) noteTokensOf(principal, what string) {
	var ids []string
	for _, token := range p.Tokens.OwnedBy(principal) {
		ids = append(ids, token.ID)
	}
	if len(ids) > 0 {
		p.find(kafka.Warning, "%s doesn't end the delegation tokens of %s, which log in until they are expired: %s", what, kafka.Visible(principal), listSome(ids))
	} else if p.Tokens.Obstacle.Forbidden {
		p.find(kafka.Note, "the console can't list delegation tokens; any that %s has go on logging in", kafka.Visible(principal))
	}
}

func (p *credentialPlanner) deleteUser(user kafka.ScramUser) {
	principal := kafka.UserPrincipal(user.Name)
	for _, credential := range user.Credentials {
		fields := changing(string(credential.Mechanism), passwordInWords("password", credential.Iterations), "")
		p.add(Delete, Credential{Principal: principal, Scram: credential}, fields, "delete the %s password of %s", credential.Mechanism, kafka.Visible(user.Name))
	}
	p.mustNotLockOut(principal, "deleting")
	p.judgeBrokerLogin(principal)
	p.find(kafka.Warning, "%s", connectionsLiveOn)
	p.noteTokensOf(principal, "deleting the user")
	p.noteLeftovers(user.Name)
}

func (p *credentialPlanner) noteLeftovers(name string) {
	principal := kafka.UserPrincipal(name)
	var acls []string
	for acl := range p.State.ACLs {
		if acl.Principal == principal {
			acls = append(acls, acl.String())
		}
	}
	slices.Sort(acls)
	switch {
	case len(acls) > 0:
		p.find(kafka.Warning, "%s keeps %s, for whoever next logs in under that name: %s", kafka.Visible(principal), usertext.Count(len(acls), "ACL binding"), listSome(acls))
	case p.State.ACLAccess == kafka.ACLsDenied:
		p.find(kafka.Note, "the console may not list ACLs; any that name %s stay", kafka.Visible(principal))
	}
	var quotas []string
	for _, quota := range p.State.Quotas.Sorted() {
		if quota.User == (kafka.QuotaName{Name: name}) {
			quotas = append(quotas, quota.String())
		}
	}
	switch {
	case len(quotas) > 0:
		p.find(kafka.Note, "its quotas stay too, those of %s", listSome(quotas))
	case p.State.QuotaAccess != kafka.QuotasListed:
		p.find(kafka.Note, "the console can't list quotas; any that name %s stay", kafka.Visible(name))
	case len(acls) == 0 && p.State.ACLAccess != kafka.ACLsDenied:
		p.find(kafka.Note, "no ACL and no quota names %s", kafka.Visible(name))
	}
}

func listSome(items []string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, "; ")
	}
	return fmt.Sprintf("%s; and %s more", strings.Join(items[:most], "; "), usertext.Number(len(items)-most))
}
