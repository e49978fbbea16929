package kafka

// SchemaType is the language of a schema, as specs write it.
type SchemaType string

// The types that a Schema Registry knows.
const (
	Avro       SchemaType = "avro"
	JSONSchema SchemaType = "json"
	Protobuf   SchemaType = "protobuf"
)

// Schema is a text that a registry holds.
type Schema struct {
	Type       SchemaType        `json:"type"`
	Text       string            `json:"text"`
	References []SchemaReference `json:"references,omitempty"`
}

// SchemaReference says which version of a subject a name in a schema stands for: a type of Avro, an import of Protobuf, or a $ref.
type SchemaReference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// ResolvedSchema is a schema with all that is needed to read it.
type ResolvedSchema struct {
	ID int
	Schema
	// Imports are what it refers to, at any depth. Each comes after those that it refers to itself.
	Imports []SchemaImport
}

// SchemaImport is a schema under the name by which another refers to it.
type SchemaImport struct {
	Name string
	Schema
}
