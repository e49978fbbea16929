package kafkatest

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"os"
	"testing"
	"time"

	"kastellan/kafka"
)

var (
	//go:embed java/Oracle.java
	oracleSource []byte
	//go:embed authorizer.pom.xml
	rangesPom []byte
)

// Trial is an authorizer's configuration and bindings, with questions for it. A question has no pattern and no permission,
// and its host is an address.
type Trial struct {
	Config          map[string]string
	ACLs, Questions []kafka.ACL
}

// Authorize has Kafka's own StandardAuthorizer say which questions of each trial are allowed.
// It is that of the test brokers, or with ranges that of Kafka 4.4.
func Authorize(tb testing.TB, ranges bool, trials []Trial) (allowed [][]bool) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("-short leaves out Kafka's authorizer")
	}
	release := pom
	if ranges {
		release = rangesPom
	}
	askJava(tb, release, "Oracle", oracleSource, trials, &allowed)
	return allowed
}

// askJava runs a class that reads JSON and answers with JSON.
func askJava(tb testing.TB, pom []byte, class string, source []byte, question, answer any) {
	tb.Helper()
	jars := jarsOf(tb, pom)
	ctx, cancel := context.WithTimeout(tb.Context(), 3*time.Minute)
	defer cancel()
	classes, err := compile(ctx, jars, class, source)
	if err != nil {
		tb.Fatal(err)
	}
	input, err := json.Marshal(question)
	if err != nil {
		tb.Fatal(err)
	}
	host := Broker{classpath: jars + string(os.PathListSeparator) + classes, dir: tb.TempDir()}
	if err := os.WriteFile(host.File("log4j2.properties"), []byte(logging), 0o600); err != nil {
		tb.Fatal(err)
	}
	var stderr bytes.Buffer
	command := host.java(ctx, class)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		tb.Fatalf("Java's %s: %v\n%s", class, err, &stderr)
	}
}
