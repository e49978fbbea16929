package kafkatest

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

//go:embed pom.xml
var pom []byte

// Need finds the first of the programs on PATH. Without one the test is skipped, or fails if CI=true.
func Need(tb testing.TB, programs ...string) string {
	tb.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	Skip(tb, programs[0]+" is not installed")
	return ""
}

// Skip skips a test for want of something that CI must have.
func Skip(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// classpath is Kafka's jars, which Maven fetches once into the user's cache folder.
func classpath(tb testing.TB) string {
	tb.Helper()
	return jarsOf(tb, pom)
}

func jarsOf(tb testing.TB, pom []byte) string {
	tb.Helper()
	Need(tb, "java")
	cache, err := os.UserCacheDir()
	if err != nil {
		tb.Fatal(err)
	}
	dir := filepath.Join(cache, "kastellan", fmt.Sprintf("kafka-%.6x", sha256.Sum256(pom)))
	jars := filepath.Join(dir, "jars")
	if _, err := os.Stat(jars); err != nil {
		if err := fetchJars(Need(tb, "mvn"), pom, dir, jars); err != nil {
			tb.Fatalf("fetching Kafka with Maven: %v", err)
		}
	}
	return filepath.Join(jars, "*")
}

func fetchJars(maven string, pom []byte, dir, jars string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	// The test binaries of several packages start at once.
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(jars); err == nil {
		return nil
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	partial := jars + ".partial"
	command := exec.CommandContext(ctx, maven, "--batch-mode", "--quiet",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
		"-DincludeScope=runtime", "-DoutputDirectory="+partial)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(partial, jars)
}

// compile gives the folder of a Java source's classes. It is compiled once, beside the jars that it needs.
func compile(ctx context.Context, classpath, name string, source []byte) (string, error) {
	dir := filepath.Dir(filepath.Dir(classpath))
	classes := filepath.Join(dir, fmt.Sprintf("classes-%.6x", sha256.Sum256(source)))
	lock := flock.New(classes + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(classes); err == nil {
		return classes, nil
	}
	partial := classes + ".partial"
	file := filepath.Join(partial, name+".java")
	if err := errors.Join(os.MkdirAll(partial, 0o750), os.WriteFile(file, source, 0o600)); err != nil {
		return "", err
	}
	// Debian's runtime has the compiler's module, though no javac.
	command := exec.CommandContext(ctx, "java", "-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-cp", expand(classpath), file)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("compiling %s: %w\n%s", name, err, output)
	}
	return classes, os.Rename(partial, classes)
}

// expand lists the jars of a class path's wildcard, which only the launcher understands.
func expand(classpath string) string {
	jars, _ := filepath.Glob(classpath)
	return strings.Join(jars, string(os.PathListSeparator))
}

// Jars is a glob for some of Kafka's jars, such as kafka-clients-*.
func (b *Broker) Jars(pattern string) string {
	return filepath.Join(filepath.Dir(b.classpath), pattern+".jar")
}
