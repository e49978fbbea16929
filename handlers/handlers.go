// Package handlers has what the ways in share. Each package below it decodes a request,
// calls a service and renders the answer.
package handlers

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"

	"kastellan/handlers/service"
	"kastellan/handlers/service/access"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/handlers/service/browse"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/clusters"
	"kastellan/handlers/service/credentials"
	"kastellan/handlers/service/datastreams"
	"kastellan/handlers/service/drift"
	"kastellan/handlers/service/finder"
	"kastellan/handlers/service/groups"
	"kastellan/handlers/service/history"
	"kastellan/handlers/service/messages"
	"kastellan/handlers/service/notify"
	"kastellan/handlers/service/promotion"
	"kastellan/handlers/service/schemas"
	"kastellan/handlers/service/specs"
	"kastellan/handlers/service/streams"
)

// MaxBody is the limit of a request body that carries no spec.
const MaxBody = 1 << 20

// Services are the services that handlers call.
type Services struct {
	Access   *access.Service
	Accounts *accounts.Service
	Audit    *audit.Service
	Changes  *changes.Service
	Clusters *clusters.Service
	Drift    *drift.Service
	Notify   *notify.Service
	History  *history.Service
	Specs    *specs.Service
	Streams  *streams.Service
	Log      *slog.Logger

	Credentials *credentials.Service
	Datastreams *datastreams.Service
	Promotion   *promotion.Service
	Finder      *finder.Service
	Schemas     *schemas.Service
	Messages    *messages.Service
	Groups      *groups.Service
	Browse      *browse.Service
}

var statuses = map[service.Kind]int{
	service.Internal:        http.StatusInternalServerError,
	service.Invalid:         http.StatusUnprocessableEntity,
	service.Unauthenticated: http.StatusUnauthorized,
	service.Forbidden:       http.StatusForbidden,
	service.NotFound:        http.StatusNotFound,
	service.Conflict:        http.StatusConflict,
	service.Outdated:        http.StatusPreconditionFailed,
	service.TooLarge:        http.StatusRequestEntityTooLarge,
	service.TooMany:         http.StatusTooManyRequests,
	service.Unavailable:     http.StatusBadGateway,
}

// Explain gives the HTTP status of an error, and what may be said of it. The text of an internal one goes to the log,
// and the answer has the request's id to find it by.
func (s Services) Explain(ctx context.Context, err error) (int, *service.Error) {
	known := service.AsError(err)
	if known.Kind == service.Internal && ctx.Err() == nil {
		s.Log.ErrorContext(ctx, "request failed", "error", err)
		if id := service.RequestID(ctx); id != "" {
			known = &service.Error{Kind: service.Internal, Message: known.Message + " (request " + id + ")"}
		}
	}
	return statuses[known.Kind], known
}

// Address is where a request comes from. X-Forwarded-For is believed only from a trusted proxy, since anyone can send it.
func Address(r *http.Request) string {
	if forwarded := VisitOf(r.Context()).Address; forwarded != "" {
		return forwarded
	}
	host, _, err := net.SplitHostPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	return host
}

// BearerToken reads a request's "Authorization: Bearer TOKEN".
func BearerToken(r *http.Request) (token string, sent bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}

type actorKey struct{}

// WithActor attaches the actor to a request.
func WithActor(r *http.Request, actor service.Actor) *http.Request {
	VisitOf(r.Context()).Person = actor.Name
	return r.WithContext(context.WithValue(r.Context(), actorKey{}, actor))
}

// Actor is who made the request. Without a login it has no role, and every service refuses it.
func Actor(ctx context.Context) service.Actor {
	actor, _ := ctx.Value(actorKey{}).(service.Actor)
	return actor
}
