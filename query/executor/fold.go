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
	var none F
	for group, fold := range later {
		switch {
		case fold == none:
		case dst[group] == none:
			dst[group] = fold
		default:
			if err := dst[group].Merge(fold); err != nil {
				return err
			}
		}
	}
	return nil
}
