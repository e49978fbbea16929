package secret

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FileName is the key's file in the data folder.
const FileName = "secret.key"

const keySize = 32

// Open reads the key in dir, or creates one if there is none.
func Open(dir string) (*Box, error) {
	path := filepath.Join(dir, FileName)
	file, err := os.ReadFile(filepath.Clean(path))
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("creating %s: %w", path, err)
		}
		file, err = os.ReadFile(filepath.Clean(path))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the key of the stored secrets: %w", err)
	}
	// The decoder's error is left out: it quotes the file.
	key, err := hex.DecodeString(keyText(string(file)))
	if err != nil || len(key) != keySize {
		return nil, fmt.Errorf("%s is damaged: it must hold %d hexadecimal digits; restore it from a backup, or remove it and give the stored passwords again", path, 2*keySize)
	}
	return newBox(key)
}

// keyText drops what editors add to a file.
func keyText(file string) string {
	// In UTF-16, each digit comes with a zero byte.
	if strings.HasPrefix(file, "\xff\xfe") || strings.HasPrefix(file, "\xfe\xff") {
		file = strings.ReplaceAll(file[2:], "\x00", "")
	}
	return strings.TrimSpace(strings.TrimPrefix(file, "\ufeff"))
}

// createKey leaves a whole key at path: its own, or that of a process that was faster.
func createKey(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, FileName+".*.tmp")
	if err != nil {
		return err
	}
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // It never fails.
	_, err = draft.WriteString(hex.EncodeToString(key) + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		// Unlike a rename, a link never replaces a file.
		if err = os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return errors.Join(err, os.Remove(draft.Name()), syncDir(dir))
}

func syncDir(dir string) error {
	folder, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
