package datastream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

const (
	keyAutoCreation = "system.enableTopicAutoCreation"
	keyDecryption   = "system.source.decryptionRequired"
	keyEncryption   = "system.destination.encryptionRequired"
)

var transforms = map[string]string{keyDecryption: "decryption", keyEncryption: "encryption"}

// bookkeeping is what a server writes for itself or reports, and what only tunes Brooklin's insides.
var bookkeeping = []string{
	KeyNumTasks, KeyTaskPrefix, KeyCreated, KeyBrokers, KeyState, KeyProblem, KeyPending, KeyLag, KeySpec, KeyChange,
	"system.uid", "system.createValidationTime.ms", "system.destination.creation.ms", "system.usePassthroughCompression",
	keyAutoCreation, "system.disableSlaMetric",
}

// lacking says what there is instead of some of Brooklin's other keys.
var lacking = map[string]string{
	"system.start.position":           "set the group's offsets with kafka-consumer-groups.sh before the stream starts",
	"system.ttl.ms":                   "a stream stays until it is deleted",
	"system.destination.retention.ms": "a new copy gets its source's retention, unless a spec declares it",
	"system.customCheckpoint":         "checkpoints are kept in the source's consumer group",
	keyDecryption:                     "records are copied as they are",
	keyEncryption:                     "records are copied as they are",
}

var settings = []string{
	KeyOffsetReset, KeyIdentity, KeyPaused, KeyPrefix, KeyReuse, KeyUserManaged, KeyConnectorManaged, KeyGroups, KeyMaxBytesPerSecond,
}

// isReserved reports whether a key of Metadata is anything but a person's note.
func isReserved(key string) bool {
	return key == KeyGroupID || key == KeyMaxTasks || key == KeyNumTasks || strings.HasPrefix(key, "system.") || strings.HasPrefix(key, "kastellan.")
}

func (c *Conversion) metadata(metadata Metadata, options Options) error {
	s := &c.Stream
	s.GroupID, s.Partitioning, s.Start, s.MaxWorkers = s.Name, kafka.ByKey, cmp.Or(options.Start, kafka.Earliest), options.MaxTasks
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if err := c.setting(strings.TrimSpace(key), metadata[key]); err != nil {
			return fmt.Errorf("metadata %s is %s: %w", usertext.Shorten(key), usertext.Quote(metadata[key]), err)
		}
	}
	if len(s.Groups) > 0 && s.Partitioning != kafka.ByIdentity {
		return fmt.Errorf(`metadata %s needs %s to be "true"`, KeyGroups, KeyIdentity)
	}
	return nil
}

func (c *Conversion) setting(key, exact string) (err error) {
	s, value := &c.Stream, strings.TrimSpace(exact)
	switch key {
	case KeyGroupID:
		// Never trimmed, since the offsets of a stream that Brooklin ran are under this very name.
		if value == "" {
			return errors.New("leave it out to use the stream's name")
		}
		s.GroupID = exact
	case KeyOffsetReset:
		if s.Start = kafka.Start(strings.ToLower(value)); !slices.Contains([]kafka.Start{kafka.Earliest, kafka.Latest, kafka.NoStart}, s.Start) {
			return errors.New("it must be earliest, latest or none")
		}
	case KeyIdentity, KeyReuse, KeyUserManaged, KeyConnectorManaged:
		return c.flag(key, strings.ToLower(value))
	case KeyPaused:
		c.Paused, err = ParsePaused(value)
	case KeyPrefix:
		s.Prefix = value
	case KeyMaxTasks:
		var count int64
		count, err = positive(value, 32)
		s.MaxWorkers = int(count)
	case KeyMaxBytesPerSecond:
		s.MaxBytesPerSecond, err = positive(value, 64)
	case KeyGroups:
		for group := range strings.SplitSeq(value, ",") {
			if group = strings.TrimSpace(group); group != "" {
				s.Groups = append(s.Groups, group)
			}
		}
		slices.Sort(s.Groups)
		s.Groups = slices.Compact(s.Groups)
	default:
		c.other(key, exact)
	}
	return err
}

func (c *Conversion) flag(key, value string) error {
	switch {
	case value != "true" && value != "false":
		return errors.New(`it must be "true" or "false"`)
	case value == "true" && key == KeyIdentity:
		c.Stream.Partitioning = kafka.ByIdentity
	case value == "true" && key == KeyReuse:
		c.lack(`metadata %s is "true": streams never share their work, so it must be "false"`, key)
	}
	return nil
}

func (c *Conversion) other(key, value string) {
	switch {
	case !isReserved(key):
		if c.Stream.Labels == nil {
			c.Stream.Labels = map[string]string{}
		}
		c.Stream.Labels[key] = value
	case key == keyAutoCreation && strings.EqualFold(strings.TrimSpace(value), "false"):
		c.warn("metadata %s is ignored: a copy that the destination lacks is created", key)
	case slices.Contains(bookkeeping, key):
	case lacking[key] == "":
		nearest, _ := usertext.Nearest(key, settings)
		c.lack("metadata %s: no such setting is known; the nearest is %s", usertext.Quote(key), nearest)
	case !strings.EqualFold(strings.TrimSpace(value), "false"):
		c.lack("metadata %s: %s", key, lacking[key])
		if transform := transforms[key]; transform != "" {
			c.Transforms = append(c.Transforms, transform)
		}
	}
}

func positive(text string, bits int) (int64, error) {
	number, err := strconv.ParseInt(text, 10, bits)
	if err != nil || number < 1 {
		return 0, errors.New("it must be a whole number, 1 or more")
	}
	return number, nil
}
