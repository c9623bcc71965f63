// Package filter reads a table through HBase's filter language, such as
//
//	PrefixFilter('user') AND SingleColumnValueFilter('f', 'age', >=, 'long:18')
//
// A row is judged in three rounds: by its key, by filters that look ahead over
// the row, and cell by cell. Each round goes from left to right, and what an
// operand of AND rejects is not shown to any other after that.
//
// Invariants:
//   - A filter sees every live version that is selected. The read's version
//     count applies to what it keeps.
//   - Seeking and skipping change no answer, and regions play no part in one.
//   - A row is read once, so all rounds see the same state of it.
//   - Memory does not grow with the width of a row.
package filter
