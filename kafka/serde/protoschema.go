package serde

import (
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// builtIn are the imports that a registry knows without a reference, besides google/protobuf.
//
//go:embed imports
var builtIn embed.FS

const protoFileName = "this schema"

var standardImports = protocompile.WithStandardImports(protocompile.CompositeResolver{})

type protoSchema struct {
	file protoreflect.FileDescriptor
	// types finds extensions, and what an Any holds.
	types linker.Resolver
}

// Java's serializers have registered maps with their entries spelt out, which compilers refuse. Without the option,
// the same bytes read as a list of keys and values.
var mapEntryOption = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

func compileProtobuf(resolved kafka.ResolvedSchema) (dialect, error) {
	sources := map[string]string{}
	for _, imported := range resolved.Imports {
		// The well-known types are always the library's, whose fields their notations rely on.
		if _, err := standardImports.FindFileByPath(imported.Name); err != nil {
			sources[imported.Name] = imported.Text
		}
	}
	sources[protoFileName] = resolved.Text
	compiler := protocompile.Compiler{
		MaxParallelism: 1,
		Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
			return protoSource(sources, name)
		})),
	}
	files, err := compiler.Compile(context.Background(), protoFileName)
	if err != nil {
		return nil, protoError(err)
	}
	all := withImports(files[0], nil)
	for _, file := range all {
		if _, own := sources[file.Path()]; own && file.Package() == wellKnownPackage {
			return nil, &Error{Message: "the package google.protobuf is Protobuf's own: import its files instead"}
		}
	}
	return &protoSchema{file: files[0], types: all.AsResolver()}, nil
}

func withImports(file linker.File, files linker.Files) linker.Files {
	if file == nil || files.FindFileByPath(file.Path()) != nil {
		return files
	}
	files = append(files, file)
	for i := range file.Imports().Len() {
		files = withImports(file.FindImportByPath(file.Imports().Get(i).Path()), files)
	}
	return files
}

func protoSource(sources map[string]string, name string) (protocompile.SearchResult, error) {
	text, found := sources[name]
	if !found {
		file, err := builtIn.ReadFile("imports/" + name)
		if err != nil {
			return protocompile.SearchResult{}, fmt.Errorf("the import %s is not among the schema's references", usertext.Quote(name))
		}
		text = string(file)
	}
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth = max(0, depth-1)
		}
		if depth > deepest {
			return protocompile.SearchResult{}, fmt.Errorf("the text nests more than %d deep", deepest)
		}
	}
	text = mapEntryOption.ReplaceAllStringFunc(text, func(option string) string {
		return strings.Map(func(r rune) rune {
			if r == '\n' {
				return r
			}
			return ' '
		}, option)
	})
	return protocompile.SearchResult{Source: strings.NewReader(text)}, nil
}

func protoError(err error) error {
	var positioned reporter.ErrorWithPos
	if !errors.As(err, &positioned) {
		return &Error{Message: err.Error()}
	}
	place := positioned.GetPosition()
	fault := &Error{Position: kafka.Position{Line: place.Line, Column: place.Col}, Message: positioned.Unwrap().Error()}
	if place.Filename != protoFileName {
		fault.Import = place.Filename
	}
	return fault
}

// declared leaves out the entries that the compiler adds for maps. The registry's Java serializers count messages in the text.
func declared(messages protoreflect.MessageDescriptors) (list []protoreflect.MessageDescriptor) {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			list = append(list, message)
		}
	}
	return list
}

// pick reads the message indexes: a count, and a path through nested messages. The count 0 stands for the path [0].
func (s *protoSchema) pick(data []byte) (body, []byte, error) {
	reader := avroReader{data: data} // Both have zigzag numbers.
	count, err := reader.long()
	if err != nil || count < 0 || count > deepest {
		return nil, nil, errors.New("the message indexes are missing or damaged")
	}
	var message protoreflect.MessageDescriptor
	choices := s.file.Messages()
	for range max(count, 1) {
		var index int64
		if count > 0 {
			if index, err = reader.long(); err != nil {
				return nil, nil, errors.New("the message indexes are damaged")
			}
		}
		if message = messageAt(choices, index); message == nil {
			return nil, nil, fmt.Errorf("there is no message with the index %d", index)
		}
		choices = message.Messages()
	}
	return protoBody{s, message}, reader.data, nil
}

func messageAt(messages protoreflect.MessageDescriptors, index int64) protoreflect.MessageDescriptor {
	if list := declared(messages); index >= 0 && index < int64(len(list)) {
		return list[index]
	}
	// Go's serializers count the entries of maps too.
	if index >= 0 && index < int64(messages.Len()) {
		return messages.Get(int(index))
	}
	return nil
}

// walk visits each declared message with its indexes.
func walk(messages protoreflect.MessageDescriptors, path []int64, visit func(protoreflect.MessageDescriptor, []int64)) {
	for i, message := range declared(messages) {
		here := append(slices.Clip(path), int64(i))
		visit(message, here)
		walk(message.Messages(), here, visit)
	}
}

func (s *protoSchema) messages() (names []string) {
	walk(s.file.Messages(), nil, func(message protoreflect.MessageDescriptor, _ []int64) {
		names = append(names, string(message.FullName()))
	})
	return names
}

func (s *protoSchema) named(name string) (body, []byte, error) {
	var found protoreflect.MessageDescriptor
	var indexes []int64
	walk(s.file.Messages(), nil, func(message protoreflect.MessageDescriptor, path []int64) {
		if full := string(message.FullName()); found == nil && (name == "" || full == name || full == string(s.file.Package())+"."+name) {
			found, indexes = message, path
		}
	})
	switch {
	case s.file.Messages().Len() == 0:
		return nil, nil, errors.New("the schema has no message")
	case found == nil:
		return nil, nil, fmt.Errorf("the schema has no message %s, but %s", usertext.Quote(name), usertext.JoinSome(s.messages(), 10))
	case slices.Equal(indexes, []int64{0}):
		return protoBody{s, found}, []byte{0}, nil
	}
	prefix := binary.AppendVarint(nil, int64(len(indexes)))
	for _, index := range indexes {
		prefix = binary.AppendVarint(prefix, index)
	}
	return protoBody{s, found}, prefix, nil
}

type protoBody struct {
	schema  *protoSchema
	message protoreflect.MessageDescriptor
}

func (b protoBody) name() string { return string(b.message.FullName()) }

// The library varies the space in its errors on purpose.
var protojsonFault = regexp.MustCompile(`^proto:[\s\x{a0}]*(?:(?:syntax error )?\(line (\d+):(\d+)\): )?`)

func (b protoBody) write(data []byte, text string) ([]byte, error) {
	if _, err := parseJSON(text, true); err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(b.message)
	if err := (protojson.UnmarshalOptions{Resolver: b.schema.types}).Unmarshal([]byte(text), message); err != nil {
		fault := &Error{Message: protojsonFault.ReplaceAllString(err.Error(), "")}
		if match := protojsonFault.FindStringSubmatch(err.Error()); match != nil {
			fault.Line, _ = strconv.Atoi(match[1])
			fault.Column, _ = strconv.Atoi(match[2])
		}
		return nil, fault
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(data, message)
}
