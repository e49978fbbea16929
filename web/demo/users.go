package demo

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/credentials"
	"kastellan/kafka"
	"kastellan/kafka/plan"
)

// password takes a SCRAM user's creation or rotation through review on prod, and has its author collect the password.
func (s *story) password(ctx context.Context, author, reviewer service.Actor, form plan.Form, name, reason string, mechanisms ...kafka.ScramMechanism) {
	var id int64
	s.do(func() (err error) {
		proposal := credentials.Proposal{Cluster: "prod", Name: name, Reason: reason, CredentialOptions: plan.CredentialOptions{Mechanisms: mechanisms}}
		id, err = s.Credentials.ProposeUser(ctx, author, form, proposal)
		return err
	})
	s.carryThrough(ctx, author, reviewer, id)
	s.do(func() error {
		_, err := s.Credentials.Collect(ctx, author, id)
		return err
	})
}
