package kafkatest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// Process is a program that dies with the tests.
type Process struct {
	*os.Process
	// Exited is closed when it has ended. Then Err says how.
	Exited chan struct{}
	Err    error

	log string
}

// Spawn starts a program, and kills it when the test ends. A test that fails shows the end of its output.
func Spawn(tb testing.TB, command *exec.Cmd) *Process {
	tb.Helper()
	process, err := spawn(command, filepath.Join(tb.TempDir(), "output"))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if process.Kill(); tb.Failed() {
			tb.Logf("%s, process %d, printed:\n%s", filepath.Base(command.Path), process.Pid, process.Output())
		}
	})
	return process
}

func spawn(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	dieWithParent(command)
	process, started := &Process{Exited: make(chan struct{}), log: logPath}, make(chan error)
	go func() {
		defer close(process.Exited)
		// The parent whose death kills the program is this thread, so it must live as long.
		runtime.LockOSThread()
		err := command.Start()
		if started <- err; err == nil {
			process.Err = command.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	process.Process = command.Process
	return process, nil
}

// Kill is kill -9, and returns when the process has ended.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	<-p.Exited
}

// Output is the end of what it has printed.
func (p *Process) Output() string {
	log, _ := os.ReadFile(p.log)
	return string(log[max(0, len(log)-4000):])
}

// patience is long enough for a machine that is busy with other tests.
const patience = 2 * time.Minute

// Await calls check until it gives no error, and fails the test with the last one if that takes minutes.
func Await(tb testing.TB, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
