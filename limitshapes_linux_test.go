package main

import (
	"fmt"
	"strings"

	"kastellan/kafka/spec"
)

// shape is a text, with the words that refuse it.
type shape struct {
	name, refusal string
	text          func() string
}

const (
	pastBytes   = "limit of 64 MiB"
	pastDepth   = "more than 64 deep"
	pastObjects = "limit of 2,000,000"
	pastValues  = "16,000,000"
	pastLines   = "8,000,000 lines"
)

func counting(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// filled repeats a piece up to the limit of bytes.
func filled(start, piece, end string) string {
	return start + strings.Repeat(piece, (spec.MaxBytes-len(start)-len(end))/len(piece)) + end
}

// utf16 is for a text in ASCII.
func utf16(text string) string {
	wide := make([]byte, 2+2*len(text))
	wide[0], wide[1] = 0xff, 0xfe
	for i := range len(text) {
		wide[2+2*i] = text[i]
	}
	return string(wide)
}

// product has 2,000 bindings for each topic.
func product(topics int) string {
	return "acls:\n- {resource-type: topic, mask: first, operations: &o [read, write, describe, create], principals: &p [" + counting("User:u%d, ", 500) + "]}\n" +
		counting("- {resource-type: topic, mask: t%d, operations: *o, principals: *p}\n", topics-1)
}

func manyTopics(count int) string {
	return "topics:\n" + counting("- name: t%d\n  partitions: 1\n", count)
}

// tinyKeys is no spec, but YAML with two values for every two bytes.
func tinyKeys(count int) string { return "topics: {" + strings.Repeat("a,", count) + "}" }

// nested is that deep with its root, and valid.
func nested(depth int) string {
	return "topics: [" + strings.Repeat("{<<: ", depth-3) + "{name: a}" + strings.Repeat("}", depth-3) + "]"
}

// plainShapes pass each limit by the least.
var plainShapes = []shape{
	{"bytes", pastBytes, func() string { return filled("topics: []\n", "#", "") + "#" }},
	{"depth", pastDepth, func() string { return nested(65) }},
	{"product", pastObjects, func() string { return "topics: [{name: a}]\n" + product(1000) }},
}

// slowCrafted is how many of craftedShapes a quick run leaves out.
const slowCrafted = 5

var craftedShapes = []shape{
	{"a wrong file", pastBytes, func() string { return strings.Repeat("a line of a log\n", 20<<20) }},
	{"depth at the end", pastDepth, func() string { return manyTopics(1_900_000) + "---\n" + nested(100) }},
	{"tiny blocks", pastValues, func() string { return filled("", "- - - - - - - - a\n", "") }},
	{"tiny documents", pastValues, func() string { return filled("", "--- [[[]]]\n", "") }},
	{"merged lists", pastValues, func() string {
		return "topics: [{name: &l [" + strings.Repeat("{},", 100_000) + "], " + strings.Repeat("<<: *l, ", 100_000) + "}]"
	}},
	{"topics", pastObjects, func() string { return manyTopics(spec.MaxObjects + 1) }},
	{"open brackets", pastDepth, func() string { return filled("topics: ", "[", "") }},
	{"dashes", pastDepth, func() string { return filled("", "- ", "a") }},
	{"indents", pastDepth, func() string {
		var text strings.Builder
		for depth := range 11_000 {
			text.WriteString(strings.Repeat(" ", depth) + "a:\n")
		}
		return text.String()
	}},
	{"tiny items", "8,000,000 list items", func() string { return filled("topics: [", "a,", "]") }},
	{"tiny keys", pastValues, func() string { return filled(`topics: {"#",`, "a,", "}") }},
	{"tiny lists", pastValues, func() string { return filled("topics: [", "[[[[[[[[]]]]]]]],", "]") }},
	{"empty lines", pastLines, func() string { return filled("topics: []", "\n", "") }},
	{"one scalar", "32767 bytes", func() string { return filled("topics:\n- name: ", "a", "") }},
	{"tags", pastValues, func() string {
		return "%TAG !t! " + strings.Repeat("t", 100_000) + "\n---\n" + strings.Repeat("- !t!a a\n", 100_000)
	}},
	{"aliased lists", pastObjects, func() string {
		return "topics: &t [&a {name: a}" + strings.Repeat(", *a", 10_000) + "]" + strings.Repeat("\n---\ntopics: *t", 10_000)
	}},
	{"doubling merges", pastValues, func() string {
		text := "topics:\n- &a0 {name: a}\n"
		for i := range 60 {
			text += fmt.Sprintf("- &a%d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
		}
		return text
	}},
	{"aliased commas", pastValues, func() string {
		return "topics: [{name: a, others: {leader.replication.throttled.replicas: [&c '" + strings.Repeat("a,", 16_000) + "'" + strings.Repeat(", *c", 30_000) + "]}}]"
	}},
	{"long product", pastValues, func() string {
		return "acls: [{resource-type: group, operations: [read], mask: " + strings.Repeat("g", 32_000) + ", principals: [" + counting("User:u%d, ", 1000) + "], hosts: [" + counting("'0:0:0:0:0:0:0:%x', ", 1000) + "]}]"
	}},
}

var csvShapes = []shape{
	{"bytes", pastBytes, func() string { return filled("TOPIC,a\n", "#", "") + "#" }},
	{"rows", pastObjects, func() string { return counting("RTOPIC,t%d\n", spec.MaxObjects+1) }},
	{"comments", pastLines, func() string { return filled("TOPIC,a\n", "#\n", "") }},
	{"product", pastObjects, func() string {
		return "ACL,a,read;write;create;delete;alter;describe;describeconfigs;alterconfigs," + counting("User:u%d;", 250_001)
	}},
}

// insideShapes are as large as the limits allow, or a share of that.
func insideShapes(share int) []shape {
	return []shape{
		{name: "comments", text: func() string {
			return "topics: []\n" + strings.Repeat("# "+strings.Repeat("x", 61)+"\n", spec.MaxBytes/share/64-1) + strings.Repeat("#", 53)
		}},
		{name: "depth", text: func() string { return nested(64) }},
		{name: "product", text: func() string { return product(1000 / share) }},
		{name: "topics", text: func() string { return manyTopics(spec.MaxObjects / share) }},
	}
}
