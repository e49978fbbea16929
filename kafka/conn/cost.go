package conn

import (
	"encoding/asn1"
	"errors"
	"math"
)

// maxRounds of hashing take some seconds. A store from keytool or openssl asks for a few ten thousand.
const maxRounds = 15_000_000

var errCostly = errors.New("would take too much time or memory to open; write it again with the default settings of keytool or openssl")

// rounds is the work that a PKCS12 store or an encrypted key asks for. The libraries do whatever a file says, and
// can't be stopped. Each way to derive a key has a salt and then its numbers, so that is what this looks for.
// It can't see into the encrypted parts of a store.
func rounds(der []byte) (total float64) {
	var numbers []float64
	salted := false
	for {
		var value asn1.RawValue
		var err error
		if der, err = asn1.Unmarshal(der, &value); err != nil {
			return total + roundsOf(numbers)
		}
		var number int64
		if _, err := asn1.Unmarshal(value.FullBytes, &number); salted && err == nil {
			numbers = append(numbers, math.Abs(float64(number)))
			continue
		}
		total, numbers = total+roundsOf(numbers), nil
		salted = value.Tag == asn1.TagOctetString
		if value.IsCompound || salted && isSequence(value.Bytes) {
			total += rounds(value.Bytes)
		}
	}
}

// roundsOf takes iterations, which may have a key's length after them, or the three factors of scrypt.
func roundsOf(numbers []float64) float64 {
	const hashSize, perScryptBlock = 64, 32
	switch len(numbers) {
	case 0:
		return 0
	case 1:
		return numbers[0]
	case 2:
		return max(numbers[0], 1) * max(numbers[1]/hashSize, 1)
	}
	return max(numbers[0], 1) * max(numbers[1], 1) * max(numbers[2], 1) * perScryptBlock
}

func isSequence(der []byte) bool {
	var value asn1.RawValue
	rest, err := asn1.Unmarshal(der, &value)
	return err == nil && len(rest) == 0 && value.Tag == asn1.TagSequence
}
