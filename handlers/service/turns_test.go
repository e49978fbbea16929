package service

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestLargeSpecsTakeTurnsByTheirWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns(time.Minute)
		admit := func(weight int) (func(), error) {
			ctx, done := turns.Admit(t.Context(), func() {})
			return done, AwaitTurn(ctx, weight)
		}
		// Each class is tried with the heavier ones full.
		for _, class := range [][2]int{{64 << 20, 1}, {16 << 20, 2}, {4 << 20, 8}} {
			var done func()
			for i := range class[1] {
				var err error
				if done, err = admit(class[0]); err != nil {
					t.Fatalf("request %d of %d bytes: %v", i+1, class[0], err)
				}
			}
			if _, err := admit(class[0]); !Is(err, TooMany) {
				t.Errorf("one too many of %d bytes: %v", class[0], err)
			}
			time.AfterFunc(time.Second, done)
			if _, err := admit(class[0]); err != nil {
				t.Errorf("after one of %d bytes has ended: %v", class[0], err)
			}
		}
		if _, err := admit(1 << 20); err != nil {
			t.Errorf("a small one waits: %v", err)
		}
	})
}

func TestATurnIsTakenOnceAndEndsWithItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, taken := NewTurns(time.Minute), 0
		first, endFirst := turns.Admit(t.Context(), func() { taken++ })
		for _, weight := range []int{2 << 20, 64 << 20, 64 << 20, 2 << 20} {
			if err := AwaitTurn(first, weight); err != nil {
				t.Fatal(err)
			}
		}
		if taken != 2 || !turns.classes[0].TryAcquire(8) {
			t.Errorf("it took %d turns, or kept the lighter one", taken)
		}

		second, endSecond := turns.Admit(t.Context(), func() { t.Error("work that outlives its request got a turn") })
		time.AfterFunc(time.Second, endSecond)
		if err := AwaitTurn(context.WithoutCancel(second), 64<<20); err != nil {
			t.Errorf("work that outlives its request fails: %v", err)
		}

		third, endThird := turns.Admit(t.Context(), func() {})
		defer endThird()
		time.AfterFunc(time.Second, endFirst)
		loads := 0
		load := func() (int, int, error) { loads++; return loads, 64 << 20, nil }
		for _, want := range []int{2, 3} {
			if got, err := LoadInTurn(third, load); got != want || err != nil {
				t.Errorf("got load %d, want %d: %v", got, want, err)
			}
		}
	})
}
