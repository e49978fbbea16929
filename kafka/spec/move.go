package spec

import (
	"errors"
	"fmt"

	"kastellan/kafka/usertext"
)

// Moved is the outcome of a move.
type Moved struct {
	// Source and Target are the new texts.
	Source, Target string
	// Taken has the entries that moved.
	Taken *Spec
}

// Move takes the items with these keys out of one spec's text and adds them to another's. It
// returns only texts that it has parsed again, and in which every object means what it meant.
func Move(source, target string, keys []string) (Moved, error) {
	from, err := newOutline(source, "source")
	if err != nil {
		return Moved{}, err
	}
	to, err := newOutline(target, "target")
	if err != nil {
		return Moved{}, err
	}
	chosen, err := choose(from.spec, keys)
	if err != nil {
		return Moved{}, err
	}
	leaving, staying := chosen.split(from.spec)
	if err := checkArrivals(to.spec, leaving); err != nil {
		return Moved{}, err
	}
	moved := Moved{Taken: leaving}
	var ok bool
	if moved.Source, ok = from.without(chosen, staying); !ok {
		return Moved{}, errors.New("these entries can't be taken out without changing the rest of the source spec; move them by hand in the editor")
	}
	if moved.Target, ok = to.with(from.parcels(chosen)); !ok {
		return Moved{}, errors.New("these entries can't be added to the target spec without changing a meaning or passing a limit; move them by hand in the editor")
	}
	return moved, nil
}

// selection says, for each of a spec's Topics, ACLs, Streams, Quotas and Schemas, whether it moves.
type selection [listKinds][]bool

func choose(s *Spec, keys []string) (selection, error) {
	if len(keys) == 0 {
		return selection{}, errors.New("nothing is chosen; choose the topics, ACLs, streams, quotas or schemas to move")
	}
	wanted := map[string]bool{}
	for _, item := range s.Items() {
		wanted[item.Key] = false
	}
	for _, key := range keys {
		if _, known := wanted[key]; !known {
			return selection{}, fmt.Errorf("the source spec has no %s; reload it and choose again", usertext.Quote(key))
		}
		wanted[key] = true
	}
	var chosen selection
	for _, topic := range s.Topics {
		chosen[topicList] = append(chosen[topicList], wanted[topicKey(topic.Name)])
	}
	for i := range s.ACLs {
		chosen[aclList] = append(chosen[aclList], wanted[aclKey(i)])
	}
	for _, stream := range s.Streams {
		chosen[streamList] = append(chosen[streamList], wanted[streamKey(stream.Name)])
	}
	for _, quota := range s.Quotas {
		chosen[quotaList] = append(chosen[quotaList], wanted[quotaKey(quota.QuotaEntity)])
	}
	for _, schema := range s.Schemas {
		chosen[schemaList] = append(chosen[schemaList], wanted[schemaKey(schema.Subject)])
	}
	return chosen, nil
}

// of is the part of the selection for one list.
func (c selection) of(kind int, list entryList) []bool {
	return c[kind][list.first : list.first+len(list.entries)]
}

func (c selection) split(s *Spec) (leaving, staying *Spec) {
	leaving, staying = &Spec{}, &Spec{Documents: s.Documents}
	leaving.Topics, staying.Topics = partition(s.Topics, c[topicList])
	leaving.ACLs, staying.ACLs = partition(s.ACLs, c[aclList])
	leaving.Streams, staying.Streams = partition(s.Streams, c[streamList])
	leaving.Quotas, staying.Quotas = partition(s.Quotas, c[quotaList])
	leaving.Schemas, staying.Schemas = partition(s.Schemas, c[schemaList])
	return leaving, staying
}

func partition[T any](all []T, chosen []bool) (in, out []T) {
	for i, one := range all {
		if chosen[i] {
			in = append(in, one)
		} else {
			out = append(out, one)
		}
	}
	return in, out
}
