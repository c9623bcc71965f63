package ycsb

import "math"

// A Suite is a table and the phases that run on it, in order. The first fills it.
type Suite struct {
	Rows, Columns, ValueSize int
	// Memory is the budget of memtables and block cache together. Zero leaves Halite's default.
	Memory int64
	Phases []Phase
}

// A Phase is a number of operations, which the clients share equally.
type Phase struct {
	Name string
	Ops  int
	// Fills is true of the phase that writes the table's rows.
	Fills bool

	// op makes the phase's nth operation.
	op func(w *worker, n int) error
}

// Bytes is the size of the values that fill the table.
func (s Suite) Bytes() int64 { return int64(s.Rows) * int64(s.Columns) * int64(s.ValueSize) }

// Core is YCSB's load and its workloads A, B, C and E.
func Core(scale float64) Suite {
	rows := scaled(250_000, scale)
	return Suite{Rows: rows, Columns: 10, ValueSize: 100, Memory: budget(scale), Phases: []Phase{
		fill("load", rows, 1),
		{Name: "A", Ops: scaled(80_000, scale), op: either(0.5, (*worker).get, (*worker).update)},
		{Name: "B", Ops: scaled(100_000, scale), op: either(0.95, (*worker).get, (*worker).update)},
		{Name: "C", Ops: scaled(120_000, scale), op: (*worker).get},
		{Name: "E", Ops: scaled(20_000, scale), op: either(0.95, (*worker).scan, (*worker).insert)},
	}}
}

// Wide writes and scans rows of a thousand cells.
func Wide(scale float64) Suite {
	rows := scaled(4000, scale)
	return Suite{Rows: rows, Columns: 1000, ValueSize: 50, Memory: budget(scale), Phases: []Phase{
		fill("wide-write", rows, 1),
		{Name: "wide-scan", Ops: scaled(3000, scale), op: (*worker).scanWide},
	}}
}

// Gateway has a phase for each kind of request. Its table fits in memory, so that the door is what is timed.
func Gateway(scale float64) Suite {
	rows := scaled(40_000, scale)
	return Suite{Rows: rows, Columns: 10, ValueSize: 100, Phases: []Phase{
		fill("batched-put", rows, 100),
		{Name: "put", Ops: scaled(10_000, scale), op: (*worker).update},
		{Name: "get", Ops: scaled(20_000, scale), op: (*worker).get},
		{Name: "scan", Ops: scaled(2000, scale), op: (*worker).scan},
	}}
}

func scaled(n int, scale float64) int { return max(1, int(math.Round(float64(n)*scale))) }

// budget follows the scale, so that the data stays several times larger.
func budget(scale float64) int64 { return int64(max(1<<20, scaled(64<<20, scale))) }

func fill(name string, rows, rowsPerOp int) Phase {
	return Phase{Name: name, Ops: (rows + rowsPerOp - 1) / rowsPerOp, Fills: true, op: func(w *worker, n int) error {
		return w.fill(n*rowsPerOp, min(rows, (n+1)*rowsPerOp))
	}}
}

// either makes the first operation with the given probability, and otherwise the second.
func either(probability float64, first, second func(*worker, int) error) func(*worker, int) error {
	return func(w *worker, n int) error {
		if w.rng.Float64() < probability {
			return first(w, n)
		}
		return second(w, n)
	}
}
