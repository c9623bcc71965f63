package ycsb

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	maxScanRows  = 100
	wideScanRows = 4
)

// A worker makes one client's operations.
type worker struct {
	*model
	number int
	client Client
	rng    *rand.Rand
	ctx    context.Context // of the present phase

	check checker
	visit Visitor // check.visit, bound once
	keys  []byte
	cells []Cell
	// written lists the rows that it has updated or inserted.
	written []rowID
}

func newWorker(m *model, number int, client Client) *worker {
	w := &worker{model: m, number: number, client: client, rng: rand.New(rand.NewPCG(m.seed, uint64(1+number)))}
	w.check.model, w.visit = m, w.check.visit
	return w
}

// popular draws a place from the scrambled zipfian distribution.
func (w *worker) popular() int { return int(scramble(zipfianRank(w.rng)) % uint64(len(w.filled))) }

// key is valid until the operation ends.
func (w *worker) key(id rowID) []byte {
	w.keys = id.appendKey(w.keys)
	return w.keys[len(w.keys)-keySize:]
}

func (w *worker) do(op func(*worker, int) error, n int) error {
	w.keys, w.cells = w.keys[:0], w.cells[:0]
	return op(w, n)
}

func (w *worker) addRow(id rowID) {
	key := w.key(id)
	for i, column := range w.columns {
		w.cells = append(w.cells, Cell{key, column, w.value(id, i, 0)})
	}
}

func (w *worker) fill(from, to int) error {
	for n := from; n < to; n++ {
		w.addRow(w.nthRow(n))
	}
	return w.client.Put(w.ctx, w.cells)
}

func (w *worker) insert(n int) error {
	id := w.nthRow(len(w.filled)+n) | 1
	w.addRow(id)
	w.written = append(w.written, id)
	return w.client.Put(w.ctx, w.cells)
}

func (w *worker) update(int) error {
	place := w.popular()
	id, column, version := w.filled[place], w.columnOf(place, w.number), &w.versions[place][w.number]
	w.cells = append(w.cells, Cell{w.key(id), w.columns[column], w.value(id, column, version.Load()+1)})
	if err := w.client.Put(w.ctx, w.cells); err != nil {
		return err
	}
	if version.Add(1) == 1 {
		w.written = append(w.written, id)
	}
	return nil
}

func (w *worker) get(int) error {
	place := w.popular()
	return w.getRow(w.filled[place], place)
}

// getRow takes the row's place or, for an inserted one, that of the next filled row.
func (w *worker) getRow(id rowID, place int) error {
	key := w.key(id)
	w.check.begin(place)
	if err := w.client.Get(w.ctx, key, w.visit); err != nil {
		return err
	}
	return w.judge("get", id, 1)
}

func (w *worker) scan(int) error { return w.scanRows(w.popular(), 1+w.rng.IntN(maxScanRows)) }

func (w *worker) scanWide(int) error { return w.scanRows(w.rng.IntN(len(w.filled)), wideScanRows) }

func (w *worker) scanRows(place, rows int) error {
	id := w.filled[place]
	w.check.begin(place)
	if err := w.client.Scan(w.ctx, w.key(id), rows, w.visit); err != nil {
		return err
	}
	return w.judge("scan from", id, rows)
}

func (w *worker) judge(read string, id rowID, rows int) error {
	if err := w.check.end(rows); err != nil {
		return fmt.Errorf("%s %s: %w", read, id.appendKey(nil), err)
	}
	return nil
}

// readBack gets the nth row that the worker wrote.
func (w *worker) readBack(n int) error {
	place, _ := slices.BinarySearch(w.filled, w.written[n])
	return w.getRow(w.written[n], place)
}
