package service_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kastellan/handlers/service"
)

func TestSharedWorksOutOnlyWhatItHasNotKept(t *testing.T) {
	for name, c := range map[string]struct {
		keep bool
		err  error
		most int
		want int32
	}{
		"kept":        {keep: true, most: 1, want: 1},
		"not kept":    {most: 1, want: 6},
		"failed":      {keep: true, err: context.DeadlineExceeded, most: 1, want: 6},
		"has no room": {keep: true, want: 6},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shared, worked := service.Shared[string, string]{For: time.Minute, Most: c.most}, atomic.Int32{}
				ask := func() {
					value, err := shared.Get(t.Context(), "key", func() (string, bool, error) {
						worked.Add(1)
						time.Sleep(time.Second)
						return "value", c.keep, c.err
					})
					if value != "value" || !errors.Is(err, c.err) {
						t.Errorf("got %q, %v", value, err)
					}
				}
				var people sync.WaitGroup
				for range 5 {
					people.Go(ask)
				}
				people.Wait()
				if ask(); worked.Load() != c.want {
					t.Errorf("worked it out %d times, want %d", worked.Load(), c.want)
				}
				time.Sleep(2 * time.Minute)
				if ask(); worked.Load() != c.want+1 {
					t.Error("the value was kept too long")
				}
			})
		})
	}
}

func TestAnOutdatedValueMakesRoom(t *testing.T) {
	shared, worked := service.Shared[int, int]{For: time.Minute, Most: 1, Outdates: func(newer, older int) bool { return newer > older }}, 0
	for _, key := range []int{1, 2, 2, 1, 2} {
		_, _ = shared.Get(t.Context(), key, func() (int, bool, error) { worked++; return key, true, nil })
	}
	if worked != 3 {
		t.Errorf("worked out %d values, want the first 1, the first 2 and the second 1", worked)
	}
}
