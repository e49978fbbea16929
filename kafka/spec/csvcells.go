package spec

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka/usertext"
)

var (
	csvExponent = regexp.MustCompile(`^\d+([.,]\d*)?[eE][-+]?\d+$`)
	// csvRoundedName is narrower, since 1e5 is a fair name.
	csvRoundedName = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)
	// One comma or point before three digits is left out: it is a decimal mark in half of the world.
	csvGrouped         = regexp.MustCompile(`^[1-9]\d{0,2}(([ \x{a0}\x{202f}\x{2009}'’]\d{3})+|(,\d{3}){2,}|(\.\d{3}){2,})$`)
	csvOneMark         = regexp.MustCompile(`^\d{1,3}[.,]\d{3}$`)
	csvZeroDecimals    = regexp.MustCompile(`[.,]00?$`)
	csvSecondPrincipal = regexp.MustCompile(`(?i)[\s,|]User:`)
)

// number sets a key from a cell that isn't empty. It undoes a spreadsheet's formats where they lose nothing.
func (p *csvParser) number(entry csvEntry, key string, cell csvCell) {
	text := csvZeroDecimals.ReplaceAllString(cell.text, "")
	switch {
	case cell.empty():
	case csvExponent.MatchString(cell.text):
		p.errorf(cell.node(), "%s is %s, which a spreadsheet may have rounded; write all of its digits", key, usertext.Quote(cell.text))
	case csvOneMark.MatchString(text):
		p.errorf(cell.node(), "%s is %s, which may have thousands or decimals; write it with digits only", key, usertext.Quote(cell.text))
	case csvGrouped.MatchString(text):
		digits := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
		entry.set(key, csvNode(strings.Join(digits, ""), cell.at))
	case csvDigits.MatchString(text):
		entry.set(key, csvNode(text, cell.at))
	default:
		entry.set(key, cell.node())
	}
}

// name reads the name of one resource. Kafka takes any text for a group, so nothing later would notice these.
func (p *csvParser) name(cell csvCell) *yaml.Node {
	quoted := usertext.Quote(cell.text)
	switch {
	case cell.empty():
		p.errorf(cell.node(), "this row has no name in its second cell")
	case strings.ContainsAny(cell.text, ";\n\t"):
		p.errorf(cell.node(), "%s looks like a list, but this cell takes one name; write a row for each", quoted)
	case cell.padded:
		p.padded(cell)
	case csvRoundedName.MatchString(cell.text):
		p.errorf(cell.node(), "%s is a number that a spreadsheet has rounded; format the column as text, and type the name again", quoted)
	case strings.HasPrefix(cell.text, "'") || strings.HasPrefix(cell.text, `"`):
		p.errorf(cell.node(), "%s starts with a quote that would be part of the name; the file's enclosure is one %c on each side", quoted, p.options.Enclosure)
	default:
		return cell.node()
	}
	return csvStandIn(cell)
}

// csvStandIn takes the place of a name that has been checked, so that its mistake isn't reported twice.
func csvStandIn(cell csvCell) *yaml.Node {
	return csvNode("x", cell.at)
}

func (p *csvParser) padded(cell csvCell) {
	p.errorf(cell.node(), "there are spaces inside the quotes around %s, which may or may not be part of the name; remove them", usertext.Quote(cell.text))
}

// items reads a list, without the empty items that a stray ";" leaves.
func (p *csvParser) items(cell csvCell) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Line: cell.at.Line, Column: cell.at.Column}
	if strings.Count(cell.text, ";") >= MaxObjects {
		p.stop(list, "this list passes the limit of %s items", usertext.Number(MaxObjects))
		return list
	}
	place := csvScanner{rest: cell.text, at: cell.at}
	if cell.quoted {
		place.at.Column++
	}
	for item := range strings.SplitSeq(cell.text, ";") {
		trimmed := strings.TrimLeftFunc(item, unicode.IsSpace)
		if place.take(len(item) - len(trimmed)); trimmed != "" {
			list.Content = append(list.Content, csvNode(strings.TrimSpace(trimmed), place.at))
		}
		place.take(min(len(trimmed)+1, len(place.rest)))
	}
	return list
}

func (p *csvParser) principalItems(cell csvCell) *yaml.Node {
	list := p.items(cell)
	if cell.padded && !cell.empty() {
		p.padded(cell)
	}
	for _, item := range list.Content {
		last, _ := utf8.DecodeLastRuneInString(item.Value)
		switch quoted := usertext.Quote(item.Value); {
		case csvSecondPrincipal.MatchString(item.Value) || strings.ContainsAny(item.Value, "\n\t"):
			p.errorf(item, `%s would be one principal; separate several with ";"`, quoted)
		case last == p.options.Escape && last != p.options.Enclosure:
			p.errorf(item, `principal %s ends with the escape character; if it has a ";" or does end so, declare it in YAML`, quoted)
		case last == ',':
			p.errorf(item, "principal %s ends with a comma; remove it, or add the rest of the name", quoted)
		}
	}
	return list
}
