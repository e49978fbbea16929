package clientconfig

import (
	"fmt"
	"strings"
)

// passwordNote is empty for a client without a password. An HMAC has nothing to escape.
func (c Client) passwordNote(how string) string {
	if c.Mechanism == "" || c.Token {
		return ""
	}
	return "In the password, " + how + "."
}

func (c Client) shellFile() Snippet {
	text := lines(c.javaProperties(kafkaPackage), func(key, value string) string { return key + "=" + propertyValue(value) })
	note := "Save it as client.properties. " + c.passwordNote(`write \ as \\\\, " as \\", and what is not ASCII as \uXXXX`)
	return Snippet{"shell-file", "Kafka's shell tools: the properties file", note, text}
}

func (c Client) shellCommands() Snippet {
	const commands = `kafka-console-producer.sh --bootstrap-server %[1]s \
  --producer.config client.properties --topic %[2]s
kafka-console-consumer.sh --bootstrap-server %[1]s \
  --consumer.config client.properties --topic %[2]s --group %[3]s --from-beginning
`
	text := fmt.Sprintf(commands, shellString(strings.Join(c.Servers, ",")), shellString(c.Topic), shellString(c.Group))
	return Snippet{"shell-commands", "Kafka's shell tools: produce and consume", "The other tools take the file as --command-config.", text}
}

const inJava = `write \ as \\\\, and " as \\\"`

func (c Client) javaPuts() string {
	return "Properties properties = new Properties();\n" + lines(c.javaProperties(kafkaPackage), func(key, value string) string {
		return "properties.put(" + javaString(key) + ", " + javaString(value) + ");"
	})
}

func (c Client) java() Snippet {
	const code = `import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

public class Example {
  public static void main(String[] args) throws Exception {
    %[1]s
    try (var producer = new KafkaProducer<>(properties, new StringSerializer(), new StringSerializer())) {
      producer.send(new ProducerRecord<>(%[2]s, "hello")).get();
    }

    properties.put("group.id", %[3]s);
    properties.put("auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(properties, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(%[2]s));
      consumer.poll(Duration.ofSeconds(30)).forEach(record -> System.out.println(record.value()));
    }
  }
}
`
	puts := strings.ReplaceAll(strings.TrimSpace(c.javaPuts()), "\n", "\n    ") + "\n"
	return Snippet{"java", "Java", "It writes a record, and reads as the group. " + c.passwordNote(inJava), fmt.Sprintf(code, puts, javaString(c.Topic), javaString(c.Group))}
}

func (c Client) flink() Snippet {
	const code = `%[1]s
KafkaSource<String> source = KafkaSource.<String>builder()
    .setProperties(properties)
    .setTopics(%[2]s)
    .setGroupId(%[3]s)
    .setStartingOffsets(OffsetsInitializer.committedOffsets(OffsetResetStrategy.EARLIEST))
    .setValueOnlyDeserializer(new SimpleStringSchema())
    .build();

KafkaSink<String> sink = KafkaSink.<String>builder()
    .setKafkaProducerConfig(properties)
    .setRecordSerializer(KafkaRecordSerializationSchema.<String>builder()
        .setTopic(%[2]s)
        .setValueSerializationSchema(new SimpleStringSchema())
        .build())
    .setDeliveryGuarantee(DeliveryGuarantee.AT_LEAST_ONCE)
    .build();
`
	note := "For the jar flink-connector-kafka. " + c.passwordNote(inJava)
	return Snippet{"flink", "Flink: KafkaSource and KafkaSink", note, fmt.Sprintf(code, c.javaPuts(), javaString(c.Topic), javaString(c.Group))}
}

func (c Client) flinkSQL() Snippet {
	const table = `CREATE TABLE records (line STRING) WITH (
  'connector' = 'kafka',
  'topic' = %s,
%s  'scan.startup.mode' = 'earliest-offset',
  'format' = 'raw'
);
`
	options := lines(append(c.javaProperties(shadedPackage), property{"group.id", c.Group}), func(key, value string) string {
		return "  " + sqlString("properties."+key) + " = " + sqlString(value) + ","
	})
	note := "For the jar flink-sql-connector-kafka. "
	if c.Mechanism != "" {
		note += "It renames Kafka's classes: with flink-connector-kafka, start the login module's name at org.apache.kafka. "
	}
	return Snippet{"flink-sql", "Flink SQL", note + c.passwordNote(`write \ as \\, " as \", and ' as ''`), fmt.Sprintf(table, sqlString(c.Topic), options)}
}
