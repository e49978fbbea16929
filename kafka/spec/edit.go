package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Presence is what a spec says of an object.
type Presence int

// A Declared object is added if the spec lacks it, and is no longer disabled.
const (
	Declared Presence = iota
	Disabled
	LeftOut
)

// Edits say what a spec should declare on one cluster. Of two edits of one object, the later counts.
type Edits struct {
	Topics  []TopicEdit
	ACLs    []ACLEdit
	Quotas  []QuotaEdit
	Streams []StreamEdit
	Schemas []SchemaEdit
}

// TopicEdit gives values to a topic's Partitions, ReplicationFactor and configs, or stops naming them.
type TopicEdit struct {
	Name  string
	To    Presence
	Set   map[string]string
	Unset []string
}

// ACLEdit is about one binding, however many its entry stands for.
type ACLEdit struct {
	kafka.ACL
	To Presence
}

// QuotaEdit sets and removes limits. A quota with none left is left out.
type QuotaEdit struct {
	Entity kafka.QuotaEntity
	To     Presence
	Set    map[string]string
	Unset  []string
}

// StreamEdit gives a Declared stream this definition. Otherwise only its name counts.
type StreamEdit struct {
	Stream kafka.Stream
	To     Presence
}

// Edit changes what a text declares on one cluster, and keeps its comments and layout. An entry that also holds
// on another cluster that the text names, or on one of keep, is split, so that it stays as it is there.
func Edit(text, cluster string, keep []string, edits Edits) (string, error) {
	o, err := newOutline(text, "edited")
	if err != nil {
		return "", err
	}
	if !o.spec.AppliesTo(cluster) {
		return "", fmt.Errorf("the spec's clusters don't include %s", cluster)
	}
	e := editor{outline: o, cluster: cluster, others: slices.Compact(slices.Sorted(slices.Values(slices.Concat(keep, o.spec.ClusterNames()))))}
	if err := cmp.Or(e.topics(edits.Topics), e.acls(edits.ACLs), e.quotas(edits.Quotas)); err != nil {
		return "", err
	}
	e.schemas(edits.Schemas)
	if e.streams(edits.Streams); e.rewrite.isEmpty() {
		return text, nil
	}
	if err := e.rewrite.check(); err != nil {
		return "", err
	}
	edited, ok := o.rewritten(e.rewrite)
	if !ok {
		return "", errors.New("the spec can't be edited so without changing the rest of it; do it in the editor")
	}
	return edited, nil
}

// editor works out what becomes of each entry. It doesn't touch the text.
type editor struct {
	*outline
	cluster string
	others  []string
	rewrite rewrite
}

// divide says where an entry's edited part holds, and where else it must stay as it is.
func (e *editor) divide(clusters Clusters) (here, rest Clusters) {
	if rest = clusters; clusters == nil {
		rest = e.others
	}
	if rest = slices.DeleteFunc(slices.Clone(rest), func(name string) bool { return name == e.cluster }); len(rest) == 0 {
		return clusters, nil
	}
	return Clusters{e.cluster}, rest
}

// change replaces an entry that stands for one object. A nil form leaves the object out.
func (e *editor) change(kind, index int, clusters Clusters, after form) {
	before := e.spec.form(kind, index)
	if after != nil && after.on(clusters).same(before) {
		return
	}
	var pieces []form
	here, rest := e.divide(clusters)
	if rest != nil {
		pieces = append(pieces, before.on(rest))
	}
	if after != nil {
		pieces = append(pieces, after.on(here))
	}
	e.rewrite.replace(kind, index, pieces)
}

// each edits the entries of the objects that edits name, and adds those that the spec lacks on the cluster.
// after gets the index of the object's entry, or -1.
func each[E any, K comparable](e *editor, kind int, edits []E, key func(E) K, entry func(int) (K, Clusters), after func(E, int) (form, error)) error {
	last := make(map[K]int, len(edits))
	for i, edit := range edits {
		last[key(edit)] = i
	}
	found := make([]bool, len(edits))
	for index := range e.spec.count(kind) {
		name, clusters := entry(index)
		if i, edited := last[name]; edited && clusters.Has(e.cluster) {
			changed, err := after(edits[i], index)
			if err != nil {
				return err
			}
			found[i] = true
			e.change(kind, index, clusters, changed)
		}
	}
	for i, edit := range edits {
		if found[i] || last[key(edit)] != i {
			continue
		}
		if added, err := after(edit, -1); err != nil {
			return err
		} else if added != nil {
			e.rewrite.added[kind] = append(e.rewrite.added[kind], added.on(Clusters{e.cluster}))
		}
	}
	return nil
}

func (e *editor) topics(edits []TopicEdit) error {
	entry := func(i int) (string, Clusters) { return e.spec.Topics[i].Name, e.spec.Topics[i].Clusters }
	return each(e, topicList, edits, func(edit TopicEdit) string { return edit.Name }, entry, func(edit TopicEdit, index int) (form, error) {
		if edit.To == LeftOut {
			return nil, nil
		}
		topic := Topic{Name: edit.Name}
		if index >= 0 {
			topic = e.spec.Topics[index]
		}
		topic, err := edit.apply(topic)
		return topic.form(), err
	})
}

func (edit TopicEdit) apply(topic Topic) (Topic, error) {
	configs := map[string]string{}
	maps.Copy(configs, topic.Configs)
	topic.Configs, topic.Disabled = configs, edit.To == Disabled
	shape := map[string]*int{Partitions: &topic.Partitions, ReplicationFactor: &topic.ReplicationFactor}
	for _, name := range edit.Unset {
		if delete(configs, name); shape[name] != nil {
			*shape[name] = 0
		}
	}
	for _, name := range slices.Sorted(maps.Keys(edit.Set)) {
		value, err := configAsRead(name, edit.Set[name])
		if count := shape[name]; count == nil {
			configs[name] = value
		} else if *count, err = strconv.Atoi(edit.Set[name]); err != nil || *count < 1 {
			err = errors.New("it must be a positive number")
		}
		if err != nil {
			return topic, fmt.Errorf("a spec can't give topic %s the %s %s: %w", edit.Name, kafka.Visible(name), usertext.Quote(edit.Set[name]), err)
		}
	}
	return topic, nil
}

// configAsRead is the form that a value has once a spec has been read: the broker's 1.0E-4 is 0.0001.
func configAsRead(name, value string) (string, error) {
	if name == Partitions || name == ReplicationFactor {
		return value, nil
	}
	parsed, findings := Parse([]byte("topics:\n" + form{{key: "name", values: []string{"t"}}, {under: "others", key: name, values: []string{value}}}.block()))
	if mistakes := findings.Of(kafka.Error); len(mistakes) > 0 {
		return "", errors.New(mistakes[0].Message)
	}
	return parsed.Topics[0].Configs[name], nil
}

func (e *editor) quotas(edits []QuotaEdit) error {
	entry := func(i int) (kafka.QuotaEntity, Clusters) {
		return e.spec.Quotas[i].QuotaEntity, e.spec.Quotas[i].Clusters
	}
	return each(e, quotaList, edits, func(edit QuotaEdit) kafka.QuotaEntity { return edit.Entity }, entry, func(edit QuotaEdit, index int) (form, error) {
		quota := Quota{Quota: kafka.Quota{QuotaEntity: edit.Entity, Values: kafka.QuotaValues{}}, Disabled: edit.To == Disabled}
		if quota.Disabled {
			return quota.form(), nil
		}
		if index >= 0 {
			maps.Copy(quota.Values, e.spec.Quotas[index].Values)
		}
		for _, key := range edit.Unset {
			delete(quota.Values, kafka.QuotaKey(key))
		}
		for _, key := range slices.Sorted(maps.Keys(edit.Set)) {
			var err error
			if quota.Values[kafka.QuotaKey(key)], err = parseQuota(kafka.QuotaKey(key), edit.Set[key]); err != nil {
				return nil, fmt.Errorf("a spec can't give %s the %s %s: it %w", edit.Entity, kafka.Visible(key), usertext.Quote(edit.Set[key]), err)
			}
		}
		if edit.To == LeftOut || len(quota.Values) == 0 {
			return nil, nil
		}
		return quota.form(), nil
	})
}

func (e *editor) streams(edits []StreamEdit) {
	entry := func(i int) (string, Clusters) { return e.spec.Streams[i].Name, e.spec.Streams[i].Clusters }
	// No stream is refused before the whole is checked.
	_ = each(e, streamList, edits, func(edit StreamEdit) string { return edit.Stream.Name }, entry, func(edit StreamEdit, index int) (form, error) {
		to := edit.Stream
		stream := Stream{Name: to.Name, Partitioning: kafka.ByIdentity, Start: kafka.Earliest}
		if index >= 0 {
			stream = e.spec.Streams[index]
		}
		switch stream.Disabled = edit.To == Disabled; edit.To {
		case LeftOut:
			return nil, nil
		case Declared:
			if to.GroupID == kafka.DefaultGroupID(to.DestinationID, to.Name) && stream.GroupID != to.GroupID {
				to.GroupID = ""
			}
			stream = Stream{
				Name: to.Name, Source: to.Source, Topics: to.Topics, Pattern: to.Pattern, Prefix: to.Prefix, Rename: to.Rename, Partitioning: to.Partitioning,
				Start: to.Start, MaxBytesPerSecond: to.MaxBytesPerSecond, GroupID: to.GroupID, Groups: to.Groups, MaxWorkers: to.MaxWorkers, Labels: to.Labels,
			}
		}
		return stream.form(), nil
	})
}
