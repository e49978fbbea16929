package koc_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"kastellan/handlers/koc"
	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/kafkatest"
)

type withBrokers struct{ *testing.M }

func (m withBrokers) Run() int { return kafkatest.Run(m.M) }

func TestMain(m *testing.M) {
	testscript.Main(withBrokers{m}, map[string]func(){"koc": func() {
		command := koc.Command()
		command.SilenceErrors, command.SilenceUsage = true, true
		var status koc.Status
		if err := command.ExecuteContext(context.Background()); err != nil && !errors.As(err, &status) {
			panic(err)
		}
		os.Exit(int(status))
	}})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// empty deletes every topic and ACL of a broker, and waits until it shows that.
func empty(tb testing.TB, broker *kafkatest.Broker) {
	tb.Helper()
	ctx, client := context.WithoutCancel(tb.Context()), must(cluster.Open(kafkatest.Settings(tb, broker.Properties(kafkatest.Admin))))
	defer client.Close()
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		state := must(client.Read(ctx, kafka.Scope{ACLs: true}))
		var topics []cluster.TopicWrite
		for _, topic := range state.Topics {
			topics = append(topics, cluster.TopicWrite{Name: topic.Name, ID: topic.ID})
		}
		if len(topics)+len(state.ACLs) == 0 {
			return
		}
		client.DeleteTopics(ctx, topics)
		for acls := range slices.Chunk(slices.Collect(maps.Keys(state.ACLs)), 200) {
			client.DeleteACLs(ctx, acls)
		}
	}
	tb.Fatal("the broker never became empty")
}

func properties(values map[string]string) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text.WriteString(key + "=" + values[key] + "\n")
	}
	return text.String()
}

// TestScripts runs testdata/*.txtar. They see whole clusters, so those that use a broker take turns.
func TestScripts(t *testing.T) {
	var turn sync.Mutex
	var broker *kafkatest.Broker
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireUniqueNames: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// cluster PROFILE [USER] gives the script an empty broker, in etc/config.properties and $SERVERS.
		"cluster": func(ts *testscript.TestScript, _ bool, args []string) {
			if ts.Getenv("SERVERS") == "" {
				turn.Lock()
				ts.Defer(turn.Unlock)
			}
			broker = kafkatest.Shared(ts.Value("t").(testing.TB), kafkatest.Profile(args[0]))
			user := kafkatest.Admin
			if len(args) > 1 {
				user = args[1]
			} else {
				empty(t, broker)
			}
			ts.Setenv("SERVERS", broker.Address)
			ts.Check(os.MkdirAll(ts.MkAbs("etc"), 0o700))
			ts.Check(os.WriteFile(ts.MkAbs("etc/config.properties"), []byte(properties(broker.Properties(user))), 0o600))
		},
		// listener NAME gives the script a TLS listener of a broker, in etc/config.properties.
		"listener": func(ts *testscript.TestScript, _ bool, args []string) {
			values := kafkatest.Shared(ts.Value("t").(testing.TB), kafkatest.Encrypted).ListenerProperties(kafkatest.Listener(args[0]))
			ts.Check(os.MkdirAll(ts.MkAbs("etc"), 0o700))
			ts.Check(os.WriteFile(ts.MkAbs("etc/config.properties"), []byte(properties(values)), 0o600))
		},
		// status N ARGS runs koc, and wants that exit status.
		"status": func(ts *testscript.TestScript, _ bool, args []string) {
			got := 0
			var exit *exec.ExitError
			if err := ts.Exec("koc", args[1:]...); errors.As(err, &exit) {
				got = exit.ExitCode()
			} else {
				ts.Check(err)
			}
			if strconv.Itoa(got) != args[0] {
				ts.Fatalf("koc exited with %d, want %s", got, args[0])
			}
		},
		// topics and acls print what Kafka's own tools show.
		"topics": func(ts *testscript.TestScript, _ bool, _ []string) {
			topics := broker.Topics(t, "")
			for _, name := range slices.Sorted(maps.Keys(topics)) {
				fmt.Fprintf(ts.Stdout(), "%s partitions=%d %v id=%s\n", name, topics[name].Partitions, topics[name].Configs, topics[name].ID)
			}
			fmt.Fprintf(ts.Stdout(), "%d topics\n", len(topics))
		},
		"acls": func(ts *testscript.TestScript, _ bool, _ []string) {
			fmt.Fprintln(ts.Stdout(), strings.Join(append(broker.ACLs(t, ""), "end"), "\n"))
		},
		// exported DIR NAME gives the one export in a folder a fixed name.
		"exported": func(ts *testscript.TestScript, _ bool, args []string) {
			found := must(filepath.Glob(filepath.Join(ts.MkAbs(args[0]), "koc-report-20[0-9][0-9]-[01][0-9]-[0-3][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9].yaml")))
			if len(found) != 1 {
				ts.Fatalf("found %v", found)
			}
			ts.Check(os.Rename(found[0], ts.MkAbs(args[1])))
		},
		// silent sets $SILENT to an address that takes connections and never answers.
		"silent": func(ts *testscript.TestScript, _ bool, _ []string) {
			listener := must(new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0"))
			ts.Defer(func() { _ = listener.Close() })
			ts.Setenv("SILENT", listener.Addr().String())
		},
	}, Setup: func(env *testscript.Env) error {
		env.Values["t"] = env.T()
		env.Setenv("CLOSED", must(kafkatest.FreeAddress()))
		return nil
	}})
}
