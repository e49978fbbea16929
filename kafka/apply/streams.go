package apply

import (
	"context"
	"errors"
)

// StreamKeeper is a Journal that also keeps streams. A plan with a step on a stream needs one.
type StreamKeeper interface {
	// WriteStreams carries out steps and records them as Done, in one transaction. After an error, none is done.
	WriteStreams(ctx context.Context, indexes []int) error
}

func (r *run) writeStreams(ctx context.Context, indexes []int) ([]Result, error) {
	err := errors.New("streams are kept only by the console")
	if keeper, keeps := r.journal.(StreamKeeper); keeps {
		err = keeper.WriteStreams(ctx, indexes)
	}
	results := make([]Result, len(indexes))
	for i, index := range indexes {
		results[i] = Result{Index: index, Outcome: Done}
		if err != nil {
			results[i].Outcome, results[i].Detail = Failed, err.Error()
		}
	}
	if err == nil {
		return results, nil
	}
	return results, r.record(ctx, results)
}
