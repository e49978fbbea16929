package importer

import (
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// writeSpecs makes a spec for each destination. Two providers are often one Kafka cluster, and a spec that
// had the streams of both would remove those of one when it was applied under the other's name.
func (r *run) writeSpecs(streams []*stream) {
	var destinations []string
	flowing := map[string][]*stream{}
	for _, s := range streams {
		if to := s.to.cluster; s.held == "" {
			if flowing[to] = append(flowing[to], s); len(flowing[to]) == 1 {
				destinations = append(destinations, to)
			}
		}
	}
	for _, to := range destinations {
		for some := range slices.Chunk(flowing[to], spec.MaxStreams) {
			r.writeSpec("specs/to-"+to, usertext.Count(len(some), "stream")+", to be applied to "+to, some...)
		}
	}
	// A stream that is applied flows, so each of these has a spec of its own.
	for _, s := range streams {
		if s.held != "" {
			file := r.writeSpec("held/"+s.Stream.Name, "a stream that "+usertext.Shorten(s.held)+", for "+s.to.cluster, s)
			r.tell(Held, s.at, "%s %s; all of it flows once %s is applied", s.saved, s.held, file)
		}
	}
}

func (r *run) writeSpec(stem, about string, streams ...*stream) string {
	var text strings.Builder
	text.WriteString("clusters: [" + strconv.Quote(streams[0].to.cluster) + "]\nstreams:\n")
	comment := func(words string) {
		text.WriteString("  # " + strings.Map(printable, words) + "\n")
	}
	for _, s := range streams {
		if s.held != "" {
			comment("In Brooklin this stream " + s.held + ". All of it flows once this spec is applied.")
		}
		for _, remark := range s.Unsupported {
			comment("Not imported: " + remark)
		}
		text.WriteString(s.entry)
	}
	file := File{Name: r.freeName(stem, ".yaml"), Content: text.String(), About: about}
	r.Files = append(r.Files, file)
	return file.Name
}

func printable(r rune) rune {
	if !strconv.IsPrint(r) {
		return ' '
	}
	return r
}
