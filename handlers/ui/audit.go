package ui

import (
	"context"
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"kastellan/handlers/service/audit"
	"kastellan/views"
)

func auditQuery(r request) audit.Query {
	return audit.Query{
		Text: r.QueryParam("q"), Actor: r.QueryParam("actor"), Cluster: r.QueryParam("cluster"), Object: r.QueryParam("object"),
		Action: r.QueryParam("action"), Change: r.QueryParam("change"), From: r.QueryParam("from"), To: r.QueryParam("to"),
		Cursor: r.QueryParam("cursor"),
	}
}

func (u *UI) auditPage(ctx context.Context, r request) error {
	people, actions, err := u.Audit.Choices(ctx, r.actor)
	if err != nil {
		return err
	}
	page, err := u.Audit.Search(ctx, r.actor, auditQuery(r), listSize)
	status, view := http.StatusOK, views.Audit{Entries: page.Entries, Next: page.Next, People: people, Actions: actions}
	if err != nil {
		failed, known := u.Explain(ctx, err)
		status, view.Problem = failed, known.Message
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.AuditPage(f, view) })
}

func (u *UI) auditExport(ctx context.Context, r request) error {
	format, header := audit.Format(r.QueryParam("format")), r.Response().Header()
	if format == audit.CSV {
		header.Set(echo.HeaderContentType, "text/csv; charset=utf-8")
		header.Set(echo.HeaderContentDisposition, `attachment; filename="kastellan-audit.csv"`)
	} else {
		header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
		header.Set(echo.HeaderContentDisposition, `attachment; filename="kastellan-audit.json"`)
	}
	return u.Audit.Export(ctx, r.actor, auditQuery(r), format, r.Response())
}

func (u *UI) auditVerify(ctx context.Context, r request) error {
	verification, err := u.Audit.Verify(ctx, r.actor)
	if err != nil {
		return err
	}
	return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.VerifyPage(f, verification) })
}
