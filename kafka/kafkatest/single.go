package kafkatest

import (
	"bufio"
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// AsCluster gives a Shared broker the topics, producers and readers of a Cluster, for as long as the test.
func (b *Broker) AsCluster(tb testing.TB) *Cluster {
	tb.Helper()
	c := &Cluster{ID: b.ClusterID, Brokers: []*Broker{b}, java: b.jvm(tb)}
	c.client = c.Client(tb)
	c.Admin = kadm.NewClient(c.client)
	return c
}

// Console is what Kafka's console consumer has printed.
type Console struct {
	// Lines are kept only up to a few thousand.
	Lines []string
	// Took is the time from its launch to its last line, and Reading that from its first line.
	Took, Reading time.Duration
}

// ConsoleConsumer runs kafka-console-consumer.sh as Admin, until it has printed a number of lines.
func (b *Broker) ConsoleConsumer(tb testing.TB, lines int, args ...string) (printed Console) {
	tb.Helper()
	const kept = 5000
	ctx, cancel := context.WithTimeout(tb.Context(), 5*time.Minute)
	defer cancel()
	command := b.java(ctx, "org.apache.kafka.tools.consumer.ConsoleConsumer",
		append([]string{"--bootstrap-server", b.Address, "--command-config", b.PropertiesFile(), "--max-messages", strconv.Itoa(lines), "--timeout-ms", "60000"}, args...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.StdoutPipe()
	launched := time.Now()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	var first time.Time
	scanner, count := bufio.NewScanner(output), 0
	scanner.Buffer(make([]byte, 1<<20), 16<<20)
	for ; scanner.Scan(); count++ {
		if count == 0 {
			first = time.Now()
		}
		if count < kept {
			printed.Lines = append(printed.Lines, scanner.Text())
		}
		if count == lines-1 {
			printed.Took, printed.Reading = time.Since(launched), time.Since(first)
		}
	}
	if err := command.Wait(); err != nil || count < lines {
		tb.Fatalf("the console consumer printed %d of %d lines: %v\n%s", count, lines, err, &stderr)
	}
	return printed
}
