package pipeline

import (
	"path/filepath"
	"testing"
)

func TestOutsideARepositoryAFileIsKnownFromTheWorkingFolder(t *testing.T) {
	working := t.TempDir()
	t.Chdir(working)
	for path, want := range map[string]string{
		"./a/shop.yaml": "a/shop.yaml", filepath.Join(working, "b", "shop.yaml"): "b/shop.yaml", "../elsewhere/shop.yaml": "shop.yaml", "-": "-",
	} {
		if got := originOf(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
