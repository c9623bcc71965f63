package promengine

import (
	"sync"
	"sync/atomic"

	"github.com/prometheus/prometheus/promql"

	"github.com/halitedb/halite/tsdb/allowance"
)

var errTooManySamples error = promql.ErrTooManySamples(stoppedIn)

// memory holds the values of one query, up to a limit, and recycles them all
// at once. What it hands out is not zeroed.
type memory struct {
	allowance *allowance.Allowance // of the whole query, which the values draw on too

	left   atomic.Int64 // values
	mu     sync.Mutex
	floats arena[float64]
	cells  arena[cell]

	// points only restate values that have been counted, after the workers are done.
	points arena[promql.FPoint]
}

var floatChunks, cellChunks, pointChunks sync.Pool

func (m *memory) init(limit int, whole *allowance.Allowance) {
	m.allowance = whole
	m.left.Store(int64(limit))
	m.floats.pool, m.cells.pool, m.points.pool = &floatChunks, &cellChunks, &pointChunks
}

func (m *memory) release() {
	m.floats.release()
	m.cells.release()
	m.points.release()
}

// allocate takes n elements from one of m's arenas, of which some may replace
// elements that were counted before. It is safe for concurrent use.
func allocate[T any](m *memory, from *arena[T], n, replaced int) ([]T, error) {
	if err := m.count(n - replaced); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return from.take(n), nil
}

// pointSize is the bytes of a histogram that Prometheus counts as one value.
const pointSize = 16

// valueBytes covers a value, and the point that restates it or the cell that made it.
const valueBytes = 32

// count notes that n more values are held, even if it fails. It is safe for concurrent use.
func (m *memory) count(n int) error {
	err := m.allowance.Spend(n * valueBytes)
	if m.left.Add(int64(-n)) < 0 {
		return errTooManySamples
	}
	return err
}

const chunkLen = 1 << 14

// arena cuts slices from pooled chunks.
type arena[T any] struct {
	pool   *sync.Pool
	chunks []*[chunkLen]T
	free   []T
}

func (a *arena[T]) take(n int) []T {
	if n > chunkLen/4 {
		return make([]T, n)
	}
	if n > len(a.free) {
		chunk, ok := a.pool.Get().(*[chunkLen]T)
		if !ok {
			chunk = new([chunkLen]T)
		}
		a.chunks, a.free = append(a.chunks, chunk), chunk[:]
	}
	taken := a.free[:n:n]
	a.free = a.free[n:]
	return taken
}

func (a *arena[T]) release() {
	for _, chunk := range a.chunks {
		a.pool.Put(chunk)
	}
	a.chunks, a.free = nil, nil
}
