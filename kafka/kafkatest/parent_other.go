//go:build !linux

package kafkatest

import "os/exec"

// dieWithParent has no equivalent here, so a test that panics leaves its broker running.
func dieWithParent(*exec.Cmd) {}
