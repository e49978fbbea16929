package clusters

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/conn"
)

// RegistryForm is what an admin sends. Where it has no secret, an earlier one may stand in.
type RegistryForm struct {
	conn.RegistryForm
	Login kafka.RegistryLogin
	// Held is what ConcealRegistry gave for an earlier sending of the form.
	Held string
}

var registryFieldNames = map[string]string{
	"url": "the address", "username": "the user name", "password": "the password", "token": "the token", "ca": "the authorities' text",
	"certificate": "the client certificate", "key": "the private key", "key_password": "the key's password",
}

func heldFor(actor service.Actor, name string) string {
	return "registry of " + name + " in a " + sealedForForm(actor)
}

// withHeld fills in the secrets that this person typed before, and drops those that the form has no use for.
func (s *Service) withHeld(actor service.Actor, name string, form RegistryForm) RegistryForm {
	var held registrySecrets
	if sealed, err := base64.RawURLEncoding.DecodeString(form.Held); err == nil {
		if plain, err := s.box.Unseal(heldFor(actor, name), sealed); err == nil {
			_ = json.Unmarshal(plain, &held) // ConcealRegistry encoded it.
		}
	}
	form.Password, form.Token = cmp.Or(form.Password, conn.Secret(held.Password)), cmp.Or(form.Token, conn.Secret(held.Token))
	if strings.TrimSpace(string(form.Key)) == "" && strings.TrimSpace(form.Certificate) != "" {
		form.Key, form.KeyPassword = conn.Secret(held.Key), cmp.Or(form.KeyPassword, conn.Secret(held.KeyPassword))
	}
	if form.Login != kafka.BasicLogin {
		form.Username, form.Password = "", ""
	}
	if form.Login != kafka.BearerLogin {
		form.Token = ""
	}
	return form
}

var (
	loginInURL = regexp.MustCompile(`(^|://).*@`)
	publicPEM  = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----`)
)

// ConcealRegistry is for a form that comes back, and neither shows nor loses its secrets: those that were typed
// are sealed in held. One that was put into a field where it doesn't belong is left out.
func (s *Service) ConcealRegistry(actor service.Actor, name string, form RegistryForm) (shown kafka.RegistrySettings, held string) {
	certificates := func(text string) string { return strings.Join(publicPEM.FindAllString(text, -1), "\n") }
	username, _, _ := strings.Cut(form.Username, ":")
	shown = kafka.RegistrySettings{
		URLs: []string{loginInURL.ReplaceAllString(form.URL, "$1")}, Login: form.Login, Username: username,
		Authorities: certificates(form.CA), Certificate: certificates(form.Certificate),
	}
	form = s.withHeld(actor, name, form)
	shown.HasPassword, shown.HasToken, shown.HasKey = form.Password != "", form.Token != "", form.Key != ""
	if typed := (registrySecrets{string(form.Password), string(form.Token), string(form.Key), string(form.KeyPassword)}); typed != (registrySecrets{}) {
		held = base64.RawURLEncoding.EncodeToString(s.box.Seal(heldFor(actor, name), typed.encode()))
	}
	return shown, held
}

// registrySettings checks a form. A stored secret fills in only if it goes where it went before.
func registrySettings(form RegistryForm, stored *registryMember) (conn.Registry, error) {
	if !slices.Contains([]kafka.RegistryLogin{kafka.NoRegistryLogin, kafka.BasicLogin, kafka.BearerLogin}, form.Login) {
		return conn.Registry{}, service.BadField("login", "choose no login, a password or a token")
	}
	var again string
	if stored != nil && stored.client != nil {
		if again = ", and a stored one is not sent to another address, user or authority; give it again"; goesAsBefore(form, stored.settings) {
			again, form = "", withStored(form, stored.settings)
		}
	}
	settings, err := form.Registry()
	if bad, ok := errors.AsType[*conn.PropertyError](err); ok {
		if again != "" && (bad.Key == "password" || bad.Key == "key" && form.Key == "") {
			return settings, service.BadField(bad.Key, "%s is missing%s", registryFieldNames[bad.Key], again)
		}
		return settings, service.BadField(bad.Key, "%s %s", registryFieldNames[bad.Key], bad.Problem)
	}
	switch {
	case form.Login == kafka.BasicLogin && settings.Username == "":
		return settings, service.BadField("username", "the user name is missing")
	case form.Login == kafka.BearerLogin && settings.Token == "":
		return settings, service.BadField("token", "the token is missing%s", again)
	}
	return settings, err
}

// goesAsBefore reports whether a form names no new address, user or authority.
func goesAsBefore(form RegistryForm, stored conn.Registry) bool {
	next, err := conn.RegistryForm{URL: form.URL, CA: form.CA}.Registry()
	return err == nil && next.TLS.Trusted == stored.TLS.Trusted && (form.Login != kafka.BasicLogin || stored.Username == "" || strings.TrimSpace(form.Username) == stored.Username) &&
		!slices.ContainsFunc(next.URLs, func(address string) bool { return !slices.Contains(stored.URLs, address) })
}

func withStored(form RegistryForm, stored conn.Registry) RegistryForm {
	if form.Login == kafka.BasicLogin {
		form.Password = cmp.Or(form.Password, stored.Password)
	}
	if form.Login == kafka.BearerLogin {
		form.Token = cmp.Or(form.Token, stored.Token)
	}
	if form.Key == "" && strings.TrimSpace(form.Certificate) != "" {
		form.Key = stored.TLS.Key
	}
	return form
}
