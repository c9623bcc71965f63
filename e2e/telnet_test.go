package e2e_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestTelnetLineThroughEveryLayer(t *testing.T) {
	t.Parallel()
	const hour, secondsIntoHour = 472222, 800 // of 1700000000
	dir := t.TempDir()
	halite := harness.Serve(t, dir)
	require.Contains(t, halite.Telnet("put sys.cpu.user yesterday 1 host=web01\nput sys.cpu.user 1700000000 42.5 host=web01\n"), "yesterday")

	require.Equal(t, `sys.cpu.user{host="web01"} => 42.5 @[1700000000]`,
		fmt.Sprint(halite.Vector(`{"sys.cpu.user"}`, 1700000000_000)))
	require.JSONEq(t, `[{"metric":"sys.cpu.user","tags":{"host":"web01"},"aggregateTags":[],"dps":{"1700000000":42.5}}]`,
		halite.OK("GET", "/api/query?start=1699999000&end=1700001000&m=sum:sys.cpu.user", ""))

	written := slices.DeleteFunc(halite.Regions("tsdb"), func(r harness.Region) bool { return r.Writes == 0 })
	require.Len(t, written, 1)
	require.EqualValues(t, 1, written[0].Writes)
	require.Equal(t, halite.Address, written[0].Node)
	halite.Stop()

	cells := 0
	harness.ScanTable(t, dir, "tsdb", func(cell *colstore.Cell) {
		cells++
		require.Len(t, cell.Row, 1+4+4+8, "salt, metric, hour and series")
		require.Equal(t, bucketOf(written[0]), fmt.Sprintf("%02x", cell.Row[0]))
		require.EqualValues(t, 1<<31+hour, binary.BigEndian.Uint32(cell.Row[5:]))
		require.Equal(t, binary.BigEndian.AppendUint32(nil, secondsIntoHour*1000), cell.Qualifier)
	})
	require.Equal(t, 1, cells)
}
