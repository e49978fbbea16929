package demo

import (
	"context"

	"kastellan/handlers/service"
	"kastellan/handlers/service/changes"
)

// promote leaves a spec on its way: dev is a revision ahead of stage, and prod doesn't have it yet.
func (s *story) promote(ctx context.Context, author, reviewer service.Actor) {
	s.write(ctx, author, "search", "The search index's topic")
	s.rollOut(ctx, author, reviewer, "search", "Launch search", "dev")
	var id int64
	s.do(func() (err error) {
		id, err = s.Promotion.Promote(ctx, author, "dev", changes.Proposal{Spec: "search", Cluster: "stage"})
		return err
	})
	s.carryThrough(ctx, author, reviewer, id)
	s.write(ctx, author, "search", "Log queries, and let the indexer write",
		"\nacls:", "  - name: search.queries\n    partitions: 6\n\nacls:", "partitions: 3", "partitions: 6", "[read]", "[read, write]")
	s.rollOut(ctx, author, reviewer, "search", "Learn from what people search for", "dev")
}
