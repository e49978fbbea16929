package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"kastellan/kafka/conn"
	"kastellan/store"
)

const (
	// mostAnswer is how many bytes of an answer's body are read.
	mostAnswer = 1 << 10
	// longestRetryAfter keeps one odd answer from silencing a webhook for the day.
	longestRetryAfter = time.Hour
)

// fault is why an attempt failed. Its words are all the console's own, since Go's errors
// have the URL or its host in them, and a receiver's answer can have anything.
type fault struct {
	words string
	// ofReceiver is set if no other message would have fared better, and final if no other attempt would.
	ofReceiver, final bool
	retryAfter        time.Duration
}

func newClient() *http.Client {
	return &http.Client{
		// Messages are too rare to keep connections for, and package http logs what arrives on an idle one.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// signatures are those of the Standard Webhooks specification, one for each key.
func signatures(keys []conn.Secret, id, timestamp, body string) string {
	signed := make([]string, len(keys))
	for i, key := range keys {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(id + "." + timestamp + "." + body))
		signed[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signed, " ")
}

// post gives nil if the receiver has taken the message.
func (s *Service) post(ctx context.Context, w *webhook, d store.Delivery) *fault {
	ctx, cancel := context.WithTimeout(ctx, s.pace.Timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(w.URL), strings.NewReader(d.Body))
	if err != nil {
		return &fault{words: "its url can't be read", ofReceiver: true}
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "kastellan")
	request.Header.Set("Webhook-Id", d.MessageID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", signatures(w.Keys, d.MessageID, timestamp, d.Body))
	response, err := s.client.Do(request)
	switch {
	case err != nil && !connected.Load():
		return &fault{words: whyUnconnected(err, s.pace.Timeout), ofReceiver: true}
	case errors.Is(err, context.DeadlineExceeded):
		return &fault{words: "the receiver didn't answer within " + s.pace.Timeout.String()}
	case err != nil:
		return &fault{words: "the receiver hung up, or its answer wasn't HTTP"}
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, mostAnswer)) // The status says enough without it.
	return w.refusal(response, strings.TrimSpace(string(answer)))
}

func whyUnconnected(err error, timeout time.Duration) string {
	var (
		lookup    *net.DNSError
		operation *net.OpError
		authority x509.UnknownAuthorityError
		host      x509.HostnameError
		unsound   *tls.CertificateVerificationError
		plain     tls.RecordHeaderError
		errno     syscall.Errno
	)
	switch {
	case errors.As(err, &operation) && operation.Op == "proxyconnect":
		return "the proxy that the environment names can't be reached"
	case errors.As(err, &lookup):
		return "the receiver's host name can't be resolved"
	case errors.Is(err, context.DeadlineExceeded):
		return "no connection to the receiver within " + timeout.String()
	case errors.As(err, &authority):
		return "the receiver's certificate is from an authority that this machine doesn't trust"
	case errors.As(err, &host):
		return "the receiver's certificate is for another host"
	case errors.As(err, &unsound):
		return "the receiver's certificate has expired, or is otherwise invalid"
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, &plain):
		return "the url starts with https://, but the receiver doesn't speak TLS"
	case errors.As(err, &errno):
		return "no connection to the receiver: " + errno.Error()
	}
	return "no connection to the receiver: the TLS handshake failed, or a proxy refused"
}

// errorCode is a whole answer such as Slack's channel_is_archived.
var errorCode = regexp.MustCompile(`^[a-z]{1,15}(_[a-z]{1,15}){1,6}$`)

func (w *webhook) refusal(response *http.Response, answer string) *fault {
	status := response.StatusCode
	f := &fault{words: strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", status, http.StatusText(status))), final: status == http.StatusGone}
	if errorCode.MatchString(answer) && !strings.Contains(strings.ToLower(string(w.URL)), answer) {
		f.words += " (" + answer + ")"
	}
	if status/100 == 3 {
		f.words += "; redirects aren't followed, so put the new address in the configuration"
	}
	f.retryAfter = retryAfter(response.Header.Get("Retry-After"), time.Now())
	f.ofReceiver = status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	return f
}

// retryAfter reads seconds or a date. It is 0 for anything else.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), longestRetryAfter)
	}
	return 0
}
