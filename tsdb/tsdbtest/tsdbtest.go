// Package tsdbtest opens databases for tests.
package tsdbtest

import (
	"errors"
	"testing"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/tsdb"
)

// Open returns an empty database and the store under it. They live in memory and
// are closed when the test ends.
func Open(t testing.TB) (*tsdb.DB, *colstore.Store) {
	t.Helper()
	return OpenWith(t, tsdb.Options{})
}

// OpenWith is Open with options.
func OpenWith(t testing.TB, opts tsdb.Options) (*tsdb.DB, *colstore.Store) {
	t.Helper()
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	if err != nil {
		t.Fatalf("open the store: %v", err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil && !errors.Is(err, colstore.ErrClosed) {
			t.Errorf("close the store: %v", err)
		}
	})
	db, err := tsdb.Open(store, opts)
	if err != nil {
		t.Fatalf("open the database: %v", err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Errorf("close the database: %v", err)
		}
	})
	return db, store
}
