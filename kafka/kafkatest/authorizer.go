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
	jars := jarsOf(tb, release)
	ctx, cancel := context.WithTimeout(tb.Context(), 3*time.Minute)
	defer cancel()
	classes, err := compile(ctx, jars, "Oracle", oracleSource)
	if err != nil {
		tb.Fatal(err)
	}
	input, err := json.Marshal(trials)
	if err != nil {
		tb.Fatal(err)
	}
	host := Broker{classpath: jars + string(os.PathListSeparator) + classes, dir: tb.TempDir()}
	if err := os.WriteFile(host.File("log4j2.properties"), []byte(logging), 0o600); err != nil {
		tb.Fatal(err)
	}
	var stderr bytes.Buffer
	command := host.java(ctx, "Oracle")
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &allowed)
	}
	if err != nil {
		tb.Fatalf("Kafka's authorizer: %v\n%s", err, &stderr)
	}
	return allowed
}
