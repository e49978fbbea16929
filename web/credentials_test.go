package web

import (
	"fmt"

	"kastellan/handlers/service/credentials"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
)

// approveAndApply has the approver approve a change, and the editor apply it.
func (s *site) approveAndApply(id int64) {
	s.t.Helper()
	ctx := s.t.Context()
	s.check(s.Changes.Approve(ctx, s.actors[grants.Approver], id, must(s.Changes.Get(ctx, s.actors[grants.Editor], id)).Digest, ""))
	s.check(s.Changes.Apply(ctx, s.actors[grants.Editor], id, nil))
	s.ended(id)
}

// onNewUser has a password that waits for the editor.
func onNewUser(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		id := must(s.Credentials.ProposeUser(s.t.Context(), s.actors[grants.Editor], plan.CreationForm, credentials.Proposal{Cluster: "prod", Name: "app", Reason: "A test"}))
		s.approveAndApply(id)
		return fmt.Sprintf(path, id), ""
	}
}
