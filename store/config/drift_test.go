package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kastellan/store/config"
)

func TestThePaceOfDriftChecks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "k.yaml")
	read := func(text string) (config.Config, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Load(path)
	}
	for text, want := range map[string]time.Duration{"data_dir: d": 5 * time.Minute, "drift: {every: 1h30m}": 90 * time.Minute, "drift: {every: off}": 0, "drift: {every: 0}": 0} {
		if got, err := read(text); err != nil || got.DriftEvery != want {
			t.Errorf("%s: got %s, %v", text, got.DriftEvery, err)
		}
	}
	for text, want := range map[string]string{"drift: {every: 5}": `k.yaml:1:16: every is "5", but must be off`, "drift: {every: -1m}": "a second or more", "drift: {evry: 5m}": "evry", "drift: off": "k.yaml:1:8"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
