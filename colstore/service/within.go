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

// Within returns svc with a Get and an Apply that stay within memory, whatever a client asks for.
func Within(svc Service, memory Memory) Service { return within{svc, memory} }

type within struct {
	Service
	memory Memory
}

func (w within) Get(ctx context.Context, table string, read Read, rows ...[]byte) (cells [][]colstore.Cell, _ error) {
	err := w.attempt(ctx, read.MaxSize, func(room int) (err error) {
		read.MaxSize = room
		cells, err = w.Service.Get(ctx, table, read, rows...)
		return err
	})
	return cells, err
}

// Apply needs room for the cells that its appends extend, and then return.
func (w within) Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (result colstore.Result, _ error) {
	bounded := *m
	err := w.attempt(ctx, m.MaxRepeated, func(room int) (err error) {
		bounded.MaxRepeated = room
		result, err = w.Service.Apply(ctx, table, check, &bounded)
		return err
	})
	return result, err
}

// attempt starts a call afresh each time it outgrows its room, so that nothing is held during
// a wait for memory. asked, if positive, is the caller's own limit.
func (w within) attempt(ctx context.Context, asked int, call func(room int) error) error {
	for {
		room := w.memory.Room()
		if 0 < asked && asked <= room {
			return call(asked)
		}
		if err := call(room); !errors.Is(err, colstore.ErrTooLarge) {
			return err
		}
		if err := w.memory.Grow(ctx); err != nil {
			return err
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
