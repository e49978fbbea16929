package koc_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/handlers/koc"
	"kastellan/kafka"
	"kastellan/kafka/embedded"
	"kastellan/kafka/kafkatest"
)

func TestAnInterruptLeavesNoReplacedTopicMissing(t *testing.T) {
	fake, dir := must(embedded.Start(1)), t.TempDir()
	defer fake.Close()
	config, input := filepath.Join(dir, "config.properties"), filepath.Join(dir, "in.yaml")
	if err := errors.Join(
		fake.CreateTopic("a", 1, nil), fake.CreateTopic("b", 1, nil), os.WriteFile(config, []byte(properties(fake.Properties())), 0o600),
		os.WriteFile(input, []byte("topics: [{name: a, recreate: true, partitions: 2}, {name: b, recreate: true, partitions: 2}]"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	fake.ControlKey(int16(kmsg.DeleteTopics), func(kmsg.Request) (kmsg.Response, error, bool) {
		interrupt()
		return nil, nil, false
	})
	var out bytes.Buffer
	command := koc.Command()
	command.SetOut(&out)
	command.SetErr(&out)
	command.SetArgs([]string{"-Dkoc.config=" + config, "-Dlog.dir=" + dir, "-Dkoc.csv.batch.size_per_thread=1", "-r", "1", input})
	if err := command.ExecuteContext(ctx); !errors.Is(err, koc.Faulty) || !strings.Contains(out.String(), "ERROR interrupted, with 2 requests not sent") {
		t.Errorf("got %v: %s", err, &out)
	}
	if topics := must(kafkatest.Open(t, fake.Properties()).Read(t.Context(), kafka.Scope{})).Topics; topics["a"].Partitions != 2 || topics["b"].Partitions != 1 {
		t.Errorf("the cluster has %+v", topics)
	}
}
