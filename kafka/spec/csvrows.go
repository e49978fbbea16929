package spec

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// csvMessageSize is the one config that a row can set.
const csvMessageSize = kafka.MaxMessageBytes

// csvKind is what a row's first cell says.
type csvKind struct {
	name          string
	acl, disabled bool
	on            kafka.ResourceType
	// companion is what the additional cell names.
	companion kafka.ResourceType
	cells     int
}

var (
	csvKinds = []csvKind{
		{name: "TOPIC", on: kafka.ResourceTopic, cells: 8},
		{name: "RTOPIC", disabled: true, cells: 2},
		{name: "ACL", acl: true, on: kafka.ResourceTopic, companion: kafka.ResourceGroup, cells: 5},
		{name: "RACL", acl: true, disabled: true, on: kafka.ResourceTopic, companion: kafka.ResourceGroup, cells: 5},
		{name: "ACL_GROUP", acl: true, on: kafka.ResourceGroup, companion: kafka.ResourceTopic, cells: 5},
		{name: "RACL_GROUP", acl: true, disabled: true, on: kafka.ResourceGroup, companion: kafka.ResourceTopic, cells: 5},
		{name: "ACL_TID", acl: true, on: kafka.ResourceTransactionalID, cells: 4},
		{name: "RACL_TID", acl: true, disabled: true, on: kafka.ResourceTransactionalID, cells: 4},
	}
	csvKindNames = func() (names []string) {
		for _, kind := range csvKinds {
			names = append(names, kind.name)
		}
		return names
	}()
)

// csvKindOf keeps dashes, since "-TOPIC" may be meant as a removal.
func csvKindOf(text string) (csvKind, bool) {
	if i := slices.IndexFunc(csvKinds, func(k csvKind) bool { return strings.EqualFold(k.name, text) }); i >= 0 {
		return csvKinds[i], true
	}
	return csvKind{}, false
}

// entry adds all that a row declares to the spec, or nothing of it.
func (p *csvParser) entry(row csvRow) (kind csvKind, valid bool) {
	kind, known := csvKindOf(row.cells[0].text)
	if i := slices.IndexFunc(row.cells, func(c csvCell) bool { return csvFormulaError.MatchString(c.text) }); i >= 0 {
		p.errorf(row.cells[i].node(), "%s is what a spreadsheet saves for a formula that failed; mend it there", usertext.Quote(row.cells[i].text))
		return kind, false
	}
	if !known {
		p.unknownKind(row)
		return kind, false
	}
	if i := slices.IndexFunc(row.cells, csvCell.isComment); i >= kind.cells {
		p.keepComment(row.cells[i:])
		row.cells = row.cells[:i]
	}
	if !p.aligned(row, kind) {
		return kind, false
	}
	mistakes := p.mistakes
	var topics []Topic
	var acls []ACLEntry
	switch {
	case kind.acl:
		acls = p.aclRow(row, kind)
	case kind.disabled:
		topics = []Topic{p.topicRow(row, kind)}
	default:
		topics = []Topic{p.topicRow(row, kind)}
		grant := p.grant(row, kind, csvStandIn(row.cell(1)), row.cell(5))
		grant.Resource.Name = topics[0].Name
		acls = []ACLEntry{grant}
	}
	objects, length := len(topics), 0
	for _, acl := range acls {
		objects, length = objects+acl.size(), length+acl.length()
	}
	if p.mistakes > mistakes || !p.count(row.cells[0].node(), objects) || !p.spend(row.cells[0].node(), length/bytesPerValue) {
		return kind, false
	}
	p.spec.Topics, p.spec.ACLs = append(p.spec.Topics, topics...), append(p.spec.ACLs, acls...)
	return kind, true
}

func (p *csvParser) unknownKind(row csvRow) {
	first := row.cells[0]
	start := csvRowStart.FindStringSubmatch(first.text)
	switch {
	case first.fault != "":
		p.errorf(first.node(), "%s", first.fault)
	case first.text == "":
		p.errorf(first.node(), "the row's first cell is empty; it must be one of %s", usertext.Join(csvKindNames))
	case start != nil && first.quoted:
		p.errorf(first.node(), "the whole row is inside one pair of quotes, as a spreadsheet saves rows that it holds in one column; split them into columns there, or remove the quotes")
	case start != nil:
		p.errorf(first.node(), "this row's cells are separated by %q, but the file's delimiter is %q", start[1]+start[2], string(p.options.Delimiter))
	case strings.HasPrefix(first.text, "'") || strings.HasPrefix(first.text, `"`) || usertext.HasCurlyQuotes(first.text):
		p.errorf(first.node(), "%s has other quotes than the file's enclosure, which is %c", usertext.Quote(first.text), p.options.Enclosure)
	default:
		p.errorf(first.node(), "unknown row kind %s; %s", usertext.Quote(first.text), usertext.Suggest(first.text, csvKindNames))
	}
}

// csvEntry builds the YAML entry that a row stands for.
type csvEntry struct{ *yaml.Node }

func csvNewEntry(at kafka.Position) csvEntry {
	return csvEntry{&yaml.Node{Kind: yaml.MappingNode, Line: at.Line, Column: at.Column}}
}

func (e csvEntry) set(key string, value *yaml.Node) {
	e.Content = append(e.Content, csvNode(key, usertext.At(value)), value)
}

func (e csvEntry) setText(key, text string) {
	e.set(key, csvNode(text, usertext.At(e.Node)))
}

func (p *csvParser) topicRow(row csvRow, kind csvKind) Topic {
	entry := csvNewEntry(row.cells[0].at)
	entry.set("name", p.name(row.cell(1)))
	entry.setText("disabled", strconv.FormatBool(kind.disabled))
	if !kind.disabled && row.cell(3).empty() {
		p.errorf(row.cell(3).node(), "this row has no partitions; they are the fourth cell of a TOPIC row")
	}
	p.number(entry, Partitions, row.cell(3))
	p.number(entry, ReplicationFactor, row.cell(4))
	others := csvNewEntry(row.cell(7).at)
	if p.number(others, csvMessageSize, row.cell(7)); len(others.Content) > 0 {
		entry.set("others", others.Node)
	}
	topic, _ := p.topic(entry.Node, document{})
	return topic
}

func (p *csvParser) aclRow(row csvRow, kind csvKind) []ACLEntry {
	mistakes := p.mistakes
	acl := p.grant(row, kind, p.name(row.cell(1)), row.cell(3))
	additional := row.cell(4)
	if additional.empty() || p.mistakes > mistakes {
		return []ACLEntry{acl}
	}
	mask := p.name(additional)
	if kind.companion == kafka.ResourceGroup && strings.Contains(mask.Value, " ") {
		p.warnf(mask, "%s is read as a group's name; put a remark on a line of its own, after a #", usertext.Quote(mask.Value))
	}
	companion := acl
	companion.Resource = p.resource(mask, map[string]field{
		"resource-type": {"resource-type", mask, csvNode(string(kind.companion), additional.at)},
		"mask":          {"additional", mask, mask},
	}, kind.disabled)
	if companion.Operations = csvCompanionOperations(row.cell(2).text, kind.companion); len(companion.Operations) == 0 {
		p.warnf(mask, "none of the row's permissions is valid on a %s, so %s is left alone", kind.companion, usertext.Quote(additional.text))
		return []ACLEntry{acl}
	}
	return []ACLEntry{acl, companion}
}

// csvCompanionOperations keeps those of a row's permissions that are valid on its additional resource.
func csvCompanionOperations(list string, on kafka.ResourceType) []kafka.Operation {
	var operations []kafka.Operation
	for item := range strings.SplitSeq(list, ";") {
		written := kafka.Operation(usertext.Fold(strings.TrimSpace(item)))
		expanded := shorthands[shorthand{on, written}]
		// Groups had no configs when these files were written, so a right to a topic's must not spread to them.
		later := on == kafka.ResourceGroup && (written == kafka.OpDescribeConfigs || written == kafka.OpAlterConfigs)
		if slices.Contains(on.Operations(), written) && !later {
			expanded = []kafka.Operation{written}
		}
		for _, operation := range expanded {
			if !slices.Contains(operations, operation) {
				operations = append(operations, operation)
			}
		}
	}
	return operations
}

func (p *csvParser) grant(row csvRow, kind csvKind, mask *yaml.Node, principals csvCell) ACLEntry {
	operations, names := p.items(row.cell(2)), p.principalItems(principals)
	// Reading an empty list as "all" would grant access on a guess.
	if len(operations.Content) == 0 {
		p.errorf(operations, "this row has no permissions; write all to mean every one")
	}
	if len(names.Content) == 0 {
		p.errorf(names, "this row has no principals; write User:* to mean everyone")
	}
	if len(operations.Content) == 0 || len(names.Content) == 0 {
		return ACLEntry{}
	}
	entry := csvNewEntry(row.cells[0].at)
	entry.setText("resource-type", string(kind.on))
	entry.setText("disabled", strconv.FormatBool(kind.disabled))
	entry.set("mask", mask)
	entry.set("operations", operations)
	entry.set("principals", names)
	acl, _ := p.acl(entry.Node, document{})
	return acl
}
