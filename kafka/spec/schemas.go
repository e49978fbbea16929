package spec

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Schema is a declared subject, with the schema that is to be its latest version.
// A reference with version 0 is to the subject as the spec leaves it.
type Schema struct {
	Subject string `json:"subject"`
	kafka.Schema
	// Compatibility is empty where the spec doesn't name it.
	Compatibility kafka.CompatibilityLevel `json:"compatibility,omitempty"`
	// Disabled means that the subject must not exist.
	Disabled bool     `json:"disabled,omitempty"`
	Clusters Clusters `json:"clusters,omitzero"`
	kafka.Position
}

// The keys of a schema's entry that steps have as fields.
const (
	SchemaText    = "schema"
	SchemaType    = "type"
	References    = "references"
	Compatibility = "compatibility"
)

var (
	schemaKeys    = newKeys("subject", SchemaType, Compatibility, SchemaText, References, "disabled", "clusters")
	referenceKeys = newKeys("name", "subject", "version")
)

func (p *parser) schemas(entries []*yaml.Node, doc document) {
	for _, entry := range entries {
		if schema, text, valid := p.schema(entry, doc); valid && p.count(entry, 1) {
			p.spec.Schemas, p.schemaTexts = append(p.spec.Schemas, schema), append(p.schemaTexts, text)
		} else {
			p.spec.Tally.Invalid++
		}
	}
}

// schema also returns where the text is written.
func (p *parser) schema(entry *yaml.Node, doc document) (Schema, *yaml.Node, bool) {
	mistakes := p.mistakes
	fields, ok := p.fields(entry, "a schema's entry", schemaKeys, onlyOnce)
	if !ok {
		return Schema{}, nil, false
	}
	// After an unknown key, what seems to be missing is most likely there, and misspelt.
	spelt := p.mistakes == mistakes
	schema := Schema{Disabled: p.flag(fields["disabled"]), Clusters: p.clusters(fields["clusters"], doc.clusters), Position: usertext.At(entry)}
	if schema.Subject = p.subject(fields["subject"]); spelt && fields["subject"].missing() {
		p.errorf(entry, `this entry has no subject; the values of a topic usually have "subject: TOPIC-value"`)
	}
	schema.Compatibility = choice(p, fields[Compatibility], "", kafka.CompatibilityLevels...)
	before, text := p.mistakes, fields[SchemaText]
	schema.Type = choice(p, fields[SchemaType], kafka.Avro, kafka.Avro, kafka.JSONSchema, kafka.Protobuf)
	schema.References = p.references(fields[References])
	switch {
	case !text.missing():
		schema.Text = p.schemaText(text, schema.Type)
		if spelt && p.mistakes == before && !schema.Disabled {
			p.checkSchema(text.value, schema.Schema)
		}
	case spelt && !schema.Disabled:
		p.errorf(entry, `this entry has no schema; add one, or "disabled: true" to delete the subject`)
	}
	return schema, text.value, p.mistakes == mistakes
}

func (p *parser) subject(f field) string {
	if f.missing() {
		return ""
	}
	name, ok := p.text(f)
	if err := kafka.CheckSubject(name); ok && err != nil {
		p.errorf(f.value, "%s can't be a subject's name: %v", usertext.Quote(name), err)
	} else if cause := invisibleCause(name); cause != "" {
		p.warnf(f.value, "%s may not be the name that you mean%s", usertext.Quote(name), cause)
	}
	return name
}

func (p *parser) references(f field) (all []kafka.SchemaReference) {
	lines := map[string]int{}
	for _, entry := range p.entries(f) {
		mistakes := p.mistakes
		fields, _ := p.fields(entry, "a reference", referenceKeys, onlyOnce)
		reference := kafka.SchemaReference{Subject: p.subject(fields["subject"]), Version: p.version(fields["version"])}
		if !fields["name"].missing() {
			reference.Name, _ = p.text(fields["name"])
		}
		switch first, twice := lines[reference.Name]; {
		case p.mistakes > mistakes || p.stopped:
		case reference.Name == "":
			p.errorf(entry, "this reference has no name; that is the Avro type, the imported file or the $ref that it stands for")
		case reference.Subject == "":
			p.errorf(entry, "the reference %s has no subject", usertext.Quote(reference.Name))
		case twice:
			p.errorf(entry, "the reference %s is given twice; the first is on line %d", usertext.Quote(reference.Name), first)
		default:
			all, lines[reference.Name] = append(all, reference), entry.Line
		}
	}
	return all
}

func (p *parser) version(f field) int {
	if f.missing() {
		return 0
	}
	text, ok := p.text(f)
	version, err := parseInteger(text, 32)
	if ok && (err != nil || version < 1) {
		p.badValue(f, errors.New("must be a number from 1; leave the key out to mean the subject as this spec leaves it"))
	}
	return int(version)
}

func (s Schema) same(other Schema) bool {
	return s.Subject == other.Subject && s.Type == other.Type && s.Text == other.Text && slices.Equal(s.References, other.References) &&
		s.Compatibility == other.Compatibility && s.Disabled == other.Disabled && s.Clusters.same(other.Clusters)
}

func (s Schema) form() (f form) {
	f.text("subject", s.Subject, "")
	f.flag("disabled", s.Disabled)
	f.text(SchemaType, string(s.Type), string(kafka.Avro))
	f.text(Compatibility, string(s.Compatibility), "")
	f = f.on(s.Clusters)
	var references []string
	for _, reference := range s.References {
		var keys form
		keys.text("name", reference.Name, "")
		keys.text("subject", reference.Subject, "")
		keys.number("version", int64(reference.Version))
		references = append(references, "{"+strings.Join(hand{flow: true}.pairs(keys, ""), ", ")+"}")
	}
	if len(references) > 0 {
		f = append(f, formKey{key: References, values: []string{"[" + strings.Join(references, ", ") + "]"}, written: true})
	}
	f.text(SchemaText, s.Text, "")
	return f
}

// SchemaEdit changes what is set in it. An empty Compatibility stops naming the level.
type SchemaEdit struct {
	Subject       string
	To            Presence
	Schema        *kafka.Schema
	Compatibility *kafka.CompatibilityLevel
}

func (e *editor) schemas(edits []SchemaEdit) {
	entry := func(i int) (string, Clusters) { return e.spec.Schemas[i].Subject, e.spec.Schemas[i].Clusters }
	// No schema is refused before the whole is checked.
	_ = each(e, schemaList, edits, func(edit SchemaEdit) string { return edit.Subject }, entry, func(edit SchemaEdit, index int) (form, error) {
		if edit.To == LeftOut {
			return nil, nil
		}
		schema := Schema{Subject: edit.Subject}
		if index >= 0 {
			schema = e.spec.Schemas[index]
		}
		if schema.Disabled = edit.To == Disabled; edit.Schema != nil {
			schema.Schema = *edit.Schema
			schema.Text = strings.TrimSpace(schema.Text)
		}
		if edit.Compatibility != nil {
			schema.Compatibility = *edit.Compatibility
		}
		return schema.form(), nil
	})
}
