package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kastellan/store/config"
)

func TestShutdownGrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kastellan.yaml")
	// 0 stands for a refusal.
	for text, want := range map[string]time.Duration{"1s": time.Second, "1h": time.Hour, "20": 0, "0": 0, "-5s": 0, "999ms": 0, "61m": 0, "soon": 0} {
		if err := os.WriteFile(path, []byte("shutdown_grace: "+text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := config.Load(path)
		if want == 0 && (err == nil || !strings.Contains(err.Error(), ":1:17: shutdown_grace is")) || want != 0 && (err != nil || got.ShutdownGrace != want) {
			t.Errorf("%s gave %v, %v", text, got.ShutdownGrace, err)
		}
	}
}
