package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// driftInText is how many items of drift a text has.
const driftInText = 5

// tellDrift takes what one check has found on one cluster.
func (s *Service) tellDrift(entries []store.Entry) telling {
	cluster := entries[0].Cluster
	return func(w *webhook) (*message, error) {
		drift := &Drift{}
		for _, entry := range entries {
			if w.covers(entry.Prefix) {
				if drift.Count++; drift.Count <= mostListed {
					drift.Items = append(drift.Items, DriftItem{clip(entry.Object, longestName), clip(entry.Detail, 2*longestName)})
				}
			}
		}
		if drift.Count == 0 || !s.watches(w, cluster) {
			return nil, nil
		}
		m := &message{page: "/clusters/" + url.PathEscape(cluster) + "/drift", data: Data{Cluster: cluster, Drift: drift}}
		m.say(link("Drift"), words(" on "), name(cluster), words(": "+usertext.Count(drift.Count, "new item")))
		for _, item := range drift.Items[:min(drift.Count, driftInText)] {
			m.say(words("• "), prose(item.Detail))
		}
		if drift.Count > driftInText {
			m.say(words("and " + usertext.Number(drift.Count-driftInText) + " more"))
		}
		return m, nil
	}
}

// namesOf lists what a stream touches on both sides.
func namesOf(stream kafka.Stream) []string {
	touched := grants.NamesOf(stream)
	names := slices.Concat(touched.Source, touched.Written())
	if touched.Group != "" {
		names = append(names, touched.Group)
	}
	return names
}

func (s *Service) tellHalt(ctx context.Context, entry store.Entry) (telling, error) {
	var values service.Values
	if err := json.Unmarshal([]byte(entry.After), &values); err != nil {
		return nil, err
	}
	// Of a stream that has been deleted since, only what its names started with is known.
	names := []string{entry.Prefix}
	if stream, err := s.db.Stream(ctx, entry.Object); err == nil {
		names = namesOf(stream.Stream)
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return func(w *webhook) (*message, error) {
		stream := &Stream{Name: entry.Object, Source: values["source"], Destination: entry.Cluster, Causes: strings.Split(values["causes"], ", ")}
		if !s.watches(w, stream.Source, stream.Destination) || !slices.ContainsFunc(names, w.covers) {
			return nil, nil
		}
		m := &message{page: "/streams/" + url.PathEscape(stream.Name), data: Data{Cluster: entry.Cluster, Stream: stream}}
		if m.data.Partial = !w.coversEach(names); !m.data.Partial {
			stream.Problem = clip(entry.Detail, longestProse)
		}
		m.say(words("Stream "), name(stream.Name), words(" from "), name(stream.Source), words(" to "), name(stream.Destination), words(" "), link("has halted"))
		m.note("Cause", values["causes"])
		m.note("Problem", stream.Problem)
		return m, nil
	}, nil
}
