package changes

import (
	"context"
	"time"

	"kastellan/handlers/service"
	"kastellan/store"
)

// reworkFor is how long a change that didn't get through stays in its author's inbox, unless
// the spec is proposed there again.
const reworkFor = 14 * 24 * time.Hour

// Inbox is what waits for one person.
type Inbox struct {
	// Review are those that the person may approve.
	Review []store.Change
	// The rest are the person's own.
	Apply, Rework, Waiting []store.Change
}

// Count leaves out what waits for others.
func (i Inbox) Count() int {
	return len(i.Review) + len(i.Apply) + len(i.Rework)
}

// Inbox sorts the changes that concern the actor. One with nothing to do concerns nobody.
func (s *Service) Inbox(ctx context.Context, actor service.Actor) (Inbox, error) {
	var inbox Inbox
	open, err := s.List(ctx, actor, store.ChangeFilter{States: []store.State{store.StateOpen}, Actionable: true})
	if err != nil {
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
		case change.State == store.StateOpen && mayApprove(ctx, s.db.Reader, actor, change) == nil:
			inbox.Review = append(inbox.Review, change)
		}
	}
	inbox.Rework, err = s.List(ctx, actor, store.ChangeFilter{AuthorID: actor.ID, Stuck: true, Since: s.db.Now().Add(-reworkFor)})
	return inbox, err
}
