package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"kastellan/handlers/service"
	"kastellan/handlers/service/audit"
)

var exportTypes = map[audit.Format]string{audit.CSV: "text/csv; charset=utf-8", audit.JSON: echo.MIMEApplicationJSON}

type exportAuditInput struct {
	AuditFilter
	Format audit.Format `query:"format" default:"json" enum:"json,csv" doc:"The kind of file"`
}

// begun notes whether anything has been written.
type begun struct {
	io.Writer
	written bool
}

func (b *begun) Write(p []byte) (int, error) {
	b.written = true
	return b.Writer.Write(p)
}

func (a *API) exportAudit(ctx context.Context, actor service.Actor, in *exportAuditInput) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader(echo.HeaderContentType, exportTypes[in.Format])
		out := &begun{Writer: response.BodyWriter()}
		err := a.Audit.Export(ctx, actor, in.query(), in.Format, out)
		if err == nil {
			return
		}
		problem := a.problem(ctx, err)
		if out.written {
			// An export that ended quietly here would look complete.
			panic(http.ErrAbortHandler)
		}
		response.SetHeader(echo.HeaderContentType, problemType)
		response.SetStatus(problem.Status)
		_ = json.NewEncoder(out).Encode(problem) // The client has gone.
	}}, nil
}
