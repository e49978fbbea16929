package pipeline

import (
	"fmt"
	"regexp"
	"strings"

	"kastellan/kafka/usertext"
)

var digestShape = regexp.MustCompile(`^[0-9a-f]{12,64}$`)

// givenDigest reads a flag that has a digest, or the start of one. It is empty if the flag isn't given.
func givenDigest(flag, value, what string) (string, error) {
	digest := strings.ToLower(strings.TrimSpace(value))
	if digest != "" && !digestShape.MatchString(digest) {
		return "", fmt.Errorf("--%s is %s, but must be %s, or at least its first 12 characters", flag, usertext.Quote(value), what)
	}
	return digest, nil
}
