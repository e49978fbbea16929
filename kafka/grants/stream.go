package grants

import (
	"fmt"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// StreamNames are the names that a stream touches on each side. A pattern can come to match any topic, so it needs All on both.
type StreamNames struct {
	Source, Destination []string
	// Group is the source's group that the stream commits to, if that isn't the stream's own by its name.
	Group string
	// Carried are the groups whose offsets it reads on the source, and moves on the destination.
	Carried []string
}

// Written are all the names that a stream changes on its destination.
func (n StreamNames) Written() []string { return slices.Concat(n.Destination, n.Carried) }

// NamesOf lists what grants must cover of a stream.
func NamesOf(stream kafka.Stream) StreamNames {
	names := StreamNames{Source: []string{All}, Destination: []string{All}}
	if stream.Pattern == "" {
		names = StreamNames{Source: stream.Topics}
		for _, topic := range stream.Topics {
			names.Destination = append(names.Destination, stream.CopyOf(topic))
		}
	}
	if stream.GroupID != kafka.DefaultGroupID(stream.DestinationID, stream.Name) {
		names.Group = stream.GroupID
	}
	names.Carried = stream.Groups
	return names
}

// PrefixOf covers a stream's names on both sides, for an audit entry, which can name source topics.
func PrefixOf(stream kafka.Stream) string {
	names := NamesOf(stream)
	return CommonPrefix(slices.Concat(names.Source, names.Written()))
}

// CoverEach reports whether all of these names are among them.
func (n Names) CoverEach(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !n.Cover(name) })
}

// SeesSource reports whether the person may know of all that a stream reads.
func (r Rights) SeesSource(stream kafka.Stream) bool {
	names, seen := NamesOf(stream), r.On(Viewer, stream.Source)
	return seen.CoverEach(names.Source) && seen.CoverEach(names.Carried) && (names.Group == "" || seen.Cover(names.Group))
}

// SeesStream reports whether the person may know of all that a stream reads and writes.
func (r Rights) SeesStream(stream kafka.Stream) bool {
	return r.SeesSource(stream) && r.On(Viewer, stream.Destination).CoverEach(NamesOf(stream).Written())
}

// MayCopy says what the person lacks on the source to make or widen a stream, or is nil.
func (r Rights) MayCopy(stream kafka.Stream) error {
	names := NamesOf(stream)
	if !r.Messages(stream.Source).CoverEach(names.Source) {
		return fmt.Errorf("stream %s takes the right to read the messages of %s on %s", stream.Name, InWords(names.Source), kafka.Visible(stream.Source))
	}
	if names.Group != "" && !r.On(Editor, stream.Source).Cover(names.Group) {
		return fmt.Errorf("stream %s commits offsets to group %s, so it takes the editor role on that name on %s",
			stream.Name, kafka.Visible(names.Group), kafka.Visible(stream.Source))
	}
	if !r.On(Viewer, stream.Source).CoverEach(names.Carried) {
		return fmt.Errorf("stream %s reads the offsets of its groups, so it takes the viewer role on %s on %s", stream.Name, InWords(names.Carried), kafka.Visible(stream.Source))
	}
	return nil
}

// InWords names one side of a stream.
func InWords(names []string) string {
	if slices.Contains(names, All) {
		return "all topics"
	}
	return usertext.JoinSome(names, 5)
}
