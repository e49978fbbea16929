package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"kastellan/handlers/api"
	"kastellan/store"
)

// limitFiles stands in for a full disk, which can't be had without mounting one: the console's writes past
// this place in any file fail, with EFBIG in place of ENOSPC.
func (in *installation) limitFiles(size uint64) {
	var limit unix.Rlimit
	must(0, unix.Prlimit(in.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	must(0, unix.Prlimit(in.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func TestFaultFullDiskBeforeAnApply(t *testing.T) {
	t.Parallel()
	o := newOrdeal(t, installing{})
	// The first use of a token is written down.
	unused := strings.TrimSpace(o.succeeds("token", "create", "ops"))
	o.limitFiles(0)
	if status, answer := o.begin(o.change); status != http.StatusInternalServerError || !strings.Contains(answer, "its disk may be full") {
		t.Errorf("applying gave %d %s", status, answer)
	}
	if status, answer := o.attempt(unused, http.MethodGet, "/changes/2", ""); status != http.StatusOK {
		t.Errorf("reading gave %d %s", status, answer)
	}
	if writes, _ := o.tap.record(); len(writes) > 0 {
		t.Errorf("the cluster got %q", writes)
	}
	o.limitFiles(unix.RLIM_INFINITY)
	if state := o.judge(true).State; state != store.StateApproved {
		t.Errorf("it was left %s", state)
	}
}

func TestFaultFullDiskDuringAnApply(t *testing.T) {
	t.Parallel()
	inRounds(t, 3, 5, func(t *testing.T, dice *rand.Rand) string {
		o := newOrdeal(t, installing{settings: "shutdown_grace: 1s"})
		// With a little room left, it is a later write that fails, and part of the way through.
		call, room, way := 1+dice.IntN(ordealCalls), dice.Uint64N(2)*dice.Uint64N(150_000), dice.IntN(4)
		struck := o.tap.at(call, func() bool {
			if room > 0 {
				room += uint64(must(os.Stat(o.path("data", store.FileName+"-wal"))).Size())
			}
			o.limitFiles(room)
			return false
		})
		o.begin(o.change)
		o.awaitStrike(struck)
		words := "the apply waited for the disk"
		o.until("the apply has met the limit", func() bool {
			change := o.await(t, o.change.ID, func(api.Change) bool { return true })
			if ended(change) {
				words = "the apply ended with the room that was left"
			}
			return ended(change) || strings.Contains(o.said.String(), "is the disk full?")
		})
		switch way {
		case 0:
			o.kill()
			o.serve()
			words += "; killed while it was full"
		case 1:
			// Its exit status may tell of the disk.
			must(0, o.Process.Signal(unix.SIGTERM))
			_ = o.Wait()
			o.serve()
			words += "; stopped while it was full"
		default:
			o.limitFiles(unix.RLIM_INFINITY)
			words += "; room was made, with no restart"
		}
		return fmt.Sprintf("%s; it ended %s", words, o.judge(true).State)
	})
}

func TestABackupOrRestoreOnAFullDiskLeavesAllAsItWas(t *testing.T) {
	t.Parallel()
	in := installOnTap(t, installing{})
	in.succeeds("backup", "old.db")
	before := filesIn(in.dir)
	for _, words := range []string{"backup new.db", "backup old.db --replace", "restore old.db"} {
		command := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -f 128 && exec kastellan --config kastellan.yaml "+words)
		command.Dir = in.dir
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), "the disk may be full") {
			t.Errorf("%s: %v, %s", words, err, output)
		}
		if drafts := must(filepath.Glob(in.path("*", ".kastellan*"))); filesIn(in.dir) != before || len(drafts) > 0 {
			t.Errorf("%s changed\n%s\nto\n%s", words, before, filesIn(in.dir))
		}
	}
}
