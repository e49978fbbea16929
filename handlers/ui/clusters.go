package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) cluster(name string) place {
	return place{views.ClusterURL(name), func(ctx context.Context, r request) error {
		if query := r.Request().URL.Query(); query.Has("q") || query.Has("page") {
			// Bookmarks from when this page had the list of topics.
			return r.seeOther(views.TopicsURL(name) + "?" + query.Encode())
		}
		overview, err := u.Clusters.Glance(ctx, r.actor, name)
		if err != nil {
			return err
		}
		deployments, err := u.Changes.Deployments(ctx, r.actor, func(d store.Change) bool { return d.ClusterID == overview.Cluster.ID })
		if err != nil {
			return err
		}
		view := views.Cluster{Cluster: overview.Cluster, Contents: overview.Contents, Deployments: deployments}
		if view.Streams, err = u.streamsAt(ctx, r, view.ID); err != nil {
			return err
		}
		if err := u.survey(ctx, r, &view); err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ClusterPage(f, view) })
	}}
}

func (u *UI) adminPage(page pageFunc) handler {
	return func(ctx context.Context, r request) error {
		if err := r.actor.RequireAdmin(); err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, page)
	}
}

func (u *UI) newCluster(trial *kafka.Trial) place {
	return place{"/admin/new-cluster", func(ctx context.Context, r request) error {
		return u.adminPage(func(f views.Frame) templ.Component {
			return views.NewClusterPage(f, u.connection(r, clusters.Editable{}, trial))
		})(ctx, r)
	}}
}

func (u *UI) clusterSettings(name string) place {
	return u.testedSettings(name, nil)
}

func (u *UI) testedSettings(name string, trial *kafka.Trial) place {
	return place{views.ClusterURL(name) + "/settings", func(ctx context.Context, r request) error {
		c, err := u.Clusters.Editable(r.actor, name)
		if err != nil {
			return err
		}
		view := views.ClusterSettings{Cluster: c.Cluster, Connection: u.connection(r, c, trial), Username: c.Username, OwnApprovals: c.OwnApprovals, Authorizer: c.Authorizer}
		return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.ClusterSettingsPage(f, view) })
	}}
}

// testCluster serves the forms of both a new cluster, which has no name in the address, and one that is edited.
func (u *UI) testCluster(ctx context.Context, r request) error {
	name := r.Param("name")
	page := func(trial *kafka.Trial) place {
		if name == "" {
			return u.newCluster(trial)
		}
		return u.testedSettings(name, trial)
	}
	properties, uploads := u.properties(r)
	trial, err := u.Clusters.Test(ctx, r.actor, name, properties, uploads...)
	if err != nil {
		return u.refused(ctx, r, err, page(nil))
	}
	r = r.at(page(nil))
	r.outcome.Sent = views.Sent{Form: r.FormValue("form"), Values: r.Request().PostForm}
	return page(&trial).show(ctx, r)
}

func (u *UI) addCluster(ctx context.Context, r request) error {
	approvals, err := r.requiredNumber("approvals")
	if err == nil {
		properties, uploads := u.properties(r)
		err = u.Clusters.Add(ctx, r.actor, r.text("name"), properties, approvals, uploads...)
	}
	return u.submitted(ctx, r, err, u.newCluster(nil), views.Done(views.ClusterURL(r.text("name")), views.ClusterAdded))
}

func (u *UI) editCluster(ctx context.Context, r request) error {
	name := r.Param("name")
	properties, uploads := u.properties(r)
	err := u.Clusters.Edit(ctx, r.actor, name, properties, uploads...)
	return u.submitted(ctx, r, err, u.clusterSettings(name), views.Done(views.ClusterURL(name), views.ConnectionSaved))
}

func (u *UI) rotateLogin(ctx context.Context, r request) error {
	name := r.Param("name")
	err := u.Clusters.RotateLogin(ctx, r.actor, name, r.text("username"), r.Request().PostFormValue("password"))
	return u.submitted(ctx, r, err, u.clusterSettings(name), views.Done(views.ClusterURL(name), views.LoginRotated))
}

func (u *UI) setAuthorizer(ctx context.Context, r request) error {
	name := r.Param("name")
	err := u.Clusters.SetAuthorizer(ctx, r.actor, name, r.FormValue("super_users"), r.text("allow_everyone"))
	return u.submitted(ctx, r, err, u.clusterSettings(name), views.Done(views.ClusterURL(name), views.AuthorizerSaved))
}

func (u *UI) setApprovals(ctx context.Context, r request) error {
	page := u.clusterSettings(r.Param("name"))
	approvals, err := r.requiredNumber("approvals")
	if err == nil {
		err = u.Clusters.SetApprovals(ctx, r.actor, r.Param("name"), approvals)
	}
	return u.submitted(ctx, r, err, page, views.ClusterURL(r.Param("name")))
}

func (u *UI) confirmApprovals(ctx context.Context, r request) error {
	page := u.cluster(r.Param("name"))
	approvals, err := r.requiredNumber("approvals")
	if err == nil {
		err = u.Clusters.ConfirmApprovals(ctx, r.actor, r.Param("name"), approvals)
	}
	return u.submitted(ctx, r, err, page, page.path)
}

func (u *UI) confirmClusterID(ctx context.Context, r request) error {
	page := u.cluster(r.Param("name"))
	return u.submitted(ctx, r, u.Clusters.ConfirmID(ctx, r.actor, r.Param("name"), r.FormValue("id")), page, page.path)
}

func (u *UI) removeCluster(ctx context.Context, r request) error {
	name := r.Param("name")
	return u.submitted(ctx, r, u.Clusters.Remove(ctx, r.actor, name, r.text("confirm")), u.clusterSettings(name), views.Done("/admin/clusters", views.ClusterRemoved))
}
