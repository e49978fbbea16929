package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"kastellan/handlers/service/notify"
	"kastellan/kafka/conn"
	"kastellan/store/config"
)

// Receiver stands in for a chat service, on loopback.
type Receiver struct {
	Webhooks []config.Webhook
	server   *http.Server
	wasBusy  atomic.Bool
}

// StartReceiver listens until Close is called.
func StartReceiver(ctx context.Context) (*Receiver, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	url, keys := conn.Secret("http://"+listener.Addr().String()), []conn.Secret{conn.Secret(rand.Text())}
	r := &Receiver{Webhooks: []config.Webhook{
		{Name: "platform-channel", URL: url, Keys: keys, Clusters: []string{"prod"}},
		{Name: "payments-channel", URL: url, Keys: keys, Events: []string{config.ReviewRequested, config.ChangeFailed, config.DriftFound}, Prefixes: []string{"payments."}},
	}}
	r.server = &http.Server{Handler: http.HandlerFunc(r.receive), ReadTimeout: 10 * time.Second}
	go r.server.Serve(listener) //nolint:errcheck // It ends with Close.
	return r, nil
}

// receive is busy when it first hears of the emergency, so that the demo has a retry to show.
func (r *Receiver) receive(w http.ResponseWriter, request *http.Request) {
	var body notify.Body
	switch err := json.NewDecoder(http.MaxBytesReader(w, request.Body, 1<<20)).Decode(&body); {
	case err != nil || body.Text == "":
		http.Error(w, "invalid_payload", http.StatusBadRequest)
	case body.Data.Change != nil && body.Data.Change.Emergency && !r.wasBusy.Swap(true):
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// Close stops listening.
func (r *Receiver) Close() error {
	return r.server.Close()
}
