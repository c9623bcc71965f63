package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

func TestListingByMetricChangesNothing(t *testing.T) {
	db := querytest.Open(t, nil).DB
	a := db.Appender()
	defer a.Close()
	for i := range 30 {
		ref, err := a.Resolve(tsdb.Fingerprint{uint64(i), 1}, []tsdb.Label{
			{Name: []byte("__name__"), Value: fmt.Append(nil, "m", i%3)}, {Name: []byte("Host"), Value: fmt.Append(nil, i)},
		})
		require.NoError(t, err)
		require.NoError(t, a.Append(ref, int64(i-15)*windowMillis, column.IntNumber(1)))
	}
	require.NoError(t, a.Commit(t.Context()))

	export := func(many int) string {
		var out strings.Builder
		w := newWalk(db, selection{span: column.AllTime()}, dump.NewWriter(&out))
		w.manySeries = many
		require.NoError(t, w.run(t.Context()))
		return out.String()
	}
	require.Equal(t, 30, strings.Count(export(manySeries), "\n"))
	require.Equal(t, export(manySeries), export(2))
}

func TestBadParameters(t *testing.T) {
	for query, cause := range map[string]string{
		"start=1": `unknown parameter "start"`, "match[]={": "invalid match[]", "end_ms=now": "invalid end_ms", "start_ms=2&end_ms=1": "before the start",
	} {
		var args fasthttp.Args
		args.Parse(query)
		_, err := parseRequest(&args)
		require.ErrorContains(t, err, cause)
	}
}
