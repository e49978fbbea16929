package clusters

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/cluster"
	"kastellan/kafka/embedded"
	"kastellan/store"
	"kastellan/store/config"
	"kastellan/store/secret"
)

// snapshotWorld has snapshots whose value is the number of the read that made them.
type snapshotWorld struct {
	*Snapshots[int64]
	t     *testing.T
	reads atomic.Int64
	// during runs in each read, and its error fails that.
	during atomic.Pointer[func(context.Context, *cluster.Client) error]
}

func newSnapshotWorld(t *testing.T, every time.Duration, names ...string) *snapshotWorld {
	t.Helper()
	t.Parallel()
	w, dir := &snapshotWorld{t: t}, t.TempDir()
	db, err := store.Open(t.Context(), dir)
	w.check(err)
	box, err := secret.Open(dir)
	w.check(err)
	s, err := Open(t.Context(), db, box, config.Config{})
	w.check(err)
	for _, name := range names {
		w.check(s.Add(t.Context(), service.Operator(), name, w.newCluster(), 0))
	}
	t.Cleanup(func() {
		s.Close()
		w.check(db.Close())
	})
	w.Snapshots = NewSnapshots(s, every, func(ctx context.Context, c *cluster.Client) (*int64, error) {
		number := w.reads.Add(1)
		if during := w.during.Load(); during != nil {
			return &number, (*during)(ctx, c)
		}
		return &number, nil
	})
	return w
}

func (w *snapshotWorld) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *snapshotWorld) newCluster() (properties string) {
	fake, err := embedded.Start(1)
	w.check(err)
	w.t.Cleanup(fake.Close)
	for key, value := range fake.Properties() {
		properties += key + "=" + value + "\n"
	}
	return properties
}

func (w *snapshotWorld) inReads(during func(context.Context, *cluster.Client) error) {
	w.during.Store(&during)
}

func (w *snapshotWorld) good(snapshot Snapshot[int64], err error) Snapshot[int64] {
	w.t.Helper()
	w.check(err)
	return snapshot
}

func (w *snapshotWorld) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestCallersShareARead(t *testing.T) {
	w := newSnapshotWorld(t, time.Hour, "a")
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if snapshot, err := w.Get(t.Context(), "a"); err != nil || *snapshot.Value != 1 {
				t.Errorf("got %+v: %v", snapshot, err)
			}
		})
	}
	callers.Wait()
	release := make(chan struct{})
	w.inReads(func(context.Context, *cluster.Client) error { <-release; return nil })
	gone, leave := context.WithCancel(t.Context())
	leave()
	for range 50 {
		if _, err := w.Refresh(gone, "a"); !errors.Is(err, context.Canceled) {
			t.Fatalf("a caller who left got %v", err)
		}
	}
	w.until("a read is under way", func() bool { return w.Peek("a").Reading })
	if snapshot := w.good(w.Get(t.Context(), "a")); *snapshot.Value != 1 {
		t.Errorf("meanwhile got %+v", snapshot)
	}
	close(release)
	asked := time.Now()
	if snapshot := w.good(w.Refresh(t.Context(), "a")); snapshot.ReadAt.Before(asked) || *snapshot.Value != 3 {
		t.Errorf("51 refreshes end at read %d, of %v", *snapshot.Value, snapshot.ReadAt)
	}
}

func TestAClusterThatHangsDelaysNoOther(t *testing.T) {
	w := newSnapshotWorld(t, 10*time.Millisecond, "hangs", "works")
	hanging := w.service.all()[0].client
	w.inReads(func(ctx context.Context, c *cluster.Client) error {
		if c == hanging {
			// Only the closing of the service ends it.
			<-ctx.Done()
		}
		return ctx.Err()
	})
	go w.Run(t.Context())
	w.until("the other has been read three times", func() bool { return w.reads.Load() > 3 })
	if hung, other := w.Peek("hangs"), w.Peek("works"); hung.Value != nil || other.Value == nil {
		t.Errorf("got %+v and %+v", hung, other)
	}
}

func TestAFailedReadKeepsTheLastAndSaysWhy(t *testing.T) {
	w := newSnapshotWorld(t, time.Hour, "a")
	first := w.good(w.Get(t.Context(), "a"))
	w.inReads(func(context.Context, *cluster.Client) error { return errors.New("it broke") })
	stale := w.good(w.Refresh(t.Context(), "a"))
	if *stale.Value != 1 || !stale.ReadAt.Equal(first.ReadAt) || stale.Problem != "cluster a can't be read: it broke" || !service.Is(stale.Err, service.Unavailable) {
		t.Errorf("got %+v", stale)
	}
	w.during.Store(nil)
	if healed := w.good(w.Refresh(t.Context(), "a")); *healed.Value != 3 || healed.Problem != "" || healed.Err != nil {
		t.Errorf("got %+v", healed)
	}
}

func TestAWriteHasTheClusterReadAgain(t *testing.T) {
	w := newSnapshotWorld(t, time.Hour, "a", "b")
	w.good(w.Get(t.Context(), "b"))
	w.service.Forget(w.good(w.Get(t.Context(), "a")).ClusterID)
	if !w.Peek("a").Behind || w.Peek("b").Behind {
		t.Error("the wrong snapshot is behind")
	}
	w.until("it is read again", func() bool { return !w.Peek("a").Behind })
	if w.reads.Load() != 3 {
		t.Errorf("%d reads", w.reads.Load())
	}
}

func TestASnapshotEndsWithItsCluster(t *testing.T) {
	w := newSnapshotWorld(t, time.Hour, "a")
	ctx, admin := t.Context(), service.Operator()
	first := w.good(w.Get(ctx, "a"))
	w.check(w.service.Edit(ctx, admin, "a", w.newCluster()))
	if snapshot, err := w.Get(ctx, "a"); snapshot.Value != nil || err == nil || !strings.Contains(err.Error(), "now answers as cluster") || w.reads.Load() != 1 {
		t.Fatalf("at another cluster's address, got %+v: %v", snapshot, err)
	}
	w.check(w.service.ConfirmID(ctx, admin, "a", w.service.List(admin)[0].AnswersAs))
	if second := w.good(w.Get(ctx, "a")); *second.Value != 2 || second.ClusterID == first.ClusterID {
		t.Errorf("got %+v", second)
	}
	w.check(w.service.Remove(ctx, admin, "a", "a"))
	if snapshot, err := w.Get(ctx, "a"); snapshot.Value != nil || !service.Is(err, service.NotFound) {
		t.Errorf("got %+v: %v", snapshot, err)
	}
}

func TestPausesFollowTheTimeThatAReadTakes(t *testing.T) {
	began := time.Now()
	asked, longAgo := began.Add(time.Millisecond), began.Add(-time.Hour)
	for name, c := range map[string]struct {
		pacing
		pause time.Duration
	}{
		"quick":           {pacing{took: time.Second, looked: began}, 30 * time.Second},
		"huge":            {pacing{took: 10 * time.Second, looked: began}, 90 * time.Second},
		"huge, written":   {pacing{took: 10 * time.Second, looked: began, written: asked}, 20 * time.Second},
		"tiny, refreshed": {pacing{took: time.Millisecond, looked: began, wanted: asked}, leastRest},
		"timed out":       {pacing{took: 30 * time.Second, looked: began, failed: true}, retryAfter},
		"unwatched":       {pacing{took: time.Second, looked: longAgo}, 5 * time.Minute},
	} {
		c.began = began
		if at := began.Add(c.took + c.pause); c.due(at.Add(-time.Millisecond), 30*time.Second) || !c.due(at, 30*time.Second) {
			t.Errorf("%s doesn't pause for %v", name, c.pause)
		}
	}
}
