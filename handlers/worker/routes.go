package worker

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// routes is the console's end.
type routes struct{ handlers.Services }

// Register adds the only routes that take a worker's token. They take no other.
func Register(e *echo.Echo, services handlers.Services) {
	r := routes{services}
	e.POST(Prefix+"/:version/report", r.guarded(r.report))
	e.GET(Prefix+"/:version/wait", r.guarded(r.wait))
}

type route func(*http.Request, store.WorkerToken) (kafka.WorkerOrders, error)

func (r routes) guarded(answer route) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(consoleHeader, version)
		token, err := r.authenticate(c.Request())
		if err != nil {
			return r.refuse(c, err)
		}
		if asked := c.Param("version"); asked != version {
			return c.JSON(http.StatusNotFound, refusal{otherVersion, "the console speaks version " + version + " of the workers' protocol, not " + usertext.Quote(asked) + "; run the same release on both"})
		}
		orders, err := answer(c.Request(), token)
		if err != nil {
			return r.refuse(c, err)
		}
		return c.JSON(http.StatusOK, orders)
	}
}

func (r routes) authenticate(request *http.Request) (store.WorkerToken, error) {
	secret, sent := handlers.BearerToken(request)
	if !sent {
		return store.WorkerToken{}, service.Errorf(service.Unauthenticated, `send a worker's token as "Authorization: Bearer TOKEN"; a proxy must pass that header on`)
	}
	return r.Accounts.ByWorkerToken(request.Context(), secret)
}

func (r routes) refuse(c echo.Context, err error) error {
	status, known := r.Explain(c.Request().Context(), err)
	answer := refusal{Detail: known.Message}
	if known.Kind == service.Unauthenticated {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
		if answer.Code = tokenUnknown; errors.Is(err, accounts.ErrRevoked) {
			answer.Code = tokenRevoked
		}
	}
	return c.JSON(status, answer)
}

func (r routes) report(request *http.Request, token store.WorkerToken) (kafka.WorkerOrders, error) {
	body, err := unpacked(request.Body, request.Header.Get(echo.HeaderContentEncoding))
	if err != nil {
		return kafka.WorkerOrders{}, service.Errorf(service.Invalid, "the report was cut off or damaged")
	}
	if !fitsReport(body) {
		return kafka.WorkerOrders{}, service.Errorf(service.TooLarge, "a report has at most %d MiB and %s values", mostReportBytes>>20, usertext.Number(mostReportValues))
	}
	report, err := decodeReport(body)
	if err != nil {
		return kafka.WorkerOrders{}, service.Errorf(service.Invalid, "%v", err)
	}
	return r.Streams.Report(request.Context(), token, handlers.Address(request), report)
}

// wait answers with only a digest. Orders go only to a worker that has reported, and so is known.
func (r routes) wait(request *http.Request, _ store.WorkerToken) (orders kafka.WorkerOrders, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), longestWait)
	defer cancel()
	orders.Digest, err = r.Streams.AwaitOrders(ctx, request.URL.Query().Get("digest"))
	return orders, err
}
