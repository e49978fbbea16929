package groups

import (
	"context"
	"slices"
	"strings"
	"time"
	// The zones that people name must not depend on what the machine has installed.
	_ "time/tzdata"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// Reset is a reset as a person asks for it. Only what its kind of target needs may be set.
type Reset struct {
	To plan.OffsetTo
	// Time has an offset from UTC, or else is in Zone, which is a name such as Europe/Berlin.
	Time, Zone string
	Offset     *int64
	Change     int64
	// Topic is empty for all the group's topics. Partitions are numbers and ranges, such as "0-3, 7", or empty for all.
	Topic, Partitions string
}

// ResetRequest refuses what no state of the cluster could make right.
func ResetRequest(cluster, group string, asked Reset) (plan.Request, error) {
	target, err := asked.target()
	options := &plan.GroupOptions{OffsetTarget: target, Whole: asked.Topic == "" && asked.To != plan.ToBefore}
	if err == nil {
		options.Partitions, err = service.ParsePartitions(asked.Partitions)
	}
	switch invalid := kafka.CheckTopicName(asked.Topic); {
	case err != nil:
	case asked.To == plan.ToBefore && (asked.Topic != "" || options.Partitions != nil):
		err = service.BadField("topic", "going back covers all that the change touched, so it takes no topic and no partitions")
	case asked.Topic == "" && asked.To == plan.ToOffset:
		err = service.BadField("topic", "an offset means something in one topic only, so name the topic")
	case asked.Topic == "" && options.Partitions != nil:
		err = service.BadField("topic", "name the topic that the partitions are of")
	case asked.Topic == "":
	case invalid != nil:
		err = service.BadField("topic", "%s can't be a topic's name: %v", usertext.Quote(asked.Topic), invalid)
	default:
		options.Topics = []string{asked.Topic}
	}
	return plan.Request{Form: plan.OffsetResetForm, Kind: plan.KindGroup, Name: group, Cluster: cluster, Group: options}, err
}

// DeletionRequest asks for a group to be deleted.
func DeletionRequest(cluster, group string) plan.Request {
	return plan.Request{Form: plan.GroupDeletionForm, Kind: plan.KindGroup, Name: group, Cluster: cluster, Group: &plan.GroupOptions{Whole: true}}
}

func (r Reset) target() (target plan.OffsetTarget, err error) {
	target.To = r.To
	for _, part := range []struct {
		field string
		given bool
		of    plan.OffsetTo
	}{{"time", r.Time != "", plan.ToTime}, {"offset", r.Offset != nil, plan.ToOffset}, {"change", r.Change != 0, plan.ToBefore}} {
		if part.given && r.To != part.of {
			err = service.BadField(part.field, "%s is given, which goes only with to: %s", part.field, part.of)
		} else if !part.given && r.To == part.of {
			return target, service.BadField(part.field, "the %s is missing", part.field)
		}
	}
	switch {
	case !slices.Contains([]plan.OffsetTo{plan.ToEarliest, plan.ToLatest, plan.ToTime, plan.ToOffset, plan.ToBefore}, r.To):
		err = service.BadField("to", "to is %s, but must be earliest, latest, time, offset or before", usertext.Quote(string(r.To)))
	case err != nil:
	case r.To == plan.ToTime:
		target.Time, err = ParseTime(r.Time, r.Zone)
	case r.To == plan.ToOffset && *r.Offset < 0:
		err = service.BadField("offset", "the offset is %d, but must be 0 or more", *r.Offset)
	case r.To == plan.ToOffset:
		target.Offset = *r.Offset
	default:
		target.Change = r.Change
	}
	return target, err
}

// ParseTime never guesses: a time without an offset needs a zone, and must occur there exactly once. It gives UTC, in whole milliseconds.
func ParseTime(text, zone string) (time.Time, error) {
	written := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	at, err := parseAny(written, "Z07:00")
	if err != nil {
		if at, err = parseAny(written, ""); err != nil {
			return at, service.BadField("time", "the time is %s, but must be like 2026-03-01 14:30:00, or 2026-03-01T14:30:00+01:00 with its zone", usertext.Quote(text))
		}
		if at, err = inZone(at, zone); err != nil {
			return at, err
		}
	}
	if at = at.UTC().Truncate(time.Millisecond); at.Year() < 1970 || at.Year() > 9999 {
		return at, service.BadField("time", "the time %s is outside the years 1970 to 9999", usertext.Quote(text))
	}
	return at, nil
}

func parseAny(text, suffix string) (time.Time, error) {
	if at, err := time.Parse("2006-01-02T15:04:05"+suffix, text); err == nil {
		return at, nil
	}
	return time.Parse("2006-01-02T15:04"+suffix, text)
}

// inZone finds when a zone's clocks show what wall shows in UTC.
func inZone(wall time.Time, zone string) (time.Time, error) {
	if zone == "" {
		return wall, service.BadField("zone", "the time has no time zone; give one, such as UTC or Europe/Berlin")
	}
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return wall, service.BadField("zone", "there is no time zone %s; give UTC, or a name such as Europe/Berlin", usertext.Quote(zone))
	}
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, guess := wall.Add(near).In(location).Zone()
		at := wall.Add(-time.Duration(guess) * time.Second)
		if _, offset := at.In(location).Zone(); offset == guess && !slices.ContainsFunc(found, at.Equal) {
			found = append(found, at)
		}
	}
	switch len(found) {
	case 0:
		return wall, service.BadField("time", "%s never comes in %s, where the clocks go forward then", wall.Format(time.DateTime), zone)
	case 1:
		return found[0], nil
	}
	return wall, service.BadField("time", "%s comes twice in %s, where the clocks go back then; give it in UTC, as %s or %s",
		wall.Format(time.DateTime), zone, found[0].Format(time.DateTime), found[1].Format(time.DateTime))
}

// MayPropose says why the actor can change no group of a cluster, or is nil.
func (s *Service) MayPropose(actor service.Actor, cluster string) error {
	if err := s.clusters.Require(actor, cluster); err != nil || actor.Rights.On(grants.Editor, cluster).Meet(grants.All) {
		return err
	}
	return service.Errorf(service.Forbidden, "resetting or deleting a group takes the editor role on %s", cluster)
}

// Preview plans a request from a fresh read, and stores nothing.
func (s *Service) Preview(ctx context.Context, actor service.Actor, request plan.Request) (*plan.Plan, error) {
	return s.changes.PreviewRequest(ctx, actor, request)
}

// Propose opens a change.
func (s *Service) Propose(ctx context.Context, actor service.Actor, request plan.Request, reason string) (int64, error) {
	return s.changes.Request(ctx, actor, request, reason)
}
