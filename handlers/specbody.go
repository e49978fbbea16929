package handlers

import (
	"io"
	"net/http"
	"strings"

	"kastellan/handlers/service"
)

// SpecBody is the body of a request that may carry a spec, for a caller who has signed in. Reading
// it waits for the request's turn, and fails with an *http.MaxBytesError past the limit.
func SpecBody(w http.ResponseWriter, r *http.Request, limit int64) io.ReadCloser {
	return &specBody{ReadCloser: http.MaxBytesReader(w, r.Body, limit), request: r, limit: limit}
}

type specBody struct {
	io.ReadCloser
	request     *http.Request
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
	n, err := b.ReadCloser.Read(into)
	b.read += int64(n)
	return n, err
}
