package api

import (
	"context"
	"strconv"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// OffsetChanges are the two columns of a reset or a deletion.
type OffsetChanges struct {
	Basis      plan.OffsetBasis `json:"basis" doc:"now, proposed or applied"`
	ReadAt     time.Time        `json:"read_at"`
	Skipped    int64            `json:"skipped" doc:"How many offsets the group would skip"`
	ReadAgain  int64            `json:"read_again" doc:"How many it would read again"`
	Partitions []OffsetChange   `json:"partitions"`
	Findings   kafka.Findings   `json:"findings"`
	Holds      []string         `json:"holds" doc:"Why it can't be applied just now"`
	Moved      []string         `json:"moved,omitempty" doc:"Why it would turn stale"`
	Unread     string           `json:"unread,omitempty" doc:"Why the cluster couldn't be asked"`
}

// OffsetChange has null for no commit, and for an offset that can't be read.
type OffsetChange struct {
	kafka.TopicPartition
	Before *int64 `json:"before" doc:"Null for no commit"`
	After  *int64 `json:"after"`
}

func offsetChangesOf(o groups.Offsets) *answer[OffsetChanges] {
	changes := OffsetChanges{
		Basis: o.Basis, ReadAt: o.ReadAt, Partitions: make([]OffsetChange, len(o.Moves)), Findings: orEmpty(o.Findings),
		Holds: orEmpty(o.Holds), Moved: o.Moved, Unread: o.Unread,
	}
	changes.Skipped, changes.ReadAgain = o.Shifts()
	for i, move := range o.Moves {
		changes.Partitions[i] = OffsetChange{move.TopicPartition, offsetOrNull(move.From), offsetOrNull(move.To)}
	}
	return &answer[OffsetChanges]{changes}
}

type groupResetInput struct {
	GroupPath
	Body struct {
		Reason     string        `json:"reason,omitempty"`
		To         plan.OffsetTo `json:"to" doc:"Where to, such as earliest, latest, time or offset"`
		Time       string        `json:"time,omitempty"`
		Zone       string        `json:"zone,omitempty" doc:"The time zone of a time that names none"`
		Offset     *int64        `json:"offset,omitempty"`
		Change     int64         `json:"change,omitempty" doc:"An earlier change, whose offsets to go back to"`
		Topic      *string       `json:"topic,omitempty" doc:"Only this topic"`
		Partitions []int         `json:"partitions,omitempty" doc:"Only these partitions of it, such as [0, 7]"`
	}
}

// request refuses an empty topic or list, with which a script's slip would reset everything.
func (in *groupResetInput) request() (plan.Request, error) {
	body := in.Body
	reset := groups.Reset{To: body.To, Time: body.Time, Zone: body.Zone, Offset: body.Offset, Change: body.Change}
	if body.Topic != nil {
		if reset.Topic = *body.Topic; reset.Topic == "" {
			return plan.Request{}, service.BadField("topic", "topic is empty; leave it out for all the group's topics")
		}
	}
	if body.Partitions != nil && len(body.Partitions) == 0 {
		return plan.Request{}, service.BadField("partitions", "partitions is empty; leave it out for all")
	}
	numbers := make([]string, len(body.Partitions))
	for i, partition := range body.Partitions {
		numbers[i] = strconv.Itoa(partition)
	}
	reset.Partitions = strings.Join(numbers, ",")
	return groups.ResetRequest(in.Cluster, in.Group, reset)
}

func (a *API) resetGroup(ctx context.Context, actor service.Actor, in *groupResetInput) (*answer[Change], error) {
	request, err := in.request()
	if err != nil {
		return nil, err
	}
	id, err := a.Groups.Propose(ctx, actor, request, in.Body.Reason)
	return a.changeAfter(ctx, actor, id, err)
}

func (a *API) previewGroupReset(ctx context.Context, actor service.Actor, in *groupResetInput) (*answer[OffsetChanges], error) {
	request, err := in.request()
	if err != nil {
		return nil, err
	}
	return a.previewOffsets(ctx, actor, request)
}

func (a *API) previewGroupDeletion(ctx context.Context, actor service.Actor, in *GroupPath) (*answer[OffsetChanges], error) {
	return a.previewOffsets(ctx, actor, groups.DeletionRequest(in.Cluster, in.Group))
}

func (a *API) previewOffsets(ctx context.Context, actor service.Actor, request plan.Request) (*answer[OffsetChanges], error) {
	p, err := a.Groups.Preview(ctx, actor, request)
	if err != nil {
		return nil, err
	}
	return offsetChangesOf(groups.Offsets{OffsetMoves: p.Offsets, Basis: plan.AsOfNow, Findings: p.Findings}), nil
}

type groupDeletionInput struct {
	GroupPath
	Body struct {
		Reason string `json:"reason"`
	}
}

func (a *API) deleteGroup(ctx context.Context, actor service.Actor, in *groupDeletionInput) (*answer[Change], error) {
	id, err := a.Groups.Propose(ctx, actor, groups.DeletionRequest(in.Cluster, in.Group), in.Body.Reason)
	return a.changeAfter(ctx, actor, id, err)
}

func (a *API) changeOffsets(ctx context.Context, actor service.Actor, in *idPath) (*answer[OffsetChanges], error) {
	change, err := a.Changes.Stored(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	offsets, err := a.Groups.OffsetsOf(ctx, actor, change)
	if err != nil {
		return nil, err
	}
	return offsetChangesOf(offsets), nil
}
