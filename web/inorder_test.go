package web

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"
)

func TestReadsStartInOrderAndNoneWaitsLong(t *testing.T) {
	for takes, apart := range map[time.Duration]time.Duration{3 * time.Millisecond: 3 * time.Millisecond, time.Hour: headStart} {
		synctest.Test(t, func(t *testing.T) {
			began, line := time.Now(), inOrder(1)
			var crowd sync.WaitGroup
			for place := range 40 {
				handler := line(func(echo.Context) error {
					if waited, want := time.Since(began), min(time.Duration(place)*apart, longestInLine); waited != want {
						t.Errorf("of requests that take %v, number %d starts after %v, want %v", takes, place, waited, want)
					}
					time.Sleep(takes)
					return nil
				})
				crowd.Go(func() {
					_ = handler(echo.New().NewContext(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), nil))
				})
				synctest.Wait()
			}
			crowd.Wait()
		})
	}
}
