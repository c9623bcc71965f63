package lease

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// The gateways' tests cover limits, expiry and failures through their protocols.

type emptyTable struct{ service.Data }

func (emptyTable) Scan(context.Context, string, service.Scan) (service.Scanner, error) {
	return emptyScan{}, nil
}

type emptyScan struct{}

func (emptyScan) Next() bool           { return false }
func (emptyScan) Cell() *colstore.Cell { return nil }
func (emptyScan) Err() error           { return nil }
func (emptyScan) Close()               {}

func TestOnlyAbandonedScannersCrowdOutAFinishedOne(t *testing.T) {
	r, last := NewRegistry[int, string](1, time.Hour), 0
	defer r.Close()
	read := func(key int) error {
		return r.Use(t.Context(), key, func(c *Cursor, _ string) error {
			_, err := c.Peek()
			return err
		})
	}
	finish := func() int {
		key, err := r.Open(t.Context(), emptyTable{}, "t", service.Scan{}, "", func() int { last++; return last })
		require.NoError(t, err)
		require.ErrorIs(t, read(key), ErrExhausted)
		return key
	}
	first := finish()
	for range maxRemembered - 2 {
		finish()
	}
	for range 10 {
		require.NoError(t, r.Remove(t.Context(), finish()))
	}
	finish()
	require.ErrorIs(t, read(first), ErrExhausted)
	finish()
	require.ErrorIs(t, read(first), ErrUnknown)
}
