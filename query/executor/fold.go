package executor

import "context"

// FoldComputed is Run, on the caller's goroutine, for n series whose outcomes
// need no reading, such as the results of an earlier run. groups may be nil.
func FoldComputed[V any, F Fold[V, F]](ctx context.Context, n int, groups *Groups, newFold func(group int) F, outcomeOf func(series int) (V, bool)) ([]F, error) {
	folds := make([]F, groups.count(n))
	for series := range n {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if outcome, ok := outcomeOf(series); ok {
			if err := addToGroup(folds, groups.of(series), newFold, series, outcome); err != nil {
				return nil, err
			}
		}
	}
	return folds, nil
}

func addToGroup[V any, F Fold[V, F]](folds []F, group int, newFold func(int) F, series int, outcome V) error {
	var none F
	if folds[group] == none {
		folds[group] = newFold(group)
	}
	return folds[group].Add(series, outcome)
}

func mergeFolds[V any, F Fold[V, F]](dst, later []F) error {
	for group, fold := range later {
		if err := mergeFold[V](&dst[group], fold); err != nil {
			return err
		}
	}
	return nil
}

// mergeFold merges two folds, of which either may be nil.
func mergeFold[V any, F Fold[V, F]](dst *F, other F) error {
	var none F
	switch {
	case other == none:
	case *dst == none:
		*dst = other
	default:
		return (*dst).Merge(other)
	}
	return nil
}
