package ui

import (
	"bytes"
	"io"
	"mime/multipart"
	"slices"

	"kastellan/handlers/service/clusters"
	"kastellan/kafka"
	"kastellan/kafka/conn"
	"kastellan/kafka/usertext"
	"kastellan/views"
)

// properties is the pasted text and the uploaded stores, with what an earlier answer left out put back.
func (u *UI) properties(r request) (string, []conn.Upload) {
	var uploads []conn.Upload
	for store, field := range clusters.StoreFields {
		if content, sent := r.uploaded(field); sent {
			uploads = append(uploads, conn.Upload{Store: store, Content: content})
		} else if r.FormValue("drop-"+field) != "" {
			uploads = append(uploads, conn.Upload{Store: store, Drop: true})
		}
	}
	return u.Clusters.Reveal(r.actor, clusters.Pasted{Text: r.FormValue("properties"), Sealed: r.FormValue("sealed")}, uploads)
}

// uploaded joins a field's files. It takes several for PEM, where a key and its certificate often come apart.
func (r request) uploaded(field string) (_ conn.Secret, sent bool) {
	var headers []*multipart.FileHeader
	if form := r.Request().MultipartForm; form != nil {
		headers = form.File[field]
	}
	var joined bytes.Buffer
	for _, header := range headers {
		// parseForm has it in memory, where reading can't fail.
		file, _ := header.Open()
		content, _ := io.ReadAll(file)
		if len(headers) > 1 {
			content = []byte(usertext.Decode(content) + "\n")
		}
		joined.Write(content)
	}
	return conn.Secret(joined.String()), len(headers) > 0
}

// connection is the fields of a connection: as they were sent, if they were, but with no secret in them.
func (u *UI) connection(r request, stored clusters.Editable, trial *kafka.Trial) views.Connection {
	pasted := clusters.Pasted{Text: stored.Properties}
	if r.Request().PostForm.Has("properties") {
		text, uploads := u.properties(r)
		pasted = u.Clusters.Conceal(r.actor, text, uploads)
	}
	field := func(store conn.Store) views.StoreField {
		name, held := clusters.StoreFields[store], slices.Contains(pasted.Held, store)
		return views.StoreField{Name: name, Stored: stored.Stores[store], Held: held, Dropped: !held && r.FormValue("drop-"+name) != ""}
	}
	return views.Connection{Text: pasted.Text, Sealed: pasted.Sealed, Trust: field(conn.TrustStore), Key: field(conn.KeyStore), Trial: trial}
}
