package clusters

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"slices"
	"strconv"

	"kastellan/handlers/service"
	"kastellan/kafka/conn"
)

// StoreFields are the form's fields for the stores.
var StoreFields = map[conn.Store]string{conn.TrustStore: "truststore", conn.KeyStore: "keystore"}

func pasted(properties string, kept *conn.Settings, uploads []conn.Upload) (conn.Settings, error) {
	settings, err := conn.FromPasted(properties, kept, uploads...)
	if bad, ok := errors.AsType[*conn.PropertyError](err); ok && StoreFields[conn.Store(bad.Key)] != "" {
		return settings, service.BadField(StoreFields[conn.Store(bad.Key)], "%v", err)
	} else if err != nil {
		return settings, service.BadField("properties", "%v", err)
	}
	return settings, nil
}

// Pasted is properties as a form carries them back and forth: the page has placeholders where
// the secrets were, and those travel sealed with the uploaded stores, for one session only.
type Pasted struct {
	Text, Sealed string
	// Held are the stores in Sealed.
	Held []conn.Store
}

// concealed is what is sealed. It is encoded with gob, since JSON would grow the stores by another third.
type concealed struct {
	Secrets []string
	Stores  map[conn.Store]string
}

func sealedForForm(actor service.Actor) string {
	return "form of session " + strconv.FormatInt(actor.Credential, 10)
}

// Conceal makes a text fit to be shown again, and holds on to the uploads, which a browser doesn't send twice.
func (s *Service) Conceal(actor service.Actor, text string, uploads []conn.Upload) Pasted {
	var form Pasted
	hidden := concealed{Stores: map[conn.Store]string{}}
	form.Text, hidden.Secrets = conn.Mask(text)
	for _, upload := range uploads {
		if !upload.Drop && len(upload.Content) <= conn.MaxUpload {
			hidden.Stores[upload.Store], form.Held = string(upload.Content), append(form.Held, upload.Store)
		}
	}
	if len(hidden.Secrets) > 0 || len(hidden.Stores) > 0 {
		var plain bytes.Buffer
		_ = gob.NewEncoder(&plain).Encode(hidden) // Strings always encode.
		form.Sealed = base64.RawURLEncoding.EncodeToString(s.box.Seal(sealedForForm(actor), plain.Bytes()))
	}
	return form
}

// Reveal reverses Conceal; a new upload replaces a held one. What can't be unsealed stays a
// placeholder, which is then refused as a password.
func (s *Service) Reveal(actor service.Actor, form Pasted, uploads []conn.Upload) (string, []conn.Upload) {
	var hidden concealed
	sealed, err := base64.RawURLEncoding.DecodeString(form.Sealed)
	if err != nil {
		return form.Text, uploads
	}
	if plain, err := s.box.Unseal(sealedForForm(actor), sealed); err != nil || gob.NewDecoder(bytes.NewReader(plain)).Decode(&hidden) != nil {
		return form.Text, uploads
	}
	for store, content := range hidden.Stores {
		if !slices.ContainsFunc(uploads, func(u conn.Upload) bool { return u.Store == store }) {
			uploads = append(uploads, conn.Upload{Store: store, Content: conn.Secret(content)})
		}
	}
	return conn.Unmask(form.Text, hidden.Secrets), uploads
}
