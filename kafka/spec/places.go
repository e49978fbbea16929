package spec

import (
	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Places has, by the place of a topic's or an ACL's entry, where the keys that policies judge are written.
type Places map[kafka.Position][]Place

// Place is where a key is written.
type Place struct {
	Key string
	kafka.Position
}

// Of is the place of a key, or of the entry if that doesn't have the key.
func (p Places) Of(entry kafka.Position, key string) kafka.Position {
	for _, place := range p[entry] {
		if place.Key == key {
			return place.Position
		}
	}
	return entry
}

func appendPlaces(places []Place, fields ...field) []Place {
	for _, f := range fields {
		if !f.missing() {
			places = append(places, Place{f.name, usertext.At(f.key)})
		}
	}
	return places
}
