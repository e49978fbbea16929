package accounts

import (
	"context"
	"unicode/utf8"

	"github.com/alexedwards/argon2id"

	"kastellan/handlers/service"
)

// MinPassword is in characters.
const MinPassword = 8

const maxPasswordBytes = 1024

// hashParams are OWASP's for Argon2id. Each hash carries its own, so they can be raised later.
var hashParams = &argon2id.Params{Memory: 19 << 10, Iterations: 2, Parallelism: 1, SaltLength: 16, KeyLength: 32}

func (s *Service) hashPassword(ctx context.Context, password string) (string, error) {
	if utf8.RuneCountInString(password) < MinPassword || len(password) > maxPasswordBytes {
		return "", service.Errorf(service.Invalid, "a password has at least %d characters, and at most %d bytes", MinPassword, maxPasswordBytes)
	}
	if err := s.hashing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer s.hashing.Release(1)
	return argon2id.CreateHash(password, hashParams)
}

// checkPassword takes as long with no hash as with one, so that timing doesn't tell which names exist.
func (s *Service) checkPassword(ctx context.Context, password, hash string) (bool, error) {
	if err := s.hashing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer s.hashing.Release(1)
	if hash == "" {
		_, err := argon2id.CreateHash(password, hashParams)
		return false, err
	}
	return argon2id.ComparePasswordAndHash(password, hash)
}
