package clientconfig

import (
	"fmt"
	"strings"
)

const (
	noTokens = "This client has no setting for a delegation token."
	inPython = `write \ as \\, and " as \"`
)

// pythonProperties have librdkafka's keys.
func (c Client) pythonProperties() []property {
	properties := []property{{"bootstrap.servers", strings.Join(c.Servers, ",")}, {"security.protocol", c.Protocol()}}
	if c.Mechanism != "" {
		properties = append(properties, property{"sasl.mechanism", c.Mechanism}, property{"sasl.username", c.user()}, property{"sasl.password", Password})
	}
	if c.PrivateAuthority {
		properties = append(properties, property{"ssl.ca.location", AuthorityPEM})
	}
	if c.ClientCertificate {
		properties = append(properties, property{"ssl.certificate.location", CertificatePEM}, property{"ssl.key.location", KeyPEM})
	}
	return properties
}

func (c Client) confluentPython() Snippet {
	const code = `from confluent_kafka import Consumer, Producer

settings = {
%[1]s    # Without this, a refused login only shows in the log.
    "error_cb": print,
}

producer = Producer(settings)
producer.produce(%[2]s, b"hello", on_delivery=lambda error, _: print(error or "written"))
producer.flush(30)

consumer = Consumer({**settings, "group.id": %[3]s, "auto.offset.reset": "earliest"})
consumer.subscribe([%[2]s])
record = consumer.poll(30)
print("no record" if record is None else record.error() or record.value())
consumer.close()
`
	snippet := Snippet{ID: "confluent-kafka", Title: "Python: confluent-kafka", Note: noTokens}
	if c.Token {
		return snippet
	}
	properties := c.pythonProperties()
	if c.AnyHost {
		properties = append(properties, property{"ssl.endpoint.identification.algorithm", "none"})
	}
	settings := lines(properties, func(key, value string) string { return "    " + pythonString(key) + ": " + pythonString(value) + "," })
	snippet.Note, snippet.Text = "It writes a record, and reads as the group. "+c.passwordNote(inPython), fmt.Sprintf(code, settings, pythonString(c.Topic), pythonString(c.Group))
	return snippet
}

// kafkaPythonKeys are those that differ by more than their dots.
var kafkaPythonKeys = strings.NewReplacer(
	"sasl.username", "sasl_plain_username", "sasl.password", "sasl_plain_password", "ssl.ca.location", "ssl_cafile",
	"ssl.certificate.location", "ssl_certfile", "ssl.key.location", "ssl_keyfile", ".", "_",
)

func (c Client) kafkaPython() Snippet {
	const code = `from kafka import KafkaConsumer, KafkaProducer

settings = dict(
%[1]s)

producer = KafkaProducer(**settings)
producer.send(%[2]s, b"hello").get(timeout=30)
producer.close()

consumer = KafkaConsumer(%[2]s, group_id=%[3]s, auto_offset_reset="earliest", consumer_timeout_ms=10000, **settings)
for record in consumer:
    print(record.value)
consumer.close()
`
	snippet := Snippet{ID: "kafka-python", Title: "Python: kafka-python", Note: noTokens}
	if c.Token {
		return snippet
	}
	settings := lines(c.pythonProperties(), func(key, value string) string {
		return "    " + kafkaPythonKeys.Replace(key) + "=" + pythonString(value) + ","
	})
	if c.AnyHost {
		settings += "    ssl_check_hostname=False,\n"
	}
	snippet.Note, snippet.Text = "It writes a record, and reads as the group. "+c.passwordNote(inPython), fmt.Sprintf(code, settings, pythonString(c.Topic), pythonString(c.Group))
	return snippet
}
