package server

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

func TestCachesMakeWayWhenMemoryIsTight(t *testing.T) {
	ctx, now := t.Context(), time.Now().Unix()
	s, base := openWithSeries(t, now)
	trifle := s.opts.Memory / trifleShare

	const series = 1000
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, 2*trifle/series)
	var points []string
	var rows []*colstore.Mutation
	var keys [][]byte
	for i := range series {
		_, _ = random.Read(value)
		text := fmt.Sprintf("%x", value)[:16000]
		points = append(points, fmt.Sprintf(`{"metric":"long","timestamp":%d,"value":1,"tags":{"h":%q}}`, now, text))
		keys = append(keys, fmt.Append(nil, i))
		rows = append(rows, colstore.NewMutation(keys[i]).Put("f", nil, []byte(text)))
	}
	resp, err := http.Post(base+"/api/put", "application/json", strings.NewReader("["+strings.Join(points, ",")+"]"))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.NoError(t, s.stack.own.CreateTable(ctx, colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f"}}}))
	require.NoError(t, s.stack.own.Mutate(ctx, "t", rows...))
	require.NoError(t, s.store.Flush(ctx))
	_, err = s.stack.own.Get(ctx, "t", service.Read{}, keys...)
	require.NoError(t, err)
	expect(t, base+"/api/v1/query?query=count(long{h!=''})", 200, `"1000"`)

	cached := func() []int64 { return []int64{s.store.Stats().CacheBytes, s.db.Stats().IndexCacheBytes} }
	runtime.GC()
	s.shedCaches(time.Now())
	require.Greater(t, slices.Min(cached()), trifle, "%v", cached())

	inUse := make([]byte, s.opts.Memory)
	runtime.GC()
	require.Eventually(t, func() bool { return slices.Max(cached()) <= trifle }, 30*time.Second, 10*time.Millisecond)
	expect(t, base+"/api/v1/query?query=count(long{h!=''})", 200, `"1000"`)
	require.Never(t, func() bool { return cached()[1] <= trifle }, 3*shedInterval, 10*time.Millisecond, "what was just rebuilt stays")
	runtime.KeepAlive(inUse)
}
