package index

import (
	"context"
	"errors"
)

// ErrNeedsUID is a shared index's refusal to create a series without its Request.Metric.
var ErrNeedsUID = errors.New("the metric's UID is not known here")

// Request asks for the key of a series, which is created if it is new.
type Request struct {
	Labels LabelSet
	Window Window // one in which the series has a sample
	// Metric is the durable UID of the metric name, or 0. Only a shared index reads it.
	Metric uint32
	Key    Key // the answer

	hash uint32
}

// Writer gathers one goroutine's changes, so that it takes each bucket's lock
// once for all of them.
type Writer struct {
	index    *Index
	requests [][]int32 // by bucket, positions in Resolve's argument
	marks    [][]mark  // by bucket
}

// NewWriter returns a Writer, which can be used again and again.
func (x *Index) NewWriter() *Writer {
	return &Writer{index: x, requests: make([][]int32, len(x.buckets)), marks: make([][]mark, len(x.buckets))}
}

// Resolve answers the requests. No sample may be stored under a key, from this
// Writer or another, before a Mark for it has been committed.
func (w *Writer) Resolve(ctx context.Context, requests []Request) error {
	x := w.index
	if err := x.flushBacklog(ctx); err != nil {
		return err
	}
	for salt := range w.requests {
		w.requests[salt] = w.requests[salt][:0]
	}
	for i := range requests {
		hash := requests[i].Labels.Hash()
		salt := hash % uint64(len(x.buckets))
		requests[i].hash = shortHash(hash)
		w.requests[salt] = append(w.requests[salt], int32(i))
	}
	for salt, positions := range w.requests {
		if len(positions) > 0 {
			if err := x.buckets[salt].resolve(ctx, requests, positions); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bucket) resolve(ctx context.Context, requests []Request, positions []int32) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, i := range positions {
		r := &requests[i]
		if r.Key, err = b.find(r.Labels, r.hash); err == nil && r.Key.ID == 0 {
			r.Key, err = b.create(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Mark notes that a series is about to get a sample in a window.
func (w *Writer) Mark(key Key, window Window) {
	w.marks[key.Salt] = append(w.marks[key.Salt], mark{key.ID, window})
}

// Commit makes the marks, and the records of their series, durable and visible.
// It writes nothing if they already are. Either way the marks are then dropped.
func (w *Writer) Commit(ctx context.Context) error {
	err := w.index.flushBacklog(ctx)
	for salt, marks := range w.marks {
		if b := w.index.buckets[salt]; len(marks) > 0 && err == nil {
			b.mu.Lock()
			b.marks = append(b.marks, marks...)
			b.mu.Unlock()
		}
		w.marks[salt] = marks[:0]
	}
	if err != nil {
		return err
	}
	return w.index.flush(ctx)
}
