package pipeline

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/plan"
	"kastellan/kafka/usertext"
)

// reportWith has the text in every place that a user's can reach.
func reportWith(text string, objects int) *report {
	r := newReport("apply")
	r.File, r.Spec, r.Cluster, r.Digest, r.StepsDigest, r.Confirm = text, text, text, text, text, []string{text}
	r.Diff = &api.Diff{Counts: plan.Counts{plan.Changed: objects}}
	for range objects {
		r.Diff.Objects = append(r.Diff.Objects, api.ObjectDiff{Kind: plan.KindTopic, Name: text, Verdict: plan.Changed, Rows: []api.FieldDiff{
			{Name: text, Verdict: plan.Unchanged, Before: &plan.Value{Text: text}, After: &plan.Value{Text: text}},
			{Name: "schema", Verdict: plan.Changed, Diff: udiff.Unified("a", "b", text+"\n", text+"\nmore\n")},
		}})
		r.Diff.Access = append(r.Diff.Access, api.AccessDiff{Principal: text, Rows: []api.RuleDiff{{
			Resource: kafka.Resource{Name: text}, Host: text, Operations: []api.OperationDiff{{Operation: kafka.OpRead, Verdict: plan.Added, After: true}},
		}}})
		r.Steps = append(r.Steps, api.Step{Name: text, Detail: text, Outcome: apply.Done})
		r.Findings.Add(kafka.Warning, kafka.Position{Line: 1, Column: 1}, "%s", text)
		r.Findings.Add(kafka.Note, kafka.Position{}, "%s", text).Ground = kafka.Consequence
	}
	r.conclude(errors.New(text))
	return r
}

var code = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)

// outsideCode is what a Markdown parser makes of a comment, with its code left out.
func outsideCode(t *testing.T, markdown string) string {
	t.Helper()
	var page strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	return code.ReplaceAllString(page.String(), "<code/>")
}

func FuzzUsersTextStaysText(f *testing.F) {
	for _, text := range []string{
		"@everyone #12 <img src=x> [a](b) | *b*", "`", "a``b`", "\n```\n@team\n", "~~~", strings.Repeat("`", 300), `\`, "\x1b[2J\u009b\u202e\r\x00\xff", " ", "::error::a", "##[group]",
		strings.Repeat("日本語 e\u0301", 40), "\n@@ -1 +1 @@\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || len(text) > 500 {
			return
		}
		r := reportWith(text, 1)
		markdown := r.markdown()
		if got, want := outsideCode(t, markdown), outsideCode(t, reportWith("plain", 1).markdown()); got != want && !strings.Contains(markdown, "Cut to fit") {
			t.Errorf("the text leaves its code:\n%s", cmp.Diff(want, got))
		}
		for line := range strings.SplitSeq(markdown+r.text(screen{width: leastWidth})+r.json(), "\n") {
			if strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsPrint(r) }) || strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
				t.Errorf("it prints %q", line)
			}
		}
		var read report
		if err := json.Unmarshal([]byte(r.json()), &read); err != nil || read.Spec != string([]rune(text)) {
			t.Errorf("JSON gives back %q: %v", read.Spec, err)
		}
		if lines := wrap(printable(text), 9); strings.Join(lines, "") != printable(text) {
			t.Errorf("wrapping loses something: %q", lines)
		}
	})
}

func TestALargeCommentIsCutAndKeepsTheWorst(t *testing.T) {
	for _, size := range []struct{ name, objects int }{{5, 3000}, {300, 100}, {40_000, 9}} {
		r := reportWith(strings.Repeat("é", size.name), size.objects)
		r.Diff.Access = append(r.Diff.Access, api.AccessDiff{Principal: "User:loser", Rows: []api.RuleDiff{{
			Operations: []api.OperationDiff{{Operation: kafka.OpRead, Verdict: plan.Removed, Before: true}},
		}}})
		r.Steps = append(r.Steps, api.Step{Name: "broken", Outcome: apply.Failed})
		r.Findings.Add(kafka.Error, kafka.Position{}, "the blocker")
		markdown := r.markdown()
		if len(markdown) > mostMarkdown || len(markdown) < mostMarkdown/2 {
			t.Errorf("%v: the comment has %d bytes", size, len(markdown))
		}
		for _, want := range []string{"- access of User:loser", "broken", "the blocker"} {
			if !strings.Contains(markdown, want) {
				t.Errorf("%v: %q is cut", size, want)
			}
		}
		shown, page := strings.Count(markdown, "\n- **note**"), outsideCode(t, markdown)
		for _, want := range []string{"objects and principals in the diff", "more finding", "more step", " " + usertext.Number(size.objects-shown) + " more consequence"} {
			if !strings.Contains(page, want) {
				t.Errorf("%v: no note says %q", size, want)
			}
		}
	}
}

func TestACutCommentKeepsWhatTakesAccessAway(t *testing.T) {
	rule := func(name string, permission kafka.Permission, verdict plan.Verdict) api.RuleDiff {
		return api.RuleDiff{Resource: kafka.Resource{Name: name}, Permission: permission, Operations: []api.OperationDiff{
			{Operation: kafka.OpRead, Verdict: verdict, Before: verdict == plan.Removed, After: verdict == plan.Added},
		}}
	}
	for _, last := range []api.RuleDiff{rule("the-last", kafka.Allow, plan.Removed), rule("the-last", kafka.Deny, plan.Added)} {
		r := reportWith("changed", 3000)
		r.Diff.Access = []api.AccessDiff{{Principal: "User:a", Rows: append(slices.Repeat([]api.RuleDiff{rule("new", kafka.Allow, plan.Added)}, 3000), last)}}
		if markdown := r.markdown(); !strings.Contains(markdown, "the-last") || !strings.Contains(markdown, "the rest of this one is cut") {
			t.Errorf("%v is cut, or nothing is", last)
		}
	}
}

func TestColumnsLineUpAtAnyWidth(t *testing.T) {
	b := block{verdict: plan.Changed, title: "topic a"}
	b.add(plan.Changed, strings.Repeat("日本語", 20), strings.Repeat("e\u0301 ", 50))
	b.add(plan.Added, "", strings.Repeat("x", 200))
	for width := leastWidth; width < 150; width++ {
		columns := screen{width: width}.columnsFor([]block{b})
		for _, line := range columns.block(b)[1:] {
			// Each of the Japanese characters takes two cells, and the accent none.
			flat := strings.NewReplacer("日", "..", "本", "..", "語", "..", "\u0301", "").Replace(line)
			if len(flat) > width || strings.Index(flat, "|") != len(rowStart)+columns.left+1 {
				t.Fatalf("at %d: %q", width, line)
			}
		}
	}
}

func TestASchemasLinesStandSideBySide(t *testing.T) {
	const start = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"
	var b block
	b.addLines(udiff.Unified("registry", "proposed", start+"11\n12\n", start+"--\n++\n12\n"))
	want := []row{
		{plan.Unchanged, "schema, from line 8:", "schema, from line 8:"}, {plan.Unchanged, "8", "8"}, {plan.Unchanged, "9", "9"}, {plan.Unchanged, "10", "10"},
		{plan.Changed, "11", "--"}, {plan.Added, "", "++"}, {plan.Unchanged, "12", "12"},
	}
	if diff := cmp.Diff(want, b.rows, cmp.AllowUnexported(row{})); diff != "" {
		t.Error(diff)
	}
}
