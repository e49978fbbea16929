package changes

import (
	"context"
	"errors"
	"time"

	"kastellan/handlers/service"
	"kastellan/store"
)

// reworkFor is how long a change that didn't get through stays in its author's inbox, unless
// the spec is proposed there again.
const reworkFor = 14 * 24 * time.Hour

// Inbox is what waits for one person.
type Inbox struct {
	// Emergencies are applied changes that the person may review, and Review are those that they may approve.
	Emergencies, Review []store.Change
	// The rest are the person's own.
	Apply, Rework, Waiting []store.Change
}

// Count leaves out what waits for others.
func (i Inbox) Count() int {
	return len(i.Emergencies) + len(i.Review) + len(i.Apply) + len(i.Rework)
}

// inboxKey has the last audit entry, since all that moves a change or a grant is audited.
type inboxKey struct{ person, auditHead int64 }

func newInboxCounts() *service.Shared[inboxKey, int] {
	return &service.Shared[inboxKey, int]{For: 5 * time.Second, Most: 200, Outdates: func(newer, older inboxKey) bool { return newer.auditHead > older.auditHead }}
}

// InboxCount is for the badge on every page, which would else take several queries for each waiting change.
func (s *Service) InboxCount(ctx context.Context, actor service.Actor) (int, error) {
	head, err := s.db.AuditHead(ctx)
	if err != nil {
		return 0, err
	}
	return s.inboxCounts.Get(ctx, inboxKey{actor.ID, head}, func() (int, bool, error) {
		inbox, err := s.Inbox(ctx, actor)
		return inbox.Count(), true, err
	})
}

// Inbox sorts the changes that concern the actor. One with no steps concerns nobody, or a script
// that proposes each revision to every cluster would fill the inboxes.
func (s *Service) Inbox(ctx context.Context, actor service.Actor) (Inbox, error) {
	var inbox Inbox
	j := s.judge(s.db.Reader, actor)
	j.rights[actor.ID] = actor.Rights
	open, openErr := j.list(ctx, store.ChangeFilter{States: []store.State{store.StateOpen}, Actionable: true})
	unreviewed, err := j.list(ctx, store.ChangeFilter{Unreviewed: true})
	if err := errors.Join(openErr, err); err != nil {
		return inbox, err
	}
	for _, change := range open {
		mine := change.AuthorID == actor.ID
		switch {
		case change.Blocked:
		case mine && change.State == store.StateApproved:
			inbox.Apply = append(inbox.Apply, change)
		case mine:
			inbox.Waiting = append(inbox.Waiting, change)
		case change.State == store.StateOpen && j.mayApprove(ctx, change) == nil:
			inbox.Review = append(inbox.Review, change)
		}
	}
	for _, change := range unreviewed {
		if j.mayReview(ctx, change) == nil {
			inbox.Emergencies = append(inbox.Emergencies, change)
		} else if change.Applier.Actor == actor.Name {
			inbox.Waiting = append(inbox.Waiting, change)
		}
	}
	inbox.Rework, err = j.list(ctx, store.ChangeFilter{AuthorID: actor.ID, Stuck: true, Since: s.db.Now().Add(-reworkFor)})
	return inbox, err
}
