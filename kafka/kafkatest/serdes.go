package kafkatest

import (
	_ "embed"
	"testing"
)

var (
	//go:embed java/Serializers.java
	serializersSource []byte
	//go:embed serdes.pom.xml
	serdesPom []byte
)

// Sample is a value for Java to write, and bytes for it to read.
type Sample struct {
	// Format is the name of one of Kafka's Serdes in lower case, "avro" or "protobuf". With "descriptor",
	// Java writes the descriptor of the generated class that Text names.
	Format string
	// Text is the value as Java parses it. For Avro and Protobuf that is their own JSON.
	Text string
	// Bytes may be nil.
	Bytes []byte
	// Schemas are Avro's, and the last is the value's. With Random, Java makes up that many values instead of reading Text.
	Schemas []string
	Random  int
	// Descriptors are a FileDescriptorSet with imports first, and Message is a full name in it.
	Descriptors []byte
	Message     string
}

// Serialized is Java's answer to a Sample.
type Serialized struct {
	Written [][]byte
	// Same says that Java read the sample's bytes, all of them, as a value equal to that of its text.
	Same bool
	// Text is Protobuf's JSON for the value.
	Text string
}

// Serialize has one JVM answer all the samples, with Kafka's Serdes and the Java libraries of Avro and Protobuf.
func Serialize(tb testing.TB, samples []Sample) (answers []Serialized) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("-short leaves out Java's serializers")
	}
	askJava(tb, serdesPom, "Serializers", serializersSource, samples, &answers)
	return answers
}
