package kraftserve

import "github.com/twmb/franz-go/pkg/kbin"

// mostItems bounds the items of a request's lists, with its tagged fields. An item can be one byte
// long, and takes hundreds to decode and answer. It has room for three configs of each of 50,000 topics.
const mostItems = 200_000

// skimmer walks a request by its layout, only to count. kmsg makes each list as long as it claims to be.
type skimmer struct {
	kbin.Reader
	version  int16
	flexible bool
	items    int
}

// part is a piece of a request's layout.
type part func(*skimmer)

func fixed(size int) part { return func(s *skimmer) { s.Span(size) } }

// sized is a string or a run of bytes, which may be null.
func sized(length func(*skimmer) int) part {
	return func(s *skimmer) {
		if s.flexible {
			s.Span(max(0, int(s.Uvarint())-1))
		} else {
			s.Span(max(0, length(s)))
		}
	}
}

var (
	text = sized(func(s *skimmer) int { return int(s.Int16()) })
	blob = sized(func(s *skimmer) int { return int(s.Int32()) })
)

func between(oldest, newest int16, p part) part {
	return func(s *skimmer) {
		if oldest <= s.version && s.version <= newest {
			p(s)
		}
	}
}

func since(oldest int16, p part) part { return between(oldest, 1<<15-1, p) }

func (s *skimmer) repeat(count int, item part) {
	for s.items += max(0, count); count > 0 && s.items <= mostItems && s.Ok(); count-- {
		item(s)
	}
}

func list(item part) part {
	return func(s *skimmer) {
		if s.flexible {
			s.repeat(int(s.CompactArrayLen()), item)
		} else {
			s.repeat(int(s.ArrayLen()), item)
		}
	}
}

func taggedField(s *skimmer) {
	s.Uvarint()
	s.Span(int(s.Uvarint()))
}

func record(fields ...part) part {
	return func(s *skimmer) {
		for _, field := range fields {
			field(s)
		}
		if s.flexible {
			s.repeat(int(s.Uvarint()), taggedField)
		}
	}
}

func records(fields ...part) part { return list(record(fields...)) }

func nullable(p part) part {
	return func(s *skimmer) {
		if s.Int8() != -1 {
			p(s)
		}
	}
}
