package web

import (
	"net/http"
	"testing"

	"kastellan/handlers/service/changes"
	"kastellan/kafka/grants"
)

func TestPlanAgainKeepsARollbacksRevisionAndFollowsACorrection(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.propose("shop", "topics: [{name: first}]")
	s.save("shop", "topics: [{name: second}]")
	must(s.Changes.Propose(t.Context(), s.actors[grants.Editor], changes.Proposal{Spec: "shop", Revision: 1, Cluster: "prod", Reason: "Back"}))
	editor := s.signedIn(grants.Editor)
	editor.get("/specs/shop/preview?cluster=prod&again=1").want(t, http.StatusOK, "Revision 2 against")
	editor.get("/specs/shop/preview?cluster=prod&again=2").want(t, http.StatusOK, "Revision 1 against")
}
