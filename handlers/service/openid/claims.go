package openid

import (
	"encoding/json"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
)

// maxSubject is OpenID Connect's limit.
const maxSubject = 255

// Person is who the provider says someone is. Only Issuer and Subject together tell them from others.
type Person struct {
	Issuer, Subject string
	// Name and Email are empty if the provider sent none, or an address that it says it hasn't verified.
	Name, Email string
	// Groups are sorted.
	Groups []string
}

// claims are those of an ID token, or of userinfo.
type claims map[string]json.RawMessage

// find takes a name as it is, and else as a path with dots. Names that are URLs have dots of their own.
func (c claims) find(name string) json.RawMessage {
	if value := c[name]; value != nil && string(value) != "null" {
		return value
	}
	var inner claims
	if outer, rest, nested := strings.Cut(name, "."); nested && json.Unmarshal(c[outer], &inner) == nil {
		return inner.find(rest)
	}
	return nil
}

// sources are the ID token's claims and then, if it was asked, userinfo's.
type sources []claims

func (s sources) find(name string) json.RawMessage {
	for _, source := range s {
		if value := source.find(name); value != nil {
			return value
		}
	}
	return nil
}

// text is empty for a claim that is missing, or no text.
func (s sources) text(name string) (text string) {
	_ = json.Unmarshal(s.find(name), &text) // That leaves it empty.
	return text
}

// is also takes a truth value in quotes, as some providers write it.
func (s sources) is(name, truth string) bool {
	return strings.Trim(string(s.find(name)), `"`) == truth
}

// overflows reports whether the provider points elsewhere for the groups, as Entra ID does for someone in very many.
func (s sources) overflows(groupsClaim string) bool {
	return s.find("_claim_names."+groupsClaim) != nil || groupsClaim == "groups" && s.is("hasgroups", "true")
}

func (p *Provider) needsUserInfo(said sources) bool {
	return said.find(p.settings.NameClaim) == nil || said.find(p.settings.GroupsClaim) == nil && !said.overflows(p.settings.GroupsClaim)
}

// person keeps the name and the subject with an error, for the audit log.
func (p *Provider) person(subject string, said sources) (Person, error) {
	who := Person{Issuer: p.settings.Issuer, Subject: subject, Name: brief(said.text(p.settings.NameClaim)), Email: brief(said.text("email"))}
	if said.is("email_verified", "false") {
		if who.Email = ""; p.settings.NameClaim == "email" {
			who.Name = ""
		}
	}
	claim := p.settings.GroupsClaim
	var groups []string
	switch listed := said.find(claim); {
	case said.overflows(claim):
		return who, service.Errorf(service.Forbidden,
			"you are in more groups than the provider puts into a token, so your grants are unknown; ask its admin to send only the groups that are assigned to this application")
	case claim == "email" && said.is("email_verified", "false"):
		// Anyone may have typed that address.
	case listed == nil:
		// Providers leave the claim out for someone who is in none.
	case listed[0] == '"':
		groups = []string{said.text(claim)}
	case json.Unmarshal(listed, &groups) != nil:
		return who, service.Errorf(service.Forbidden, "the provider's claim %s is not a list of names, so your grants are unknown; an admin should check sso.groups_claim", usertext.Quote(claim))
	}
	slices.Sort(groups)
	who.Groups = slices.DeleteFunc(slices.Compact(groups), func(group string) bool { return group == "" })
	return who, nil
}
