package demo

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"kastellan/handlers"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/changes"
	"kastellan/handlers/service/specs"
	"kastellan/kafka/grants"
	"kastellan/store"
)

//go:embed specs
var firstRevisions embed.FS

// clock runs behind the real one.
type clock struct {
	behind atomic.Int64
}

func (c *clock) now() time.Time          { return time.Now().Add(-time.Duration(c.behind.Load())) }
func (c *clock) rewind(by time.Duration) { c.behind.Store(int64(by)) }
func (c *clock) pass(by time.Duration)   { c.rewind(max(0, time.Duration(c.behind.Load())-by)) }
func (c *clock) catchUp()                { c.rewind(0) }

// story does what people would. After a failure it does nothing more, so the history reads without error checks.
type story struct {
	handlers.Services
	clock clock
	texts map[string]string
	err   error
}

func (s *story) do(action func() error) {
	if s.err == nil {
		s.clock.pass(7*time.Minute + 13*time.Second)
		s.err = action()
	}
}

func (s *story) person(ctx context.Context, who accounts.NewPerson, password, address string) service.Actor {
	var actor service.Actor
	s.do(func() (err error) {
		if _, err = s.Accounts.Add(ctx, service.Operator(), who, password); err == nil {
			actor, err = s.signIn(ctx, who.Name, password, address)
		}
		return err
	})
	return actor
}

func (s *story) signIn(ctx context.Context, name, password, address string) (service.Actor, error) {
	session, err := s.Accounts.Login(ctx, name, password, address)
	if err != nil {
		return service.Actor{}, err
	}
	return s.Accounts.BySession(ctx, session, address)
}

// team makes a team that edits the names with its own for a prefix, and may read their messages on dev.
func (s *story) team(ctx context.Context, admin service.Actor, name string) {
	s.do(func() error { return s.Accounts.AddTeam(ctx, admin, name) })
	for _, grant := range []grants.Grant{{Role: grants.Editor}, {Role: grants.Viewer, Cluster: "dev", Messages: true}} {
		grant.Prefix = name + "."
		s.do(func() error { return s.Accounts.AddGrant(ctx, admin, store.Holder{Team: name}, grant) })
	}
}

func (s *story) token(ctx context.Context, owner service.Actor, label string, days int) {
	s.do(func() error {
		secret, err := s.Accounts.CreateToken(ctx, owner, accounts.NewToken{Person: owner.Name, Label: label, Days: days})
		if err == nil {
			_, err = s.Accounts.ByToken(ctx, secret, owner.Address)
		}
		return err
	})
}

// write saves a spec's first revision or, given pairs of old and new text, edits its latest.
func (s *story) write(ctx context.Context, author service.Actor, name, message string, edits ...string) {
	s.do(func() error {
		if len(edits) == 0 {
			text, err := firstRevisions.ReadFile("specs/" + name + ".yaml")
			if err != nil {
				return err
			}
			s.texts[name] = string(text)
		}
		s.texts[name] = strings.NewReplacer(edits...).Replace(s.texts[name])
		_, err := s.Specs.Save(ctx, author, specs.Draft{Name: name, Text: s.texts[name], Message: message, Base: specs.AnyBase})
		return err
	})
}

func (s *story) propose(ctx context.Context, author service.Actor, spec, cluster, reason string) (id int64) {
	s.do(func() (err error) {
		id, err = s.Changes.Propose(ctx, author, changes.Proposal{Spec: spec, Cluster: cluster, Reason: reason})
		return err
	})
	return id
}

func (s *story) comment(ctx context.Context, author service.Actor, id int64, comment string) {
	s.do(func() error { return s.Changes.Comment(ctx, author, id, comment) })
}

func (s *story) reject(ctx context.Context, reviewer service.Actor, id int64, comment string) {
	s.do(func() error { return s.Changes.Reject(ctx, reviewer, id, comment) })
}

// rollOut takes the latest revision through review to each cluster in turn.
func (s *story) rollOut(ctx context.Context, author, reviewer service.Actor, spec, reason string, clusters ...string) {
	for _, cluster := range clusters {
		s.carryThrough(ctx, author, reviewer, s.propose(ctx, author, spec, cluster, reason))
	}
}

func (s *story) carryThrough(ctx context.Context, author, reviewer service.Actor, id int64) {
	s.do(func() error {
		change, err := s.Changes.Get(ctx, reviewer, id)
		if err != nil || change.State == store.StateApproved {
			return err
		}
		return s.Changes.Approve(ctx, reviewer, id, change.Digest, "")
	})
	s.do(func() error { return s.Changes.Apply(ctx, author, id, nil) })
	s.do(func() error { return s.await(ctx, author, id) })
}

func (s *story) emergency(ctx context.Context, admin service.Actor, id int64, reason string) {
	s.do(func() error { return s.Changes.ApplyInEmergency(ctx, admin, id, reason, nil) })
	s.do(func() error { return s.await(ctx, admin, id) })
}

func (s *story) await(ctx context.Context, author service.Actor, id int64) error {
	for {
		change, err := s.Changes.Get(ctx, author, id)
		switch {
		case err != nil || change.State == store.StateApplied:
			return err
		case change.State != store.StateApplying:
			return fmt.Errorf("the demo's change %d is %s: %s", id, change.State, change.Events[len(change.Events)-1].Text)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
