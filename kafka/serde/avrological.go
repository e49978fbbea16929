package serde

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"kastellan/kafka/usertext"
)

// logicalType is the meaning that a schema gives a number or some bytes. Its zero value is none.
type logicalType struct {
	name             string
	precision, scale int
	clock
}

// clock is a number that counts units since 1970, or since midnight.
type clock struct {
	kind   avroKind
	unit   time.Duration
	layout string
}

const (
	day = 24 * time.Hour
	// mostDigits keeps the arithmetic on a decimal cheap.
	mostDigits = 1000
)

var clocks = map[string]clock{
	"date":                   {avroInt, day, time.DateOnly},
	"time-millis":            {avroInt, time.Millisecond, "15:04:05.000"},
	"time-micros":            {avroLong, time.Microsecond, "15:04:05.000000"},
	"timestamp-millis":       {avroLong, time.Millisecond, "2006-01-02T15:04:05.000Z07:00"},
	"timestamp-micros":       {avroLong, time.Microsecond, "2006-01-02T15:04:05.000000Z07:00"},
	"timestamp-nanos":        {avroLong, time.Nanosecond, "2006-01-02T15:04:05.000000000Z07:00"},
	"local-timestamp-millis": {avroLong, time.Millisecond, "2006-01-02T15:04:05.000"},
	"local-timestamp-micros": {avroLong, time.Microsecond, "2006-01-02T15:04:05.000000"},
	"local-timestamp-nanos":  {avroLong, time.Nanosecond, "2006-01-02T15:04:05.000000000"},
}

// logicalOf ignores a logical type that is unknown or doesn't suit its type, as Avro's specification asks.
func logicalOf(n *node, t *avroType) logicalType {
	name := n.get("logicalType").string()
	switch {
	case clocks[name].kind == t.kind:
		return logicalType{name: name, clock: clocks[name]}
	case name == "uuid" && (t.kind == avroString || t.size == 16), name == "duration" && t.size == 12:
		return logicalType{name: name}
	case name == "decimal" && (t.kind == avroBytes || t.kind == avroFixed):
		precision, _ := wholeNumber(n.get("precision"))
		scale, valid := wholeNumber(n.get("scale"))
		if precision > 0 && precision <= mostDigits && scale <= precision && (valid || n.get("scale") == nil) {
			return logicalType{name: name, precision: precision, scale: scale}
		}
	}
	return logicalType{}
}

func (c clock) isTimeOfDay() bool { return strings.HasPrefix(c.layout, "15") }

// timeText declines a number that is no time of a day, or is outside the years 1 to 9999.
func (c clock) timeText(n int64) (string, bool) {
	const first, last = -62135596800, 253402300799
	var seconds, nanos int64
	switch c.unit {
	case 0:
		return "", false
	case day:
		seconds = n * int64(day/time.Second)
	default:
		perSecond := int64(time.Second / c.unit)
		seconds, nanos = n/perSecond, n%perSecond*int64(c.unit)
	}
	if seconds <= first && (seconds < first || nanos < 0) || seconds > last || c.isTimeOfDay() && (n < 0 || n >= int64(day/c.unit)) {
		return "", false
	}
	return time.Unix(seconds, nanos).UTC().Format(c.layout), true
}

var layoutFraction = regexp.MustCompile(`\.0+`)

func (c clock) parseTime(text string) (int64, error) {
	// Without a fraction in the layout, Go takes one of any length or none.
	moment, err := time.Parse(layoutFraction.ReplaceAllString(c.layout, ""), text)
	if err != nil {
		sample, _ := c.timeText(0)
		return 0, fmt.Errorf("%s is not a time like %q", usertext.Quote(text), sample)
	}
	if c.unit == day {
		return moment.Unix() / int64(day/time.Second), nil
	}
	if c.isTimeOfDay() {
		moment = moment.AddDate(1970, 0, 0)
	}
	if time.Duration(moment.Nanosecond())%c.unit != 0 {
		return 0, fmt.Errorf("%s is finer than this type's unit of %v", usertext.Quote(text), c.unit)
	}
	n := big.NewInt(moment.Unix())
	n.Mul(n, big.NewInt(int64(time.Second/c.unit))).Add(n, big.NewInt(int64(moment.Nanosecond())/int64(c.unit)))
	if !n.IsInt64() {
		return 0, fmt.Errorf("%s is too far from 1970 for this type", usertext.Quote(text))
	}
	return n.Int64(), nil
}

var durationParts = []string{"months", "days", "milliseconds"}

// showBytes writes the content of a bytes or a fixed.
func (t *avroType) showBytes(out *output, data []byte) error {
	switch t.logical.name {
	case "decimal":
		if len(data) > mostDigits {
			return fmt.Errorf("a decimal of %d digits has %s", t.logical.precision, byteCount(len(data)))
		}
		out.write(decimalText(data, t.logical.scale))
	case "uuid":
		out.write(`"` + uuidText(data) + `"`)
	case "duration":
		for i, part := range durationParts {
			out.write("{,,"[i:i+1] + `"` + part + `":`)
			out.integer(int64(binary.LittleEndian.Uint32(data[4*i:])))
		}
		out.write("}")
	default:
		out.quotedHex(data)
	}
	return nil
}

// parseBytes is the reverse of showBytes.
func (t *avroType) parseBytes(n *node) ([]byte, error) {
	switch {
	case t.logical.name == "decimal":
		if !n.is(jsonNumber) && !n.is(jsonText) {
			return nil, n.expected("a decimal number")
		}
		return t.parseDecimal(n.text)
	case t.logical.name == "duration":
		return parseDuration(n)
	case t.logical.name == "uuid":
		if err := checkText([]byte(n.string()), UUID); err != nil {
			return nil, err
		}
		return parseHex(strings.ReplaceAll(n.text, "-", ""))
	case !n.is(jsonText):
		return nil, n.expected("a string of hex digits")
	}
	return parseHex(n.text)
}

func parseDuration(n *node) (data []byte, err error) {
	for _, part := range durationParts {
		if !n.get(part).is(jsonNumber) || len(n.keys) != len(durationParts) {
			return nil, fmt.Errorf("a duration is an object with the numbers %s", usertext.Join(durationParts))
		}
		count, err := strconv.ParseUint(n.get(part).text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("a duration's %s are a whole number from 0 to 4294967295", part)
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(count))
	}
	return data, nil
}

// decimalText reads a big-endian number in two's complement.
func decimalText(data []byte, scale int) string {
	n, sign := new(big.Int).SetBytes(data), ""
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), 8*uint(len(data))), n)
		sign = "-"
	}
	digits := n.String()
	if scale == 0 {
		return sign + digits
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

var decimalNumber = regexp.MustCompile(`^(-?)(\d+)(?:\.(\d+))?$`)

func (t *avroType) parseDecimal(text string) ([]byte, error) {
	parts := decimalNumber.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("%s is not a decimal number like 12.5", usertext.Quote(text))
	}
	whole, fraction := strings.TrimLeft(parts[2], "0"), strings.TrimRight(parts[3], "0")
	if scale := t.logical.scale; len(fraction) > scale || len(whole) > t.logical.precision-scale {
		return nil, fmt.Errorf("%s doesn't fit %s before the point and %d after it", usertext.Quote(text), usertext.Count(t.logical.precision-scale, "digit"), scale)
	}
	n, _ := new(big.Int).SetString(parts[1]+"0"+whole+fraction+strings.Repeat("0", t.logical.scale-len(fraction)), 10)
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	data := n.FillBytes(make([]byte, n.BitLen()/8+1))
	if t.size <= mostDigits {
		data = append(bytes.Repeat([]byte{0}, max(0, t.size-len(data))), data...)
	}
	if negative {
		for i := range data {
			data[i] = ^data[i]
		}
	}
	return data, nil
}
