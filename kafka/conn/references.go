package conn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

const (
	keyProviders = "config.providers"
	envProvider  = "org.apache.kafka.common.config.provider.EnvVarConfigProvider"
	fileProvider = "org.apache.kafka.common.config.provider.FileConfigProvider"
)

var (
	providerReference = regexp.MustCompile(`\$?\$\{([\w.-]+):([^}]*)\}`)
	builtInReference  = regexp.MustCompile(`\$\{(?:env|file):[^}]*\}`)
)

// Literal keeps FromTrusted from taking any part of a text for a reference.
func Literal(text string) string {
	return builtInReference.ReplaceAllString(text, "$$$0")
}

// resolver fills in references and decrypts.
type resolver struct {
	dir string
	// providers have the class of each name that a reference may start with.
	providers map[string]string
}

// newResolver takes the lines that declare providers out of the properties.
func newResolver(properties map[string]string, dir string) (resolver, error) {
	r := resolver{dir: dir, providers: map[string]string{"env": envProvider, "file": fileProvider}}
	names := strings.Fields(strings.ReplaceAll(properties[keyProviders], ",", " "))
	for _, name := range append(names, "env", "file") {
		key := keyProviders + "." + name + ".class"
		class := cmp.Or(strings.TrimSpace(properties[key]), r.providers[name])
		if class != envProvider && class != fileProvider {
			return r, badProperty(key, "must be %s or %s; no other provider is supported", fileProvider, envProvider)
		}
		r.providers[name] = class
	}
	for name := range r.providers {
		delete(properties, keyProviders+"."+name+".class")
	}
	delete(properties, keyProviders)
	return r, nil
}

// property fills in a JAAS line after reading it, so that no character of a value needs escaping.
func (r resolver) property(key, value string) (string, error) {
	if key != keyJAAS {
		return r.value(value)
	}
	if line := strings.TrimSpace(value); providerReference.FindString(line) == line || strings.HasPrefix(line, encryptedMark) {
		var err error
		if value, err = r.value(line); err != nil || value == "" {
			return "", err
		}
	}
	module, err := parseJAAS(value)
	if err != nil {
		return "", err
	}
	for _, option := range slices.Sorted(maps.Keys(module.options)) {
		if module.options[option], err = r.value(module.options[option]); err != nil {
			return "", err
		}
	}
	return module.line(), nil
}

// value looks for no references in what a reference gave, but does decrypt it.
func (r resolver) value(text string) (string, error) {
	var failed error
	text = providerReference.ReplaceAllStringFunc(text, func(match string) string {
		parts := providerReference.FindStringSubmatch(match)
		class := r.providers[parts[1]]
		switch {
		case class == "":
			return match
		case strings.HasPrefix(match, "$$"):
			return match[1:]
		}
		value, err := r.lookUp(class, parts[2])
		failed = cmp.Or(failed, err)
		return value
	})
	if failed != nil || !strings.HasPrefix(text, encryptedMark) {
		return text, failed
	}
	return decryptPassword(text)
}

func (r resolver) lookUp(class, target string) (string, error) {
	if class == envProvider {
		value, set := os.LookupEnv(target)
		if !set {
			return "", fmt.Errorf("needs the environment variable %s, which is not set", usertext.Quote(target))
		}
		return value, nil
	}
	path, key, hasKey := strings.Cut(target, ":")
	if path == "" {
		return "", errors.New("has a ${file:…} with no path")
	}
	file, err := readFile(r.dir, path)
	if err != nil || !hasKey {
		return strings.TrimRight(usertext.Decode(file), "\n"), err
	}
	properties, err := ParseProperties(file)
	if err != nil {
		return "", fmt.Errorf("refers to %s, which is not a properties file", path)
	}
	value, found := properties[key]
	if !found {
		return "", fmt.Errorf("refers to %s in %s, which has no such key", usertext.Quote(key), path)
	}
	return value, nil
}
