package spec

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/serde"
	"kastellan/kafka/usertext"
)

var typeNames = map[kafka.SchemaType]string{kafka.Avro: "Avro", kafka.JSONSchema: "JSON Schema", kafka.Protobuf: "Protobuf"}

// checkSchema does what can be done before the other entries are known.
func (p *parser) checkSchema(at *yaml.Node, schema kafka.Schema) {
	if p.checkJSON(at, schema) && len(schema.References) == 0 {
		p.compile(at, kafka.ResolvedSchema{Schema: schema})
	}
}

func (p *parser) compile(at *yaml.Node, schema kafka.ResolvedSchema) bool {
	size := len(schema.Text)
	for _, imported := range schema.Imports {
		size += len(imported.Text)
	}
	// Compiling is far slower than reading a value.
	if !p.spend(at, 100+size/2) {
		return false
	}
	_, err := serde.Compile(schema)
	if err != nil {
		p.errorf(at, "the schema is not valid %s: %v", typeNames[schema.Type], err)
	}
	return err == nil
}

// compileReferrers checks the schemas whose references all lead to entries of this spec. The rest only a registry can.
func (p *parser) compileReferrers() {
	before, all := p.mistakes, p.spec.Schemas
	bySubject := map[string][]int{}
	for i, schema := range all {
		bySubject[schema.Subject] = append(bySubject[schema.Subject], i)
	}
	var valid []Schema
	for i, schema := range all {
		g := gatherer{parser: p, at: p.schemaTexts[i], bySubject: bySubject, clusters: schema.Clusters, open: map[int]bool{i: true}, named: map[string]bool{}}
		if schema.Disabled || len(schema.References) == 0 || !g.gather(schema) || p.compile(g.at, kafka.ResolvedSchema{Schema: schema.Schema, Imports: g.imports}) {
			valid = append(valid, schema)
		}
	}
	p.spec.Schemas, p.spec.Tally.Invalid = valid, p.spec.Tally.Invalid+len(all)-len(valid)
	p.inEntries += p.mistakes - before
}

// gatherer collects what one schema imports, at any depth.
type gatherer struct {
	*parser
	at        *yaml.Node
	bySubject map[string][]int
	clusters  Clusters
	// open are the entries on the way here, and named the imports so far.
	open    map[int]bool
	named   map[string]bool
	imports []kafka.SchemaImport
}

// gather reports whether the spec has them all, and the same on each of the schema's clusters.
func (g *gatherer) gather(schema Schema) bool {
	for _, reference := range schema.References {
		candidates := g.bySubject[reference.Subject]
		at := slices.IndexFunc(candidates, func(i int) bool { return !g.spec.Schemas[i].Disabled && g.spec.Schemas[i].Clusters.covers(g.clusters) })
		if !g.spend(g.at, 1+len(candidates)) || reference.Version != 0 || at < 0 || g.open[candidates[at]] {
			return false
		}
		if g.named[reference.Name] {
			continue
		}
		index := candidates[at]
		g.open[index] = true
		if !g.gather(g.spec.Schemas[index]) {
			return false
		}
		g.open[index], g.named[reference.Name] = false, true
		g.imports = append(g.imports, kafka.SchemaImport{Name: reference.Name, Schema: g.spec.Schemas[index].Schema})
	}
	return true
}

// addSchemas puts each schema after those that it refers to.
func (d *Desired) addSchemas(schemas []Schema, cluster string) {
	declared := map[string]Schema{}
	var picked []Schema
	for _, schema := range schemas {
		switch first, twice := declared[schema.Subject]; {
		case !schema.Clusters.Has(cluster):
		case twice:
			d.Conflicts.Add(kafka.Error, schema.Position, "subject %s is declared twice; the first is on line %d", kafka.Visible(schema.Subject), first.Line).Subject = schema.Subject
		default:
			picked, declared[schema.Subject] = append(picked, schema), schema
		}
	}
	for _, schema := range picked {
		for _, reference := range schema.References {
			if other := declared[reference.Subject]; other.Disabled && !schema.Disabled {
				d.Conflicts.Add(kafka.Error, schema.Position, "subject %s refers to %s, which is disabled on line %d", kafka.Visible(schema.Subject), kafka.Visible(other.Subject), other.Line)
			}
		}
	}
	var circle *Schema
	if d.Schemas, circle = inOrder(picked, declared, true); circle == nil {
		return
	}
	// Subjects can refer to earlier versions of each other.
	if d.Schemas, circle = inOrder(picked, declared, false); circle != nil {
		d.Conflicts.Add(kafka.Error, circle.Position, "the references of subject %s lead back to it; give one of them a version", usertext.Shorten(kafka.Visible(circle.Subject)))
	}
}

// inOrder follows the references without a version, and the others too if asked. It returns a schema that is part of a circle.
func inOrder(schemas []Schema, declared map[string]Schema, versioned bool) (ordered []Schema, circle *Schema) {
	done := map[string]bool{}
	var visit func(Schema)
	visit = func(schema Schema) {
		if finished, seen := done[schema.Subject]; seen {
			if !finished && circle == nil {
				circle = &schema
			}
			return
		}
		done[schema.Subject] = false
		for _, reference := range schema.References {
			other, found := declared[reference.Subject]
			if found && !schema.Disabled && (reference.Version == 0 || versioned && other.Subject != schema.Subject) {
				visit(other)
			}
		}
		ordered, done[schema.Subject] = append(ordered, schema), true
	}
	for _, schema := range schemas {
		visit(schema)
	}
	return ordered, circle
}

// Subjects lists what must be read of a registry to plan: the declared subjects and those that they refer to.
func (d Desired) Subjects() (names []string) {
	for _, schema := range d.Schemas {
		names = append(names, schema.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Names are the subject and those that its schema refers to. Scopes and grants must cover them all.
func (s Schema) Names() []string {
	names := []string{s.Subject}
	for _, reference := range s.References {
		if !s.Disabled {
			names = append(names, reference.Subject)
		}
	}
	return names
}
