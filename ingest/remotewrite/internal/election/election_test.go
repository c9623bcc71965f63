package election

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// start returns Elections on a clock that the test can set.
func start(t *testing.T) (*Elections, *time.Time) {
	_, store := tsdbtest.Open(t)
	now := time.Unix(100, 0)
	return New(Options{
		Tables: service.Embed(store), FailoverAfter: 30 * time.Second, Now: func() time.Time { return now },
		Logger: slog.New(slog.DiscardHandler), Failovers: prometheus.NewCounter(prometheus.CounterOpts{Name: "failovers"}),
	}), &now
}

func elect(t *testing.T, e *Elections, cluster, replica string) *Term {
	t.Helper()
	term, err := e.Stand(cluster, replica)
	require.NoError(t, err)
	require.NotNil(t, term)
	return term
}

func TestLeaderDeposedDuringARequestMayNotStore(t *testing.T) {
	e, now := start(t)
	slow := elect(t, e, "c", "a")
	*now = now.Add(time.Minute)
	elect(t, e, "c", "b")
	require.ErrorIs(t, slow.Renew(t.Context(), 100_000), errDeposed)
}

func TestOnlySilentClustersMakeRoom(t *testing.T) {
	e, now := start(t)
	silent, busy := elect(t, e, "silent", "a"), elect(t, e, "busy", "a")
	require.NoError(t, silent.Renew(t.Context(), 100_000))
	for i := range MaxClusters - 2 {
		elect(t, e, fmt.Sprint(i), "a")
	}
	_, err := e.Stand("one more", "a")
	require.ErrorIs(t, err, ErrTooManyClusters)

	*now = now.Add(time.Minute)
	require.NoError(t, busy.Renew(t.Context(), 160_000))
	elect(t, e, "one more", "a")
	require.Len(t, e.clusters, 2)
	require.ErrorIs(t, silent.Renew(t.Context(), 160_000), errDeposed)
	require.EqualValues(t, 105_000, elect(t, e, "silent", "b").After, "from its record")
}

func TestRecordFormat(t *testing.T) {
	e, now := start(t)
	require.NoError(t, elect(t, e, "eu", "a").Renew(t.Context(), 100_000))
	*now = now.Add(time.Minute)
	term := elect(t, e, "eu", "b")
	require.NoError(t, term.Renew(t.Context(), 160_000))
	require.NoError(t, term.Renew(t.Context(), 165_000)) // within the ceiling

	rows, err := e.opts.Tables.Get(t.Context(), "ha", service.Read{}, []byte("eu"))
	require.NoError(t, err)
	cell := rows[0][0]
	require.Equal(t, `election:v1 {"leader":"b","after":100000,"ceiling":165000}`, fmt.Sprintf("%s:%s %s", cell.Family, cell.Qualifier, cell.Value))
}
