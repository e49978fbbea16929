// Package serde turns a record's key or value into text, and text into a key or value: as Kafka's
// Serdes write them, as JSON, and as Avro, Protobuf or JSON Schema in a registry's wire format.
package serde

import (
	"fmt"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

// Format is a way to read bytes, as addresses and the API spell it.
type Format string

// The formats. Registry stands for Avro, Protobuf and JSON Schema, since the id in the record says which.
const (
	Auto     Format = "auto"
	String   Format = "string"
	JSON     Format = "json"
	Registry Format = "registry"
	Short    Format = "short"
	Integer  Format = "integer"
	Long     Format = "long"
	Float    Format = "float"
	Double   Format = "double"
	Boolean  Format = "boolean"
	UUID     Format = "uuid"
	Bytes    Format = "bytes"
)

// Formats lists them in the order of a menu.
func Formats() []Format {
	return []Format{Auto, String, JSON, Registry, Short, Integer, Long, Float, Double, Boolean, UUID, Bytes}
}

// ParseFormat reads a format's name. No name is Auto.
func ParseFormat(name string) (Format, error) {
	format := Format(strings.ToLower(name))
	if format == "" {
		return Auto, nil
	}
	if !slices.Contains(Formats(), format) {
		return "", fmt.Errorf("%s is not a format: the formats are %s", usertext.Quote(name), usertext.Join(Formats()))
	}
	return format, nil
}

// Label is the format's name for people.
func (f Format) Label() string {
	switch f {
	case Auto, "":
		return "Detect"
	case JSON, UUID:
		return strings.ToUpper(string(f))
	case Registry:
		return "Schema Registry"
	case Bytes:
		return "Hex"
	}
	return strings.ToUpper(string(f[:1])) + string(f[1:])
}

// width is the number of bytes that a format always takes, or 0.
func (f Format) width() int {
	switch f {
	case Boolean:
		return 1
	case Short:
		return 2
	case Integer, Float:
		return 4
	case Long, Double:
		return 8
	}
	return 0
}
