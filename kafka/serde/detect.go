package serde

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// mostFalseAlarms keeps a topic of Longs from asking the registry once for each record.
const mostFalseAlarms = 16

func (d *Decoder) detect(data, header []byte) (Value, error) {
	switch {
	case header != nil:
		return d.detectWithHeader(data, header)
	case len(data) == Long.width() && isFramed(data):
		return d.longOrFramed(data), nil
	case isFramed(data):
		return d.readFramed(data, nil)
	case isText(data):
		return d.readText(data), nil
	}
	if value, ok := d.guessNumber(data); ok {
		return value, nil
	}
	if len(data) >= guidFrame && data[0] == guidMagic {
		return Value{}, fmt.Errorf("this is not text or a number. If its first byte is the wire format's, %w", guidError(data))
	}
	return Value{}, errors.New("this is not text, not the size of a number, and not in the registry's wire format")
}

// detectWithHeader shows JSON even if its schema is out of reach.
func (d *Decoder) detectWithHeader(data, header []byte) (Value, error) {
	value, err := d.readFramed(data, header)
	if err != nil && isText(data) && isJSONDocument(data) {
		d.out.reset(d.options.Limit)
		value = d.readText(data)
		value.note("%s", sentence(err.Error()))
		return value, nil
	}
	return value, err
}

// longOrFramed settles eight bytes that start with a zero, as every Long from 2^24 to 2^55 does.
// They are in the wire format only if the schema exists and accounts for each byte.
func (d *Decoder) longOrFramed(data []byte) Value {
	id := frameID(data)
	var lookup *lookupError
	if d.options.Schemas != nil && (d.known[id] || !d.falseAlarms[id] && len(d.falseAlarms) < mostFalseAlarms) {
		// The verdict must not depend on how much of the text is wanted.
		d.out.reset(max(d.options.Limit, 1<<16))
		value, err := d.readFramed(data, nil)
		if err == nil && d.out.cut == "" && value.Note == "" {
			d.out.limit = d.options.Limit
			d.out.trim()
			value.Guess = true
			value.note("A guess: these 8 bytes are also the Long %s.", numberText(data, Long))
			return value
		}
		if errors.Is(err, ErrUnknownSchema) {
			d.falseAlarms = withID(d.falseAlarms, id)
		} else {
			errors.As(err, &lookup)
		}
	}
	d.out.reset(d.options.Limit)
	value, _ := d.guessNumber(data)
	if lookup != nil {
		value.note("It may also be in the wire format, but %s.", lookup)
	}
	return value
}

func withID(ids map[int]bool, id int) map[int]bool {
	if ids == nil {
		ids = map[int]bool{}
	}
	ids[id] = true
	return ids
}

func (d *Decoder) readText(data []byte) Value {
	d.out.writeBytes(data)
	switch {
	case isJSONDocument(data):
		return Value{Format: JSON}
	case isUUID(data):
		return Value{Format: UUID}
	}
	return Value{Format: String}
}

// isText allows the control characters of logs: tab, line ends and escape.
func isText(data []byte) bool {
	for _, b := range data {
		if b < ' ' && b != '\n' && b != '\t' && b != '\r' && b != 0x1b || b == 0x7f {
			return false
		}
	}
	return utf8.Valid(data)
}

// isJSONDocument leaves out bare numbers and words, which read the same as strings.
func isJSONDocument(data []byte) bool {
	data = bytes.TrimLeft(data, " \t\r\n")
	return len(data) > 0 && (data[0] == '{' || data[0] == '[') && json.Valid(data)
}

func (d *Decoder) guessNumber(data []byte) (Value, bool) {
	var format, other Format
	switch {
	case len(data) == 1 && data[0] <= 1:
		format = Boolean
	case len(data) == 2:
		format = Short
	case len(data) == 4:
		format, other = Integer, Float
	case len(data) == 8:
		format, other = Long, Double
	default:
		return Value{}, false
	}
	if other != "" && isLikelyFloat(data) {
		format, other = other, format
	}
	value := Value{Format: format, Guess: true, Note: "A guess from its size."}
	if other != "" {
		value.Note += " As " + other.Label() + " it is " + numberText(data, other) + "."
	}
	return value, readPlain(&d.out, data, format) == nil
}

// isLikelyFloat holds for numbers of an everyday size. The Longs with those bits are all beyond 4×10^18,
// but the Integers are around 10^9, so a Float must also have few digits.
func isLikelyFloat(data []byte) bool {
	f := bigEndianFloat(data)
	size := math.Abs(f)
	if math.IsNaN(f) {
		// Small negative whole numbers are NaNs too, but not the one that Java writes.
		return data[0] == 0x7f && len(bytes.TrimRight(data, "\x00")) == 2
	}
	if math.IsInf(f, 0) {
		return true
	}
	if len(data) == 8 {
		return size >= 1e-12 && size <= 1e18
	}
	digits, _, _ := strings.Cut(strconv.FormatFloat(size, 'e', -1, 32), "e")
	return size >= 1e-4 && size <= 1e9 && len(digits) <= len("1.23456")
}
