package ui

import (
	"context"
	"path"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

// isTable takes workbooks too, since the CSV reader says how to save one.
func isTable(name string, content []byte) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv", ".tsv", ".xlsx", ".xls", ".ods":
		return true
	}
	return spec.LooksLikeCSV(usertext.DecodeValid(content[:min(len(content), 1<<20)]))
}

// loadCSV replaces the editor's text only if the whole file is right: a spec that lacks a
// row would plan to remove what that row declares.
func (u *UI) loadCSV(ctx context.Context, r request, editor *views.Editor, name string, content []byte) error {
	text, findings, err := u.Specs.ConvertCSV(ctx, r.actor, content)
	if err != nil {
		return err
	}
	editor.CSV = &views.CSVUpload{File: usertext.Shorten(name), Findings: findings}
	if findings.HasError() {
		return service.Errorf(service.Invalid, "the file %s has errors, so it was not loaded; the text below is as it was", usertext.Quote(name))
	}
	editor.Text = text
	return nil
}
