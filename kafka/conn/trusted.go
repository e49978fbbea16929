package conn

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFile is far more than any store, and keeps a wrong path from filling the memory.
const maxFile = 16 << 20

// FromTrusted is for properties from the operator's own files or command line: it fills in
// references, decrypts, and reads stores, with relative paths taken from dir.
func FromTrusted(properties map[string]string, dir string) (Settings, error) {
	filled := maps.Clone(properties)
	r, err := newResolver(filled, dir)
	if err != nil {
		return Settings{}, err
	}
	for _, key := range slices.Sorted(maps.Keys(filled)) {
		// What another program's property refers to needn't exist here.
		if _, usual := usualValues[key]; !usual && !slices.Contains(usedKeys, key) {
			continue
		}
		if filled[key], err = r.property(key, filled[key]); err != nil {
			return Settings{}, badProperty(key, "%v", err)
		}
		// For these, nothing means less security.
		if slices.Contains([]string{keyHostCheck, keyTrustStore, keyTrusted, keyProtocol}, key) && strings.TrimSpace(filled[key]) == "" && strings.TrimSpace(properties[key]) != "" {
			return Settings{}, badProperty(key, "refers to something that is empty")
		}
	}
	trimPasswords(filled)
	settings, err := readWhole(filled, func(key, location string) ([]byte, error) {
		data, err := readFile(dir, location)
		if err != nil {
			return nil, badProperty(key, "%v", err)
		}
		return data, nil
	})
	// A reference, or a backslash that joins the next line, may have brought a secret to where none belongs.
	if bad, ok := errors.AsType[*PropertyError](err); ok && bad.unquoted != "" {
		if value := filled[bad.Key]; value != properties[bad.Key] || strings.Contains(value, "=") || swallowedSecret.MatchString(value) {
			bad.Problem = bad.unquoted
		}
	}
	for i, key := range settings.Ignored {
		// So may a password on a line of its own.
		if !isKnownKey(key) && (!keyShape.MatchString(key) || filled[key] == "") {
			settings.Ignored[i] = "a line that is no property"
		}
	}
	return settings, err
}

// readFile's errors follow a property's name.
func readFile(dir, path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, fmt.Errorf("holds PEM text in place of a path; that goes in %s, %s or %s", keyTrusted, keyKey, keyChain)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	file, err := os.Open(filepath.Clean(path))
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFile+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("names a file that can't be read: %w", err)
	case len(data) > maxFile:
		return nil, fmt.Errorf("names %s, which is larger than %d MiB", path, maxFile>>20)
	}
	return data, nil
}
