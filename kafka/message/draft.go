package message

import (
	"fmt"
	"strings"

	"kastellan/kafka/serde"
)

// Draft is a test record as a person gives it.
type Draft struct {
	// Key is nil for none, and Value for a tombstone.
	Key, Value *Field
	Headers    []DraftHeader
	// Partition is nil to go by the key.
	Partition *int32
}

// Field is a key or a value as text. The Registry format takes a subject, whose latest version is used unless Version names one.
type Field struct {
	Text    string       `json:"text"`
	Format  serde.Format `json:"format,omitempty"`
	Subject string       `json:"subject,omitempty"`
	Version int          `json:"version,omitempty"`
	// Message is one of a Protobuf schema's, or empty for its first.
	Message string `json:"message,omitempty"`
}

// DraftHeader has a nil value for a null.
type DraftHeader struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// ParseHeaders reads one "name: value" a line, and skips blank lines.
func ParseHeaders(text string) (headers []DraftHeader, err error) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		// A name such as ce:type has a colon of its own.
		name, value, found := strings.Cut(line, ": ")
		if !found {
			name, value, found = strings.Cut(line, ":")
		}
		if name = strings.TrimSpace(name); !found || name == "" {
			return nil, fmt.Errorf("line %d of the headers is not a name, a colon and a value", i+1)
		}
		headers = append(headers, DraftHeader{Name: name, Value: new(strings.TrimSpace(value))})
	}
	return headers, nil
}

// Target is what a person should know of a topic before writing to it.
type Target struct {
	Partitions int
	// Refusal says why it takes no test record. Cautions are why its name must be typed first.
	Refusal  string
	Cautions []string
}

// Sent is where a test record was written.
type Sent struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}
