package openid

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"maps"
	"sync"
	"time"

	"kastellan/handlers/service"
	"kastellan/store/secret"
)

// AttemptLifetime is how long someone may take at the provider.
const AttemptLifetime = 15 * time.Minute

// attempt is a sign-in under way. The browser keeps it, sealed, so that beginning one costs the server no memory.
type attempt struct {
	Nonce, Verifier, Next string
	Ends                  time.Time
}

// attempts seals them, and remembers which have come back. The key ends with the process, as that memory does.
type attempts struct {
	box *secret.Box

	mu   sync.Mutex
	used map[string]time.Time
}

func newAttempts() *attempts {
	return &attempts{box: secret.Fleeting(), used: map[string]time.Time{}}
}

// seal gives a text that opens only together with the state.
func (a *attempts) seal(state string, one attempt) (string, error) {
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(one); err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(a.box.Seal(state, plain.Bytes())), nil
}

var errNotBegunHere = service.Errorf(service.Unauthenticated, "this sign-in wasn't begun in this browser, or is over; sign in again, with cookies allowed")

// open refuses an attempt that is another browser's, or too old.
func (a *attempts) open(state, sealed string, now time.Time) (one attempt, err error) {
	raw, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return one, errNotBegunHere
	}
	plain, err := a.box.Unseal(state, raw)
	if err != nil {
		return one, errNotBegunHere
	}
	if err := gob.NewDecoder(bytes.NewReader(plain)).Decode(&one); err != nil { //nolint:gosec // The seal shows that the console wrote it.
		return one, err
	}
	if !now.Before(one.Ends) {
		return one, service.Errorf(service.Unauthenticated, "this sign-in took too long; sign in again")
	}
	return one, nil
}

// take opens an attempt, once.
func (a *attempts) take(state, sealed string, now time.Time) (attempt, error) {
	one, err := a.open(state, sealed, now)
	if err != nil {
		return one, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.used, func(_ string, ends time.Time) bool { return now.Sub(ends) > time.Minute })
	if _, used := a.used[state]; used {
		return one, service.Errorf(service.Unauthenticated, "this answer of the provider has been used already; sign in again")
	}
	a.used[state] = one.Ends
	return one, nil
}
