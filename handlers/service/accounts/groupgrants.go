package accounts

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

// grantsOf lists what the configuration gives an identity's groups. Another provider's groups give nothing, whatever they are called.
func (s *Service) grantsOf(identity store.Identity) (held []store.GroupGrant) {
	for _, grant := range s.sso.Grants {
		if identity.Issuer == s.sso.Issuer && slices.Contains(identity.Groups, grant.Group) {
			held = append(held, store.GroupGrant(grant))
		}
	}
	return held
}

// follow makes the grants of an identity's person, and the time that their rights last, what its groups and the configuration say.
func (s *Service) follow(ctx context.Context, tx *store.Tx, actor service.Actor, identity store.Identity) (store.Person, error) {
	person, err := tx.Person(ctx, identity.Person)
	if err != nil {
		return person, err
	}
	held, until := s.grantsOf(identity), identity.SeenAt.Add(s.sso.TrustFor)
	if len(held) == 0 {
		// With no group that is mapped, the grants that admins gave them don't count either.
		until = identity.SeenAt
	}
	// A shorter trust_for, or a link, can leave a session that outlasts the rights. It mustn't come back with them.
	if len(held) == 0 || person.Lapsed(tx.Now) {
		err = tx.DeleteCredentials(ctx, person.ID, 0, store.Session)
	}
	if !until.Equal(person.TrustedUntil) {
		person.TrustedUntil, err = until, errors.Join(err, tx.SetTrustedUntil(ctx, person.ID, until))
	}
	return person, errors.Join(err, setGroupGrants(ctx, tx, actor, person, held))
}

// setGroupGrants audits the difference, if there is one.
func setGroupGrants(ctx context.Context, tx *store.Tx, actor service.Actor, person store.Person, held []store.GroupGrant) error {
	had, err := tx.GroupGrants(ctx, person.ID)
	if err != nil {
		return err
	}
	var differences []string
	if gained := grantWords(held, had); gained != "" {
		differences = append(differences, "is now "+gained)
	}
	if lost := grantWords(had, held); lost != "" {
		differences = append(differences, "is no longer "+lost)
	}
	if differences == nil {
		return nil
	}
	entry := actor.Entry("grant.sync", person.Name)
	entry.Detail = person.Name + " " + strings.Join(differences, "; and ")
	entry.Before, entry.After = service.Values{"grants": grantWords(had, nil)}.JSON(), service.Values{"grants": grantWords(held, nil)}.JSON()
	return errors.Join(tx.SetGroupGrants(ctx, person.ID, held), tx.Audit(ctx, entry))
}

func grantWords(held, except []store.GroupGrant) string {
	var words []string
	for _, grant := range held {
		if !slices.Contains(except, grant) {
			words = append(words, grant.String()+" (group "+grant.Group+")")
		}
	}
	return strings.Join(words, "; ")
}

func someGroups(groups []string) string {
	quoted := make([]string, len(groups))
	for i, group := range groups {
		quoted[i] = usertext.Quote(group)
	}
	return usertext.JoinSome(quoted, 10)
}

// mustNotHaveLapsed tells a script why its token has stopped working, where every call would else be refused for want of grants.
func mustNotHaveLapsed(person store.Person, now time.Time) error {
	if person.Lapsed(now) {
		return service.Errorf(service.Unauthenticated, "the rights of %s have lapsed, since the provider no longer vouches for them; they come back when %[1]s signs in to the console", person.Name)
	}
	return nil
}
