package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kastellan/kafka"
)

// rewrite says, for each list, which entries to replace by none, one or several, and which to add.
type rewrite struct {
	replaced [listKinds]map[int][]form
	added    [listKinds][]form
}

func (r *rewrite) replace(kind, index int, pieces []form) {
	if r.replaced[kind] == nil {
		r.replaced[kind] = map[int][]form{}
	}
	r.replaced[kind][index] = pieces
}

func (r *rewrite) isEmpty() bool {
	for kind := range listKinds {
		if len(r.replaced[kind])+len(r.added[kind]) > 0 {
			return false
		}
	}
	return true
}

// check refuses an entry that no spec can hold, such as a binding that only another tool would make.
func (r *rewrite) check() error {
	for kind := range listKinds {
		forms := slices.Clone(r.added[kind])
		for _, index := range slices.Sorted(maps.Keys(r.replaced[kind])) {
			forms = append(forms, r.replaced[kind][index]...)
		}
		for _, f := range forms {
			parsed, findings := Parse([]byte(listNames[kind] + ":\n" + f.block()))
			if mistakes := findings.Of(kafka.Error); len(mistakes) > 0 {
				return fmt.Errorf("a spec can't hold this: %s", mistakes[0].Message)
			}
			if !parsed.form(kind, 0).same(f) {
				return fmt.Errorf("a spec can't hold the entry %s as it is", kafka.Visible(strings.Join(hand{flow: true}.pairs(f, ""), ", ")))
			}
		}
	}
	return nil
}

// rewritten edits entries where they stand. One that can't be, as when it must lose a value of its
// document's defaults, is cut out and pasted where it means what it should.
func (o *outline) rewritten(r rewrite) (string, bool) {
	w := o.rewriter(r, true)
	patched, ok := w.patched()
	if !ok {
		w = o.rewriter(r, false)
		patched = o
	}
	text := patched.text
	if slices.ContainsFunc(w.cut[:], func(list []bool) bool { return slices.Contains(list, true) }) {
		_, staying := w.cut.split(patched.spec)
		if text, ok = patched.without(w.cut, staying); !ok {
			return "", false
		}
	}
	if len(w.arrivals) == 0 {
		return text, true
	}
	to, err := newOutline(text, "edited")
	if err != nil {
		return "", false
	}
	from, err := newOutline(w.arriving(), "new")
	if err != nil {
		return "", false
	}
	var all selection
	for kind := range listKinds {
		all[kind] = slices.Repeat([]bool{true}, from.spec.count(kind))
	}
	return to.with(from.parcels(all))
}

type rewriter struct {
	*outline
	aliased map[*yaml.Node]bool
	edits   []edit
	// want has each entry's meaning after the edits, and cut those that are then taken out.
	want [listKinds][]form
	cut  selection
	// arrivals are the lists to paste, by their document's clusters line.
	arrivals map[string]*[listKinds]strings.Builder
}

func (o *outline) rewriter(r rewrite, inPlace bool) *rewriter {
	w := &rewriter{outline: o, aliased: o.aliased(), arrivals: map[string]*[listKinds]strings.Builder{}}
	for s := range o.sections {
		for kind, list := range o.sections[s].lists {
			var spans []span
			for i := range list.entries {
				pieces, replaced := r.replaced[kind][list.first+i]
				if !replaced {
					w.expect(kind, o.spec.form(kind, list.first+i), false)
					continue
				}
				if spans == nil {
					spans = o.spans(list.value)
				}
				w.entry(parcel{page: o.page, origin: &o.sections[s], kind: kind, entries: list.entries[i : i+1], spans: spans[i : i+1]}, list.first+i, pieces, inPlace)
			}
		}
	}
	for kind, forms := range r.added {
		for _, f := range forms {
			w.paste(kind, f, f.block())
		}
	}
	return w
}

func (w *rewriter) expect(kind int, f form, cut bool) {
	w.want[kind], w.cut[kind] = append(w.want[kind], f), append(w.cut[kind], cut)
}

// entry makes the first piece of the entry's own text, and puts the others after it.
func (w *rewriter) entry(old parcel, index int, pieces []form, inPlace bool) {
	kind, list, before := old.kind, old.origin.lists[old.kind], w.spec.form(old.kind, index)
	given := old.origin.form(kind)
	p := patcher{cutter: cutter{page: w.page}, aliased: w.aliased}
	patched := inPlace && len(pieces) > 0 && len(given.lackedBy(pieces[0])) == 0 && p.entry(old.entries[0], list.keys, before, pieces[0])
	if patched {
		w.edits = append(w.edits, p.edits...)
		w.expect(kind, pieces[0], false)
	} else {
		w.expect(kind, before, true)
	}
	for i, piece := range pieces {
		switch s := old.spans[0]; {
		case i == 0 && patched:
		case i == 0:
			w.paste(kind, piece, old.reworded(piece))
		case patched && !isFlow(list.value) && len(given.lackedBy(piece)) == 0:
			text := piece.beyond(given).block()
			if isFlow(old.entries[0]) {
				text = "- {" + strings.Join(handOf(old.entries[0]).pairs(piece.beyond(given), ""), ", ") + "}"
			}
			w.edits = append(w.edits, edit{w.lineStart(s.after), w.lineStart(s.after), reindent(text, 0, s.indent)})
			w.expect(kind, piece, false)
		default:
			w.paste(kind, piece, piece.block())
		}
	}
}

// reworded is a single entry, made to stand alone and to mean something else, with its comments.
func (p parcel) reworded(to form) string {
	heading := listNames[p.kind] + ":\n"
	if alone, err := newOutline(heading+p.block(newFlattener(false), 0), "edited"); err == nil {
		list := alone.sections[0].lists[p.kind]
		patch := patcher{cutter: cutter{page: alone.page}}
		if patch.entry(list.entries[0], list.keys, alone.spec.form(p.kind, 0), to) {
			text := alone.apply(patch.edits)
			if parsed, findings := Parse([]byte(text)); !findings.HasError() && parsed.count(p.kind) == 1 && parsed.form(p.kind, 0).same(to) {
				return strings.TrimPrefix(text, heading)
			}
		}
	}
	return p.above(p.spans[0]) + to.block()
}

// paste keeps an entry for later. A document that it may need has its clusters, so that the spec applies nowhere new.
func (w *rewriter) paste(kind int, f form, text string) {
	var line string
	if clusters, limited := f.find("", "clusters"); limited {
		line = "clusters: " + hand{}.value(clusters, 0) + "\n"
	}
	if w.arrivals[line] == nil {
		w.arrivals[line] = &[listKinds]strings.Builder{}
	}
	list := &w.arrivals[line][kind]
	list.WriteString(reindent(text, 0, 2))
}

func (w *rewriter) arriving() string {
	var text strings.Builder
	for _, line := range slices.Sorted(maps.Keys(w.arrivals)) {
		text.WriteString("---\n" + line)
		for kind := range listKinds {
			if entries := w.arrivals[line][kind].String(); entries != "" {
				text.WriteString(listNames[kind] + ":\n" + entries)
			}
		}
	}
	return text.String()
}

// patched is the text with the edits, if every entry then means what it should.
func (w *rewriter) patched() (*outline, bool) {
	if len(w.edits) == 0 {
		return w.outline, true
	}
	o, err := newOutline(w.apply(w.edits), "edited")
	if err != nil || !slices.EqualFunc(o.spec.Documents, w.spec.Documents, Clusters.same) {
		return nil, false
	}
	for kind, want := range w.want {
		if o.spec.count(kind) != len(want) {
			return nil, false
		}
		for i := range want {
			if !o.spec.form(kind, i).same(want[i]) {
				return nil, false
			}
		}
	}
	return o, true
}
