package messages

import (
	"cmp"
	"context"
	"errors"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/message"
	"kastellan/kafka/records"
	"kastellan/kafka/registry"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

const mostDraftHeaders = 100

// encode gives only errors that aren't audited, since they may quote the draft.
func (s *Service) encode(ctx context.Context, actor service.Actor, at Place, draft message.Draft) (record kafka.Record, err error) {
	record.Partition, record.Timestamp = records.AnyPartition, s.db.Now().UnixMilli()
	if draft.Partition != nil {
		if record.Partition = *draft.Partition; record.Partition < 0 {
			return record, service.BadField("partition", "partitions are counted from 0")
		}
	}
	if len(draft.Headers) > mostDraftHeaders {
		return record, service.BadField("headers", "a test record has at most %d headers", mostDraftHeaders)
	}
	for _, header := range draft.Headers {
		value := kafka.PayloadOf(nil)
		if header.Value != nil {
			value = kafka.PayloadOf([]byte(*header.Value))
		}
		record.Headers = append(record.Headers, kafka.Header{Name: kafka.PayloadOf([]byte(header.Name)), Value: value})
	}
	if record.Key, err = s.encodeField(ctx, actor, at, message.InKey, draft.Key); err == nil {
		record.Value, err = s.encodeField(ctx, actor, at, message.InValue, draft.Value)
	}
	return record, err
}

func (s *Service) encodeField(ctx context.Context, actor service.Actor, at Place, part message.Part, field *message.Field) (kafka.Payload, error) {
	if field == nil {
		return kafka.PayloadOf(nil), nil
	}
	name := string(part)
	format, err := serde.ParseFormat(string(field.Format))
	switch {
	case err != nil:
		return kafka.Payload{}, service.BadField(name+"_format", "%v", err)
	case format == serde.Auto && field.Subject != "":
		format = serde.Registry
	case format == serde.Auto:
		format = serde.String
	}
	var encoded []byte
	switch {
	case format == serde.Registry:
		schema, schemaErr := s.subjectSchema(ctx, actor, at, part, *field)
		if schemaErr != nil {
			return kafka.Payload{}, schemaErr
		}
		encoded, err = schema.Encode(field.Text, field.Message)
	case field.Subject != "" || field.Version != 0 || field.Message != "":
		return kafka.Payload{}, service.BadField(name+"_format", "a subject, a version and a message go only with the Schema Registry format")
	default:
		encoded, err = serde.Encode(field.Text, format)
	}
	if err != nil {
		return kafka.Payload{}, service.BadField(name, "the %s can't be written: %v", name, err)
	}
	return kafka.PayloadOf(encoded), nil
}

// subjectSchema takes the subject that Confluent's serializers do by default, unless the field names one.
func (s *Service) subjectSchema(ctx context.Context, actor service.Actor, at Place, part message.Part, field message.Field) (*serde.Schema, error) {
	subject, input := cmp.Or(field.Subject, at.Topic+"-"+string(part)), string(part)+"_subject"
	missing := service.BadField(input, "the registry of %s has no subject %s, or not that version of it", at.Cluster, usertext.Quote(subject))
	switch {
	case !s.clusters.HasRegistry(at.Cluster):
		return nil, service.BadField(string(part)+"_format", "cluster %s has no Schema Registry", at.Cluster)
	case field.Version < 0 || !actor.Rights.On(grants.Viewer, at.Cluster).Cover(subject):
		return nil, missing
	}
	var resolved kafka.ResolvedSchema
	err := s.clusters.UseRegistry(at.Cluster, func(client *registry.Client) error {
		version, err := client.Version(ctx, subject, cmp.Or(field.Version, registry.Latest))
		if err == nil {
			resolved, err = client.Resolve(ctx, version.ID)
		}
		return err
	})
	if errors.Is(err, registry.ErrNotFound) || errors.Is(err, registry.ErrRejected) {
		return nil, missing
	} else if err != nil {
		return nil, err
	}
	schema, err := s.schemas.compile(at.Cluster, resolved)
	if err != nil {
		return nil, service.BadField(input, "the schema of %s can't be used: %v", usertext.Quote(subject), err)
	}
	return schema, nil
}

// Example is a text in the shape of a field's schema, to start from.
func (s *Service) Example(ctx context.Context, actor service.Actor, at Place, part message.Part, field message.Field) (string, error) {
	if err := s.authorize(ctx, actor, actionProduce, at); err != nil {
		return "", err
	}
	schema, err := s.subjectSchema(ctx, actor, at, part, field)
	if err != nil {
		return "", err
	}
	if example := schema.Example(field.Message); example != "" {
		return example, nil
	}
	return "", service.BadField(string(part)+"_message", "there is no example: the schema has no such message, or one would be too long")
}
