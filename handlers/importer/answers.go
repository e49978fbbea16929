package importer

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"kastellan/kafka"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
)

// saved is a datastream of an answer.
type saved struct {
	datastream.Datastream
	at Place
	// from and to are set unless it is left out.
	from, to            *site
	source, destination datastream.Connection
}

func (s *saved) String() string {
	return "datastream " + kafka.Visible(usertext.Shorten(s.Name))
}

// page is the part of Brooklin's list that an answer holds.
type page struct {
	at         Place
	start, end int
	hasNext    bool
}

var httpHeaders = regexp.MustCompile(`^(?:HTTP/\d.*\n(?:.+\n)*\n)+`)

// withoutHeaders blanks what curl -i puts first, and keeps the numbers of the lines.
func withoutHeaders(text string) string {
	return httpHeaders.ReplaceAllStringFunc(text, func(headers string) string { return strings.Repeat("\n", strings.Count(headers, "\n")) })
}

func isJSON(text string) bool {
	return strings.IndexAny(strings.TrimSpace(text), "{[") == 0
}

// answer walks a file's JSON from front to back.
type answer struct {
	*run
	file, text string
	// offset is where the value at hand starts, which is on line.
	offset, line int
}

// readAnswer takes any number of values, as jq prints them and as pages that were appended make.
func (r *run) readAnswer(file, text string) {
	a := &answer{run: r, file: file, text: text, line: 1}
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value json.RawMessage
		end := int(decoder.InputOffset())
		a.moveTo(end)
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			a.refuse(text[end:], &value)
			return
		}
		a.read(value, 0)
	}
}

func (a *answer) moveTo(offset int) {
	a.line += strings.Count(a.text[a.offset:offset], "\n")
	a.offset = offset
}

// refuse decodes a text that is known to be wrong once more, where it stands in the file, so that the error has the file's line and column.
func (a *answer) refuse(text string, into any) {
	column := utf8.RuneCountInString(a.text[strings.LastIndexByte(a.text[:a.offset], '\n')+1 : a.offset])
	a.fail(Place{File: a.file}, "%v", datastream.DecodeJSON([]byte(strings.Repeat("\n", a.line-1)+strings.Repeat(" ", column)+text), into))
}

// envelope is what an object has if it is no datastream.
type envelope struct {
	Elements []json.RawMessage `json:"elements"`
	Paging   struct {
		Start int    `json:"start"`
		Links []link `json:"links"`
	} `json:"paging"`
	ExceptionClass string `json:"exceptionClass"`
}

type link struct {
	Rel string `json:"rel"`
}

// deepest allows for a list of lists of pages.
const deepest = 3

func (a *answer) read(value json.RawMessage, depth int) {
	a.moveTo(a.offset + max(0, strings.Index(a.text[a.offset:], string(value))))
	at, end := Place{a.file, a.line}, min(a.offset+len(value), len(a.text))
	var object envelope
	var into any = &object
	if value[0] == '[' {
		into = &object.Elements
	}
	switch {
	case depth > deepest || !isJSON(string(value)):
		a.fail(at, "this is neither a datastream, a list of them, nor an answer to GET /datastream")
	case json.Unmarshal(value, into) != nil:
		a.refuse(string(value), into)
	case object.ExceptionClass != "":
		a.fail(at, "this is an error that Brooklin answered with; save the answer to GET /datastream again")
	case object.Elements == nil:
		a.add(value, at)
	default:
		start := object.Paging.Start
		a.pages = append(a.pages, page{at, start, start + len(object.Elements), slices.Contains(object.Paging.Links, link{"next"})})
		for _, element := range object.Elements {
			a.read(element, depth+1)
		}
	}
	a.moveTo(max(a.offset, end))
}

func (a *answer) add(value json.RawMessage, at Place) {
	d, err := datastream.Decode(value)
	if err != nil {
		a.refuse(string(value), &d)
		return
	}
	d.Name, d.ConnectorName, d.TransportProviderName = strings.TrimSpace(d.Name), strings.TrimSpace(d.ConnectorName), strings.TrimSpace(d.TransportProviderName)
	switch i := slices.IndexFunc(a.saved, func(s *saved) bool { return s.Name == d.Name }); {
	case d.Name == "" || d.ConnectorName == "" || d.Source == nil:
		a.fail(at, `this has no "elements", and a datastream has a "name", a "connectorName" and a "source"`)
	case i < 0:
		a.saved = append(a.saved, &saved{Datastream: d, at: at})
	case !reflect.DeepEqual(a.saved[i].Datastream, d):
		a.fail(at, "%s is also at %s, and the two differ; remove the older one", a.saved[i], a.saved[i].at)
	}
}

func (r *run) checkPages() {
	const advice = "GET /datastream with no start and no count gives them all"
	for _, p := range r.pages {
		if p.start > 0 && !slices.ContainsFunc(r.pages, func(other page) bool { return other.start < p.start && other.end >= p.start }) {
			r.tell(Check, p.at, "this page starts after %s, and no file has the page before it; "+advice, usertext.Count(p.start, "datastream"))
		}
		if p.hasNext && !slices.ContainsFunc(r.pages, func(other page) bool { return other.start == p.end || other.start < p.end && other.end > p.end }) {
			r.tell(Check, p.at, "this page links to a next one that no file has, so datastreams may be missing; "+advice)
		}
	}
}
