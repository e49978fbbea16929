package config

import (
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

const (
	maxFileBytes = 4 << 20
	// maxValues counts an alias as all that it stands for.
	maxValues = 1_000_000
	// maxKeys is for one mapping, in which the library compares each key with every other.
	maxKeys = 1000
)

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return content, err
}

// fits reports whether a node is within the limits, and counts its values.
func (r *reader) fits(written *yaml.Node, depth int, values *int) bool {
	node := usertext.Resolve(written)
	switch *values += 1 + len(node.Value)/64; {
	case *values > maxValues:
		r.fail(written, "with its aliases filled in, the configuration passes the limit of %s values", usertext.Number(maxValues))
	case depth > usertext.MaxDepth:
		r.fail(written, "with its aliases filled in, this is nested more than %d deep, or contains itself", usertext.MaxDepth)
	case node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys:
		r.fail(written, "this mapping passes the limit of %s keys", usertext.Number(maxKeys))
	default:
		for _, child := range node.Content {
			if !r.fits(child, depth+1, values) {
				return false
			}
		}
		return true
	}
	return false
}
