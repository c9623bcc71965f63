package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/halitedb/halite/colstore/column"
)

// movingAverage takes a number of points or a duration. As in OpenTSDB it skips
// NaN, and gives 0 until the series has filled the window.
func movingAverage(parameter string) (step, error) {
	count, err := strconv.Atoi(parameter)
	var millis int64
	if err != nil {
		millis, err = parseDuration(parameter)
	}
	if err != nil || count <= 0 && millis == 0 {
		return step{}, fmt.Errorf("the window '%s' is neither a number of points above zero nor a duration such as '5min'", parameter)
	}
	return each(func(s *Series) {
		var w window
		times := s.Points.Times
		s.mapValues(func(i int, n column.Number) column.Number {
			if v := n.Float(); !math.IsNaN(v) {
				w.push(times[i], v)
			}
			for len(w.times) > 0 && (count > 0 && len(w.times) > count || millis > 0 && w.times[0] <= times[i]-millis) {
				w.pop()
			}
			if len(w.times) < max(count, 1) || times[i]-times[0] < millis {
				return column.FloatNumber(0)
			}
			return column.FloatNumber(w.sum() / float64(len(w.times)))
		})
	}), nil
}

// window is a queue that sums its values without subtracting, so that a huge or
// infinite value leaves no trace once it is out.
type window struct {
	times    []int64
	older    []float64 // running sums from the newest of them to the oldest
	newer    []float64
	newerSum float64
}

func (w *window) push(t int64, v float64) {
	w.times, w.newer, w.newerSum = append(w.times, t), append(w.newer, v), w.newerSum+v
}

func (w *window) pop() {
	if len(w.older) == 0 {
		sum := 0.0
		for _, v := range slices.Backward(w.newer) {
			sum += v
			w.older = append(w.older, sum)
		}
		w.newer, w.newerSum = w.newer[:0], 0
	}
	w.times, w.older = w.times[1:], w.older[:len(w.older)-1]
}

func (w *window) sum() float64 {
	if len(w.older) == 0 {
		return w.newerSum
	}
	return w.older[len(w.older)-1] + w.newerSum
}
