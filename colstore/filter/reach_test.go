package filter_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/filter"
)

func TestOnlyForbiddenReachesAreRefused(t *testing.T) {
	require.NoError(t, filter.Refuse("SKIP PageFilter(1)", filter.RowKey))
	require.NoError(t, filter.Refuse("PrefixFilter('a')", filter.EarlierRows))
	require.NoError(t, filter.Refuse("ColumnPrefixFilter('WHILE PrefixFilter(''a'')') OR RandomRowFilter('0.5')", filter.RowKey|filter.EarlierRows))
	require.ErrorContains(t, filter.Refuse("KeyOnlyFilter() OR PrefixFilter('a')", filter.RowKey), "PrefixFilter would see the salt")
	require.ErrorContains(t, filter.Refuse("KeyOnlyFilter()AND(WHILE(KeyOnlyFilter()))", filter.EarlierRows), "WHILE depends")
	require.ErrorContains(t, filter.Refuse("NewFilter()", filter.RowKey), `unknown filter "NewFilter"`)
}
