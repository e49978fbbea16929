package pipeline

import (
	"slices"
	"strings"

	"kastellan/handlers/api"
	"kastellan/kafka"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// signs start each line, so that colour never stands alone.
var signs = map[plan.Verdict]string{
	plan.Added: "+", plan.Removed: "-", plan.Changed: "~", plan.Recreated: "!", plan.Adopted: ">", plan.Released: "<", plan.Unchanged: " ",
}

// block is one object, or one principal's access. Its texts are printable.
type block struct {
	verdict plan.Verdict
	title   string
	rows    []row
	// isAccess is set where the rows are rules, which can stand in any order.
	isAccess bool
}

// row has what the cluster holds now on the left, and what it will hold on the right.
type row struct {
	verdict     plan.Verdict
	left, right string
}

func (b *block) add(verdict plan.Verdict, left, right string) {
	b.rows = append(b.rows, row{verdict, printable(left), printable(right)})
}

// harm is lower for a verdict that can do more.
func harm(verdict plan.Verdict) int { return slices.Index(plan.Verdicts(), verdict) }

func kindWord(kind plan.Kind) string {
	switch kind {
	case plan.KindACL:
		return "ACL"
	case plan.KindQuota:
		return "quota of"
	case plan.KindSchema:
		return "subject"
	}
	return string(kind)
}

func blocksOf(diff *api.Diff) (blocks []block) {
	for _, object := range diff.Objects {
		b := block{verdict: object.Verdict, title: printable(kindWord(object.Kind) + " " + object.Name + " (" + string(object.Verdict) + ")")}
		for _, field := range object.Rows {
			if field.Diff != "" {
				b.addLines(field.Diff)
			} else if object.Kind != plan.KindSchema || field.Name != spec.SchemaText {
				b.add(field.Verdict, fieldWords(field.Name, field.Before), fieldWords(field.Name, field.After))
			}
		}
		blocks = append(blocks, b)
	}
	for _, access := range diff.Access {
		blocks = append(blocks, accessBlock(access))
	}
	return blocks
}

func fieldWords(name string, value *plan.Value) string {
	if value == nil {
		return ""
	}
	var hints []string
	if inUnits := plan.InUnits(name, value.Text); inUnits != "" {
		hints = append(hints, inUnits)
	}
	if value.Inherited {
		hints = append(hints, "inherited")
	}
	words := name + ": " + kafka.Visible(value.Text)
	if len(hints) > 0 {
		words += " (" + strings.Join(hints, ", ") + ")"
	}
	return words
}

// addLines sets the lines of a unified diff side by side.
func (b *block) addLines(unified string) {
	var removed, added []string
	pair := func() {
		for i := range max(len(removed), len(added)) {
			switch {
			case i >= len(added):
				b.add(plan.Removed, removed[i], "")
			case i >= len(removed):
				b.add(plan.Added, "", added[i])
			default:
				b.add(plan.Changed, removed[i], added[i])
			}
		}
		removed, added = nil, nil
	}
	_, hunks, _ := strings.Cut(unified, "\n@@")
	for line := range strings.Lines("@@" + hunks) {
		switch text := strings.ReplaceAll(strings.TrimSuffix(line[1:], "\n"), "\t", "  "); line[0] {
		case '-':
			removed = append(removed, text)
		case '+':
			added = append(added, text)
		case '@':
			pair()
			b.addHunkStart(line)
		default:
			pair()
			b.add(plan.Unchanged, text, text)
		}
	}
	pair()
}

// addHunkStart takes a line such as "@@ -4,7 +4,8 @@".
func (b *block) addHunkStart(header string) {
	var starts [2]string
	for side, mark := range []string{" -", " +"} {
		_, numbers, _ := strings.Cut(header, mark)
		if end := strings.IndexAny(numbers, ", "); end > 0 && numbers[:end] != "0" {
			starts[side] = "schema, from line " + numbers[:end] + ":"
		}
	}
	b.add(plan.Unchanged, starts[0], starts[1])
}

// accessBlock has a row for each verdict of a rule, so that a sign holds for every operation beside it.
func accessBlock(access api.AccessDiff) block {
	b, unchanged := block{isAccess: true, verdict: plan.Unchanged, title: printable("access of " + kafka.Visible(access.Principal))}, 0
	for _, rule := range access.Rows {
		if !slices.ContainsFunc(rule.Operations, func(o api.OperationDiff) bool { return o.Verdict != plan.Unchanged }) {
			unchanged += len(rule.Operations)
			continue
		}
		for _, verdict := range plan.Verdicts() {
			left := ruleWords(rule, func(o api.OperationDiff) bool { return o.Verdict == verdict && o.Before })
			right := ruleWords(rule, func(o api.OperationDiff) bool { return o.Verdict == verdict && o.After })
			if gone := ruleWords(rule, func(o api.OperationDiff) bool { return o.Verdict == verdict && !o.Before && !o.After }); gone != "" {
				b.add(verdict, gone+" (already gone)", "")
			}
			if left+right != "" {
				b.add(verdict, left, right)
			}
		}
	}
	for _, r := range b.rows {
		if b.verdict == plan.Unchanged {
			b.verdict = r.verdict
		} else if r.verdict != b.verdict && r.verdict != plan.Unchanged {
			b.verdict = plan.Changed
		}
	}
	if folded := "(" + usertext.Count(unchanged, "unchanged binding") + ")"; unchanged > 0 {
		b.add(plan.Unchanged, folded, folded)
	}
	return b
}

func ruleWords(rule api.RuleDiff, pick func(api.OperationDiff) bool) string {
	var operations []kafka.Operation
	for _, operation := range rule.Operations {
		if pick(operation) {
			operations = append(operations, operation.Operation)
		}
	}
	if len(operations) == 0 {
		return ""
	}
	words := string(rule.Permission) + " " + usertext.Join(operations) + " on " + rule.String()
	if rule.Host != kafka.Wildcard {
		words += " from " + kafka.Visible(rule.Host)
	}
	return words
}
