package promotion

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"kastellan/kafka/plan"
	"kastellan/kafka/registry"
	"kastellan/kafka/usertext"
)

// mostSubjects bounds a comparison, which takes three calls for each subject on each side.
const mostSubjects = 500

// pairSubjects reads both registries afresh. Gaps say why one isn't compared, or not all of it.
func (s *Service) pairSubjects(ctx context.Context, names Two, sides [2]plan.Side, text string) (_ []plan.Pair, gaps [2]string) {
	both := func(read func(i int)) {
		var reads sync.WaitGroup
		for i := range names {
			reads.Go(func() { read(i) })
		}
		reads.Wait()
	}
	var listed [2][]string
	both(func(i int) {
		if err := s.clusters.UseRegistry(names[i], func(client *registry.Client) (err error) {
			listed[i], err = client.Subjects(ctx)
			return err
		}); err != nil {
			gaps[i] = err.Error()
		}
		listed[i] = slices.DeleteFunc(listed[i], func(subject string) bool { return !sides[i].Covers(subject) || !plan.Matches(subject, text) })
	})
	unread := gaps
	subjects := slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed[:]...))))
	if more := len(subjects) - mostSubjects; more > 0 {
		subjects = subjects[:mostSubjects]
		gaps[max(0, slices.Index(gaps[:], ""))] = fmt.Sprintf("%s after the first %d; filter by name to see those", usertext.Count(more, "subject"), mostSubjects)
	}
	both(func(i int) {
		if unread[i] == "" {
			sides[i].State = s.clusters.WithSubjects(ctx, names[i], sides[i].State, slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool { return !sides[i].Covers(subject) }))
		}
	})
	return plan.PairSubjects(sides, subjects), gaps
}
