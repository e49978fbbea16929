// Package usertext reads text as people save and type it.
package usertext

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var cleaner = strings.NewReplacer(
	// A byte order mark inside a file is what joining two files leaves.
	"\r\n\ufeff", "\n", "\n\ufeff", "\n",
	"\r\r\n", "\n", "\r\n", "\n", "\r", "\n",
)

// Decode turns a file into text with "\n" line ends and no byte order mark. It reads UTF-8,
// UTF-16 and UTF-32. Bytes that aren't UTF-8 stay as they are, for the caller to judge.
func Decode(file []byte) string {
	if wide := wideEncoding(file); wide != nil {
		if decoded, err := wide.NewDecoder().Bytes(file); err == nil {
			file = decoded
		}
	}
	return clean(string(file))
}

func clean(text string) string {
	text = strings.TrimLeft(text, "\ufeff")
	// DOS tools end a file with Ctrl-Z.
	text = strings.TrimRight(text, "\x1a")
	if strings.Contains(text, "\r") || strings.Contains(text, "\ufeff") {
		text = cleaner.Replace(text)
	}
	return text
}

// Unreadable stands where a file had bytes that aren't UTF-8.
const Unreadable = "\ufffd"

// DecodeValid is Decode with those bytes replaced by Unreadable, so that the text can be stored and shown.
func DecodeValid(file []byte) string {
	return strings.ToValidUTF8(Decode(file), Unreadable)
}

// DecodeString is DecodeValid for a file that is held as a string. It makes no copy of one that needs no change.
func DecodeString(file string) string {
	if IsWide([]byte(file[:min(len(file), 4)])) {
		return DecodeValid([]byte(file))
	}
	return strings.ToValidUTF8(clean(file), Unreadable)
}

// IsWide reports whether a file that starts with these four bytes is UTF-16 or UTF-32.
func IsWide(start []byte) bool { return wideEncoding(start) != nil }

// wideEncoding goes by the byte order mark or, without one, by the zero bytes of a first
// character in ASCII, as YAML does.
func wideEncoding(file []byte) encoding.Encoding {
	switch {
	case len(file) < 2:
		return nil
	case bytes.HasPrefix(file, []byte{0xff, 0xfe, 0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(file, []byte{0, 0, 0xfe, 0xff}):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(file, []byte{0xff, 0xfe}), file[0] != 0 && file[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(file, []byte{0xfe, 0xff}), file[0] == 0 && file[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
