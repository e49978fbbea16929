package handlers_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"kastellan/handlers"
)

type connected struct {
	http.ResponseWriter
	connection net.Conn
}

func (c connected) SetReadDeadline(at time.Time) error { return c.connection.SetReadDeadline(at) }

func TestASlowUploadGoesOnAndAStalledOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, server := net.Pipe()
		go func() {
			for range 3 {
				time.Sleep(29 * time.Second)
				_, _ = io.WriteString(sender, "a")
			}
		}()
		start, request := time.Now(), httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/", server)
		got, err := io.ReadAll(handlers.SpecBody(connected{httptest.NewRecorder(), server}, request, 100))
		if string(got) != "aaa" || err == nil || err.Error() != "nothing more arrived for 30s" || time.Since(start) != 117*time.Second {
			t.Errorf("got %q and %v after %s", got, err, time.Since(start))
		}
	})
}
