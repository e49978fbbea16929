package kafkatest

import (
	"context"
	"strings"
	"testing"
	"time"
)

// RunJava runs a main class, or a source file, with Kafka's jars and exactly these arguments. It returns standard output.
func (b *Broker) RunJava(tb testing.TB, input, class string, args ...string) string {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	defer cancel()
	command := b.java(ctx, class, args...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		tb.Fatalf("%s %s: %v\n%s%s", class, strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}
