package kafkatest

import (
	"os/exec"
	"syscall"
)

// dieWithParent stops the broker even when the tests panic or time out.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
