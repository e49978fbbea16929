package spec

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// maxItems bounds the items of all lists together. YAML takes about 170 bytes of memory for each.
const maxItems = 4 * MaxObjects

// maxLines bounds what is kept for each line, by comparing, merging and showing a text.
const maxLines = 4 * MaxObjects

// ReadFile reads a spec's file, unless it is too large to be within MaxBytes once it is decoded.
func ReadFile(file io.Reader) ([]byte, error) {
	in := bufio.NewReader(file)
	// Line ends can be twice as long in the file, and UTF-32 has four bytes for a letter.
	most := 2 * MaxBytes
	if start, _ := in.Peek(4); usertext.IsWide(start) {
		most = 4 * MaxBytes
	}
	content, err := io.ReadAll(io.LimitReader(in, int64(most)+1))
	if len(content) > most {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	return content, err
}

// CheckLength refuses a decoded text of too many bytes or lines, without parsing it.
func CheckLength(text string) kafka.Findings {
	var findings kafka.Findings
	if len(text) > MaxBytes {
		findings.Add(kafka.Error, usertext.PositionOf(text, MaxBytes), "the spec passes the limit of %d MiB here; split it into several specs", MaxBytes>>20)
	} else if strings.Count(strings.TrimSuffix(text, "\n"), "\n") >= maxLines {
		findings.Add(kafka.Error, kafka.Position{Line: maxLines + 1, Column: 1}, "the spec passes the limit of %s lines here; split it into several specs", usertext.Number(maxLines))
	}
	return findings
}

// checkSize refuses, from a quick look at the text, a spec that would take long to parse only
// to pass a limit. What aliases and expansion add is counted during the parse.
func checkSize(text string) kafka.Findings {
	findings := CheckLength(text)
	if findings != nil || len(text) < maxItems {
		return findings
	}
	entries, items, at := 0, 0, kafka.Position{Column: 1}
	for line := range strings.Lines(text) {
		at.Line++
		line, _, _ = strings.Cut(line, "#")
		for _, key := range []string{"name:", `name":`, "mask:", `mask":`, "user: ", `user":`} {
			entries += strings.Count(line, key)
		}
		if items += strings.Count(line, ","); strings.HasPrefix(strings.TrimLeft(line, " "), "-") {
			items++
		}
		if entries > MaxObjects {
			findings.Add(kafka.Error, at, "on this line the spec passes the limit of %s topics, ACL bindings and quotas", usertext.Number(MaxObjects))
			break
		}
		if items > maxItems {
			findings.Add(kafka.Error, at, "on this line the spec passes the limit of %s list items", usertext.Number(maxItems))
			break
		}
	}
	return findings
}

// countEntries stops a parse whose lists have too many entries, before any is read. Documents can share a list by an alias.
func (p *parser) countEntries(roots []*yaml.Node) {
	entries := 0
	for _, root := range roots {
		for i := 0; root.Kind == yaml.MappingNode && i+1 < len(root.Content); i += 2 {
			list := usertext.Resolve(root.Content[i+1])
			if list.Kind != yaml.SequenceNode || !slices.Contains(listNames[:], documentKeys.spell(root.Content[i].Value)) {
				continue
			}
			if entries += len(list.Content); entries > MaxObjects {
				p.stopAtObjects(list.Content[len(list.Content)-(entries-MaxObjects)])
				return
			}
		}
	}
}

// countRows does the same for a CSV file, in which a row that starts with its kind is at least one object.
func (p *csvParser) countRows(text string) {
	if strings.Count(text, "\n") < MaxObjects {
		return
	}
	rows, at := 0, kafka.Position{Column: 1}
	for line := range strings.Lines(text) {
		at.Line++
		if kind := strings.TrimLeft(line, "\"' \tRr"); hasPrefixFold(kind, "topic") || hasPrefixFold(kind, "acl") {
			if rows++; rows > MaxObjects {
				p.stopAtObjects(csvNode("", at))
				return
			}
		}
	}
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
