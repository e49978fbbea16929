package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// weightClasses says how many requests may hold a spec of more than so many bytes. Those of the
// lighter classes together weigh as much as one spec at the limit.
var weightClasses = [...]struct{ above, turns int }{{1 << 20, 8}, {4 << 20, 2}, {16 << 20, 1}}

// TurnPatience is how long a request waits for its turn. It leaves time to read its body afterwards.
const TurnPatience = 2 * time.Minute

// Turns bounds the requests that hold a large spec. Its text, its objects and its plan take many
// times its size, from the first byte that is read to the last that is answered.
type Turns struct {
	classes  [len(weightClasses)]*semaphore.Weighted
	patience time.Duration
}

// NewTurns makes the turns of one console.
func NewTurns(patience time.Duration) *Turns {
	turns := &Turns{patience: patience}
	for i, class := range weightClasses {
		turns.classes[i] = semaphore.NewWeighted(int64(class.turns))
	}
	return turns
}

// ticket is one request's turn. It only ever moves to a heavier class, so no two requests wait for each other.
type ticket struct {
	*Turns
	onTurn func()
	// over is done once the request is answered. Work that goes on after that, such as an apply, has its own bounds.
	over context.Context //nolint:containedctx // It is the ticket's lifetime.

	mu sync.Mutex
	// class counts from 1, and is 0 with no turn.
	class int
}

type ticketKey struct{}

// Admit lets the work of a request take a turn, which it keeps until done is called. onTurn hears when it gets one.
func (t *Turns) Admit(ctx context.Context, onTurn func()) (_ context.Context, done func()) {
	over, end := context.WithCancel(context.WithoutCancel(ctx))
	held := &ticket{Turns: t, onTurn: onTurn, over: over}
	return context.WithValue(ctx, ticketKey{}, held), func() {
		end()
		held.mu.Lock()
		defer held.mu.Unlock()
		held.moveTo(0)
	}
}

func (t *ticket) moveTo(class int) {
	if t.class > 0 {
		t.classes[t.class-1].Release(1)
	}
	if t.class = class; class > 0 {
		t.onTurn()
	}
}

var errNoTurn = Errorf(TooMany, "the console is busy with other large specs, and takes only a few at a time; try again in a minute")

func takeTurn(ctx context.Context, weight int, wait bool) error {
	class := 0
	for class < len(weightClasses) && weight > weightClasses[class].above {
		class++
	}
	t, admitted := ctx.Value(ticketKey{}).(*ticket)
	if !admitted || class == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if class <= t.class || t.over.Err() != nil {
		return nil
	}
	if turns := t.classes[class-1]; !turns.TryAcquire(1) {
		if !wait {
			return errNoTurn
		}
		waiting, cancel := context.WithTimeoutCause(ctx, t.patience, errNoTurn)
		defer cancel()
		defer context.AfterFunc(t.over, cancel)()
		if turns.Acquire(waiting, 1) != nil {
			return t.whyNot(waiting)
		}
	}
	t.moveTo(class)
	return nil
}

func (t *ticket) whyNot(waiting context.Context) error {
	if t.over.Err() == nil {
		return context.Cause(waiting)
	}
	return nil
}

// AwaitTurn returns when the request may hold a spec of so many bytes. Outside a request it does nothing.
func AwaitTurn(ctx context.Context, weight int) error {
	return takeTurn(ctx, weight, true)
}

// LoadInTurn is AwaitTurn for what can be weighed only once it is loaded. If the request has to
// wait, it lets go of that meanwhile and loads it again, so that a queue takes no memory.
func LoadInTurn[T any](ctx context.Context, load func() (_ T, weight int, _ error)) (T, error) {
	var none T
	loaded, weight, err := load()
	if err != nil || !errors.Is(takeTurn(ctx, weight, false), errNoTurn) {
		return loaded, err
	}
	if err := AwaitTurn(ctx, weight); err != nil {
		return none, err
	}
	loaded, _, err = load()
	return loaded, err
}
