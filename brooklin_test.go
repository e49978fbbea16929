package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestServeGivesBrooklinsAPIItsOwnListener(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "kastellan.yaml")
	if err := os.WriteFile(config, []byte("listen: 127.0.0.1:0\nbrooklin: {listen: '127.0.0.1:0'}"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, "serve", "--config", config)
	defer s.stop(t)
	address := regexp.MustCompile(`http://\S+/datastream`).FindString(must(s.output.ReadString('\n')))
	if body := fetch(t, address); !strings.Contains(body, `"status":401,"message":"msg=send an API token`) {
		t.Errorf("%s answers %s", address, body)
	}
}
