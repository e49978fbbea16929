package web

import (
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"kastellan/handlers/service"
)

// longestTurn ends the answer to a client that has stopped reading it, which would keep its turn for ever.
const longestTurn = 15 * time.Minute

// takingTurns lets each request wait for a turn, should it come to hold a large spec.
func takingTurns(turns *service.Turns) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			var hadTurn atomic.Bool
			connection := http.NewResponseController(c.Response().Writer)
			ctx, done := turns.Admit(c.Request().Context(), func() {
				hadTurn.Store(true)
				_ = connection.SetWriteDeadline(time.Now().Add(longestTurn)) // Only a test's recorder has none.
			})
			defer func() {
				if hadTurn.Load() {
					// The collector would let the next in line pile its memory on this one's garbage.
					debug.FreeOSMemory()
				}
				done()
			}()
			c.SetRequest(c.Request().WithContext(ctx))
			return next(c)
		}
	}
}
