package importer

import (
	"cmp"
	"crypto/md5" //nolint:gosec // Brooklin names groups with it.
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/datastream"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// stream is a datastream that has found its place in a spec.
type stream struct {
	*saved
	datastream.Conversion
	// entry is its item of a spec's list.
	entry string
	// status is Brooklin's, in capitals.
	status datastream.Status
	// held says what didn't flow in Brooklin, or not as it would here, if anything.
	held    string
	remarks []string
}

const (
	keyStartPosition = "system.start.position"
	// heldLabel tells those who review the change, who don't see the spec's comments in its plan.
	heldLabel = "in-brooklin"
)

func (r *run) convert() (streams []*stream) {
	for _, s := range r.saved {
		if s.from == nil {
			continue
		}
		converted := &stream{saved: s}
		if err := r.fill(converted, streams); err != nil {
			r.tell(LeftOut, s.at, "%s: %v", s, err)
			continue
		}
		for _, remark := range converted.Warnings {
			r.tell(Check, s.at, "%s: %s", s, remark)
		}
		for _, remark := range converted.Unsupported {
			r.tell(Dropped, s.at, "%s: %s", s, remark)
		}
		if _, has := s.Metadata[datastream.KeyNumTasks]; has {
			r.tell(Dropped, s.at, "%s: metadata %s: the group's coordinator shares out the partitions, and %s limits the workers", s, datastream.KeyNumTasks, datastream.KeyMaxTasks)
		}
		if i := slices.IndexFunc(streams, converted.sharesGroup); i >= 0 {
			r.tell(Blocking, s.at, "%s has the group %s, as %s has, and each stream needs its own: give it a new group-id, and set that group's offsets with kafka-consumer-groups.sh",
				s, kafka.Visible(converted.Stream.GroupID), streams[i].saved)
		}
		streams = append(streams, converted)
	}
	return streams
}

func (s *stream) sharesGroup(other *stream) bool {
	return s.Stream.GroupID == other.Stream.GroupID && s.from.meets(other.from.addresses)
}

// sharesTask is true of the duplicates that Brooklin lets one task serve.
func (s *stream) sharesTask(other *stream) bool {
	return s.from == other.from && s.to == other.to && s.taskPrefix() == other.taskPrefix() &&
		s.source.Topic == other.source.Topic && s.destination.Topic == other.destination.Topic
}

func (s *saved) taskPrefix() string {
	return cmp.Or(s.Metadata[datastream.KeyTaskPrefix], s.Name)
}

func (r *run) fill(s *stream, earlier []*stream) (err error) {
	status := datastream.Status(strings.ToUpper(strings.TrimSpace(string(s.Status))))
	if status == datastream.Deleting {
		return fmt.Errorf("it is %s", status)
	}
	if i := slices.IndexFunc(earlier, s.sharesTask); i >= 0 {
		return fmt.Errorf("it shares its task with %s, which copies the same records", earlier[i].saved)
	}
	s.status = status
	d := s.Datastream
	d.ConnectorName, d.TransportProviderName, d.Metadata = s.from.cluster, s.to.cluster, r.metadata(s)
	if s.Conversion, err = datastream.ToStream(d, datastream.Options{Start: s.from.start, MaxTasks: s.from.maxTasks, Literal: s.from.plain}); err != nil {
		return err
	}
	s.Warnings = append(s.Warnings, s.remarks...)
	if s.Stream.Start == kafka.NoStart {
		s.Warnings = append(s.Warnings, "with start: none, a partition that has no offset in the group halts, where Brooklin would go on without one")
	}
	if s.held = heldBy(status, s.Paused, s.Transforms); s.held != "" {
		labels := map[string]string{heldLabel: s.held}
		maps.Copy(labels, s.Stream.Labels)
		s.Stream.Labels = labels
	}
	// The spec says where it is applied.
	s.Stream.Clusters = nil
	text, err := spec.AddStream("", s.Stream)
	s.entry = strings.TrimPrefix(text, "streams:\n")
	return err
}

// metadata is the datastream's, with what Brooklin's connector made of it.
func (r *run) metadata(s *stream) datastream.Metadata {
	metadata := datastream.Metadata{}
	for _, key := range slices.Sorted(maps.Keys(s.Metadata)) {
		if conn.NamesSecret(key) || strings.Contains(strings.ToLower(s.Metadata[key]), "password=") {
			s.remarks = append(s.remarks, "metadata "+usertext.Quote(key)+" is left out, since it may be a secret")
		} else {
			metadata[key] = s.Metadata[key]
		}
	}
	metadata[datastream.KeyGroupID] = r.groupOf(s)
	if s.from.plain {
		metadata[datastream.KeyIdentity] = "true"
	}
	if positions := strings.TrimSpace(metadata[keyStartPosition]); positions != "" && positions != "{}" {
		// Any other start would copy from a place that nobody chose.
		metadata[datastream.KeyOffsetReset] = string(kafka.NoStart)
	}
	return metadata
}

// groupOf follows Brooklin's order of precedence.
func (r *run) groupOf(s *stream) string {
	if group := s.from.group; group.value != "" {
		s.remarks = append(s.remarks, "its group is the connector's consumer.group.id, which Brooklin prefers to a datastream's own")
		return group.value
	}
	for _, other := range append([]*saved{s.saved}, r.saved...) {
		if group, has := other.Metadata[datastream.KeyGroupID]; has && other.ConnectorName == s.ConnectorName && other.taskPrefix() == s.taskPrefix() {
			return group
		}
	}
	switch {
	case s.from.hashesGroups:
		return fmt.Sprintf("%s.%x", r.server.name, md5.Sum([]byte(s.taskPrefix()))) //nolint:gosec // It is a name.
	case s.from.plain && s.saved.Destination != nil:
		source := s.source
		source.Brokers = slices.SortedFunc(slices.Values(source.Brokers), byHostAndPort)
		return source.String() + "-to-" + s.saved.Destination.ConnectionString
	}
	return s.Name
}

func byHostAndPort(a, b string) int {
	split := func(broker string) (string, int) {
		colon := strings.LastIndexByte(broker, ':')
		port, _ := strconv.Atoi(broker[colon+1:]) // It has been parsed.
		return broker[:colon], port
	}
	hostA, portA := split(a)
	hostB, portB := split(b)
	return cmp.Or(strings.Compare(hostA, hostB), cmp.Compare(portA, portB))
}

// flows takes a status that it doesn't know for one that must not.
func flows(status datastream.Status) bool {
	return slices.Contains([]datastream.Status{"", datastream.Ready, datastream.Initializing}, status)
}

func heldBy(status datastream.Status, paused datastream.Selection, transforms []string) string {
	var reasons []string
	if !flows(status) {
		reasons = append(reasons, "was "+kafka.Visible(usertext.Shorten(string(status))))
	}
	var topics []string
	for _, topic := range slices.Compact(slices.Clone(paused.Topics)) {
		var numbers []string
		for _, p := range paused.Partitions {
			if p.Topic == topic {
				numbers = append(numbers, strconv.Itoa(int(p.Partition)))
			}
		}
		if slices.Contains(paused.Whole, topic) {
			topics = append(topics, "all of "+topic)
		} else if len(numbers) > 0 {
			topics = append(topics, strings.Join(numbers, ",")+" of "+topic)
		}
	}
	if len(topics) > 0 {
		reasons = append(reasons, "had paused partitions ("+strings.Join(topics, "; ")+")")
	}
	if len(transforms) > 0 {
		reasons = append(reasons, "needed "+strings.Join(transforms, " and ")+" (here records are copied as they are)")
	}
	return strings.Join(reasons, " and ")
}
