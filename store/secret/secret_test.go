package secret_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"kastellan/store/secret"
)

const (
	fixedKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	// "hunter2" for "cluster/prod", sealed by another implementation of AES-GCM.
	fixedSealed = "01a0a1a2a3a4a5a6a7a8a9aaab8e6d125920b9300b9d9e84417f75c3648fbecc7eaf6c64"
)

func dirWith(t *testing.T, key string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, secret.FileName), []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func open(t *testing.T, dir string) *secret.Box {
	t.Helper()
	box, err := secret.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestTheStoredFormat(t *testing.T) {
	sealed, _ := hex.DecodeString(fixedSealed)
	wide := "\xff\xfe" + strings.Join(strings.Split(fixedKey+"\r\n", ""), "\x00") + "\x00"
	for _, file := range []string{fixedKey, fixedKey + "\n", "\ufeff" + fixedKey + "\r\n\r\n \n", strings.ToUpper(fixedKey), wide} {
		if plain, err := open(t, dirWith(t, file)).Unseal("cluster/prod", sealed); err != nil || string(plain) != "hunter2" {
			t.Errorf("%q: got %q, %v", file, plain, err)
		}
	}
}

func TestOnlyWhatWasSealedUnseals(t *testing.T) {
	box := open(t, t.TempDir())
	sealed := box.Seal("a", []byte("hunter2"))
	if bytes.Equal(sealed, box.Seal("a", []byte("hunter2"))) {
		t.Error("the nonce repeats")
	}
	if _, err := box.Unseal("b", sealed); err == nil {
		t.Error("unsealed for another purpose")
	}
	if _, err := open(t, t.TempDir()).Unseal("a", sealed); err == nil {
		t.Error("unsealed with another key")
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sealed[:i]} {
			if _, err := box.Unseal("a", damaged); err == nil {
				t.Errorf("unsealed with damage at byte %d", i)
			}
		}
	}
}

func TestRacingStartsShareOnePrivateKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	sealed := make([][]byte, 8)
	var group sync.WaitGroup
	for i := range sealed {
		group.Go(func() {
			if box, err := secret.Open(dir); err != nil {
				t.Error(err)
			} else {
				sealed[i] = box.Seal("a", []byte("x"))
			}
		})
	}
	group.Wait()
	for _, value := range sealed {
		if plain, err := open(t, dir).Unseal("a", value); err != nil || string(plain) != "x" {
			t.Error(plain, err)
		}
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Error(files, err)
	}
	if info, err := os.Stat(filepath.Join(dir, secret.FileName)); err != nil || info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
}

func TestADamagedKeyIsNamedAndLeftAlone(t *testing.T) {
	for _, file := range []string{"", fixedKey[:32], fixedKey + "00", fixedKey[:63] + "§", fixedKey + "\n" + fixedKey} {
		dir := dirWith(t, file)
		path := filepath.Join(dir, secret.FileName)
		_, err := secret.Open(dir)
		if err == nil || !strings.Contains(err.Error(), path+" is damaged") || strings.Contains(err.Error(), "0a0b") {
			t.Errorf("%q: got %v", file, err)
		}
		if after, err := os.ReadFile(path); err != nil || string(after) != file {
			t.Errorf("%q became %q, %v", file, after, err)
		}
	}
}

func TestABoxNeverPrintsItsKey(t *testing.T) {
	box := open(t, dirWith(t, fixedKey))
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		if got := fmt.Sprintf(verb+" "+verb, box, *box); got != "secret.Box secret.Box" {
			t.Errorf("%s: got %s", verb, got)
		}
		// There is room for an address, and not for a key.
		if got := fmt.Sprintf(verb, struct{ box secret.Box }{*box}); len(got) > 100 {
			t.Errorf("%s in a field: got %s", verb, got)
		}
	}
	var logged strings.Builder
	slog.New(slog.NewJSONHandler(&logged, nil)).Info("", "box", box)
	if !strings.Contains(logged.String(), `"box":"secret.Box"`) {
		t.Error(logged.String())
	}
}
