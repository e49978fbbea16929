package ui

import (
	"context"
	"mime"
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) registerExport(r router) {
	r.get("/clusters/:name/export", u.exportPage)
	r.get("/clusters/:name/export/download", u.downloadExport)
	r.get("/clusters/:name/export/edit", u.editExport)
}

func selection(r request) clusters.Selection {
	return clusters.Selection{Cluster: r.Param("name"), Prefix: r.text("prefix"), WithOwned: r.text("owned") == "true", WithQuotas: r.text("quotas") == "true"}
}

func (u *UI) exportPage(ctx context.Context, r request) error {
	asked, status := selection(r), http.StatusOK
	view := views.Export{Cluster: asked.Cluster, Prefix: asked.Prefix, WithOwned: asked.WithOwned, WithQuotas: asked.WithQuotas}
	switch export, err := u.Clusters.Export(ctx, r.actor, asked); {
	case service.Is(err, service.NotFound):
		return err
	case err != nil:
		var known *service.Error
		status, known = u.Explain(ctx, err)
		view.Problem = known.Message
	default:
		view.Made, view.Prefix = &export, export.Prefix
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.ExportPage(f, view) })
}

func (u *UI) downloadExport(ctx context.Context, r request) error {
	export, err := u.Clusters.Export(ctx, r.actor, selection(r))
	if err != nil {
		return err
	}
	return r.sendExport(export)
}

func (r request) sendExport(export kafka.Export) error {
	r.Response().Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": clusters.ExportName(export) + ".yaml"}))
	return r.Blob(http.StatusOK, "application/yaml; charset=utf-8", []byte(export.Text))
}

func (u *UI) editExport(ctx context.Context, r request) error {
	export, err := u.Clusters.Export(ctx, r.actor, selection(r))
	if err != nil {
		return err
	}
	return u.editExported(ctx, r, export)
}

func (u *UI) editExported(ctx context.Context, r request, export kafka.Export) error {
	scope := grants.ScopeOn(export.Cluster, export.Prefix)
	if err := r.actor.RequireOn(grants.Editor, scope); err != nil {
		return err
	}
	// The browser keeps an unsaved text by its template. With one of its own, only edits of this very export come back.
	template := views.Template{ID: "export-" + store.HashText(export.Text), Title: "Export of " + export.Cluster}
	return u.showEditor(ctx, r, http.StatusOK, views.Editor{
		Name: clusters.ExportName(export), Message: "Adopt what is on " + export.Cluster, Scope: scope, Cluster: export.Cluster,
		Text: export.Text, Template: template.ID, Templates: []views.Template{template}, Fresh: true,
	})
}
