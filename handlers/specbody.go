package handlers

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"kastellan/handlers/service"
)

// longestStall ends an upload whose sender has gone, since others may wait for its turn.
const longestStall = 30 * time.Second

// SpecBody is the body of a request that may carry a spec, for a caller who has signed in. Reading
// it waits for the request's turn, and fails with an *http.MaxBytesError past the limit.
func SpecBody(w http.ResponseWriter, r *http.Request, limit int64) io.ReadCloser {
	return &specBody{ReadCloser: http.MaxBytesReader(w, r.Body, limit), request: r, connection: http.NewResponseController(w), limit: limit}
}

type specBody struct {
	io.ReadCloser
	request     *http.Request
	connection  *http.ResponseController
	limit, read int64
}

func (b *specBody) Read(into []byte) (int, error) {
	if b.request.ContentLength > b.limit {
		// A client that is still sending would see a broken connection, and not the answer.
		if !strings.EqualFold(b.request.Header.Get("Expect"), "100-continue") {
			_, _ = io.Copy(io.Discard, b.ReadCloser) // It ends at the limit.
		}
		return 0, &http.MaxBytesError{Limit: b.limit}
	}
	if err := service.AwaitTurn(b.request.Context(), int(max(b.request.ContentLength, b.read))); err != nil {
		return 0, err
	}
	n, err := b.readUnlessStalled(into)
	b.read += int64(n)
	return n, err
}

// readUnlessStalled sets no deadline in advance, which would replace the server's for the whole request.
func (b *specBody) readUnlessStalled(into []byte) (int, error) {
	cut := make(chan struct{})
	watch := time.AfterFunc(longestStall, func() {
		defer close(cut)
		_ = b.connection.SetReadDeadline(time.Now()) // Only a test's recorder has none.
	})
	// A chunked body fills the whole buffer before it returns.
	n, err := b.ReadCloser.Read(into[:min(len(into), 32<<10)])
	if watch.Stop() {
		return n, err
	}
	<-cut
	return n, fmt.Errorf("nothing more arrived for %s", longestStall)
}
