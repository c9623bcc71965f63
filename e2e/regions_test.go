package e2e_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/e2e/internal/harness"
)

const saltBuckets = 16

// bucketOf returns the salt of a region's rows, in hex.
func bucketOf(r harness.Region) string { return (r.Start + "00")[:2] }

// colstore's TestSaltSpreadsWhatSequentialKeysPileUp shows the contrast.
func TestSaltSpreadsTheLoad(t *testing.T) {
	t.Parallel()
	const steps = 5
	halite, load := harness.Serve(t, t.TempDir()), harness.NewLoad(1000)
	require.NoError(t, load.Send(halite.Client, steps))

	writes, total := map[string]int64{}, int64(0)
	for _, r := range halite.Regions("tsdb") {
		writes[bucketOf(r)] += r.Writes
		total += r.Writes
	}
	require.Len(t, writes, saltBuckets)
	require.EqualValues(t, load.Series()*steps, total)
	skew := float64(slices.Max(slices.Collect(maps.Values(writes)))) * saltBuckets / float64(total)
	t.Logf("the busiest bucket takes %.3f times the mean", skew)
	require.LessOrEqual(t, skew, 1.25)
}

func TestRegionsSplitDuringIngest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	halite, load := harness.Serve(t, dir, "--region-split-size", "16KiB"), harness.NewLoad(200)
	for len(halite.Regions("tsdb")) < 2*saltBuckets {
		require.Less(t, load.Steps(), 2000, "too few splits: %v", halite.Regions("tsdb"))
		require.NoError(t, load.Send(halite.Client, load.Steps()+50))
	}
	require.NoError(t, load.Send(halite.Client, load.Steps()+10))
	load.Verify(halite.Client)

	halite.OK("POST", "/api/admin/compact", "")
	load.Verify(halite.Client)
	regions := halite.Regions("tsdb")
	for i, r := range regions {
		require.Equal(t, r.End, regions[(i+1)%len(regions)].Start, "regions must cover the table once")
	}
	halite.Stop()

	cells := 0
	harness.ScanTable(t, dir, "tsdb", func(*colstore.Cell) { cells++ })
	require.Equal(t, load.Series()*load.Steps(), cells)
	t.Logf("%d samples in %d regions", cells, len(regions))
}
