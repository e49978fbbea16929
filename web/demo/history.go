package demo

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/service/accounts"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/store"
)

// Login is a way into the demo.
type Login struct {
	Name, Password, Hint string
}

// Logins are those of people who see everything, and of one editor in each team.
type Logins struct {
	Main, Teams []Login
}

func newLogin(name, hint string) Login {
	return Login{name, strings.ToLower(rand.Text()[:12]), hint}
}

func everywhere(name string, role grants.Role) accounts.NewPerson {
	return accounts.NewPerson{Name: name, Grant: grants.Everything(role)}
}

// Seed plays three weeks of a platform team's work through the services, with the store's
// clock turned back. Nothing else may use the store meanwhile.
func Seed(ctx context.Context, services handlers.Services, db *store.Store, clusters *Clusters) (Logins, error) {
	s := &story{Services: services, texts: map[string]string{}}
	db.Now = s.clock.now
	defer s.clock.catchUp()
	logins := Logins{
		Main:  []Login{newLogin("reviewer", "an admin, with changes waiting for review"), newLogin("developer", "an editor, who proposed it")},
		Teams: []Login{newLogin("orders-dev", "team orders"), newLogin("payments-dev", "team payments")},
	}
	const day = 24 * time.Hour

	s.clock.rewind(21 * day)
	reviewer := s.person(ctx, everywhere(logins.Main[0].Name, grants.Admin), logins.Main[0].Password, "192.0.2.21")
	// Proposing a stream takes the right to read messages.
	reading := grants.Grant{Role: grants.Editor, Messages: true, Produce: true}
	developer := s.person(ctx, accounts.NewPerson{Name: logins.Main[1].Name, Grant: reading}, logins.Main[1].Password, "192.0.2.34")
	platform := s.person(ctx, everywhere("platform-team", grants.Approver), rand.Text(), "192.0.2.57")
	onCall := s.person(ctx, everywhere("on-call", grants.Admin), rand.Text(), "192.0.2.88")
	s.do(func() error { return s.Clusters.Add(ctx, reviewer, "prod", clusters.prod, 1) })
	s.do(func() error {
		return s.Clusters.SetAuthorizer(ctx, reviewer, "prod", clusters.All[2].Settings.Principal(), "false")
	})
	s.addRegistry(ctx, reviewer, clusters)
	s.team(ctx, reviewer, "orders")
	s.team(ctx, reviewer, "payments")
	orders := s.person(ctx, accounts.NewPerson{Name: logins.Teams[0].Name, Team: "orders"}, logins.Teams[0].Password, "192.0.2.61")
	payments := s.person(ctx, accounts.NewPerson{Name: logins.Teams[1].Name, Team: "payments"}, logins.Teams[1].Password, "192.0.2.72")
	s.token(ctx, reviewer, "Nightly audit export", 365)
	s.token(ctx, payments, "Trying the API", 7)
	s.token(ctx, orders, "Release pipeline", 90)
	s.write(ctx, platform, "platform", "Adopt the log topic, and add dead letters")
	s.rollOut(ctx, platform, reviewer, "platform", "Bring the shared topics under review", "dev", "stage", "prod")

	s.clock.rewind(16 * day)
	s.write(ctx, orders, "orders", "The order service's topics")
	s.rollOut(ctx, orders, platform, "orders", "Launch the order service", "dev", "stage", "prod")

	s.clock.rewind(9 * day)
	s.write(ctx, payments, "payments", "The payment service's topics")
	s.rollOut(ctx, payments, reviewer, "payments", "Move payments off the shared queue", "stage", "prod")

	s.clock.rewind(4 * day)
	s.write(ctx, orders, "orders", "Keep orders for a day", "604800000 # 7 days", "86400000 # 1 day")
	s.reject(ctx, platform, s.propose(ctx, orders, "orders", "prod", "Save disk space on orders.created"),
		"The warehouse replays three days after an outage. Keep at least that.")
	s.write(ctx, orders, "orders", "Keep orders for four days, as the warehouse needs three", "86400000 # 1 day", "345600000 # 4 days")
	s.rollOut(ctx, orders, platform, "orders", "Save disk space, and keep what the warehouse replays", "dev", "stage", "prod")

	s.clock.rewind(day)
	s.write(ctx, developer, "payments", "Add refunds, and make the ledger read-only for reports",
		"payments.authorized\n    partitions: 6", "payments.authorized\n    partitions: 12",
		"604800000 # 7 days", "2592000000 # 30 days",
		"  - name: payments.ledger\n", "  - name: payments.refunds\n    partitions: 6\n    others:\n      retention.ms: 7776000000 # 90 days\n  - name: payments.ledger\n",
		"    operations: [read, write, describe]\n", "    operations: [read, describe]\n"+
			"  - resource-type: topic\n    mask: payments.refunds\n    principals: [User:finance-reports]\n    operations: [consumer]\n",
	)
	const reason = "Launch refunds, and stop reports from writing to the ledger"
	s.rollOut(ctx, developer, platform, "payments", reason, "stage")

	s.clock.rewind(12 * time.Hour)
	s.write(ctx, onCall, "platform", "Keep logs for a day", "259200000 # 3 days", "86400000 # 1 day")
	s.emergency(ctx, onCall, s.propose(ctx, onCall, "platform", "prod", "Free disk space on the brokers"),
		"Broker 2 was at 97% of its disk, and no approver answered the page.")

	s.clock.rewind(10 * time.Hour)
	s.secondThoughts(ctx, orders, platform, clusters)

	s.clock.rewind(7 * time.Hour)
	s.password(ctx, developer, reviewer, plan.CreationForm, "order-service", "Move the order service from PLAIN to SCRAM")
	s.password(ctx, developer, reviewer, plan.CreationForm, "payment-service", "Move the payment service from PLAIN to SCRAM")
	s.password(ctx, platform, reviewer, plan.CreationForm, "warehouse", "Give the warehouse a login of its own", kafka.ScramSHA256)
	s.password(ctx, platform, reviewer, plan.RotationForm, "warehouse", "The new warehouse client uses SHA-512", kafka.ScramSHA512)

	s.clock.rewind(270 * time.Minute)
	s.promote(ctx, developer, reviewer)

	s.clock.rewind(3 * time.Hour)
	s.comment(ctx, developer, s.propose(ctx, developer, "payments", "prod", reason), "This has run on stage since yesterday, with no trouble.")

	s.clock.rewind(160 * time.Minute)
	s.evolveSchemas(ctx, orders, platform)

	s.clock.rewind(100 * time.Minute)
	s.drift(ctx, reviewer, clusters)

	// The clock has caught up by the apply, since a stream's history begins only when the console runs.
	s.clock.rewind(25 * time.Minute)
	s.write(ctx, developer, "storefront-mirror", "Copy the shop's traffic to stage")
	s.rollOut(ctx, developer, reviewer, "storefront-mirror", "Test releases on stage with real traffic", "stage")
	s.breakPolicies(ctx, developer)
	s.move(ctx, developer, reviewer, clusters)
	s.overlookConsequences(ctx, developer)
	s.replayLogs(ctx, developer, clusters)
	s.addMessages(ctx, clusters)
	return logins, s.err
}
