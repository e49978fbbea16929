package demo

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"kastellan/handlers"
	"kastellan/store"
)

// Login is a way into the demo.
type Login struct {
	Name, Password, Hint string
}

// Seed plays three weeks of a platform team's work through the services, with the store's
// clock turned back. Nothing else may use the store meanwhile.
func Seed(ctx context.Context, services handlers.Services, db *store.Store) ([]Login, error) {
	s := &story{Services: services, texts: map[string]string{}}
	db.Now = s.clock.now
	defer s.clock.catchUp()
	logins := []Login{
		{"reviewer", strings.ToLower(rand.Text()[:12]), "an admin, with a change waiting for review"},
		{"developer", strings.ToLower(rand.Text()[:12]), "an editor, who proposed it"},
	}
	const day = 24 * time.Hour

	s.clock.rewind(21 * day)
	reviewer := s.person(ctx, logins[0].Name, store.Admin, logins[0].Password, "192.0.2.21")
	developer := s.person(ctx, logins[1].Name, store.Editor, logins[1].Password, "192.0.2.34")
	platform := s.person(ctx, "platform-team", store.Approver, rand.Text(), "192.0.2.57")
	s.write(ctx, platform, "platform", "Adopt the log topic, and add dead letters")
	s.rollOut(ctx, platform, reviewer, "platform", "Bring the shared topics under review", "dev", "stage", "prod")

	s.clock.rewind(16 * day)
	s.write(ctx, developer, "orders", "The order service's topics")
	s.rollOut(ctx, developer, platform, "orders", "Launch the order service", "dev", "stage", "prod")

	s.clock.rewind(9 * day)
	s.write(ctx, developer, "payments", "The payment service's topics")
	s.rollOut(ctx, developer, reviewer, "payments", "Move payments off the shared queue", "stage", "prod")

	s.clock.rewind(4 * day)
	s.write(ctx, developer, "orders", "Keep orders for a day", "604800000 # 7 days", "86400000 # 1 day")
	s.reject(ctx, platform, s.propose(ctx, developer, "orders", "prod", "Save disk space on orders.created"),
		"The warehouse replays three days after an outage. Keep at least that.")
	s.write(ctx, developer, "orders", "Keep orders for four days, as the warehouse needs three", "86400000 # 1 day", "345600000 # 4 days")
	s.rollOut(ctx, developer, platform, "orders", "Save disk space, and keep what the warehouse replays", "dev", "stage", "prod")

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

	s.clock.rewind(3 * time.Hour)
	s.comment(ctx, developer, s.propose(ctx, developer, "payments", "prod", reason), "This has run on stage since yesterday, with no trouble.")
	return logins, s.err
}
