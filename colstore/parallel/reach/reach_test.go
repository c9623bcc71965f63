package reach_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/parallel/reach"
)

func TestOnlyForbiddenReachesAreRefused(t *testing.T) {
	require.NoError(t, reach.Refuse("SKIP PageFilter(1)", reach.RowKey))
	require.NoError(t, reach.Refuse("PrefixFilter('a')", reach.EarlierRows))
	require.ErrorContains(t, reach.Refuse("KeyOnlyFilter()AND(WHILE(KeyOnlyFilter()))", reach.EarlierRows), "WHILE depends")
	require.ErrorContains(t, reach.Refuse("NewFilter()", reach.RowKey), `unknown filter "NewFilter"`)
}

func FuzzLiteralsNeitherHideNorFakeAFilter(f *testing.F) {
	f.Add([]byte("it's WHILE PrefixFilter('\n\xff"))
	f.Fuzz(func(t *testing.T, literal []byte) {
		text := "ColumnPrefixFilter(" + filter.Quote(literal) + ")"
		require.NoError(t, reach.Refuse(text, reach.RowKey|reach.EarlierRows))
		require.ErrorIs(t, reach.Refuse(text+" OR PrefixFilter('a')", reach.RowKey), colstore.ErrInvalid)
	})
}
