package main

import (
	"os/exec"
	"runtime/debug"
	"testing"
)

func TestVersion(t *testing.T) {
	built := func(version string) *debug.BuildInfo { return &debug.BuildInfo{Main: debug.Module{Version: version}} }
	for want, got := range map[string]string{
		"1.4.0":  versionOf("1.4.0", built("v1.3.0")),
		"v1.3.0": versionOf("", built("v1.3.0")),
		"devel":  versionOf("", built("(devel)")),

		"kastellan " + ownVersion() + "\n": string(must(exec.CommandContext(t.Context(), "kastellan", "--version").Output())),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
