package api

import (
	"context"
	"encoding/base64"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"kastellan/handlers/service"
	"kastellan/handlers/service/groups"
	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// ListedGroup is a consumer group in a list. A number that is unknown is null.
type ListedGroup struct {
	Name        string          `json:"name"`
	State       string          `json:"state"`
	Type        kafka.GroupType `json:"type"`
	Lag         *int64          `json:"lag" doc:"Null if nothing could be counted"`
	LagPartial  bool            `json:"lag_partial" doc:"The lag is a lower bound: it leaves out partitions without a commit or an end, or outside your grants"`
	OutOfRange  int             `json:"out_of_range"`
	MemberCount *int            `json:"member_count"`
	Topics      []string        `json:"topics"`
}

// GroupList says when it was read. Gaps say why groups may be missing, and Stale why it isn't newer.
type GroupList struct {
	List[ListedGroup]
	ReadAt time.Time `json:"read_at"`
	Gaps   []string  `json:"gaps" doc:"Why groups may be missing"`
	Stale  string    `json:"stale,omitempty" doc:"Why the list isn't newer"`
}

// ConsumerGroup is a group as it is now.
type ConsumerGroup struct {
	ListedGroup
	Coordinator int              `json:"coordinator"`
	Assignor    string           `json:"assignor"`
	Members     []GroupConsumer  `json:"members"`
	Partitions  []GroupPartition `json:"partitions"`
	Checkpoints string           `json:"checkpoints_of,omitempty" doc:"The stream that keeps its checkpoints in this group"`
	CarriedAway []string         `json:"carried_away_by" doc:"The streams that carry its offsets over to another cluster"`
	CarriedHere []string         `json:"carried_here_by" doc:"The streams that write its offsets, from another cluster"`
	Changes     []ChangeSummary  `json:"changes" doc:"Its last 10 resets and deletions, newest first"`
}

// GroupConsumer is a member of a group.
type GroupConsumer struct {
	ID         string                 `json:"id"`
	ClientID   string                 `json:"client_id"`
	Host       string                 `json:"host"`
	InstanceID string                 `json:"instance_id,omitempty"`
	Assigned   []kafka.TopicPartition `json:"assigned"`
}

// GroupPartition is where a group stands in a partition. Owner is a member's id.
type GroupPartition struct {
	kafka.TopicPartition
	Committed  *int64 `json:"committed"`
	Oldest     *int64 `json:"oldest"`
	End        *int64 `json:"end"`
	Lag        *int64 `json:"lag"`
	OutOfRange bool   `json:"out_of_range"`
	Owner      string `json:"owner,omitempty" doc:"A member's id"`
}

func (a *API) registerGroups() {
	const group = "/clusters/{name}/groups/{group}"
	route(a, reading("list-groups", "/clusters/{name}/groups"), a.listGroups)
	route(a, reading("get-group", group), a.getGroup)
	route(a, creating("reset-group", group+"/reset"), a.resetGroup)
	route(a, posting("preview-group-reset", group+"/reset/preview"), a.previewGroupReset)
	route(a, creating("delete-group", group+"/delete"), a.deleteGroup)
	route(a, reading("preview-group-deletion", group+"/delete/preview"), a.previewGroupDeletion)
	route(a, reading("get-change-offsets", "/changes/{id}/offsets"), a.changeOffsets)
}

func listedGroupOf(g kafka.GroupSummary) ListedGroup {
	listed := ListedGroup{
		Name: g.Name, State: g.State, Type: g.Type, Lag: orNull(g.Lag.Records, g.Type.Commits() && g.Lag.Known()), LagPartial: g.Type.Commits() && g.Lag.Partial(),
		OutOfRange: g.Lag.OutOfRange, Topics: make([]string, len(g.Topics)),
	}
	if g.NoMembers == "" {
		listed.MemberCount = &g.Members
	}
	for i, topic := range g.Topics {
		listed.Topics[i] = topic.Topic
	}
	return listed
}

type groupsInput struct {
	Cluster string `path:"name"`
	Text    string `query:"q"`
	State   string `query:"state" doc:"Only groups in this state"`
	Topic   string `query:"topic" doc:"Only those that read this topic"`
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// listGroups pages by name, so that a new snapshot between two pages skips no group and repeats none.
func (a *API) listGroups(ctx context.Context, actor service.Actor, in *groupsInput) (*answer[GroupList], error) {
	listing, err := a.Groups.List(ctx, actor, in.Cluster, groups.Query{Text: in.Text, State: in.State, Topic: in.Topic})
	if err != nil {
		return nil, err
	}
	from, err := base64.RawURLEncoding.DecodeString(in.Cursor)
	if err != nil {
		return nil, service.BadField("cursor", "%s is not the cursor of a page of groups", usertext.Quote(in.Cursor))
	}
	page, next := slices.DeleteFunc(listing.Groups, func(g kafka.GroupSummary) bool { return g.Name < string(from) }), ""
	if len(page) > in.Limit {
		page, next = page[:in.Limit], base64.RawURLEncoding.EncodeToString([]byte(page[in.Limit].Name))
	}
	list := listOf(page, next, listedGroupOf).Body
	return &answer[GroupList]{GroupList{List: list, ReadAt: listing.ReadAt, Gaps: orEmpty(listing.Gaps), Stale: listing.Problem}}, nil
}

// GroupPath is exported so that huma reads it where it is embedded.
type GroupPath struct {
	Cluster string `path:"name"`
	Group   string `path:"group"`
}

// Resolve is for huma.
func (p *GroupPath) Resolve(ctx huma.Context) []error {
	p.Group = pathParam(ctx, "group")
	return nil
}

func (a *API) getGroup(ctx context.Context, actor service.Actor, in *GroupPath) (*answer[ConsumerGroup], error) {
	detail, err := a.Groups.Get(ctx, actor, in.Cluster, in.Group)
	if err != nil {
		return nil, err
	}
	ties, err := a.Groups.Ties(ctx, actor, in.Cluster, in.Group)
	group := ConsumerGroup{
		ListedGroup: listedGroupOf(detail.GroupSummary), Coordinator: detail.Coordinator.ID, Assignor: detail.Assignor,
		Members: make([]GroupConsumer, len(detail.Consumers)), Partitions: make([]GroupPartition, len(detail.Positions)),
		Checkpoints: ties.Checkpoints, CarriedAway: orEmpty(ties.CarriedAway), CarriedHere: orEmpty(ties.CarriedHere), Changes: each(ties.Changes, summaryOf),
	}
	for i, m := range detail.Consumers {
		group.Members[i] = GroupConsumer{ID: m.ID, ClientID: m.ClientID, Host: m.Host, InstanceID: m.InstanceID, Assigned: orEmpty(m.Assigned)}
	}
	for i, p := range detail.Positions {
		group.Partitions[i] = GroupPartition{
			TopicPartition: p.TopicPartition, Committed: offsetOrNull(p.Committed), Oldest: nullable(p.Oldest), End: nullable(p.End),
			Lag: orNull(p.Lag()), OutOfRange: p.Ahead() || p.Missed() > 0,
		}
		if p.Owner != nil {
			group.Partitions[i].Owner = p.Owner.ID
		}
	}
	return &answer[ConsumerGroup]{group}, err
}

func offsetOrNull(offset int64) *int64 {
	return orNull(offset, offset != kafka.None)
}
