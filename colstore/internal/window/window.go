// Package window cuts time into the windows that files of packed cells keep
// within: days, and eras of 32 days. All times before 1970 make one day and one
// era, as do all after 2200, which bounds the number of windows.
package window

import (
	"math"

	"github.com/halitedb/halite/colstore/column"
)

// The widths of the windows, in milliseconds.
const (
	DayWidth = 24 * 60 * 60 * 1000
	EraWidth = 32 * DayWidth

	horizon = 2640 * EraWidth
)

// Day returns the day that holds t.
func Day(t int64) column.Span { return around(t, DayWidth) }

// Era returns the era that holds t.
func Era(t int64) column.Span { return around(t, EraWidth) }

func around(t, width int64) column.Span {
	switch {
	case t < 0:
		return column.Span{From: math.MinInt64, To: -1}
	case t >= horizon:
		return column.Span{From: horizon, To: math.MaxInt64}
	}
	from := t - t%width
	return column.Span{From: from, To: from + width - 1}
}

// Days returns the days of an era.
func Days(era column.Span) []column.Span {
	days := []column.Span{Day(era.From)}
	for day := days[0]; day.To < era.To; days = append(days, day) {
		day = Day(day.To + 1)
	}
	return days
}
