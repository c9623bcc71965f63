package e2e_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

func oneFamilyTable(name string) colstore.TableSchema {
	return colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{{Name: "f"}}}
}

func TestServersOwnTablesCanOnlyBeRead(t *testing.T) {
	t.Parallel()
	ctx, halite := t.Context(), harness.Serve(t, t.TempDir(), "--ha-replica-label", "replica")
	tables, load := halite.Tables(), harness.NewLoad(10)

	// Some do not exist yet.
	require.NoError(t, tables.CreateTable(ctx, oneFamilyTable("mine")))
	require.NoError(t, tables.Snapshot(ctx, "mine", "copy"))
	for _, name := range []string{"ha", "default:ha", "default:default:ha", "tsdb_notes", "tsdb"} {
		require.ErrorIs(t, tables.CreateTable(ctx, oneFamilyTable(name)), service.ErrProtected, name)
		require.ErrorIs(t, tables.Clone(ctx, "copy", name), service.ErrProtected, name)
	}

	// Use every feature that has a table.
	require.NoError(t, load.Send(halite.Client, 5))
	require.NoError(t, halite.RemoteWrite([]prompb.TimeSeries{{
		Labels:  []prompb.Label{{Name: "__name__", Value: "paired"}, {Name: "cluster", Value: "c"}, {Name: "replica", Value: "a"}},
		Samples: []prompb.Sample{{Timestamp: time.Now().UnixMilli(), Value: 1}},
	}}))
	names, err := tables.Tables(ctx)
	require.NoError(t, err)
	require.Subset(t, names, []string{"ha", "tsdb", "tsdb_index", "tsdb_uid"})

	for _, bare := range names {
		if bare == "mine" {
			continue
		}
		for _, name := range []string{bare, "default:" + bare} {
			about, err := tables.Describe(ctx, name)
			require.NoError(t, err)
			require.True(t, about.Protected, name)
			row := colstore.NewMutation([]byte("row")).DeleteRow()
			_, applyErr := tables.Apply(ctx, name, nil, row)
			_, loadErr := tables.Load(ctx, name)
			for i, err := range []error{
				applyErr, loadErr, tables.Mutate(ctx, name, row), tables.Alter(ctx, about.Schema, oneFamilyTable(name)),
				tables.Do(ctx, name, service.Disable), tables.Do(ctx, name, service.Truncate), tables.Do(ctx, name, service.Drop),
				tables.Split(ctx, name, []byte("k")), tables.Merge(ctx, name, []byte{1}), tables.Snapshot(ctx, name, "theirs"),
			} {
				require.ErrorIs(t, err, service.ErrProtected, "call %d on %s", i, name)
			}
		}
	}
	load.Verify(halite.Client)

	scanner, err := tables.Scan(ctx, "tsdb", service.Scan{})
	require.NoError(t, err)
	defer scanner.Close()
	samples := 0
	for scanner.Next() {
		samples++
	}
	require.NoError(t, scanner.Err())
	require.Equal(t, load.Series()*load.Steps()+1, samples)

	require.NoError(t, tables.CreateNamespace(ctx, "app"))
	require.NoError(t, tables.CreateTable(ctx, oneFamilyTable("app:ha")), "only the default namespace has reserved names")
	halite.Stop()
}

func TestGatewaysStartAndStopWithTheServer(t *testing.T) {
	t.Parallel()
	halite := harness.Serve(t, t.TempDir(), "--rest", "127.0.0.1:0", "--thrift", "127.0.0.1:0")
	require.NoError(t, halite.Tables().CreateTable(t.Context(), oneFamilyTable("mine")))
	rest := harness.NewClient(t, halite.Gateway("rest"))
	require.Contains(t, rest.OK("GET", "/", "", "Accept: application/json"), `"mine"`)
	require.Equal(t, 403, rest.Do("DELETE", "/mine/schema", "", "Origin: http://elsewhere.example").Status)

	for _, door := range []string{"rest", "thrift"} {
		idle, err := net.Dial("tcp", halite.Gateway(door))
		require.NoError(t, err)
		defer idle.Close()

		second := harness.Launch(t, harness.Halite(t, "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--"+door, halite.Gateway(door)))
		require.NotZero(t, second.Wait())
		require.Contains(t, second.Output(), fmt.Sprintf("address already in use; choose another address with --%s", door))
	}
	halite.Stop()

	require.NotContains(t, harness.Serve(t, t.TempDir()).Output(), "door=", "they are off unless given")
}
