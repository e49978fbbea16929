package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"kastellan/kafka/kafkatest"
)

// Each line is typed into an interactive bash with a tab after it, and then printed as the shell has completed it.
func TestCompletionInBash(t *testing.T) {
	t.Parallel()
	const library = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(library); err != nil {
		kafkatest.Skip(t, "bash-completion is not installed")
	}
	folder := t.TempDir()
	for _, name := range []string{"orders.yaml", "orders.txt", "key.bin", "logs.txt", "logs-0/a"} {
		if path := filepath.Join(folder, name); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("can't write", path)
		}
	}
	cases := [][2]string{
		{"val", "validate"},
		{"user a", "user add"},
		{"completion z", "completion zsh"},
		{"validate --for", "validate --format"},
		{"validate --format j", "validate --format json"},
		{"validate ord", "validate orders.yaml"},
		{"plan --cluster prod ord", "plan --cluster prod orders.yaml"},
		{"propose orders.yaml --format m", "propose orders.yaml --format markdown"},
		{"apply 1 --ca-file ke", "apply 1 --ca-file key.bin"},
		{"serve --config ord", "serve --config orders.yaml"},
		{"user add ops --role app", "user add ops --role approver"},
		{"user add ops --prefix ke", "user add ops --prefix ke"},
		{"token create ke", "token create ke"},
		{"encrypt-password --key-file ke", "encrypt-password --key-file key.bin"},
		{"kraft export lo", "kraft export logs-0/"},
	}
	typed := "source " + library + "\nsource <(kastellan completion bash)\n"
	var want []string
	for _, c := range cases {
		// Ctrl-A goes to the start of the line.
		typed, want = typed+fmt.Sprintf("kastellan %s\t\x01echo \n", c[0]), append(want, "kastellan "+c[1])
	}
	bash := exec.CommandContext(t.Context(), kafkatest.Need(t, "bash"), "--norc", "--noprofile", "-i")
	bash.Dir, bash.Stdin, bash.SysProcAttr = folder, strings.NewReader(typed), &syscall.SysProcAttr{Setsid: true}
	bash.Env = append(os.Environ(), "HOME="+folder, "INPUTRC="+os.DevNull, "HISTFILE="+os.DevNull)
	if got := strings.Split(strings.TrimSpace(string(must(bash.Output()))), "\n"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
