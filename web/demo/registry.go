package demo

import (
	"context"
	"embed"
	"path"

	"kastellan/handlers/service"
	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/embedded"
)

//go:embed schemas
var schemaFiles embed.FS

var money = []kafka.SchemaReference{{Name: "shop.Money", Subject: "orders.money", Version: 1}}

// sampleSchemas are in the order in which they were registered, so each has the same id in every registry that has it.
var sampleSchemas = []struct {
	subject, file string
	references    []kafka.SchemaReference
}{
	{"orders.money", "money.avsc", nil},
	{"orders.created-value", "order-1.avsc", nil},
	{"orders.created-value", "order-2.avsc", money},
	{"orders.state-key", "order-key.avsc", nil},
	{"payments.card", "card.proto", nil},
	{"payments.authorized-value", "authorized-1.proto", nil},
	{"payments.authorized-value", "authorized-2.proto", []kafka.SchemaReference{{Name: "card.proto", Subject: "payments.card", Version: 1}}},
	{"orders.shipped-value", "shipped-1.json", nil},
	{"orders.shipped-value", "shipped-2.json", nil},
	{"orders.created-value", "order-3.avsc", money},
	{pageViews + "-value", "page-view-1.json", nil},
	{pageViews + "-value", "page-view-2.json", nil},
}

var schemaTypes = map[string]kafka.SchemaType{".avsc": kafka.Avro, ".proto": kafka.Protobuf, ".json": kafka.JSONSchema}

// startRegistry starts a cluster's registry. Only prod has the last sample, which the stream to stage then warns of.
func (c *Clusters) startRegistry(cluster string) (*conn.Registry, error) {
	registry := embedded.StartRegistry()
	c.registries[cluster] = registry
	samples := sampleSchemas
	if cluster != "prod" {
		samples = samples[:len(samples)-1]
	}
	for _, sample := range samples {
		text, err := schemaFiles.ReadFile("schemas/" + sample.file)
		if err != nil {
			return nil, err
		}
		added, err := registry.Add(sample.subject, kafka.Schema{Type: schemaTypes[path.Ext(sample.file)], Text: string(text), References: sample.references})
		if err != nil {
			return nil, err
		}
		c.schemaIDs[added.SubjectVersion] = added.ID
	}
	return registry.Settings(), registry.SetLevel("payments.authorized-value", "FULL_TRANSITIVE")
}

// SchemaID is the id of a sample, for records in the registry's wire format.
func (c *Clusters) SchemaID(subject string, version int) int {
	return c.schemaIDs[kafka.SubjectVersion{Subject: subject, Version: version}]
}

// addRegistry has an admin set prod's registry, as in the browser.
func (s *story) addRegistry(ctx context.Context, admin service.Actor, c *Clusters) {
	settings := c.registries["prod"].Settings()
	form := clusters.RegistryForm{Login: kafka.BasicLogin, RegistryForm: conn.RegistryForm{URL: settings.URLs[0], Username: settings.Username, Password: settings.Password}}
	s.do(func() error { return s.Clusters.SetRegistry(ctx, admin, "prod", form) })
}
