package clusters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/usertext"
	"kastellan/store"
)

const superUsersKey, allowEveryoneKey = "super.users", "allow.everyone.if.no.acl.found"

// statement is what one name's settings say of the authorizer.
type statement struct {
	name string
	kafka.Authorizer
}

// statements are those of all the names of a cluster. Their order doesn't depend on the name that is asked about, so neither does an answer.
func (s *Service) statements(name, clusterID string) []statement {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []statement
	for _, m := range s.members {
		if m.Name == name || s.isCluster(m, clusterID) {
			all = append(all, statement{m.Name, m.Authorizer})
		}
	}
	return all
}

// Authorizer is the broker's word, and where that is silent the settings of the first of the cluster's names that has any.
func (s *Service) Authorizer(name string, state *kafka.State) kafka.Authorizer {
	return settle(state.Authorizer, s.statements(name, state.ClusterID))
}

func settle(known kafka.Authorizer, statements []statement) kafka.Authorizer {
	for _, stated := range statements {
		known = known.Or(stated.Authorizer)
	}
	return known
}

// WithSettings is a copy of a state whose Authorizer and MayBeOpen count the cluster's settings in.
// It may be open if the broker or any name says so: only one broker is asked, and a warning too many is the lesser harm.
func (s *Service) WithSettings(name string, state *kafka.State) *kafka.State {
	settled, statements := *state, s.statements(name, state.ClusterID)
	settled.Authorizer = settle(state.Authorizer, statements)
	settled.MayBeOpen = state.MayBeOpen && settled.Authorizer.AllowEveryone.From != kafka.FromSettings ||
		slices.ContainsFunc(statements, func(stated statement) bool { return stated.AllowEveryone.Value })
	return &settled
}

// authorizerFor is Authorizer for the cluster's page, with a sentence for each setting that is overruled.
func (s *Service) authorizerFor(actor service.Actor, name string, state *kafka.State) (kafka.Authorizer, []string) {
	statements := s.statements(name, state.ClusterID)
	known := settle(state.Authorizer, statements)
	whose := func(name string) string {
		if !actor.Rights.Sees(name) {
			return "the settings of another name of this cluster"
		}
		return "the settings of " + name
	}
	var disagreements []string
	disagree := func(stated statement, says string, from func(kafka.Authorizer) kafka.Source, instead string) {
		winner := "the broker says"
		if from(known) == kafka.FromSettings {
			first := slices.IndexFunc(statements, func(other statement) bool { return from(other.Authorizer) != kafka.Assumed })
			winner = whose(statements[first].name) + " say"
		}
		disagreements = append(disagreements, fmt.Sprintf("%s say %s, but %s %s, and that is what counts", whose(stated.name), says, winner, instead))
	}
	seesAll := actor.Rights.On(grants.Viewer, name).Cover(grants.All)
	for _, stated := range statements {
		if open := stated.AllowEveryone; open.From != kafka.Assumed && open.Value != known.AllowEveryone.Value {
			disagree(stated, fmt.Sprintf("that %s is %t", allowEveryoneKey, open.Value),
				func(a kafka.Authorizer) kafka.Source { return a.AllowEveryone.From }, fmt.Sprintf("that it is %t", known.AllowEveryone.Value))
		}
		if users := stated.SuperUsers; seesAll && users.From != kafka.Assumed && !slices.Equal(users.Value, known.SuperUsers.Value) {
			disagree(stated, "that "+superUsersKey+" has "+listed(users.Value),
				func(a kafka.Authorizer) kafka.Source { return a.SuperUsers.From }, "that it has "+listed(known.SuperUsers.Value))
		}
	}
	if !seesAll {
		known.SuperUsers.Value = nil
	}
	return known, disagreements
}

func listed(users []string) string {
	return cmp.Or(strings.Join(users, "; "), "nobody")
}

func storedAuthorizer(row store.Cluster) (stated kafka.Authorizer) {
	if row.SuperUsers != "" {
		stated.SuperUsers = kafka.Setting[[]string]{Value: kafka.SplitSuperUsers(row.SuperUsers), From: kafka.FromSettings}
	}
	if row.AllowEveryone != "" {
		stated.AllowEveryone = kafka.Setting[bool]{Value: row.AllowEveryone == "true", From: kafka.FromSettings}
	}
	return stated
}

func authorizerValues(row store.Cluster) string {
	return service.Values{superUsersKey: cmp.Or(row.SuperUsers, "not said"), allowEveryoneKey: cmp.Or(row.AllowEveryone, "not said")}.JSON()
}

// SetAuthorizer stores what an admin says of a cluster's authorizer; an empty text says nothing. It changes nothing on the cluster.
func (s *Service) SetAuthorizer(ctx context.Context, actor service.Actor, name, superUsers, allowEveryone string) error {
	entry := clusterEntry(actor, "cluster.authorizer", name)
	return s.edit(ctx, actor, &entry, name, func(tx *store.Tx, c standing) error {
		if err := c.mustBeEditable(); err != nil {
			return err
		}
		users, err := kafka.ParseSuperUsers(superUsers)
		if err != nil {
			return service.BadField("super_users", "%v", err)
		}
		if !slices.Contains([]string{"", "true", "false"}, allowEveryone) {
			return service.BadField("allow_everyone", "%s is %s, but must be true, false or empty", allowEveryoneKey, usertext.Quote(allowEveryone))
		}
		row := c.stored
		row.SuperUsers, row.AllowEveryone = strings.Join(users, ";"), allowEveryone
		entry.Detail, entry.Before, entry.After = "said how the authorizer of "+name+" is set", authorizerValues(c.stored), authorizerValues(row)
		return tx.SetAuthorizer(ctx, row)
	})
}
