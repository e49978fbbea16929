package spec_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

// csvRandomRows makes rows, and the spec that they stand for.
func csvRandomRows(dice *rand.Rand) (rows [][]string, want *spec.Spec) {
	pick := func(from ...string) string { return from[dice.IntN(len(from))] }
	want = &spec.Spec{}
	for i := range 1 + dice.IntN(8) {
		name := fmt.Sprint(pick("a", "1.", "no-", "TOPIC"), i)
		acl := spec.ACLEntry{
			Resource: kafka.Resource{Type: kafka.ResourceTopic, Pattern: kafka.Literal, Name: name}, Hosts: []string{"*"}, Permission: kafka.Allow,
			Principals: []string{"User:" + pick("a", "CN=a,OU=b c", `CORP\tom`, `a\\b`, `O="x"`, "O'Neil|^x", "Иван"), "User:z"}[:1+dice.IntN(2)],
			Operations: []kafka.Operation{kafka.OpDescribe, kafka.OpAll}[:1+dice.IntN(2)],
		}
		operations, principals := []string{"Describe", "describe;ALL"}[len(acl.Operations)-1], strings.Join(acl.Principals, ";")
		kind := pick("TOPIC", "RTOPIC", "ACL", "RACL", "ACL_GROUP", "RACL_GROUP", "ACL_TID", "RACL_TID")
		acl.Disabled = kind[0] == 'R'
		switch kind {
		case "RTOPIC":
			rows, want.Topics = append(rows, []string{kind, name}), append(want.Topics, spec.Topic{Name: name, Disabled: true})
			continue
		case "TOPIC":
			rows = append(rows, []string{kind, name, operations, "4", "2", principals, "", "900"})
			want.Topics = append(want.Topics, spec.Topic{Name: name, Partitions: 4, ReplicationFactor: 2, Configs: map[string]string{"max.message.bytes": "900"}})
		default:
			rows = append(rows, []string{kind, name, operations, principals})
		}
		if strings.HasSuffix(kind, "GROUP") {
			acl.Resource.Type = kafka.ResourceGroup
		} else if strings.HasSuffix(kind, "TID") {
			acl.Resource.Type = kafka.ResourceTransactionalID
		}
		want.ACLs = append(want.ACLs, acl)
	}
	return rows, want
}

// csvWritten writes each cell in one of the ways that the dialect has.
func csvWritten(dice *rand.Rand, rows [][]string, dialect spec.CSVOptions) string {
	delimiter, quote, escape := string(dialect.Delimiter), string(dialect.Enclosure), string(dialect.Escape)
	end := []string{"\n", "\r\n", "\r", delimiter + delimiter + "\n", "\n\n# and\n"}[dice.IntN(5)]
	var file strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Repeat(" ", dice.IntN(2)) + []string{
				strings.NewReplacer(escape, escape+escape, quote, escape+quote, delimiter, escape+delimiter).Replace(cell),
				quote + strings.NewReplacer(escape, escape+escape, quote, escape+quote).Replace(cell) + quote,
				quote + strings.NewReplacer(escape, escape+escape, quote, quote+quote).Replace(cell) + quote,
			}[dice.IntN(3)]
		}
		file.WriteString(strings.Join(cells, delimiter) + end)
	}
	return file.String()
}

func TestCSVReadsTheSameInEveryDialect(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rows, want := csvRandomRows(dice)
		for _, dialect := range []spec.CSVOptions{
			{Delimiter: ',', Enclosure: '"', Escape: '\\'}, {Delimiter: ';', Enclosure: '"', Escape: '\\'},
			{Delimiter: '\t', Enclosure: '"', Escape: '\\'}, {Delimiter: '|', Enclosure: '\'', Escape: '^'},
		} {
			file := csvWritten(dice, rows, dialect)
			if dialect.Enclosure == '"' {
				dialect = spec.CSVOptions{}
			}
			got, findings := spec.ParseCSV([]byte(file), dialect)
			text, _ := spec.CSVToYAML([]byte(file), dialect)
			converted, _ := spec.Parse([]byte(text))
			if diff := csvDifference(want, got) + csvDifference(want, converted); diff != "" || len(findings) > 0 {
				t.Fatalf("%q gives %v\n%s", file, findings, diff)
			}
		}
	}
}

func FuzzParseCSV(f *testing.F) {
	f.Add([]byte(csvRows), rune(0), rune(0), rune(0))
	f.Add([]byte("sep=;\nTitle\n\"# a\nb\";c\nACL;\"a\";\"Read;All\";\"User:\\\"\"\"\";g;# d"), rune(0), rune(0), rune(0))
	f.Add([]byte("ACL_GROUP|'g'|Read|User:a^|b"), '|', '\'', '^')
	f.Fuzz(func(t *testing.T, file []byte, delimiter, enclosure, escape rune) {
		options := spec.CSVOptions{Delimiter: delimiter, Enclosure: enclosure, Escape: escape}
		parsed, findings := spec.ParseCSV(file, options)
		for _, finding := range findings {
			if finding.Line < 1 || finding.Column < 1 {
				t.Errorf("%v has no place", finding)
			}
		}
		valid := map[int]bool{}
		for _, topic := range parsed.Topics {
			valid[topic.Line] = true
		}
		for _, acl := range parsed.ACLs {
			valid[acl.Line] = true
		}
		if tally := parsed.Tally; len(valid) != tally.Entries-tally.Invalid || findings.HasError() != (tally.Unusable || tally.Invalid > 0) {
			t.Errorf("%d rows were kept, and the tally is %+v with %v", len(valid), tally, findings)
		}
		if text, after := spec.CSVToYAML(file, options); (text == "") != (findings.HasError() || len(parsed.Conflicts()) > 0) {
			t.Errorf("the YAML is %q with %v", text, after)
		}
	})
}
