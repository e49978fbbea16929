package conn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/kafka/usertext"
)

// Store is the part that an uploaded file plays.
type Store string

// The stores. An error about an upload has its store for a key.
const (
	TrustStore Store = "the trust store"
	KeyStore   Store = "the key store"
)

// MaxUpload is the size of the largest store that a form takes.
const MaxUpload = 256 << 10

var storeLocations = map[Store]string{TrustStore: keyTrustStore, KeyStore: keyKeyStore}

// Upload is what a form says about a store.
type Upload struct {
	Store   Store
	Content Secret
	// Drop asks for no store, not even the kept one.
	Drop bool
}

func (p *paste) upload(key string) (Upload, bool) {
	i := slices.IndexFunc(p.uploads, func(u Upload) bool { return storeLocations[u.Store] == key })
	if i < 0 {
		return Upload{}, false
	}
	return p.uploads[i], true
}

// placeUploads lets each upload stand in for the file that the text may name.
func (p *paste) placeUploads() error {
	for _, store := range []Store{TrustStore, KeyStore} {
		key := storeLocations[store]
		switch upload, given := p.upload(key); {
		case len(upload.Content) > MaxUpload:
			return badProperty(key, "is larger than %d KiB; leave out the certificates that this cluster doesn't need", MaxUpload>>10)
		case given && !upload.Drop:
			p.properties[key] = string(store)
		case strings.TrimSpace(p.properties[key]) != "":
			return badProperty(key, "is not supported on its own, since pasted properties don't read the server's files; upload %s with them, or remove this line", store)
		}
	}
	return nil
}

// readUpload is the storeReader of pasted properties.
func (p *paste) readUpload(key, _ string) ([]byte, error) {
	upload, given := p.upload(key)
	if !given {
		return nil, badProperty(key, "names a file, but pasted properties don't read the server's files")
	}
	return []byte(upload.Content), nil
}

// keepStores fills in the kept stores that the form neither replaces nor drops.
func (p *paste) keepStores(s Settings, kept *Settings) error {
	if s.TLS == nil || kept == nil || kept.TLS == nil {
		return nil
	}
	if _, given := p.upload(keyTrustStore); !given && s.TLS.Trusted == "" {
		s.TLS.Trusted = kept.TLS.Trusted
	}
	if _, given := p.upload(keyKeyStore); given || s.TLS.Key != "" || kept.TLS.Key == "" {
		return nil
	}
	// Else an admin could use the stored key on any cluster that takes it.
	if !sameServers(s, *kept) {
		return badProperty(string(KeyStore), "must be uploaded again, because %s changed", keyServers)
	}
	s.TLS.Chain, s.TLS.Key = kept.TLS.Chain, kept.TLS.Key
	return nil
}

// Describe says what a store holds, with no secret. It is empty if there is no such store.
func (s Settings) Describe(store Store) string {
	switch {
	case store == KeyStore && s.TLS.certificate() != nil:
		certificate := s.TLS.certificate()
		return fmt.Sprintf("%s, valid until %s", subject(certificate), certificate.NotAfter.Format(time.DateOnly))
	case store == TrustStore && s.TLS != nil && s.TLS.Trusted != "":
		var subjects []string
		for _, certificate := range decodeCertificates(s.TLS.Trusted) {
			subjects = append(subjects, usertext.Quote(subject(certificate)))
		}
		return usertext.JoinSome(subjects, 3)
	}
	return ""
}
