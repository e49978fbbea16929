package message

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"

	"kastellan/kafka"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

// MostText is the longest text to look for, in bytes.
const MostText = 1000

const (
	// mostInstructions bounds the work that an expression takes for each byte.
	mostInstructions = 3000
	// An expression can be stopped within a text that is longer than longText, at some cost in speed.
	longText = 16 << 10
)

// Part is a part of a record.
type Part string

// The parts.
const (
	InKey     Part = "key"
	InValue   Part = "value"
	InHeaders Part = "headers"
)

// Wanted is what a search looks for.
type Wanted struct {
	Text string
	// Regexp takes the text for an RE2 expression.
	Regexp, MatchCase bool
	// In is empty for all parts.
	In Part
}

// Matcher tests decoded records. It is for one goroutine.
type Matcher struct {
	in                 Part
	key, value, header finder
}

type finder interface {
	find(ctx context.Context, data, header []byte) bool
	// undecoded counts what had no match, but didn't decode.
	undecoded() int
}

// NewMatcher says what is wrong with the text. That error may quote it.
func NewMatcher(wanted Wanted, formats Formats, schemas serde.Schemas) (*Matcher, error) {
	switch {
	case wanted.Text == "":
		return nil, errors.New("give a text to look for")
	case len(wanted.Text) > MostText:
		return nil, fmt.Errorf("the text has %s, and the limit is %s", usertext.Count(len(wanted.Text), "byte"), usertext.Number(MostText))
	}
	newFinder := func(options serde.Options) finder {
		return textFinder{serde.NewMatcher(wanted.Text, !wanted.MatchCase, options)}
	}
	if wanted.Regexp {
		expression, err := compile(wanted)
		if err != nil {
			return nil, err
		}
		newFinder = func(options serde.Options) finder {
			options.Limit = serde.MatchLimit
			return &regexpFinder{expression: expression, format: options.Format, decoder: serde.NewDecoder(options)}
		}
	}
	return &Matcher{
		in: wanted.In, key: newFinder(serde.Options{Format: formats.Key, Schemas: schemas}), value: newFinder(serde.Options{Format: formats.Value, Schemas: schemas}),
		header: newFinder(serde.Options{}),
	}, nil
}

func compile(wanted Wanted) (*regexp.Regexp, error) {
	parsed, err := syntax.Parse(wanted.Text, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("the regular expression has a mistake at %s: %s", usertext.Quote(bad.Expr), bad.Code)
	} else if err != nil {
		return nil, err
	}
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > mostInstructions {
		return nil, errors.New("the regular expression is too large; lower its counts of repeats")
	}
	if wanted.MatchCase {
		return regexp.Compile(wanted.Text)
	}
	return regexp.Compile("(?i)" + wanted.Text)
}

// Match has no meaning once ctx has ended.
func (m *Matcher) Match(ctx context.Context, r *kafka.Record) bool {
	if m.looksIn(InKey) && m.key.find(ctx, bytesOf(r.Key), headerOf(r, serde.KeySchemaHeader)) ||
		m.looksIn(InValue) && m.value.find(ctx, bytesOf(r.Value), headerOf(r, serde.ValueSchemaHeader)) {
		return true
	}
	for i := 0; i < len(r.Headers) && m.looksIn(InHeaders) && ctx.Err() == nil; i++ {
		if m.header.find(ctx, bytesOf(r.Headers[i].Name), nil) || m.header.find(ctx, bytesOf(r.Headers[i].Value), nil) {
			return true
		}
	}
	return false
}

func (m *Matcher) looksIn(part Part) bool { return m.in == "" || m.in == part }

// Undecoded counts the keys and values without a match that didn't decode, and so were searched only as bytes.
func (m *Matcher) Undecoded() int { return m.key.undecoded() + m.value.undecoded() }

type textFinder struct{ *serde.Matcher }

func (f textFinder) find(_ context.Context, data, header []byte) bool { return f.Match(data, header) }
func (f textFinder) undecoded() int                                   { return f.Unread }

type regexpFinder struct {
	expression *regexp.Regexp
	format     serde.Format
	decoder    *serde.Decoder
	unread     int
}

func (f *regexpFinder) undecoded() int { return f.unread }

func (f *regexpFinder) find(ctx context.Context, data, header []byte) bool {
	if data == nil {
		return false
	}
	// What is longer than a number, and names no schema, is either text as it stands or doesn't decode.
	_, framed := serde.SchemaID(data)
	if f.format == serde.String || f.format == serde.JSON || (f.format == "" || f.format == serde.Auto) && header == nil && !framed && len(data) > 8 {
		return f.match(ctx, data)
	}
	value := f.decoder.Decode(data, header)
	if f.match(ctx, []byte(value.Text)) && value.Problem == "" || value.Problem != "" && f.match(ctx, data) {
		return true
	}
	if value.Problem != "" || value.Cut {
		f.unread++
	}
	return false
}

func (f *regexpFinder) match(ctx context.Context, text []byte) bool {
	if len(text) <= longText {
		return f.expression.Match(text)
	}
	if prefix, _ := f.expression.LiteralPrefix(); !bytes.Contains(text, []byte(prefix)) {
		return false
	}
	return f.expression.MatchReader(&stoppable{Reader: bytes.NewReader(text), stopped: ctx.Err})
}

// stoppable ends a text early once a search is over.
type stoppable struct {
	*bytes.Reader
	stopped func() error
	runes   int
}

func (s *stoppable) ReadRune() (r rune, size int, err error) {
	if s.runes++; s.runes%1024 == 0 && s.stopped() != nil {
		return 0, 0, s.stopped()
	}
	return s.Reader.ReadRune()
}
