package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"kastellan/kafka"
	"kastellan/kafka/spec"
)

const csvRows = `TOPIC,carts,producer,3,2,User:shop,,2000000
RTOPIC,baskets
ACL,carts,consumer;Write,User:a;User:b,readers
RACL,carts,Write,User:temp
ACL_GROUP,reports,Read;Describe,User:a,totals
RACL_GROUP,old,consumer,User:temp,carts
ACL_TID,tx,Write,User:shop
RACL_TID,*,All,User:temp
`

const csvRowsAsYAML = `topics:
  - {name: carts, partitions: 3, replication.factor: 2, others: {max.message.bytes: 2000000}}
  - {name: baskets, disabled: true}
acls:
  - {resource-type: topic, mask: carts, principals: [User:shop], operations: [producer]}
  - {resource-type: topic, mask: carts, principals: [User:a, User:b], operations: [consumer, write]}
  - {resource-type: group, mask: readers, principals: [User:a, User:b], operations: [read]}
  - {resource-type: topic, mask: carts, principals: [User:temp], operations: [write], disabled: true}
  - {resource-type: group, mask: reports, principals: [User:a], operations: [read, describe]}
  - {resource-type: topic, mask: totals, principals: [User:a], operations: [read, describe]}
  - {resource-type: group, mask: old, principals: [User:temp], operations: [read], disabled: true}
  - {resource-type: topic, mask: carts, principals: [User:temp], operations: [read, describe], disabled: true}
  - {resource-type: transactional-id, mask: tx, principals: [User:shop], operations: [write]}
  - {resource-type: transactional-id, mask: "*", principals: [User:temp], operations: [all], disabled: true}
`

func csvDifference(want, got *spec.Spec) string {
	return cmp.Diff(want.Topics, got.Topics, ignorePlaces) + cmp.Diff(want.ACLs, got.ACLs, ignorePlaces)
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(csvRows) }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaced(",", "\t", "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	semicolons := replaced("consumer;Write", `"consumer;Write"`, "User:a;User:b", `"User:a;User:b"`, "Read;Describe", `"Read;Describe"`, ",", ";", "\n", ";;;\r\n")
	const header = "Kind,Name,Permissions\n"
	for name, file := range map[string]string{
		"clean":              csvRows,
		"spreadsheet":        "\ufeffKind;Name;Permissions;;\r\n;;;;\r\n" + semicolons,
		"sep line":           "sep=;\r\n" + semicolons,
		"sep line with pipe": "\"sep=|\"\n" + replaced(",", "|"),
		"UTF-16 with tabs":   wide,
		"CR":                 replaced("\n", "\r"),
		"no last line end":   strings.TrimSpace(csvRows),
		"spaces":             replaced(",", " ,\t", ";", " ; ", "\n", "\u00a0\n  "),
		"lower case":         replaced("RTOPIC", "rtopic", "ACL_TID", "Acl_Tid"),
		"titles":             "Topics\nACL export, spring 2024\nExported:,2024-03-01\n\nТип,Имя,Права\n" + csvRows,
		"the format's line":  "TOPIC,name,permissions[;...],partitions\n" + csvRows,
		"joined files":       header + replaced("RACL,", header+"RACL,"),
		"comments":           "# it's 5\" wide\n\"# one, two\",,\n#RTOPIC,carts\n" + replaced("baskets", `baskets,,# a "b, c`),
		"Windows-1251":       "# \xd2\xee\xef\xe8\xea\xe8\n" + csvRows,
		"list over lines":    replaced("User:a;User:b", "\"User:a;\nUser:b;\""),
		"commas in a number": replaced("2000000", `"2,000,000.00"`),
		"spaces in a number": replaced("2000000", "2\u00a0000\u00a0000", ",3,", ",3.0,"),
	} {
		t.Run(name, func(t *testing.T) {
			got, findings := spec.CheckCSV([]byte(file), spec.CSVOptions{})
			if findings.HasError() || got.Tally != (spec.Tally{Entries: 8}) {
				t.Fatalf("got %+v with %v", got.Tally, findings)
			}
			if diff := csvDifference(mustParse(t, csvRowsAsYAML), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCSVPrincipals(t *testing.T) {
	for cell, want := range map[string]string{
		`"User:CN=a,OU=b c"`:       `User:CN=a,OU=b c`,
		`User:CN=a\,OU=b`:          `User:CN=a,OU=b`,
		`"User:CN=Doe\, Jo,O=x"`:   `User:CN=Doe\, Jo,O=x`,
		`User:CORP\tom`:            `User:CORP\tom`,
		`User:CORP\\tom`:           `User:CORP\tom`,
		`"User:O=""a, b"""`:        `User:O="a, b"`,
		`"User:O=\"a, b\""`:        `User:O="a, b"`,
		`"User:1.2.3=#1601,CN=ab"`: `User:1.2.3=#1601,CN=ab`,
	} {
		got, findings := spec.ParseCSV([]byte("ACL,t,Read,"+cell), spec.CSVOptions{})
		if len(findings) > 0 || !cmp.Equal(got.ACLs[0].Principals, []string{want}) {
			t.Errorf("%s gives %+v with %v", cell, got.ACLs, findings)
		}
	}
}

func TestCSVRowsThatAreRefused(t *testing.T) {
	for row, want := range map[string]string{
		"RTOPC,a":                    `1 did you mean "RTOPIC"`,
		"RTOPC,name":                 `1 did you mean "RTOPIC"`,
		"RТОРIС,a":                   "1 unknown row kind",
		"#REF!,a,Read,User:a":        "1 formula that failed",
		"ACL_GROUP,#N/A,Read,User:a": "11 formula that failed",
		"DELETE,a":                   "1 unknown row kind",
		"RTOPIC a":                   "1 unknown row kind",
		"GRANT,topic,Read,User:a":    "1 unknown row kind",
		",RTOPIC,a":                  "1 first cell is empty",
		`"RTOPIC,a"`:                 "1 one pair of quotes",
		"'RTOPIC','a'":               "1 other quotes",
		"RTOPIC":                     "7 no name",
		"RTOPIC,a,b":                 "10 one too many",
		"RTOPIC,a" + strings.Repeat(",", 99) + "b": "108 one too many",
		"RTOPIC,a;b":                        "8 takes one name",
		"TOPIC,a b,all,1,1,User:a":          "7 not a legal topic name",
		"TOPIC,a,all,,1,User:a":             "13 no partitions",
		"TOPIC,a,all,0,1,User:a":            "13 must be positive",
		"TOPIC,a,,1,1,User:a":               "9 no permissions",
		"TOPIC,a,all,1,1":                   "16 no principals",
		"TOPIC,a,all,1,1,User:a,5000":       "24 seventh cell",
		"TOPIC,a,all,1,1,User:a,,2,000,000": "25 spread over several cells",
		"TOPIC,a,all,1,1,User:a,,2.00E+06":  "25 may have rounded",
		"TOPIC,a,all,1,1,User:a,,2.000":     "25 thousands or decimals",
		"TOPIC,a,all,1,1,User:CN=a,O=b,5":   "27 rest of the principal",
		"TOPIC;a;all;1;1;User:a;User:b;5":   "24 put quotes around the list",
		"ACL;a;Read;Write;User:a":           "12 put quotes around the list",
		"ACL;a;Read;User:a;Role:b":          "19 put quotes around the list",
		"ACL,a,Read,User:a,User:b":          "19 another principal",
		"ACL,a,Read,User:CN=a,OU=b":         "22 rest of the principal",
		`ACL,a,Read,"User:a,User:b"`:        "13 would be one principal",
		`ACL,a,Read,"User:a";"User:b"`:      "12 after its closing quote",
		`ACL,a,Read,User:"a"`:               "12 in the middle",
		`ACL,a,Read,User:a\;User:b`:         "12 ends with the escape",
		`RACL,a,Read,"User:a "`:             "13 spaces inside the quotes",
		"ACL,a,Read,User:a # for now":       "12 may start a comment",
		"ACL,a,Read,User:a,# for now":       "19 may start a comment",
		"ACL,a,Read,User:a,g1;g2":           "19 takes one name",
		"ACL,a,Read,User:a,g\xe9":           "19 save the file as UTF-8",
		"ACL,a,Read; Wrte,User:a":           `13 did you mean "write"`,
		"ACL,a,Read,User:a;b":               "19 has no type",
		"ACL_GROUP,1.23E+11,Read,User:a":    "11 has rounded",
		"ACL_GROUP,g,Write,User:a,t":        "13 not an operation on a group",
		"ACL_TID,x,Write,User:a,t":          "24 one too many",
	} {
		t.Run(row, func(t *testing.T) {
			got, findings := spec.ParseCSV([]byte(row), spec.CSVOptions{})
			wantFindings(t, findings.Of(kafka.Error), "error 1:"+want)
			if len(got.Topics)+len(got.ACLs) > 0 || got.Tally.Entries != 1 || got.Tally.Invalid != 1 || got.Tally.Unusable {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestCSVRemarksInCellsGetAWarning(t *testing.T) {
	_, findings := spec.ParseCSV([]byte("Shop topics\nTOPIC,a,all,1,1,User:a,old,500\nACL,a,Read,User:b,for the audit"), spec.CSVOptions{})
	wantFindings(t, findings, "note 1:1 title", "warning 2:24 never read", "warning 3:19 a group's name")
}

func TestCSVColumnOfRemarksGrantsNothing(t *testing.T) {
	got, findings := spec.ParseCSV([]byte("Kind,Name,Permissions,Principals,Owner\nACL,a,Read,User:b,billing"), spec.CSVOptions{})
	if wantFindings(t, findings, `error 2:19 the header calls it "Owner"`); len(got.ACLs) > 0 {
		t.Errorf("got %+v", got.ACLs)
	}
}

func TestCSVKeepsTheValidRows(t *testing.T) {
	got, findings := spec.ParseCSV([]byte("TOPIC,a,all,1,1,nobody\nRACL,a,,User:a\nRTOPIC;b\n  RTOPIC,c\nACL,c,producer;DescribeConfigs,User:a,g\n"), spec.CSVOptions{})
	wantFindings(t, findings, "error 1:17 no type", "error 2:8 no permissions", `error 3:1 separated by ";"`, "warning 5:39 valid on a group")
	if got.Tally != (spec.Tally{Entries: 5, Invalid: 3, InvalidACLs: 1}) || len(got.ACLs) != 1 {
		t.Errorf("got %+v", got)
	}
	if diff := cmp.Diff([]spec.Topic{{Name: "c", Disabled: true, Position: kafka.Position{Line: 4, Column: 3}}}, got.Topics); diff != "" {
		t.Error(diff)
	}
}

func TestCSVFilesThatCannotBeUsed(t *testing.T) {
	many := func(format string) string {
		var list strings.Builder
		for i := range 400_001 {
			fmt.Fprintf(&list, format, i)
		}
		return list.String()
	}
	for _, c := range []struct {
		file    string
		options spec.CSVOptions
		want    string
	}{
		{file: "", want: "1:1 no rows"},
		{file: "Kind,Name\n# nothing yet\n", want: "1:1 no rows"},
		{file: "Kind,Name,Permissions,Replicas,Partitions\nTOPIC,a,all,3,1,User:a", want: "1:23 read by position"},
		{file: "PK\x03\x04\x14\x00", want: "1:1 workbook"},
		{file: "RTOPIC,a\x00", want: "1:9 control character"},
		{file: "# Shop\ntopics:\n  - name: a\n", want: "1:1 looks like YAML"},
		{file: "<<<<<<< HEAD\nRTOPIC,a\n", want: "1:1 merge conflict"},
		{file: "RTOPIC,\"a\nRTOPIC,b\"\n", want: "1:8 never closed"},
		{file: "\"Title\nRTOPIC,a\nRTOPIC,b\"\nRTOPIC,c", want: "1:1 never closed"},
		{file: `ACL,a,Read,"User:a\"`, want: `1:12 \" doesn't close it`},
		{file: "ACL,a,Read;Write;Alter;Create;Delete," + many("User:%d;"), want: "1:1 limit of 2,000,000"},
		{file: "sep=;\nRTOPIC;a", options: spec.CSVOptions{Delimiter: ','}, want: "1:1 but it is set to"},
		{file: "RTOPIC,a", options: spec.CSVOptions{Enclosure: ','}, want: "1:1 are both"},
	} {
		t.Run(c.want, func(t *testing.T) {
			got, findings := spec.ParseCSV([]byte(c.file), c.options)
			wantFindings(t, findings, "error "+c.want)
			if !got.Tally.Unusable {
				t.Errorf("got %+v", got.Tally)
			}
		})
	}
}

func TestCSVCharacter(t *testing.T) {
	for text, want := range map[string]rune{";": ';', `\t`: '\t', "\t": '\t', "Tab": '\t', `\`: '\\', "¦": '¦', "": 0, ";;": 0, "t": 0, "\n": 0, "\xff": 0} {
		if got, err := spec.CSVCharacter(text); (err != nil) != (want == 0) || err == nil && got != want {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestCSVToYAML(t *testing.T) {
	text, findings := spec.CSVToYAML([]byte(`Kind,Name
# Carts
TOPIC,null,consumer,3,,User:shop,,5000
RACL_GROUP,*,Read,"User:CN=a,O=b;User:c",,#left in May
RTOPIC,1.10
# The end
`), spec.CSVOptions{})
	wantFindings(t, findings)
	if diff := cmp.Diff(`topics:
  # Carts
  - name: "null"
    partitions: 3
    others:
      max.message.bytes: 5000
  - name: "1.10"
    disabled: true

acls:
  - resource-type: topic
    mask: "null"
    principals: [User:shop]
    operations: [read, describe]
  # left in May
  - resource-type: group
    mask: "*"
    principals: ["User:CN=a,O=b", User:c]
    operations: [read]
    disabled: true

# The end
`, text); diff != "" {
		t.Error(diff)
	}
}

func TestCSVRowsThatContradictAreNotConverted(t *testing.T) {
	for file, want := range map[string]string{
		"RTOPIC,a\nTOPIC,a,all,1,1,User:a":                   "recreate: true",
		"TOPIC,a,all,1,1,User:a\nRTOPIC,a":                   "recreate: true",
		"TOPIC,a,read,1,1,User:a\nTOPIC,a,write,1,1,User:b":  "write an ACL row",
		"TOPIC,a.b,all,1,1,User:a\nTOPIC,a_b,all,1,1,User:a": "collides",
		"ACL,a,Read,User:a,g\nRACL_GROUP,g,Read,User:a":      "both declared and disabled",
	} {
		text, findings := spec.CSVToYAML([]byte(file), spec.CSVOptions{})
		if wantFindings(t, findings, "error 2:1 "+want); text != "" {
			t.Errorf("%q became %q", file, text)
		}
	}
}
