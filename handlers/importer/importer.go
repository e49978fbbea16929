// Package importer turns Brooklin's server.properties and saved datastreams into a configuration, logins, specs and datastreams to POST.
// It reads and writes no file itself.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka/usertext"
)

// Input is a server.properties or a saved answer. Its content says which.
type Input struct {
	Name    string
	Content []byte
}

// Options are the user's choices, and what only the machine can tell.
type Options struct {
	// Approvals is what a change needs on each cluster.
	Approvals int
	// AnonymousAs is the person whom API callers with no token act as, if anyone.
	AnonymousAs string
	// Locate gives the absolute path of a file that the named input refers to, or "" if it isn't found.
	Locate func(input, path string) string
	// Check says why the console would refuse a login, or which of its properties it would not use.
	Check func(properties map[string]string) (ignored []string, err error)
}

// File is one to write. Its name has slashes.
type File struct {
	Name, Content string
	// About says what it is, with no secret. Those in DocumentsFolder are too many to have one.
	About string
	// Private is set if it may hold passwords.
	Private bool
}

// Kind says what a notice asks of the user.
type Kind int

// The kinds, the most pressing first.
const (
	// Blocking keeps the console from starting, or a stream from being applied.
	Blocking Kind = iota
	// LeftOut is a connector, provider or datastream that is in no file.
	LeftOut
	// Held is a stream that wasn't flowing, not wholly, or not with its records as they are.
	Held
	// Check is a guess, or a difference.
	Check
	// Dropped is a setting with no equivalent.
	Dropped
)

// Notice never holds a secret.
type Notice struct {
	Kind Kind
	At   Place
	Text string
}

// Place is a line of an input. Line is 0 for the whole of it, and File is empty for none.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Result is all that an import makes.
type Result struct {
	Files   []File
	Notices []Notice
	// Datastreams is how many the answers have, and Imported how many of those are in a spec.
	Datastreams, Imported int
}

// ConfigFile is the name of the configuration.
const ConfigFile = "kastellan.yaml"

type run struct {
	Options
	Result
	mistakes []error
	// server is nil without a server.properties.
	server   *server
	saved    []*saved
	pages    []page
	clusters []*cluster
}

// Import reports every mistake that it finds, each with its place, and then makes nothing.
func Import(inputs []Input, options Options) (Result, error) {
	r := &run{Options: options}
	for _, input := range inputs {
		switch text := withoutHeaders(usertext.DecodeValid(input.Content)); {
		case isJSON(text):
			r.readAnswer(input.Name, text)
		case strings.TrimSpace(text) == "":
			r.fail(Place{File: input.Name}, "this is empty; if curl made it, the call failed")
		default:
			r.readServer(input)
		}
	}
	if len(r.mistakes) == 0 {
		r.checkPages()
		r.link()
	}
	if len(r.mistakes) > 0 {
		return Result{}, errors.Join(r.mistakes...)
	}
	r.makeClusters()
	if r.server != nil {
		r.writeConfiguration()
	}
	streams := r.convert()
	r.writeSpecs(streams)
	r.writeDocuments(streams)
	r.Datastreams, r.Imported = len(r.saved), len(streams)
	slices.SortStableFunc(r.Notices, func(a, b Notice) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	})
	if len(r.Files) == 0 {
		return r.Result, errors.New("there is no datastream to import")
	}
	return r.Result, nil
}

func (r *run) fail(at Place, format string, args ...any) {
	r.mistakes = append(r.mistakes, fmt.Errorf("%s: %s", at, fmt.Sprintf(format, args...)))
}

// tell says a thing once, also of a login that several clusters use.
func (r *run) tell(kind Kind, at Place, format string, args ...any) {
	if notice := (Notice{kind, at, fmt.Sprintf(format, args...)}); !slices.Contains(r.Notices, notice) {
		r.Notices = append(r.Notices, notice)
	}
}

// freeName tells names apart in any letter case, as the file systems of macOS and Windows need.
func (r *run) freeName(stem, extension string) string {
	name := stem + extension
	for n := 2; slices.ContainsFunc(r.Files, func(f File) bool { return strings.EqualFold(f.Name, name) }); n++ {
		name = stem + "-" + strconv.Itoa(n) + extension
	}
	return name
}
