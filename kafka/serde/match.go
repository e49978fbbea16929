package serde

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MatchLimit is how much of a record's decoded text a Matcher reads, unless its Options have another limit.
// Strings and JSON need no decoding, and are read whole.
const MatchLimit = 4 << 20

// Matcher looks for a text in keys or values as Decode shows them. It is for one goroutine.
type Matcher struct {
	decoder *Decoder
	// texts are the text as it was typed, and without the spaces that indenting puts after keys.
	texts [][]byte
	// raw is the bytes that the text stands for, if it is hex.
	raw               []byte
	ignoreCase, ascii bool
	folded, unescaped []byte
	// Unread counts the records without a match that didn't decode, or only in part.
	Unread int
}

// NewMatcher makes a Matcher. An empty text matches all but nulls.
func NewMatcher(text string, ignoreCase bool, options Options) *Matcher {
	if options.Limit <= 0 {
		options.Limit = MatchLimit
	}
	if ignoreCase {
		text = strings.ToLower(text)
	}
	m := &Matcher{decoder: NewDecoder(options), ignoreCase: ignoreCase, texts: [][]byte{[]byte(text)}}
	m.ascii = utf8.RuneCountInString(text) == len(text)
	if tight := strings.ReplaceAll(text, `": `, `":`); tight != text {
		m.texts = append(m.texts, []byte(tight))
	}
	m.raw, _ = parseHex(text)
	return m
}

// Match says whether the text is in a key or value. The header is as for Decoder.Decode.
// Bytes that won't decode are searched as they are, and as hex.
func (m *Matcher) Match(data, header []byte) bool {
	if data == nil {
		return false
	}
	if m.needsNoDecoding(data, header) {
		return m.inText(data) || len(m.raw) > 0 && bytes.Contains(data, m.raw) && m.decoder.read(data, nil).Format == Bytes
	}
	value := m.decoder.read(data, header)
	if value.Format == Bytes {
		if m.contains(data) || len(m.raw) > 0 && bytes.Contains(data, m.raw) {
			return true
		}
	} else if m.inText(m.decoder.out.text) || m.decoder.opaque && m.contains(data) {
		return true
	}
	if value.Problem != "" || value.Format != Bytes && m.decoder.out.cut != "" {
		m.Unread++
	}
	return false
}

// needsNoDecoding holds for what is either text as it stands, or hex.
func (m *Matcher) needsNoDecoding(data, header []byte) bool {
	switch m.decoder.options.Format {
	case String, JSON:
		return true
	case Auto:
		return header == nil && !isFramed(data) && (len(data) > Long.width() || isText(data))
	}
	return false
}

// inText also looks behind JSON's escapes, since some writers escape all that isn't ASCII.
func (m *Matcher) inText(text []byte) bool {
	return m.contains(text) || bytes.IndexByte(text, '\\') >= 0 && m.contains(m.unescape(text))
}

func (m *Matcher) contains(text []byte) bool {
	if m.ignoreCase && m.ascii {
		m.folded = lowerASCII(m.folded, text)
		text = m.folded
	} else if m.ignoreCase {
		text = bytes.ToLower(text)
	}
	return slices.ContainsFunc(m.texts, func(wanted []byte) bool { return bytes.Contains(text, wanted) })
}

// lowerASCII takes eight bytes at a time.
func lowerASCII(buffer, text []byte) []byte {
	const each, high = 0x0101010101010101, 0x8080808080808080
	buffer = append(append(buffer[:0], text...), 0, 0, 0, 0, 0, 0, 0)
	for rest := buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word &^ high
		// A byte's high bit is set by the first sum from A on, and by the second after Z.
		upper := (low + (0x80-'A')*each) &^ (low + (0x7f-'Z')*each) &^ word & high
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return buffer[:len(text)]
}

func (m *Matcher) unescape(text []byte) []byte {
	m.unescaped = m.unescaped[:0]
	for {
		before, after, found := bytes.Cut(text, []byte{'\\'})
		m.unescaped = append(m.unescaped, before...)
		if !found || len(after) == 0 {
			return m.unescaped
		}
		r, size := escaped(after)
		m.unescaped, text = utf8.AppendRune(m.unescaped, r), after[size:]
	}
}

// escaped reads what follows a backslash. If that is no escape, it gives the backslash.
func escaped(text []byte) (r rune, size int) {
	if i := strings.IndexByte(`"\/bfnrt`, text[0]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 1
	}
	first, ok := codeUnit(text)
	if !ok {
		return '\\', 0
	}
	if utf16.IsSurrogate(first) && len(text) > 6 && text[5] == '\\' {
		if second, ok := codeUnit(text[6:]); ok {
			return utf16.DecodeRune(first, second), 11
		}
	}
	return first, 5
}

func codeUnit(text []byte) (rune, bool) {
	var unit [2]byte
	if len(text) < 5 || text[0] != 'u' {
		return 0, false
	}
	_, err := hex.Decode(unit[:], text[1:5])
	return rune(binary.BigEndian.Uint16(unit[:])), err == nil
}
