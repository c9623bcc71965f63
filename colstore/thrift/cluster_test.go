package thrift

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// troubledCluster has its regions on two nodes, and reaches neither.
type troubledCluster struct{ service.Service }

func (c troubledCluster) Describe(ctx context.Context, table string) (service.Description, error) {
	d, err := c.Service.Describe(ctx, table)
	d.Owners = []string{"one.example:4242", "[::1]:4243"}
	return d, err
}

func (troubledCluster) Get(context.Context, string, service.Read, ...[]byte) ([][]colstore.Cell, error) {
	return nil, colstore.ErrUnavailable
}

func (troubledCluster) Mutate(context.Context, string, ...*colstore.Mutation) error {
	return colstore.ErrInDoubt
}

func TestAClustersNodesAndFailuresAreNamed(t *testing.T) {
	c := connect(t, dialect{}, troubledCluster{newService(t)}, Options{})
	require.Regexp(t, `6=one.example 7=4242\).* 6=::1 7=4243\)`, c.call("getTableRegions", "t"))
	c.wantError("IOError", "NotServingRegionException", "getRow", "t", "r")
	inDoubt := c.call("mutateRow", "t", "r", list{put("f:a", "1")})
	require.Contains(t, inDoubt, "the outcome is unknown")
	require.NotContains(t, inDoubt, "NotServingRegionException")
}
