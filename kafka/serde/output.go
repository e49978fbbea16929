package serde

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// deepest is how far Avro and Protobuf values, and the JSON of a schema or a test record, may nest.
const deepest = 200

// errCut unwinds a reader whose output is full. It is no fault of the record.
var errCut = errors.New("cut short")

// output is text that stops growing at a limit. Readers write something for each step that they
// take, so the limit bounds their time as well.
type output struct {
	text  []byte
	limit int
	// cut says why the text ends early.
	cut string
}

func (o *output) reset(limit int) {
	o.text, o.limit, o.cut = o.text[:0], limit, ""
}

// room is one more than what fits, so that writing that much cuts the text.
func (o *output) room() int {
	if o.cut != "" {
		return 0
	}
	return o.limit - len(o.text) + 1
}

func (o *output) trim() {
	if len(o.text) <= o.limit {
		return
	}
	end := o.limit
	for end > 0 && !utf8.RuneStart(o.text[end]) {
		end--
	}
	o.text, o.cut = o.text[:end], fmt.Sprintf("The text is cut short at %s.", byteCount(o.limit))
}

func (o *output) write(text string) {
	o.text = append(o.text, text[:min(len(text), o.room())]...)
	o.trim()
}

func (o *output) writeBytes(text []byte) {
	o.text = append(o.text, text[:min(len(text), o.room())]...)
	o.trim()
}

func (o *output) stop(reason string) error {
	if o.cut == "" {
		o.cut = reason
	}
	return errCut
}

// enter is called before each value.
func (o *output) enter(depth int) error {
	if o.cut != "" {
		return errCut
	}
	if depth > deepest {
		return o.stop(fmt.Sprintf("The text is cut short where values nest more than %d deep.", deepest))
	}
	return nil
}

func (o *output) integer(n int64) {
	var digits [20]byte
	o.writeBytes(strconv.AppendInt(digits[:0], n, 10))
}

// float writes JSON, which has no numbers for NaN and the infinities.
func (o *output) float(f float64, bits int) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		o.write(`"` + floatText(f, bits) + `"`)
	} else {
		o.write(floatText(f, bits))
	}
}

// floatText is the shortest text that reads back as the same number, with Java's words for what is not finite.
func floatText(f float64, bits int) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

// quoted writes valid UTF-8 as a JSON string.
func (o *output) quoted(text []byte) {
	o.write(`"`)
	text = text[:min(len(text), o.room())]
	start := 0
	for i, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		o.writeBytes(text[start:i])
		start = i + 1
		switch b {
		case '"':
			o.write(`\"`)
		case '\\':
			o.write(`\\`)
		case '\n':
			o.write(`\n`)
		case '\r':
			o.write(`\r`)
		case '\t':
			o.write(`\t`)
		default:
			o.writeBytes([]byte{'\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15]})
		}
	}
	o.writeBytes(text[start:])
	o.write(`"`)
}

func jsonString(text string) string {
	out := output{limit: 6*len(text) + 2}
	out.quoted([]byte(text))
	return string(out.text)
}

const hexDigits = "0123456789abcdef"

func (o *output) spacedHex(data []byte) {
	for i, b := range data[:min(len(data), o.room()/3+2)] {
		if i > 0 {
			o.text = append(o.text, ' ')
		}
		o.text = append(o.text, hexDigits[b>>4], hexDigits[b&15])
	}
	o.trim()
}

func (o *output) quotedHex(data []byte) {
	o.write(`"`)
	o.text = hex.AppendEncode(o.text, data[:min(len(data), o.room())])
	o.trim()
	o.write(`"`)
}

func (o *output) quotedBase64(data []byte) {
	o.write(`"`)
	o.text = base64.StdEncoding.AppendEncode(o.text, data[:min(len(data), 3*o.room())])
	o.trim()
	o.write(`"`)
}

// indent lays out the JSON that was written, which may be only a beginning. It moves nothing but white space,
// so numbers, escapes, the order of keys and repeated keys stay as they are.
func (o *output) indent() {
	source, cut := o.text, o.cut
	o.text, o.cut = make([]byte, 0, min(o.limit+1, 2*len(source))), ""
	depth, opened := 0, false
	for i := 0; i < len(source) && o.cut == ""; {
		token := source[i:tokenEnd(source, i)]
		i += len(token)
		first := token[0]
		if isSpace(first) {
			continue
		}
		closes := first == '}' || first == ']'
		if closes {
			depth--
		}
		if opened != closes {
			o.newLine(depth)
		}
		o.writeBytes(token)
		opened = first == '{' || first == '['
		switch {
		case opened:
			depth++
		case first == ',':
			o.newLine(depth)
		case first == ':':
			o.write(" ")
		}
	}
	if o.cut == "" {
		o.cut = cut
	}
}

func (o *output) newLine(depth int) {
	o.write("\n")
	for range depth {
		o.write("  ")
	}
}

func isSpace(b byte) bool {
	return b == ' ' || b == '\n' || b == '\t' || b == '\r'
}

func isPunctuation(b byte) bool {
	return b == ',' || b == ':' || b == '{' || b == '}' || b == '[' || b == ']'
}

// tokenEnd is the end of the JSON string, word, mark or space that starts at i.
func tokenEnd[T string | []byte](text T, i int) int {
	if isSpace(text[i]) || isPunctuation(text[i]) {
		return i + 1
	}
	if text[i] != '"' {
		for i < len(text) && !isSpace(text[i]) && !isPunctuation(text[i]) {
			i++
		}
		return i
	}
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i+1, len(text))
}
