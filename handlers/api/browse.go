package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka"
)

func (a *API) registerBrowse() {
	route(a, reading("list-topics", "/clusters/{name}/topics"), a.listTopics)
	route(a, reading("get-topic", "/clusters/{name}/topics/{topic}"), a.getTopic)
	route(a, reading("list-brokers", "/clusters/{name}/brokers"), a.listBrokers)
	route(a, reading("get-broker", "/clusters/{name}/brokers/{id}"), a.getBroker)
}

// ListedTopic is a topic in a list. Size is that of one copy, in bytes.
type ListedTopic struct {
	Name              string          `json:"name"`
	ID                string          `json:"id"`
	Partitions        int             `json:"partitions"`
	ReplicationFactor int             `json:"replication_factor"`
	Internal          bool            `json:"internal"`
	Health            kafka.Condition `json:"health" doc:"The worst condition of its partitions"`
	UnderReplicated   int             `json:"under_replicated" doc:"How many partitions are"`
	Offline           int             `json:"offline" doc:"How many partitions are"`
	Size              *int64          `json:"size" doc:"The bytes of one copy, or null if the brokers don't tell"`
	Managed           bool            `json:"managed" doc:"Whether any spec owns it"`
	Specs             []string        `json:"specs" doc:"Its owners, of those that you may read"`
}

func listedTopicOf(t kafka.OwnedTopic) ListedTopic {
	worst, _ := t.Health.Worst()
	return ListedTopic{
		Name: t.Name, ID: t.ID, Partitions: t.Partitions, ReplicationFactor: t.ReplicationFactor, Internal: t.IsSystem(),
		Health: worst, UnderReplicated: t.Health.UnderReplicated, Offline: t.Health.Offline,
		Size: nullable(t.Bytes), Managed: t.Managed, Specs: orEmpty(t.Owners),
	}
}

type topicListInput struct {
	Cluster string `path:"name"`
	Text    string `query:"q"`
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

// TopicList is a page of topics, by name.
type TopicList struct {
	List[ListedTopic]
	ReadAt time.Time `json:"read_at"`
}

func (a *API) listTopics(ctx context.Context, actor service.Actor, in *topicListInput) (*answer[TopicList], error) {
	listing, err := a.Browse.Current(ctx, actor, in.Cluster, in.Text, in.Cursor, in.Limit)
	return &answer[TopicList]{TopicList{listOf(listing.Topics, listing.Next, listedTopicOf).Body, listing.ReadAt.UTC()}}, err
}

// DescribedTopic is a topic as the cluster has it now. Configs is null if the login may not read them.
type DescribedTopic struct {
	ListedTopic
	Placement []PlacedPartition   `json:"placement"`
	Configs   []kafka.ConfigEntry `json:"configs" doc:"Null if the console may not read them"`
}

// PlacedPartition has null for a leader that it lacks, and for what the brokers don't tell.
type PlacedPartition struct {
	Partition    int32   `json:"partition"`
	Leader       *int32  `json:"leader" doc:"Null if it has none"`
	Replicas     []int32 `json:"replicas"`
	ISR          []int32 `json:"isr" doc:"The replicas that are in sync"`
	ELR          []int32 `json:"elr" doc:"The eligible leader replicas"`
	LastKnownELR []int32 `json:"last_known_elr"`
	Oldest       *int64  `json:"oldest_offset"`
	End          *int64  `json:"end_offset"`
	Size         *int64  `json:"size" doc:"In bytes"`
}

type describeTopicInput struct {
	Cluster string `path:"name"`
	Topic   string `path:"topic"`
}

func (a *API) getTopic(ctx context.Context, actor service.Actor, in *describeTopicInput) (*answer[DescribedTopic], error) {
	topic, err := a.Browse.Topic(ctx, actor, in.Cluster, in.Topic)
	if err != nil {
		return nil, err
	}
	if topic.Stale.Problem != "" {
		return nil, service.Errorf(service.Unavailable, "%s", topic.Stale.Problem)
	}
	described := DescribedTopic{ListedTopic: listedTopicOf(kafka.OwnedTopic{PlacedTopic: topic.PlacedTopic, Owners: topic.Owners, Managed: topic.Managed}), Configs: topic.Configs.Value}
	for i, p := range topic.Placed {
		log := topic.Logs[i]
		placed := PlacedPartition{Partition: p.Number, Replicas: p.Replicas, ISR: orEmpty(p.InSync), Oldest: nullable(log.Oldest), End: nullable(log.End), Size: nullable(log.Bytes)}
		if p.Leader != kafka.NoLeader {
			placed.Leader = &p.Leader
		}
		if topic.TellsEligible {
			placed.ELR, placed.LastKnownELR = orEmpty(p.Eligible), orEmpty(p.LastKnown)
		}
		described.Placement = append(described.Placement, placed)
	}
	return &answer[DescribedTopic]{described}, nil
}

// ListedBroker is a broker of the snapshot. LogDirs is null if they can't be read, or with a prefix grant.
type ListedBroker struct {
	ID        int            `json:"id"`
	Address   string         `json:"address"`
	Rack      string         `json:"rack"`
	State     string         `json:"state" doc:"up, down or silent"`
	Leaders   int            `json:"leaders" doc:"How many partitions it leads"`
	Replicas  int            `json:"replicas"`
	OutOfSync int            `json:"out_of_sync"`
	LogDirs   []BrokerLogDir `json:"log_dirs" doc:"Null if they can't be read, or with a grant on a prefix"`
}

// BrokerLogDir has its sizes in bytes. Total and Free are of its volume.
type BrokerLogDir struct {
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
	Size  *int64 `json:"size"`
	Total *int64 `json:"total"`
	Free  *int64 `json:"free"`
}

func listedBrokerOf(b kafka.BrokerLoad) ListedBroker {
	listed := ListedBroker{ID: b.ID, Address: b.Address, Rack: b.Rack, State: "up", Leaders: b.Leaders, Replicas: b.Replicas, OutOfSync: b.OutOfSync}
	if b.Gone {
		listed.State = "down"
	} else if b.Silent {
		listed.State = "silent"
	}
	for _, dir := range b.Dirs.Value {
		size := kafka.Fact[int64]{Value: dir.Bytes, Known: dir.Problem == ""}
		listed.LogDirs = append(listed.LogDirs, BrokerLogDir{dir.Path, dir.Problem, nullable(size), nullable(dir.Total), nullable(dir.Free)})
	}
	return listed
}

// BrokerList is the snapshot's brokers and figures. Stale says why it couldn't be read again since ReadAt.
type BrokerList struct {
	List[ListedBroker]
	Controller      *int      `json:"controller"`
	Topics          int       `json:"topics"`
	Partitions      int       `json:"partitions"`
	UnderReplicated int       `json:"under_replicated"`
	UnderMinISR     *int      `json:"under_min_isr"`
	Offline         int       `json:"offline"`
	ReadAt          time.Time `json:"read_at"`
	Stale           string    `json:"stale,omitempty" doc:"Why it couldn't be read again since read_at"`
}

func (a *API) listBrokers(ctx context.Context, actor service.Actor, in *NamePath) (*answer[BrokerList], error) {
	summary, age, err := a.Browse.Summary(ctx, actor, in.Name)
	health := summary.Health
	return &answer[BrokerList]{BrokerList{
		List: listOf(summary.Brokers, "", listedBrokerOf).Body, Controller: nullable(summary.Controller), Topics: summary.Topics,
		Partitions: health.Partitions, UnderReplicated: health.UnderReplicated, Offline: health.Offline,
		UnderMinISR: nullable(kafka.Fact[int]{Value: health.UnderMinimum, Known: health.Unjudged == 0}), ReadAt: age.ReadAt.UTC(), Stale: age.Problem,
	}}, err
}

// DescribedBroker has null for configs that can't be read, and Unread then says why.
type DescribedBroker struct {
	ListedBroker
	Configs []kafka.ConfigEntry `json:"configs" doc:"Null if they can't be read"`
	Unread  string              `json:"unread,omitempty" doc:"Why not"`
}

type describeBrokerInput struct {
	Cluster string `path:"name"`
	ID      int    `path:"id"`
}

func (a *API) getBroker(ctx context.Context, actor service.Actor, in *describeBrokerInput) (*answer[DescribedBroker], error) {
	broker, err := a.Browse.Broker(ctx, actor, in.Cluster, in.ID)
	return &answer[DescribedBroker]{DescribedBroker{listedBrokerOf(broker.BrokerLoad), broker.Configs.Value, broker.Configs.Why}}, err
}
