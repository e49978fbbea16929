// The tests in the kafka_ files run the engine between two real clusters, and judge it by what
// Kafka's own consumer and tools see. Those that kill brokers run alone, and the others in parallel.
package mirror_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"testing"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
	"kastellan/kafka/mirror"
)

// workerVariable holds an assignment, which turns the test binary into a worker.
const workerVariable = "KASTELLAN_TEST_WORKER"

func TestMain(m *testing.M) {
	if text := os.Getenv(workerVariable); text != "" {
		if err := work(text); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// The tests mostly wait, so more can run than there are cores. The command line still overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(kafkatest.Run(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// assignment is all that a worker needs, in this process or another.
type assignment struct {
	Options             mirror.Options
	Stream              kafka.Stream
	Source, Destination map[string]string
	Orders              mirror.Orders
	// Profile is a file for a CPU profile, from SIGUSR1 to SIGUSR2.
	Profile string
}

func (a assignment) start(onIncident func(kafka.Incident)) (*mirror.Worker, error) {
	job := mirror.Job{Stream: a.Stream, Source: must(conn.FromProperties(a.Source)), Destination: must(conn.FromProperties(a.Destination)), OnIncident: onIncident}
	return mirror.NewEngine(a.Options).Start(job, a.Orders)
}

// spawn starts a worker in a process of its own, which SIGTERM stops cleanly.
func (a assignment) spawn(tb testing.TB) *kafkatest.Process {
	tb.Helper()
	command := exec.CommandContext(tb.Context(), must(os.Executable()))
	command.Env = append(os.Environ(), workerVariable+"="+string(must(json.Marshal(a))))
	return kafkatest.Spawn(tb, command)
}

func work(text string) error {
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	var a assignment
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		return err
	}
	worker, err := a.start(func(incident kafka.Incident) { fmt.Println(incident) })
	for err == nil {
		switch <-signals {
		case syscall.SIGUSR1:
			err = pprof.StartCPUProfile(must(os.Create(a.Profile)))
		case syscall.SIGUSR2:
			pprof.StopCPUProfile()
		default:
			return stop(worker)
		}
	}
	return errors.Join(errors.New("the worker failed"), err)
}

func stop(worker *mirror.Worker) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return worker.Stop(ctx)
}

func send(tb testing.TB, process *kafkatest.Process, signal syscall.Signal) {
	tb.Helper()
	if err := process.Signal(signal); err != nil {
		tb.Fatal(err)
	}
}

// terminate stops a process cleanly.
func terminate(tb testing.TB, process *kafkatest.Process) {
	tb.Helper()
	send(tb, process, syscall.SIGTERM)
	select {
	case <-process.Exited:
	case <-time.After(2 * time.Minute):
		tb.Fatal("the process ignores SIGTERM")
	}
	if process.Err != nil {
		tb.Fatal(process.Err)
	}
}
