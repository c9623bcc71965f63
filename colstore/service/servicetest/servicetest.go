// Package servicetest helps to test what is built on a service.Service.
package servicetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

// Store returns an empty store in memory, which closes with the test.
func Store(t testing.TB, options colstore.Options) *colstore.Store {
	options.Storage = storage.NewMemory()
	store, err := colstore.Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}
