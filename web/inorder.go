package web

import (
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	// headStart is how long a request that is slow, or waits for a cluster, holds up the next.
	headStart = 10 * time.Millisecond
	// longestInLine keeps a flood of those from holding up the rest for long.
	longestInLine = 200 * time.Millisecond
)

// inOrder starts a crowd's reads in the order of their arrival, one for each core. Go's scheduler would
// start all at once and leave some far behind, which doubles the 95th percentile.
func inOrder(cores int) echo.MiddlewareFunc {
	starting := make(chan struct{}, cores)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if c.Request().Method != http.MethodGet {
				return next(c)
			}
			select {
			case starting <- struct{}{}:
				giveWay := sync.OnceFunc(func() { <-starting })
				defer giveWay()
				defer time.AfterFunc(headStart, giveWay).Stop()
			case <-time.After(longestInLine):
			}
			return next(c)
		}
	}
}
