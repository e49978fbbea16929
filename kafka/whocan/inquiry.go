package whocan

import (
	"fmt"
	"net/url"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/usertext"
)

// The names of an inquiry's fields, in forms and in the API.
const (
	FieldPrincipal       = "principal"
	FieldHost            = "host"
	FieldOperation       = "operation"
	FieldType            = "resource_type"
	FieldName            = "name"
	FieldJob             = "job"
	FieldTopic           = "topic"
	FieldGroup           = "group"
	FieldTransactionalID = "transactional_id"
)

// Inquiry asks about a job or, if that has no kind, about one operation.
type Inquiry struct {
	authz.Client
	Job       authz.Job
	Operation kafka.Operation
	Type      kafka.ResourceType
	Name      string
}

// Mistake is a field that is wrong.
type Mistake struct {
	Field, Message string
}

func (m *Mistake) Error() string { return m.Message }

// fields keeps the first mistake.
type fields struct {
	url.Values
	err error
}

func (f *fields) check(field string, err error) {
	if f.err == nil && err != nil {
		f.err = &Mistake{field, err.Error()}
	}
}

func (f *fields) name(field string, kind kafka.ResourceType) string {
	name, err := authz.Name(kind, f.Get(field))
	f.check(field, err)
	return name
}

// word takes any letter case and separators, as specs do.
func word[S ~string](f *fields, field, what string, choices []S) S {
	text := strings.TrimSpace(f.Get(field))
	for _, choice := range choices {
		if usertext.Fold(string(choice)) == usertext.Fold(strings.ReplaceAll(text, " ", "")) {
			return choice
		}
	}
	if text == "" {
		f.check(field, fmt.Errorf("the %s is missing; it is one of %s", what, usertext.Join(choices)))
	} else {
		f.check(field, fmt.Errorf("unknown %s %s; %s", what, usertext.Quote(text), usertext.Suggest(text, choices)))
	}
	return ""
}

func optionalWord[S ~string](f *fields, field, what string, choices []S) S {
	if strings.TrimSpace(f.Get(field)) == "" {
		return ""
	}
	return word(f, field, what, choices)
}

// ParseInquiry ignores the fields that the chosen job or operation doesn't have, since a form sends them all.
// It trims no name: to Kafka, a space makes another one. An error is a *Mistake.
func ParseInquiry(values url.Values) (Inquiry, error) {
	f, q := &fields{Values: values}, Inquiry{}
	var err error
	q.Principal = f.Get(FieldPrincipal)
	f.check(FieldPrincipal, authz.Principal(q.Principal))
	q.Host, err = authz.Host(f.Get(FieldHost))
	f.check(FieldHost, err)
	q.Job.Kind = optionalWord(f, FieldJob, "job", []authz.JobKind{authz.Produce, authz.Consume, authz.Transact})
	if q.Job.Kind == "" {
		q.Operation = word(f, FieldOperation, "operation", kafka.Operations())
		q.Type = word(f, FieldType, "resource type", kafka.ResourceTypes())
		q.Name = f.name(FieldName, q.Type)
		return q, f.err
	}
	q.Job.Topic = f.name(FieldTopic, kafka.ResourceTopic)
	if q.Job.Kind == authz.Consume {
		q.Job.Group = f.name(FieldGroup, kafka.ResourceGroup)
	}
	if q.Job.Kind == authz.Transact {
		q.Job.TransactionalID = f.name(FieldTransactionalID, kafka.ResourceTransactionalID)
	}
	return q, f.err
}

// ParseResource reads the fields type and name. An error is a *Mistake.
func ParseResource(values url.Values) (kafka.Resource, error) {
	f := &fields{Values: values}
	kind := word(f, "type", "resource type", kafka.ResourceTypes())
	name := f.name(FieldName, kind)
	return kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}, f.err
}

// Values reverses ParseInquiry.
func (q Inquiry) Values() url.Values {
	values := url.Values{}
	for field, value := range map[string]string{
		FieldPrincipal: q.Principal, FieldOperation: string(q.Operation), FieldType: string(q.Type), FieldName: q.Name,
		FieldJob: string(q.Job.Kind), FieldTopic: q.Job.Topic, FieldGroup: q.Job.Group, FieldTransactionalID: q.Job.TransactionalID,
	} {
		if value != "" {
			values.Set(field, value)
		}
	}
	if q.Host != kafka.Wildcard && q.Host != "" {
		values.Set(FieldHost, q.Host)
	}
	return values
}

// Questions lists what is asked of the authorizer.
func (q Inquiry) Questions() []authz.Question {
	if q.Job.Kind != "" {
		return q.Job.Questions(q.Client)
	}
	return []authz.Question{{Client: q.Client, Operation: q.Operation, Type: q.Type, Name: q.Name}}
}

// WhyNoRemedy is set for an inquiry with a wildcard, whose missing bindings would be of no use or let everyone in.
func (q Inquiry) WhyNoRemedy() string {
	if kind, found := q.starred(); found {
		return "here * is one name, and no wildcard; ask about one " + string(kind) + ", or write an ACL on all of them in a spec"
	}
	if q.Principal == kafka.Everyone {
		return "an ACL for User:* lets in every client; ask about one principal, or write that ACL in a spec"
	}
	return ""
}

// starred finds the type of a resource that is named *.
func (q Inquiry) starred() (kafka.ResourceType, bool) {
	for _, question := range q.Questions() {
		if question.Name == kafka.Wildcard {
			return question.Type, true
		}
	}
	return "", false
}

// Judge gives the whole verdict, with nothing hidden.
func (q Inquiry) Judge(index *authz.Index) authz.Verdict {
	if q.Job.Kind != "" {
		return index.Check(q.Client, q.Job)
	}
	return index.CheckOne(q.Questions()[0])
}

// Deed is what the principal would do, in words that follow "may".
func (q Inquiry) Deed() string {
	topic, resource := "topic "+oneName(q.Job.Topic), string(q.Type)+" "+oneName(q.Name)
	if q.Type == kafka.ResourceCluster {
		resource = "the cluster"
	}
	var deed string
	switch {
	case q.Job.Kind == authz.Produce:
		deed = "produce to " + topic
	case q.Job.Kind == authz.Consume:
		deed = "consume " + topic + " with group " + oneName(q.Job.Group)
	case q.Job.Kind == authz.Transact:
		deed = "produce to " + topic + " in transactions with id " + oneName(q.Job.TransactionalID)
	case q.Operation == kafka.OpAll:
		deed = "do everything to " + resource
	default:
		deed = authz.Verb(q.Operation) + " " + resource
	}
	if q.Host != kafka.Wildcard {
		deed += " from " + q.Host
	}
	return deed
}

// oneName keeps a * from reading as all names.
func oneName(name string) string {
	if name == kafka.Wildcard {
		return `named "*"`
	}
	return kafka.Visible(name)
}
