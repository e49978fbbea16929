package ui

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/credentials"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/views"
)

func (u *UI) registerCredentials(r router) {
	r.get("/clusters/:name/users", named(u.scramUsers))
	r.post("/clusters/:name/users", u.proposeUser(plan.CreationForm))
	r.post("/clusters/:name/users/rotate", u.proposeUser(plan.RotationForm))
	r.post("/clusters/:name/users/delete", u.proposeUser(plan.DeletionForm))
	r.get("/clusters/:name/tokens", named(u.delegationTokens))
	r.post("/clusters/:name/tokens", u.proposeNewToken)
	r.post("/clusters/:name/tokens/renew", u.proposeOnToken(plan.RenewalForm))
	r.post("/clusters/:name/tokens/expire", u.proposeOnToken(plan.ExpiryForm))
	r.post("/changes/:id/secret", u.collectSecret)
}

// credentialList keeps the page, with its tabs, for a reader whose grants are too narrow and for a cluster that is down.
func credentialList(cluster string, listing credentials.Listing, err error) (views.CredentialList, int, error) {
	list := views.CredentialList{Cluster: cluster, Console: listing.Console, Logins: listing.Logins, Open: listing.Open, MayPropose: listing.MayPropose}
	switch {
	case service.Is(err, service.Forbidden):
		list.Problem, list.Forbidden = err.Error(), true
		return list, http.StatusForbidden, nil
	case service.Is(err, service.Unavailable):
		list.Problem = err.Error()
		return list, http.StatusOK, nil
	}
	return list, http.StatusOK, err
}

func (u *UI) scramUsers(cluster string) place {
	return place{views.AccessURL(cluster, "users"), func(ctx context.Context, r request) error {
		users, err := u.Credentials.Users(ctx, r.actor, cluster)
		list, status, err := credentialList(cluster, users.Listing, err)
		if err != nil {
			return err
		}
		view := views.ScramUsers{CredentialList: list, ScramUsers: users.ScramUsers, Last: users.Last}
		return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.ScramUsersPage(f, view) })
	}}
}

func (u *UI) delegationTokens(cluster string) place {
	return place{views.AccessURL(cluster, "tokens"), func(ctx context.Context, r request) error {
		tokens, err := u.Credentials.Tokens(ctx, r.actor, cluster)
		list, status, err := credentialList(cluster, tokens.Listing, err)
		if err != nil {
			return err
		}
		view := views.DelegationTokens{CredentialList: list, DelegationTokens: tokens.DelegationTokens, Whole: tokens.Whole}
		return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.DelegationTokensPage(f, view) })
	}}
}

func credentialProposal(r request, name string) credentials.Proposal {
	return credentials.Proposal{Cluster: r.Param("name"), Name: name, Reason: r.FormValue("reason")}
}

func (u *UI) proposeUser(form plan.Form) handler {
	return func(ctx context.Context, r request) (err error) {
		// The name of a user that exists is sent as it is, spaces and all.
		proposal := credentialProposal(r, r.FormValue("name"))
		for _, mechanism := range r.Request().PostForm["mechanisms"] {
			proposal.Mechanisms = append(proposal.Mechanisms, kafka.ScramMechanism(mechanism))
		}
		proposal.Iterations, err = r.optionalCount("iterations")
		if form == plan.CreationForm {
			if proposal.Name = r.text("name"); len(proposal.Mechanisms) == 0 {
				err = service.BadField("mechanisms", "tick at least one mechanism")
			}
		}
		var id int64
		if err == nil {
			id, err = u.Credentials.ProposeUser(ctx, r.actor, form, proposal)
		}
		return u.submitted(ctx, r, err, u.scramUsers(proposal.Cluster), views.ChangeURL(id))
	}
}

func (u *UI) proposeNewToken(ctx context.Context, r request) error {
	const millisPerHour, mostHours = 3_600_000, 1 << 30
	proposal := credentialProposal(r, r.text("owner"))
	// Not by commas, which a certificate's subject has.
	for line := range strings.Lines(r.FormValue("renewers")) {
		if line = strings.TrimSpace(line); line != "" {
			proposal.Renewers = append(proposal.Renewers, line)
		}
	}
	var id int64
	hours, err := r.optionalCount("max_life")
	if proposal.MaxLifeMillis = int64(min(hours, mostHours)) * millisPerHour; err == nil {
		id, err = u.Credentials.ProposeToken(ctx, r.actor, plan.CreationForm, proposal)
	}
	return u.submitted(ctx, r, err, u.delegationTokens(proposal.Cluster), views.ChangeURL(id))
}

func (u *UI) proposeOnToken(form plan.Form) handler {
	return func(ctx context.Context, r request) error {
		id, err := u.Credentials.ProposeToken(ctx, r.actor, form, credentialProposal(r, r.text("id")))
		return u.submitted(ctx, r, err, u.delegationTokens(r.Param("name")), views.ChangeURL(id))
	}
}

// collectSecret reads all that the page needs first, so that nothing can fail once the secret is used up.
func (u *UI) collectSecret(ctx context.Context, r request) error {
	view, err := u.changeView(ctx, r)
	if err != nil {
		return err
	}
	frame, err := u.frame(ctx, r)
	if err != nil {
		return err
	}
	secret, err := u.Credentials.Collect(ctx, r.actor, view.ID)
	if err != nil {
		status, known := u.Explain(ctx, err)
		return u.showChange(ctx, r, status, known.Message, "")
	}
	view.NewLogin = views.NewLogin{Username: secret.Username, Password: string(secret.Password), Mechanisms: secret.Mechanisms}
	return r.render(http.StatusOK, views.ChangePage(atChange(frame, view.ID), view))
}

// credentialCard never fails a page, and holds it up only briefly.
func (u *UI) credentialCard(ctx context.Context, r request, principal string) views.Holdings {
	card, cluster := make(chan views.Holdings, 1), r.Param("name")
	go func() {
		// To cancel a request closes its connection, which other calls share.
		ctx := context.WithoutCancel(ctx)
		held, err := u.Credentials.Of(ctx, r.actor, cluster, principal)
		card <- views.Holdings{User: held.User, Tokens: held.Tokens, NoUsers: held.NoUsers, NoTokens: held.NoTokens, Problem: u.whyNot(ctx, err)}
	}()
	select {
	case holdings := <-card:
		return holdings
	case <-time.After(time.Second):
		return views.Holdings{Problem: "the cluster didn't list them in time"}
	}
}
