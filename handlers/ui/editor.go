package ui

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/handlers/service/specs"
	"kastellan/kafka"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/store"
	"kastellan/views"
)

func (u *UI) showEditor(ctx context.Context, r request, status int, editor views.Editor) error {
	if err := r.actor.Require(store.Editor); err != nil {
		return err
	}
	return u.page(ctx, r, status, func(f views.Frame) templ.Component { return views.EditorPage(f, editor) })
}

func (u *UI) newSpec(ctx context.Context, r request) error {
	return u.showEditor(ctx, r, http.StatusOK, views.Editor{Text: views.Starter, Fresh: true})
}

func (u *UI) editSpec(ctx context.Context, r request) error {
	latest, text, err := u.Specs.Get(ctx, r.actor, r.Param("name"), store.Latest)
	if err != nil {
		return err
	}
	cluster := r.QueryParam("cluster")
	if cluster == "" {
		cluster = u.firstCluster(ctx, r, text)
	}
	return u.showEditor(ctx, r, http.StatusOK, views.Editor{Name: latest.Spec, Base: latest.Number, Text: text, Cluster: cluster, Fresh: true})
}

// firstCluster is the first that a spec may be applied to.
func (u *UI) firstCluster(ctx context.Context, r request, text string) string {
	clusters := u.Clusters.List(r.actor)
	parsed, _, err := u.Specs.Parse(ctx, text)
	for _, cluster := range clusters {
		if err != nil || parsed.AppliesTo(cluster.Name) {
			return cluster.Name
		}
	}
	if len(clusters) == 0 {
		return ""
	}
	return clusters[0].Name
}

// editorForm reads the editor's form. An uploaded file takes the place of the text.
func editorForm(r request) (views.Editor, error) {
	editor := views.Editor{
		Name: strings.TrimSpace(r.FormValue("name")), Message: r.FormValue("message"), Cluster: r.FormValue("cluster"),
		Text: usertext.DecodeValid([]byte(r.FormValue("text"))), Query: views.DiffQuery{Text: r.FormValue("q")},
	}
	var err error
	if editor.Base, err = r.number("base"); err != nil {
		return editor, err
	}
	file, header, err := r.Request().FormFile("file")
	if errors.Is(err, http.ErrMissingFile) || errors.Is(err, http.ErrNotMultipart) {
		return editor, nil
	}
	if err != nil {
		return editor, err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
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
	editor.Problem = "not saved: " + known.Message
	if len(known.Findings) > 0 {
		editor.Preview = &views.Preview{Mistakes: known.Findings}
	}
	return u.showEditor(ctx, r, status, editor)
}

func (u *UI) save(ctx context.Context, r request) error {
	editor, err := editorForm(r)
	draft := specs.Draft{Name: editor.Name, Text: editor.Text, Message: editor.Message, Base: editor.Base}
	if err == nil {
		_, err = u.Specs.Save(ctx, r.actor, draft)
	}
	if err == nil {
		return r.seeOther(views.SpecURL(editor.Name, "/preview", "cluster", editor.Cluster, "saved", "1"))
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

// refreshEditor loads an upload, and is the preview of a browser with no script.
func (u *UI) refreshEditor(ctx context.Context, r request) error {
	editor, err := editorForm(r)
	if err != nil {
		status, known := u.Explain(ctx, err)
		editor.Problem = known.Message
		return u.showEditor(ctx, r, status, editor)
	}
	editor.Preview = new(u.previewDraft(ctx, r, editor))
	return u.showEditor(ctx, r, http.StatusOK, editor)
}

func (u *UI) editorPreview(ctx context.Context, r request) error {
	editor, err := editorForm(r)
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, views.EditorPreview(u.previewDraft(ctx, r, editor), editor.Query))
}

func (u *UI) previewDraft(ctx context.Context, r request, editor views.Editor) views.Preview {
	name := editor.Name
	if editor.Base == specs.NoBase {
		// A new spec owns nothing, even while its name is typed as another's.
		name = ""
	}
	preview, err := u.Changes.Preview(ctx, r.actor, name, editor.Text, editor.Cluster)
	return u.previewView(ctx, editor.Cluster, preview, err)
}

// check gives the script the findings of a text. It needs no cluster, so it is quick even when they are down.
func (u *UI) check(ctx context.Context, r request) error {
	findings, err := u.Specs.Check(ctx, r.actor, r.FormValue("text"))
	if err != nil {
		return err
	}
	return r.JSON(http.StatusOK, append(kafka.Findings{}, findings...))
}
