package conn

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"

	"kastellan/kafka/usertext"
)

// The variables that hold the key of encrypted passwords, or name its file.
const (
	KeyVariable     = "KASTELLAN_PASSWORD_KEY"
	KeyFileVariable = "KASTELLAN_PASSWORD_KEY_FILE"
)

const (
	// encryptedMark comes before the base64 of a nonce, the ciphertext and a tag.
	encryptedMark = "{aes-gcm}"
	// minKeyLength is what 128 random bits take in hexadecimal. The key is not stretched, so it can't be a word.
	minKeyLength = 32
	newKeyAdvice = "make one with kastellan encrypt-password --new-key"
)

// PasswordKey encrypts the passwords in properties, with AES-256-GCM.
type PasswordKey struct{ aead cipher.AEAD }

// LoadPasswordKey reads the key in a file. With no path, it goes by the environment.
func LoadPasswordKey(path string) (PasswordKey, error) {
	text, source := os.Getenv(KeyVariable), KeyVariable
	if path == "" {
		if path = os.Getenv(KeyFileVariable); path != "" && text != "" {
			return PasswordKey{}, fmt.Errorf("%s and %s are both set; keep one", KeyVariable, KeyFileVariable)
		}
	}
	if path != "" {
		file, err := readFile("", path)
		if err != nil {
			// The path is left out, since it may be the key itself, in the wrong place.
			return PasswordKey{}, fmt.Errorf("the key's file can't be read; check --key-file or %s", KeyFileVariable)
		}
		text, source = usertext.Decode(file), path
	}
	switch text = strings.TrimSpace(text); {
	case text == "" && path == "":
		return PasswordKey{}, fmt.Errorf("there is no key: set %s to it, or %s to its file", KeyVariable, KeyFileVariable)
	case len(text) < minKeyLength:
		return PasswordKey{}, fmt.Errorf("the key in %s has fewer than %d characters; %s", source, minKeyLength, newKeyAdvice)
	}
	key, err := hkdf.Key(sha256.New, []byte(text), nil, "kastellan password", 32)
	if err != nil {
		return PasswordKey{}, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return PasswordKey{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return PasswordKey{aead}, err
}

// Encrypt gives a text that stands for the password in properties, and needs no escaping there.
func (k PasswordKey) Encrypt(password string) string {
	return encryptedMark + base64.RawURLEncoding.EncodeToString(k.aead.Seal(nil, nil, []byte(password), nil))
}

// decryptPassword's errors follow a property's name.
func decryptPassword(text string) (string, error) {
	key, err := LoadPasswordKey("")
	if err != nil {
		return "", fmt.Errorf("has an encrypted password, but %w", err)
	}
	sealed, err := base64.RawURLEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(text, encryptedMark)))
	if err == nil {
		sealed, err = key.aead.Open(nil, nil, sealed, nil)
	}
	if err != nil {
		return "", errors.New("has an encrypted password that was made with another key, or has been changed; encrypt it again")
	}
	return string(sealed), nil
}
