// Package secret encrypts what the database must not hold in the clear, under a key that is
// kept in a file of its own.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
)

// version is the first byte of a sealed value. A 12-byte nonce, the ciphertext and a 16-byte tag follow.
const version = 1

const printed = "secret.Box"

// Box seals and unseals values with AES-256-GCM. It is safe for concurrent use.
type Box struct {
	// A function, since fmt skips Format for a Box in an unexported field and prints what it holds.
	aead func() cipher.AEAD
}

func newBox(key []byte) (*Box, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Box{aead: func() cipher.AEAD { return aead }}, nil
}

// Fleeting makes a box whose key is kept nowhere, for what must not outlast the process.
func Fleeting() *Box {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	box, _ := newBox(key) // Only a key of another size is refused.
	return box
}

// Seal encrypts a value. Only the same purpose unseals it, so it can't be moved to another use.
func (b *Box) Seal(purpose string, plain []byte) []byte {
	return b.aead().Seal([]byte{version}, nil, plain, []byte(purpose))
}

// Unseal is the reverse of Seal.
func (b *Box) Unseal(purpose string, sealed []byte) ([]byte, error) {
	if len(sealed) == 0 || sealed[0] != version {
		return nil, errors.New("the stored secret is damaged, or comes from a later release")
	}
	plain, err := b.aead().Open(nil, nil, sealed[1:], []byte(purpose))
	if err != nil {
		return nil, errors.New("the stored secret can't be decrypted; it is damaged, or was saved with another " + FileName)
	}
	return plain, nil
}

// Format hides the key from package fmt.
func (Box) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(printed)) }

// LogValue hides the key from package slog.
func (Box) LogValue() slog.Value { return slog.StringValue(printed) }
