package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/streams"
	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/plan"
)

// Readiness is how a stream stands for a cut-over. Once it is cut over, it has only the verdict and the turning points.
type Readiness struct {
	Verdict       plan.ReadinessVerdict `json:"verdict" doc:"How it stands, or cut-over"`
	CheckedAt     time.Time             `json:"checked_at,omitzero"`
	Lag           *int64                `json:"lag" doc:"By the checkpoints. Null if the source can't be read"`
	Concerns      plan.Concerns         `json:"concerns" doc:"Each is trouble, doubt, traffic or a caveat. A cut-over waits for one that holds"`
	Groups        []CarriedGroup        `json:"groups"`
	Access        *ReaderAccess         `json:"access,omitempty" doc:"Missing if a cluster can't be read"`
	Schemas       *plan.SchemaIDs       `json:"schemas,omitempty" doc:"Only where schema ids are compared"`
	TurningPoints []kafka.TurningPoint  `json:"turning_points,omitempty" doc:"Only once it is cut over: where each copy ended"`
}

// CarriedGroup is one of a stream's groups on both clusters.
type CarriedGroup struct {
	Name               string              `json:"name"`
	Problem            string              `json:"problem,omitempty"`
	CheckedAt          time.Time           `json:"checked_at,omitzero"`
	SourceMembers      int                 `json:"source_members"`
	DestinationMembers int                 `json:"destination_members"`
	Offsets            []CarriedOffset     `json:"offsets"`
	Strays             []kafka.StrayOffset `json:"strays,omitempty" doc:"Offsets that it has only on the destination"`
}

// CarriedOffset is a group's place in a partition of the source, and in its copy. An offset that isn't there is null.
type CarriedOffset struct {
	kafka.TopicPartition
	Copy        string    `json:"copy" doc:"The topic on the destination"`
	Source      int64     `json:"source" doc:"The group's offset on the source"`
	SourceEnd   int64     `json:"source_end"`
	Translated  *int64    `json:"translated" doc:"That offset in the copy, or null"`
	Destination *int64    `json:"destination" doc:"The group's offset there now, or null"`
	Fit         kafka.Fit `json:"fit"`
	Uncopied    int64     `json:"uncopied" doc:"How many offsets the group has yet to read and the copy lacks"`
}

// ReaderAccess is whether the source's readers may read on the destination.
type ReaderAccess struct {
	Unknown       string   `json:"unknown,omitempty" doc:"Why the ACLs couldn't be compared"`
	Readers       []Reader `json:"readers"`
	HiddenReaders int      `json:"hidden_readers" doc:"How many are outside your grants"`
	MissingACLs   string   `json:"missing_acls" doc:"A spec with what the destination lacks"`
}

// Reader is a principal that may read a copied topic on the source.
type Reader struct {
	Principal string   `json:"principal"`
	Ready     bool     `json:"ready"`
	Console   bool     `json:"console,omitempty" doc:"It is the console's own login"`
	Topics    []string `json:"topics" doc:"Those that it may read on the source"`
	Groups    []string `json:"groups"`
	Gaps      []Gap    `json:"gaps" doc:"What it may not do on the destination"`
}

// Gap is what a reader may not read on the destination.
type Gap struct {
	kafka.Resource
	Host      string `json:"host"`
	Denied    bool   `json:"denied"`
	MayBeOpen bool   `json:"may_be_open,omitempty"`
}

func carriedGroupOf(g kafka.CarriedGroup) CarriedGroup {
	return CarriedGroup{
		Name: g.Name, Problem: g.Problem, CheckedAt: g.CheckedAt.UTC(), SourceMembers: g.SourceMembers, DestinationMembers: g.DestinationMembers, Strays: g.Strays,
		Offsets: each(g.Offsets, func(o kafka.CarriedOffset) CarriedOffset {
			return CarriedOffset{
				TopicPartition: o.TopicPartition, Copy: o.Copy, Source: o.Source, SourceEnd: o.SourceEnd, Fit: o.Fit, Uncopied: o.Uncopied,
				Translated: orNull(o.Translated, o.Translated != kafka.NoOffset), Destination: orNull(o.Destination, o.Destination != kafka.NoOffset),
			}
		}),
	}
}

func readinessOf(f streams.Failover) Readiness {
	r := f.Readiness
	if r == nil {
		return Readiness{Verdict: "cut-over", Concerns: plan.Concerns{}, Groups: []CarriedGroup{}, TurningPoints: f.Points}
	}
	concerns := append(plan.Concerns{}, r.Concerns()...)
	readiness := Readiness{
		Verdict: concerns.Verdict(), CheckedAt: r.CheckedAt.UTC(), Lag: orNull(r.Lag(), r.SourceProblem == ""), Concerns: concerns, Groups: each(r.Groups, carriedGroupOf),
		Schemas: r.Schemas,
	}
	if access := r.Access; access != nil {
		readiness.Access = &ReaderAccess{Unknown: access.Unknown, HiddenReaders: access.Hidden, MissingACLs: f.MissingACLs, Readers: each(access.All, func(r authz.Reader) Reader {
			return Reader{
				Principal: r.Principal, Ready: len(r.Gaps) == 0, Console: access.IsOwn(r), Topics: r.Topics, Groups: orEmpty(r.Groups),
				Gaps: each(r.Gaps, func(g authz.Gap) Gap { return Gap{g.Resource, g.Host, g.DeniedBy != nil, g.MayBeOpen} }),
			}
		})}
	}
	return readiness
}

func (a *API) registerFailover() {
	route(a, reading("get-readiness", "/streams/{name}/readiness"), a.getReadiness)
	route(a, creating("cut-over-stream", "/streams/{name}/cut-over"), a.proposeCutOver)
	route(a, creating("reopen-stream", "/streams/{name}/reopen"), a.proposeReopening)
}

func (a *API) getReadiness(ctx context.Context, actor service.Actor, in *StreamPath) (*answer[Readiness], error) {
	failover, err := a.Streams.Failover(ctx, actor, in.Name)
	return &answer[Readiness]{readinessOf(failover)}, err
}

type cutOverInput struct {
	StreamPath
	Body struct {
		Reason     string `json:"reason"`
		SourceLost bool   `json:"source_lost,omitempty" doc:"Cut over without the source"`
	}
}

func (a *API) proposeCutOver(ctx context.Context, actor service.Actor, in *cutOverInput) (*answer[Change], error) {
	id, err := a.Changes.Request(ctx, actor, streams.CutOverRequest(in.Name, in.Body.SourceLost), in.Body.Reason)
	return a.changeAfter(ctx, actor, id, err)
}

type reopeningInput struct {
	StreamPath
	Body struct {
		Reason string `json:"reason"`
	}
}

func (a *API) proposeReopening(ctx context.Context, actor service.Actor, in *reopeningInput) (*answer[Change], error) {
	id, err := a.Changes.Request(ctx, actor, streams.ReopeningRequest(in.Name), in.Body.Reason)
	return a.changeAfter(ctx, actor, id, err)
}
