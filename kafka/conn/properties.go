// Package conn turns Kafka's client properties into the settings of both Kafka clients, and
// says in plain words why a connection fails.
package conn

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"

	"kastellan/kafka/usertext"
)

// ParseProperties reads a Java properties file, such as Kafka's tools take as
// --command-config. Nothing in it is expanded.
func ParseProperties(file []byte) (map[string]string, error) {
	text := usertext.Decode(file)
	if !utf8.ValidString(text) {
		// Java's own encoding for these files.
		text, _ = charmap.ISO8859_1.NewDecoder().String(text)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes([]byte(text + "\n\n"))
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "properties: Line", "line", 1))
	}
	return loaded.Map(), nil
}

// PropertyError is a property that can't be used. It never holds a secret.
type PropertyError struct {
	Key     string
	Problem string
}

func (e *PropertyError) Error() string {
	return e.Key + " " + e.Problem
}

func badProperty(key, format string, args ...any) error {
	return &PropertyError{Key: key, Problem: fmt.Sprintf(format, args...)}
}
