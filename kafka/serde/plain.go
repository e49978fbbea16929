package serde

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"kastellan/kafka/usertext"
)

// readPlain reads a format that needs no schema.
func readPlain(out *output, data []byte, format Format) error {
	if width := format.width(); width != 0 && len(data) != width {
		return fmt.Errorf("%s takes %s, and this is %s", format.Label(), byteCount(width), byteCount(len(data)))
	}
	switch format {
	case Bytes:
		out.spacedHex(data)
	case Short, Integer, Long, Float, Double:
		out.write(numberText(data, format))
	case Boolean:
		if data[0] > 1 {
			return fmt.Errorf("a Boolean is 0 or 1, and this is %d", data[0])
		}
		out.write(strconv.FormatBool(data[0] == 1))
	case String, JSON, UUID:
		if err := checkText(data, format); err != nil {
			return err
		}
		out.writeBytes(data)
	default:
		return fmt.Errorf("%s is not a format", usertext.Quote(string(format)))
	}
	return nil
}

func checkText(data []byte, format Format) error {
	switch {
	case format == UUID && !isUUID(data):
		return errors.New("a UUID is 36 characters of text, in five groups of hex digits")
	case !utf8.Valid(data):
		return fmt.Errorf("this is not UTF-8 text: see byte %d", firstInvalid(data))
	case format == JSON && !json.Valid(data):
		offset, reason := jsonFault(data)
		return fmt.Errorf("this is not JSON at byte %d: %s", offset, reason)
	}
	return nil
}

func firstInvalid(data []byte) (offset int) {
	for offset < len(data) {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}

func isUUID(data []byte) bool {
	if len(data) != 36 {
		return false
	}
	for i, b := range data {
		if dash := i == 8 || i == 13 || i == 18 || i == 23; dash != (b == '-') || !dash && !isHexDigit(b) {
			return false
		}
	}
	return true
}

func isHexDigit(b byte) bool {
	return b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'f'
}

func numberText(data []byte, format Format) string {
	if format == Float || format == Double {
		return floatText(bigEndianFloat(data), 8*len(data))
	}
	n := -int64(data[0] >> 7)
	for _, b := range data {
		n = n<<8 | int64(b)
	}
	return strconv.FormatInt(n, 10)
}

func bigEndianFloat(data []byte) float64 {
	if len(data) == 4 {
		return float64(math.Float32frombits(binary.BigEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.BigEndian.Uint64(data))
}

// Encode gives the bytes that Kafka's serializer for a format writes. They are never nil, which would be a null.
// Registry takes a schema: see Schema.Encode.
func Encode(text string, format Format) ([]byte, error) {
	word := strings.TrimSpace(text)
	switch format {
	case String, JSON:
		data := append([]byte{}, text...)
		if format == JSON && !json.Valid(data) {
			return nil, syntaxError(text)
		}
		if err := checkText(data, String); err != nil {
			return nil, err
		}
		return data, nil
	case Short, Integer, Long:
		n, err := parseInteger(word, 8*format.width())
		if err != nil {
			return nil, err
		}
		data, err := binary.Append(nil, binary.BigEndian, n)
		return data[8-format.width():], err
	case Float, Double:
		f, err := parseFloat(word, 8*format.width())
		if err != nil {
			return nil, err
		}
		return appendFloat(nil, binary.BigEndian, f, 8*format.width()), nil
	case Boolean:
		if data, ok := map[string][]byte{"false": {0}, "true": {1}}[strings.ToLower(word)]; ok {
			return data, nil
		}
		return nil, fmt.Errorf("%s is neither true nor false", usertext.Quote(word))
	case UUID:
		if err := checkText([]byte(word), UUID); err != nil {
			return nil, err
		}
		return []byte(strings.ToLower(word)), nil
	case Bytes:
		return parseHex(word)
	case Registry:
		return nil, errors.New("the registry's wire format needs a schema")
	}
	return nil, errors.New("choose a format to write in")
}

func parseInteger(word string, bits int) (int64, error) {
	n, err := strconv.ParseInt(word, 10, bits)
	if err != nil {
		least := int64(-1) << (bits - 1)
		return 0, fmt.Errorf("%s is not a whole number from %d to %d", usertext.Quote(word), least, ^least)
	}
	return n, nil
}

func parseFloat(word string, bits int) (float64, error) {
	f, err := strconv.ParseFloat(word, bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s is too large for %d bits", usertext.Quote(word), bits)
	} else if err != nil {
		return 0, fmt.Errorf("%s is not a number, NaN, Infinity or -Infinity", usertext.Quote(word))
	}
	return f, nil
}

// appendFloat writes Java's NaN, whose bits differ from Go's. As a key, another would go to another partition.
func appendFloat(data []byte, order binary.AppendByteOrder, f float64, bits int) []byte {
	switch {
	case bits == 32 && math.IsNaN(f):
		return order.AppendUint32(data, 0x7fc00000)
	case bits == 32:
		return order.AppendUint32(data, math.Float32bits(float32(f)))
	case math.IsNaN(f):
		return order.AppendUint64(data, 0x7ff8000000000000)
	}
	return order.AppendUint64(data, math.Float64bits(f))
}

func parseHex(text string) ([]byte, error) {
	digits := strings.TrimPrefix(strings.Join(strings.Fields(text), ""), "0x")
	for _, r := range digits {
		if !strings.ContainsRune(hexDigits+"ABCDEF", r) {
			return nil, fmt.Errorf("%s is not a hex digit", usertext.Quote(string(r)))
		}
	}
	if len(digits)%2 != 0 {
		return nil, fmt.Errorf("each byte takes two hex digits, and there are %d", len(digits))
	}
	return hex.AppendDecode([]byte{}, []byte(digits))
}
