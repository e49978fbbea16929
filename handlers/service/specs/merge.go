package specs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"kastellan/handlers/service"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// Merge is what an editor needs when someone else has saved first.
type Merge struct {
	Latest store.Revision
	// BaseText is where both started, and LatestText is what the other made of it.
	BaseText, LatestText string
	// Text has both edits. Where they touch the same lines, it has both versions between
	// markers, which can't be saved.
	Text      string
	Conflicts int
}

// Merge combines a draft with the revisions that were saved since its base. It saves nothing.
func (s *Service) Merge(ctx context.Context, actor service.Actor, draft Draft) (Merge, error) {
	merge := Merge{Text: usertext.DecodeString(draft.Text)}
	err := actor.Require(grants.Editor)
	if err != nil {
		return merge, err
	}
	if tooLong := spec.CheckLength(merge.Text); tooLong != nil {
		return merge, refusal(service.Invalid, tooLong)
	}
	if _, merge.BaseText, err = s.Get(ctx, actor, draft.Name, draft.Base); err != nil {
		return merge, err
	}
	if merge.Latest, merge.LatestText, err = s.Get(ctx, actor, draft.Name, store.Latest); err != nil {
		return merge, err
	}
	err = s.queued(ctx, max(len(merge.BaseText), len(merge.Text), len(merge.LatestText)), func() error {
		merge.Text, merge.Conflicts = mergeLines(merge.BaseText, merge.Text, merge.LatestText, fmt.Sprintf("revision %d", merge.Latest.Number))
		return nil
	})
	return merge, err
}

// edit is a change to the base, with whose it is: 0 for mine and 1 for theirs.
type edit struct {
	udiff.Edit
	side int
}

// mergeLines merges as git does: edits that overlap or touch are a conflict. udiff.Merge
// would join them, and so could hang one person's "disabled: true" on the other's new topic.
func mergeLines(base, mine, theirs, theirLabel string) (merged string, conflicts int) {
	base = endLine(base)
	var edits []edit
	for side, text := range []string{mine, theirs} {
		for _, e := range udiff.Lines(base, endLine(text)) {
			edits = append(edits, edit{e, side})
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.Start - b.Start })
	var out strings.Builder
	done := 0
	for len(edits) > 0 {
		start, end, count := edits[0].Start, edits[0].End, 1
		for ; count < len(edits) && edits[count].Start <= end; count++ {
			end = max(end, edits[count].End)
		}
		out.WriteString(base[done:start])
		switch a, b := sideOf(base, start, end, edits[:count], 0), sideOf(base, start, end, edits[:count], 1); {
		case a == b || b == base[start:end]:
			out.WriteString(a)
		case a == base[start:end]:
			out.WriteString(b)
		default:
			conflicts++
			fmt.Fprintf(&out, "<<<<<<< yours\n%s=======\n%s>>>>>>> %s\n", a, b, theirLabel)
		}
		done, edits = end, edits[count:]
	}
	return out.String() + base[done:], conflicts
}

// sideOf is a stretch of the base with one side's edits made.
func sideOf(base string, start, end int, edits []edit, side int) string {
	var text strings.Builder
	for _, e := range edits {
		if e.side == side {
			text.WriteString(base[start:e.Start] + e.New)
			start = e.End
		}
	}
	return text.String() + base[start:end]
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
