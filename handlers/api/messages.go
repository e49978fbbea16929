package api

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/messages"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
)

func (a *API) registerMessages() {
	const topic = "/clusters/{name}/topics/{topic}"
	route(a, reading("list-messages", topic+"/messages"), a.listMessages)
	route(a, reading("get-message", topic+"/messages/{partition}/{offset}"), a.getMessage)
	route(a, reading("download-message", topic+"/messages/{partition}/{offset}/{part}"), a.downloadMessage)
	route(a, creating("produce-message", topic+"/messages"), a.produceMessage)
	route(a, reading("get-example", topic+"/example"), a.getExample)
	route(a, starting("begin-search", topic+"/searches"), a.beginSearch)
	route(a, reading("get-search", topic+"/searches/{id}"), onSearch(a.Messages.Search))
	route(a, posting("cancel-search", topic+"/searches/{id}/cancel"), onSearch(a.Messages.CancelSearch))
	route(a, starting("continue-search", topic+"/searches/{id}/continue"), onSearch(a.Messages.ContinueSearch))
}

// MessagePlace is the topic of a route. It is exported so that huma reads it where it is embedded.
type MessagePlace struct {
	Cluster string `path:"name"`
	Topic   string `path:"topic"`
}

// MessageQuery says what to read, in an address or in a body.
type MessageQuery struct {
	From        string `query:"from" json:"from,omitempty" doc:"end (the default, newest first), or start, offset or time (oldest first)"`
	At          string `query:"at" json:"at,omitempty" doc:"The offset, or the time: RFC 3339, milliseconds since 1970, or 15m ago"`
	Before      string `query:"before" json:"before,omitempty" doc:"The older of another page"`
	After       string `query:"after" json:"after,omitempty" doc:"The newer of another page"`
	Partitions  string `query:"partitions" json:"partitions,omitempty" doc:"A list such as 0,3-5. All by default"`
	Isolation   string `query:"isolation" json:"isolation,omitempty" doc:"committed (the default) or uncommitted"`
	KeyFormat   string `query:"key" json:"key,omitempty" doc:"A format in place of the detected one, such as string, json, registry or bytes"`
	ValueFormat string `query:"value" json:"value,omitempty" doc:"Likewise"`
}

type listMessagesInput struct {
	MessagePlace
	MessageQuery
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit" default:"50"`
}

// MessageList is a page of records. Next goes on in the same direction; Older and Newer are for before and after, also where nothing is yet.
type MessageList struct {
	List[message.Message]
	Older records.Cursor `json:"older" doc:"A cursor for before"`
	Newer records.Cursor `json:"newer" doc:"A cursor for after, also where nothing is yet"`
	Notes []string       `json:"notes,omitempty"`
}

func (a *API) listMessages(ctx context.Context, actor service.Actor, in *listMessagesInput) (*answer[MessageList], error) {
	page, err := a.Messages.Read(ctx, actor, messages.Place(in.MessagePlace), messages.Query(in.MessageQuery).Continued(in.Cursor), in.Limit)
	list := MessageList{List: List[message.Message]{Items: page.Messages}, Older: page.Older, Newer: page.Newer, Notes: page.Notes}
	if page.Backward && page.HasOlder {
		list.Next = string(page.Older)
	} else if !page.Backward && page.HasNewer {
		list.Next = string(page.Newer)
	}
	return &answer[MessageList]{list}, err
}

// MessageSpot is the record of a route.
type MessageSpot struct {
	Partition int32 `path:"partition" doc:"The record's partition"`
	Offset    int64 `path:"offset" doc:"The record's offset"`
}

type getMessageInput struct {
	MessagePlace
	MessageSpot
	KeyFormat   string `query:"key" doc:"A format in place of the detected one"`
	ValueFormat string `query:"value" doc:"Likewise"`
}

func (a *API) getMessage(ctx context.Context, actor service.Actor, in *getMessageInput) (*answer[message.Message], error) {
	record, err := a.Messages.Get(ctx, actor, messages.Place(in.MessagePlace), messages.Spot(in.MessageSpot), messages.Query{KeyFormat: in.KeyFormat, ValueFormat: in.ValueFormat})
	return &answer[message.Message]{record}, err
}

type downloadMessageInput struct {
	MessagePlace
	MessageSpot
	Part string `path:"part" doc:"key or value"`
}

type rawMessage struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (a *API) downloadMessage(ctx context.Context, actor service.Actor, in *downloadMessageInput) (*rawMessage, error) {
	data, err := a.Messages.Download(ctx, actor, messages.Place(in.MessagePlace), messages.Spot(in.MessageSpot), message.Part(in.Part))
	return &rawMessage{"application/octet-stream", data}, err
}

type produceMessageInput struct {
	MessagePlace
	Token string `header:"Idempotency-Key" doc:"Any text. A second request with the same one is refused"`
	Body  struct {
		Key       *message.Field        `json:"key,omitempty"`
		Value     *message.Field        `json:"value,omitempty"`
		Tombstone bool                  `json:"tombstone,omitempty" doc:"Write no value. It is asked for in so many words, since a value that was forgotten would delete its key"`
		Headers   []message.DraftHeader `json:"headers,omitempty"`
		Partition *int32                `json:"partition,omitempty"`
		Confirm   string                `json:"confirm,omitempty" doc:"The topic's name, where the console asks for it"`
		Reason    string                `json:"reason,omitempty"`
	}
}

func (a *API) produceMessage(ctx context.Context, actor service.Actor, in *produceMessageInput) (*answer[message.Sent], error) {
	body := in.Body
	if body.Tombstone == (body.Value != nil) {
		return nil, service.BadField("value", `give either a value or "tombstone": true`)
	}
	sent, err := a.Messages.Produce(ctx, actor, messages.Place(in.MessagePlace), messages.Order{
		Draft: message.Draft{Key: body.Key, Value: body.Value, Headers: body.Headers, Partition: body.Partition}, Token: in.Token, Confirm: body.Confirm, Reason: body.Reason,
	})
	return &answer[message.Sent]{sent}, err
}

type exampleInput struct {
	MessagePlace
	Part    message.Part `query:"part" enum:"key,value" default:"value" doc:"What the example is for"`
	Subject string       `query:"subject" doc:"By default TOPIC-key or TOPIC-value"`
	Version int          `query:"version" minimum:"0" doc:"Its version; the latest by default"`
	Message string       `query:"message" doc:"One of a Protobuf schema's messages; its first by default"`
}

// Example is a text that fits a schema.
type Example struct {
	Text string `json:"text" doc:"JSON, for the text of a test record's key or value"`
}

func (a *API) getExample(ctx context.Context, actor service.Actor, in *exampleInput) (*answer[Example], error) {
	text, err := a.Messages.Example(ctx, actor, messages.Place(in.MessagePlace), in.Part, message.Field{Subject: in.Subject, Version: in.Version, Message: in.Message})
	return &answer[Example]{Example{text}}, err
}

// SearchBounds are the most that a search reads, takes and finds. One that is left out is the default.
type SearchBounds struct {
	Records int64 `json:"records,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
	Seconds int32 `json:"seconds,omitempty"`
	Hits    int   `json:"hits,omitempty"`
}

type beginSearchInput struct {
	MessagePlace
	Body struct {
		MessageQuery
		Text      string       `json:"text"`
		Regexp    bool         `json:"regexp,omitempty"`
		MatchCase bool         `json:"match_case,omitempty"`
		In        message.Part `json:"in,omitempty" doc:"key, value or headers; all by default"`
		Bounds    SearchBounds `json:"bounds,omitzero" required:"false" doc:"The most that it reads, takes and finds"`
	}
}

// MessageSearch is how a search stands.
type MessageSearch struct {
	ID          string            `json:"id"`
	State       string            `json:"state" doc:"running, end, the bound that stopped it (hits, records, bytes or time), cancelled, abandoned or failed"`
	Problem     string            `json:"problem,omitempty"`
	Items       []message.Message `json:"items"`
	Records     int64             `json:"records"`
	Bytes       int64             `json:"bytes"`
	Seconds     float64           `json:"seconds"`
	OffsetsLeft *int64            `json:"offsets_left" doc:"Null until the brokers have told it"`
	Cut         int64             `json:"cut,omitempty" doc:"How many records were searched only in part"`
	Undecoded   int               `json:"undecoded,omitempty" doc:"How many couldn't be decoded"`
	Unreadable  int64             `json:"unreadable,omitempty" doc:"How many offsets couldn't be read"`
	Bounds      SearchBounds      `json:"bounds"`
	CanContinue bool              `json:"can_continue"`
	Notes       []string          `json:"notes,omitempty"`
}

func messageSearchOf(s messages.Search) *answer[MessageSearch] {
	shown := MessageSearch{
		ID: s.ID, State: string(s.Ending), Problem: s.Problem, Items: orEmpty(s.Found),
		Records: s.Records, Bytes: s.Bytes, Seconds: s.Took.Seconds(), Cut: s.Cut, Undecoded: s.Undecoded, Unreadable: s.Unreadable,
		Bounds: SearchBounds{s.Bounds.Records, s.Bounds.Bytes, int32(s.Bounds.Time.Seconds()), s.Bounds.Hits}, CanContinue: s.CanContinue(), Notes: s.Notes,
	}
	if left, known := s.Left(); known {
		shown.OffsetsLeft = &left
	}
	if s.Ending == "" {
		shown.State = "running"
	}
	return &answer[MessageSearch]{shown}
}

func (a *API) beginSearch(ctx context.Context, actor service.Actor, in *beginSearchInput) (*answer[MessageSearch], error) {
	body := in.Body
	search, err := a.Messages.BeginSearch(ctx, actor, messages.Place(in.MessagePlace), messages.SearchRequest{
		Query:  messages.Query(body.MessageQuery),
		Wanted: message.Wanted{Text: body.Text, Regexp: body.Regexp, MatchCase: body.MatchCase, In: body.In},
		Bounds: records.Bounds{Records: body.Bounds.Records, Bytes: body.Bounds.Bytes, Time: time.Duration(body.Bounds.Seconds) * time.Second, Hits: body.Bounds.Hits},
	})
	return messageSearchOf(search), err
}

type onSearchInput struct {
	MessagePlace
	ID string `path:"id"`
}

func onSearch(
	act func(context.Context, service.Actor, messages.Place, string) (messages.Search, error),
) func(context.Context, service.Actor, *onSearchInput) (*answer[MessageSearch], error) {
	return func(ctx context.Context, actor service.Actor, in *onSearchInput) (*answer[MessageSearch], error) {
		search, err := act(ctx, actor, messages.Place(in.MessagePlace), in.ID)
		return messageSearchOf(search), err
	}
}
