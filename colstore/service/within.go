package service

import (
	"context"
	"errors"

	"github.com/halitedb/halite/colstore"
)

// Memory is what a server lends to one answer.
type Memory interface {
	// Room is the size that the answer may have now, as colstore's Cell.Size counts it.
	Room() int
	// Grow makes more room, or says why it cannot.
	Grow(context.Context) error
}

// Within returns svc with a Get that stays within memory, whatever a client asks for.
func Within(svc Service, memory Memory) Service { return within{svc, memory} }

type within struct {
	Service
	memory Memory
}

// Get drops an answer that outgrows its room and reads it again, so that none is held
// during a wait for memory.
func (w within) Get(ctx context.Context, table string, read Read, rows ...[]byte) ([][]colstore.Cell, error) {
	for asked := read.MaxSize; ; {
		if read.MaxSize = w.memory.Room(); asked > 0 {
			read.MaxSize = min(read.MaxSize, asked)
		}
		cells, err := w.Service.Get(ctx, table, read, rows...)
		if !errors.Is(err, colstore.ErrTooLarge) || read.MaxSize == asked {
			return cells, err
		}
		if err := w.memory.Grow(ctx); err != nil {
			return nil, err
		}
	}
}

// SizeOf adds up the sizes of rows' cells.
func SizeOf(rows ...[]colstore.Cell) (size int) {
	for _, cells := range rows {
		for i := range cells {
			size += cells[i].Size()
		}
	}
	return size
}
