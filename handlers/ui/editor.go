package ui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) showEditor(ctx context.Context, r request, status int, editor views.Editor) error {
	if err := r.actor.Require(grants.Editor); err != nil {
		return err
	}
	for _, template := range specs.TemplatesFor(r.actor) {
		editor.Templates = append(editor.Templates, views.Template(template))
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.EditorPage(f, editor) })
}

func (u *UI) newSpec(ctx context.Context, r request) error {
	editor := views.Editor{Template: cmp.Or(r.text("template"), specs.Templates()[0].ID), Fresh: true}
	if scopes := r.actor.Rights.Scopes(grants.Editor); len(scopes) > 0 {
		editor.Scope.Prefix = scopes[0].Prefix
		editor.Cluster = u.firstCluster(ctx, r, scopes[0], "", r.text("cluster"))
	}
	var err error
	if editor.Text, err = specs.FromTemplate(editor.Template, editor.Scope.Prefix); err != nil {
		return err
	}
	return u.showEditor(ctx, r, http.StatusOK, editor)
}

func (u *UI) editSpec(ctx context.Context, r request) error {
	latest, text, err := u.Specs.Get(ctx, r.actor, r.Param("name"), store.Latest)
	if err := cmp.Or(err, specs.MayEdit(r.actor, latest)); err != nil {
		return err
	}
	cluster := r.QueryParam("cluster")
	if cluster == "" {
		cluster = u.firstCluster(ctx, r, latest.Scope, text, "")
	}
	editor := views.Editor{SpecID: latest.SpecID, Name: latest.Spec, Base: latest.Number, Scope: latest.Scope, Text: text, Cluster: cluster, Fresh: true}
	if topic := r.QueryParam("topic"); kafka.CheckTopicName(topic) == nil {
		editor.Line, editor.Advice = u.findTopic(ctx, text, cluster, topic)
	}
	return u.showEditor(ctx, r, http.StatusOK, editor)
}

// firstCluster is the first in a scope that a text may be applied to, starting with the preferred one.
func (u *UI) firstCluster(ctx context.Context, r request, scope grants.Scope, text, preferred string) string {
	names := slices.DeleteFunc(u.Clusters.NamesFor(r.actor), func(name string) bool { return !scope.HasCluster(name) })
	if len(names) == 0 {
		return ""
	}
	if slices.Contains(names, preferred) {
		names = slices.Insert(names, 0, preferred)
	}
	if parsed, _, err := u.Specs.Parse(ctx, text); err == nil {
		return names[max(0, slices.IndexFunc(names, parsed.AppliesTo))]
	}
	return names[0]
}

// draftOf leaves a scope that isn't filled in for the service to choose.
func draftOf(editor views.Editor) specs.Draft {
	draft := specs.Draft{Name: editor.Name, Text: editor.Text, Message: editor.Message, Base: editor.Base, SpecID: editor.SpecID}
	if editor.Base == specs.NoBase && !editor.Scope.Equal(grants.Scope{}) {
		draft.Scope = new(specs.Scope(editor.Scope))
	}
	return draft
}

// editorForm reads the editor's form. An uploaded file takes the place of the text.
func (u *UI) editorForm(ctx context.Context, r request) (views.Editor, error) {
	editor := views.Editor{
		Name: r.text("name"), Message: r.FormValue("message"), Cluster: r.FormValue("cluster"),
		Text: usertext.DecodeString(r.FormValue("text")), Query: views.DiffQuery{Text: r.FormValue("q")},
		Scope: grants.Scope(scopeForm(r)), Template: r.FormValue("template"),
	}
	id, idErr := r.number("spec_id")
	base, err := r.number("base")
	if editor.SpecID, editor.Base = int64(id), base; idErr != nil || err != nil {
		return editor, cmp.Or(idErr, err)
	}
	if id != 0 {
		latest, err := u.Specs.ByID(ctx, r.actor, editor.SpecID)
		if err != nil {
			return editor, err
		}
		editor.Name, editor.Scope = latest.Spec, latest.Scope
	}
	file, header, err := r.Request().FormFile("file")
	if errors.Is(err, http.ErrMissingFile) || errors.Is(err, http.ErrNotMultipart) {
		return editor, nil
	}
	if err != nil {
		return editor, err
	}
	defer file.Close()
	content := make([]byte, header.Size)
	if _, err := io.ReadFull(file, content); err != nil {
		return editor, err
	}
	if isTable(header.Filename, content) {
		err = u.loadCSV(ctx, r, &editor, header.Filename, content)
		return editor, err
	}
	switch text := usertext.DecodeValid(content); {
	case len(text) > spec.MaxBytes:
		return editor, service.Errorf(service.Invalid, "%s is larger than the limit of %d MiB, so it was not loaded", usertext.Quote(header.Filename), spec.MaxBytes>>20)
	case strings.ContainsRune(text, 0), strings.TrimSpace(text) == "":
		return editor, service.Errorf(service.Invalid, "%s is empty or not a text file, so it was not loaded", usertext.Quote(header.Filename))
	default:
		editor.Text = text
	}
	return editor, nil
}

// refuseEdit brings the form back, text and all.
func (u *UI) refuseEdit(ctx context.Context, r request, editor views.Editor, err error) error {
	status, known := u.Explain(ctx, err)
	editor.Problem, editor.BadField = "not saved: "+known.Message, known.Field
	if len(known.Findings) > 0 {
		editor.Preview = &views.Preview{Mistakes: known.Findings}
	}
	return u.showEditor(ctx, r, status, editor)
}

func (u *UI) save(ctx context.Context, r request) error {
	editor, err := u.editorForm(ctx, r)
	if err == nil && editor.CSV != nil {
		// With no script, a file can come with Save. Nobody has seen its YAML or its warnings yet.
		return u.showEditor(ctx, r, http.StatusOK, editor)
	}
	draft := draftOf(editor)
	var saved store.Revision
	if err == nil {
		saved, err = u.Specs.Save(ctx, r.actor, draft)
	}
	if err == nil {
		cluster := u.firstCluster(ctx, r, saved.Scope, editor.Text, editor.Cluster)
		return r.seeOther(views.SpecURL(editor.Name, "/preview", "cluster", cluster, "saved", "1"))
	}
	if !service.Is(err, service.Outdated) || editor.Base == specs.NoBase {
		return u.refuseEdit(ctx, r, editor, err)
	}
	merge, err := u.Specs.Merge(ctx, r.actor, draft)
	if err != nil {
		return u.refuseEdit(ctx, r, editor, err)
	}
	editor.Base, editor.Text = merge.Latest.Number, merge.Text
	editor.Merge = &views.Merge{Latest: merge.Latest, BaseText: merge.BaseText, LatestText: merge.LatestText, Conflicts: merge.Conflicts}
	return u.showEditor(ctx, r, http.StatusConflict, editor)
}

// rework sends the editor back with a fresh preview, after doing something to its text. It saves nothing.
func (u *UI) rework(change func(context.Context, request, *views.Editor) error) handler {
	return func(ctx context.Context, r request) error {
		editor, err := u.editorForm(ctx, r)
		if err == nil {
			err = change(ctx, r, &editor)
		}
		status := http.StatusOK
		if err != nil {
			var known *service.Error
			status, known = u.Explain(ctx, err)
			editor.Problem, editor.BadField = known.Message, known.Field
		}
		editor.Cluster = u.firstCluster(ctx, r, editor.Scope, editor.Text, editor.Cluster)
		editor.Preview = new(u.previewDraft(ctx, r, editor))
		return u.showEditor(ctx, r, status, editor)
	}
}

// asSent is for an upload, which the form has loaded by then, and for the preview of a browser with no script.
func asSent(context.Context, request, *views.Editor) error {
	return nil
}

func useTemplate(_ context.Context, _ request, editor *views.Editor) error {
	text, err := specs.FromTemplate(editor.Template, editor.Scope.Prefix)
	if err == nil {
		editor.Text, editor.Fresh = text, true
	}
	return err
}

func (u *UI) editorPreview(ctx context.Context, r request) error {
	editor, err := u.editorForm(ctx, r)
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, views.EditorPreview(u.previewDraft(ctx, r, editor), editor.Query))
}

func (u *UI) previewDraft(ctx context.Context, r request, editor views.Editor) views.Preview {
	preview, err := u.Changes.Preview(ctx, r.actor, draftOf(editor), editor.Cluster)
	view := u.previewView(ctx, editor.Cluster, preview, err)
	view.Unknown, view.Known = preview.Unknown, u.Clusters.NamesFor(r.actor)
	return view
}

// mapClusters replaces the names that a text has for clusters with those that the person chose.
func (u *UI) mapClusters(ctx context.Context, r request, editor *views.Editor) (err error) {
	from, to, names := r.Request().Form["map_from"], r.Request().Form["map_to"], map[string]string{}
	for i := range min(len(from), len(to)) {
		if to[i] != "" {
			names[from[i]] = to[i]
		}
	}
	editor.Text, err = u.Specs.MapClusters(ctx, r.actor, editor.Text, names)
	return err
}

// check gives the script the findings of a text. It needs no cluster, so it is quick even when they are down.
func (u *UI) check(ctx context.Context, r request) error {
	editor, err := u.editorForm(ctx, r)
	if err != nil {
		return err
	}
	findings, err := u.Specs.Check(ctx, r.actor, draftOf(editor))
	if err != nil {
		return err
	}
	return r.JSON(http.StatusOK, append(kafka.Findings{}, findings...))
}
