package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka"
	"kastellan/kafka/apply"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/store"
)

// Each team has this much. A hundred teams are the size that docs/performance.md calls full.
const (
	teamTopics    = 100
	teamRevisions = 10
	teamEntries   = 10_000
	teamGroups    = 10
	// teamStrays are more topics, which no spec has.
	teamStrays = 2
)

const (
	estateID     = "ZXN0YXRlLW9mLXRlYW1zLg"
	estateDays   = 1000
	estatePeople = 20
	// waitingChanges are small and open. Every page counts them for its inbox.
	waitingChanges = 10
)

// estate is a large cluster and the history that a console has of it. Its size is a number of teams.
type estate int

func teamPrefix(team int) string { return fmt.Sprintf("team-%03d.", team) }

func teamTopic(team, i int) string {
	subjects := []string{"orders", "payments", "clicks", "invoices", "shipments", "refunds", "stock"}
	return fmt.Sprintf("%s%s-%d", teamPrefix(team), subjects[i%len(subjects)], i)
}

// declare is a spec's text for some topics, with these operations for a client of each.
func declare(topics []string, operations string) string {
	var text, acls strings.Builder
	for _, name := range topics {
		fmt.Fprintf(&text, "  - name: %s\n    partitions: 1\n    replication.factor: 1\n    others:\n      retention.ms: 86400000\n", name)
		team, _, _ := strings.Cut(name, ".")
		client := must(strconv.Atoi(name[strings.LastIndex(name, "-")+1:])) % 20
		fmt.Fprintf(&acls, "  - resource-type: topic\n    mask: %s\n    principals: [User:%s-app-%d]\n    operations: [%s]\n", name, team, client, operations)
	}
	return "topics:\n" + text.String() + "acls:\n" + acls.String()
}

const fiveOperations = "read, write, describe, create, describeconfigs"

func topicsOf(team, from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, teamTopic(team, i))
	}
	return names
}

func parsed(text string) spec.Desired {
	parsed, findings := spec.Parse([]byte(text))
	if findings.HasError() {
		panic(findings)
	}
	return parsed.For("prod")
}

// The changes of the teams come first.
func (e estate) largeApplied() int { return int(e)*teamRevisions + 1 }
func (e estate) largeOpen() int    { return e.largeApplied() + 1 }

// chronicler writes an estate's history straight into the database, as its services would have.
type chronicler struct {
	db     *store.Store
	now    time.Time
	dice   *rand.Rand
	people []store.Person
}

// writeHistory spreads the revisions, changes and audit entries over estateDays. Teams take turns.
func (e estate) writeHistory(ctx context.Context, dir string) {
	c := chronicler{db: must(store.Open(ctx, dir)), dice: rand.New(rand.NewPCG(1, 2)), now: time.Now().AddDate(0, 0, -estateDays)}
	c.db.Now = func() time.Time { return c.now }
	c.hire(ctx)
	turn := estateDays * 24 * time.Hour / time.Duration(int(e)*teamRevisions+1)
	for round := range teamRevisions {
		for team := range int(e) {
			c.now = c.now.Add(turn)
			const grown = teamTopics / teamRevisions
			c.write(ctx, func(tx *store.Tx) error {
				text, added := declare(topicsOf(team, 0, (round+1)*grown), fiveOperations), declare(topicsOf(team, round*grown, (round+1)*grown), fiveOperations)
				change, p := c.propose(ctx, tx, teamPrefix(team), round+1, text, added)
				c.applied(ctx, tx, change, p)
				c.own(ctx, tx, change, p)
				return c.bustle(ctx, tx, team, change, teamEntries/teamRevisions-len(p.Steps))
			})
		}
	}
	c.write(ctx, func(tx *store.Tx) error {
		// Half its steps are topics, and half bindings.
		large := declare(topicsOf(int(e), 0, int(e)*teamTopics/2), "read")
		change, p := c.propose(ctx, tx, teamPrefix(int(e)), 1, large, large)
		c.applied(ctx, tx, change, p)
		c.propose(ctx, tx, teamPrefix(int(e)), 2, large+"# Again.\n", large)
		for team := range waitingChanges {
			c.propose(ctx, tx, teamPrefix(team), teamRevisions+1, declare(topicsOf(team, 0, teamTopics+1), fiveOperations), declare(topicsOf(team, teamTopics, teamTopics+1), fiveOperations))
		}
		return tx.SetClusterID(ctx, "prod", estateID)
	})
	must(0, c.db.Close())
}

func (c *chronicler) write(ctx context.Context, work func(*store.Tx) error) {
	must(0, c.db.Write(ctx, work))
}

// hire adds those who look: ops sees all, teammate one team, and newcomer a team that has done nothing yet.
func (c *chronicler) hire(ctx context.Context) {
	people := accounts.New(c.db, func() []string { return nil })
	for name, grant := range map[string]grants.Grant{
		"ops": {Role: grants.Admin}, "teammate": {Role: grants.Approver, Prefix: teamPrefix(7)}, "newcomer": {Role: grants.Viewer, Prefix: "new-team."},
	} {
		must(people.Add(ctx, service.Operator(), accounts.NewPerson{Name: name, Grant: grant}, foundersPassword))
	}
	c.write(ctx, func(tx *store.Tx) (err error) {
		for i := range estatePeople {
			person := must(tx.AddPerson(ctx, fmt.Sprintf("editor-%02d", i), ""))
			c.people, err = append(c.people, person), errors.Join(err, tx.AddGrant(ctx, store.Holder{Person: person.Name}, grants.Everything(grants.Editor)))
		}
		return err
	})
}

// propose stores a revision, and a change that creates what added declares.
func (c *chronicler) propose(ctx context.Context, tx *store.Tx, prefix string, number int, text, added string) (store.Change, *plan.Plan) {
	author, whole := c.people[c.dice.IntN(len(c.people))], parsed(text)
	revision := store.Revision{
		Spec: strings.TrimSuffix(prefix, "."), Scope: grants.Scope{Prefix: prefix}, Prefix: prefix, Number: number, AuthorID: author.ID,
		Message: "More topics", Topics: len(whole.Topics), Bindings: len(whole.ACLs),
	}
	if number > 1 {
		revision.SpecID = must(tx.Revision(ctx, revision.Spec, store.Latest)).SpecID
	}
	revision = must(tx.AddRevision(ctx, revision, text))
	desired, absent := parsed(added), map[string]bool{}
	for _, topic := range desired.Topics {
		absent[topic.Name] = true
	}
	p := plan.Make(plan.Input{Spec: revision.Spec, Desired: desired, TellsAccess: true, State: &kafka.State{
		ClusterID: estateID, Brokers: []kafka.Broker{{}}, Absent: absent, ACLAccess: kafka.ACLsListed,
	}})
	change := store.Change{
		SpecID: revision.SpecID, Spec: revision.Spec, Revision: number, Base: number - 1, Cluster: "prod", ClusterID: estateID, AuthorID: author.ID, Author: author.Name,
		Reason: fmt.Sprintf("Topics for the next release, ticket OPS-%d", c.dice.IntN(90_000)+10_000), Counts: p.Diff().Counts(),
	}
	change.ID = must(tx.AddChange(ctx, change, p, slices.Collect(maps.Keys(absent))))
	return change, p
}

func (c *chronicler) applied(ctx context.Context, tx *store.Tx, change store.Change, p *plan.Plan) {
	for i := range p.Steps {
		must(0, errors.Join(tx.StartStep(ctx, change.ID, i), tx.FinishStep(ctx, change.ID, apply.Result{Index: i, Outcome: apply.Done})))
	}
	must(0, tx.SetState(ctx, change.ID, store.StateApplied))
}

func (c *chronicler) own(ctx context.Context, tx *store.Tx, change store.Change, p *plan.Plan) {
	for _, step := range p.Steps {
		must(0, errors.Join(tx.Transfer(ctx, estateID, change.SpecID, step.Transfer()), tx.Audit(ctx, store.Entry{
			Origin: c.origin(change.Author), Action: string(step.Kind) + "." + string(step.Action), Cluster: "prod", Object: step.Subject(), Prefix: step.Needs(),
			ChangeID: change.ID, Reason: change.Reason, Detail: step.String(), After: service.Values{"spec": change.Spec, "name": step.Name}.JSON(),
		})))
	}
	must(0, tx.SetDeployment(ctx, change))
}

func (c *chronicler) origin(person string) store.Origin {
	return store.Origin{Actor: person, Via: "browser", Address: fmt.Sprintf("10.0.%d.%d", c.dice.IntN(4), c.dice.IntN(250))}
}

// bustle is the rest of a team's turn: mostly altered topics and read messages, with some logins and refusals.
func (c *chronicler) bustle(ctx context.Context, tx *store.Tx, team int, change store.Change, entries int) error {
	for range entries {
		person, topic := c.people[c.dice.IntN(len(c.people))].Name, teamTopic(team, c.dice.IntN(teamTopics))
		e := store.Entry{Origin: c.origin(person), Cluster: "prod", Object: topic, Prefix: topic}
		switch roll := c.dice.IntN(100); {
		case roll < 50:
			retention := func() string {
				return service.Values{"retention.ms": fmt.Sprint(3_600_000 * (1 + c.dice.IntN(720)))}.JSON()
			}
			e.Origin, e.Action, e.Detail, e.Before, e.After = c.origin(change.Author), "topic.alter", "alter topic "+topic, retention(), retention()
			e.ChangeID, e.Reason = change.ID, change.Reason
		case roll < 85:
			e.Action, e.Detail = "messages.read", fmt.Sprintf("read 50 records of partition 0, from offset %d", c.dice.IntN(1e9))
		case roll < 99:
			e = store.Entry{Origin: e.Origin, Action: "session.login", Object: person, Detail: "signed in"}
		default:
			e.Action, e.Outcome, e.Detail = "messages.read", store.OutcomeRefused, "this takes the right to read messages"
		}
		if err := tx.Audit(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
