package conn

import (
	"strings"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// maxDial keeps one silent address from using up a call's whole deadline.
const maxDial = 5 * time.Second

// FranzOptions configure a franz-go client, which never creates topics unless told to.
func (s Settings) FranzOptions() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(s.Servers...),
		kgo.ClientID(s.ClientID),
		kgo.DialTimeout(min(s.Timeout, maxDial)),
		kgo.RequestTimeoutOverhead(max(s.Attempt(), time.Second)),
		// Enough to try each server; beyond that, a person is waiting to hear what is wrong.
		kgo.RequestRetries(len(s.Servers) + 2),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.DisableClientMetrics(),
	}
	scramLogin := scram.Auth{User: s.Username, Pass: string(s.Password)}
	switch s.Mechanism {
	case Plain:
		options = append(options, kgo.SASL(plain.Auth{User: s.Username, Pass: string(s.Password)}.AsMechanism()))
	case ScramSHA256:
		options = append(options, kgo.SASL(scramLogin.AsSha256Mechanism()))
	case ScramSHA512:
		options = append(options, kgo.SASL(scramLogin.AsSha512Mechanism()))
	}
	return options
}

// ConfluentConfig configures a confluent-kafka-go client.
func (s Settings) ConfluentConfig() *confluent.ConfigMap {
	config := confluent.ConfigMap{
		"bootstrap.servers":        strings.Join(s.Servers, ","),
		"client.id":                s.ClientID,
		"socket.timeout.ms":        int(s.Timeout.Milliseconds()),
		"allow.auto.create.topics": false,
		"enable.metrics.push":      false,
		// Failures come back from the calls; librdkafka would also print them to standard error.
		"log_level": 0,
	}
	if s.Mechanism != "" {
		config["security.protocol"] = "SASL_PLAINTEXT"
		config["sasl.mechanism"] = s.Mechanism
		config["sasl.username"] = s.Username
		config["sasl.password"] = string(s.Password)
	}
	return &config
}
