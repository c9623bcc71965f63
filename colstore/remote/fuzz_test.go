package remote_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/fuzzkit"
)

// requireSound checks that a compaction changes nothing that a scan shows.
func requireSound(t *testing.T, svc service.Service, table string) {
	everything := service.Scan{Read: service.Read{Selection: colstore.Selection{Versions: 100}}}
	before := scanAll(t, svc, table, everything)
	require.NoError(t, svc.Do(t.Context(), table, service.Compact))
	require.Equal(t, before, scanAll(t, svc, table, everything))
}

// FuzzSchema checks that any schema that the server accepts makes a table that works.
func FuzzSchema(f *testing.F) {
	seeds := []string{
		`{"schema":{"name":"n","splitPrefix":1,"splitSize":4194304,"noMerges":true,"metadata":{"a":"b"},"families":[
		{"name":"f","versions":3,"minVersions":1,"ttl":9000000000000,"compression":1,"blockSize":64,"bloom":1,"caching":1},
		{"name":"g","timeWindows":true}]},"splits":["bQ==","AAAAAAE="]}`,
		`{"schema":{"name":"n","families":[{"name":"f","packing":{"rowKeyLen":6,"periodOffset":1,"period":1000,"yielding":{"Kind":1,"Bits":2}}}]}}`,
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, request string) {
		svc := embed(t)
		if _, err := remote.Answers(svc)["create-table"](t.Context(), []byte(request)); err != nil {
			return
		}
		d, err := svc.Describe(t.Context(), "n")
		if err != nil || d.Schema.ReadOnly {
			return
		}
		for _, family := range d.Schema.Families {
			for _, row := range []string{"a\x00\x00\x00\x00z", "\xff\xff\xff\xff\xff\xff", "\x00\x00\x00\x00\x00", "z"} {
				m := colstore.NewMutation([]byte(row)).PutAt(family.Name, []byte{0, 0, 0, 1}, 1, []byte("i12345678")).PutAt(family.Name, nil, 1<<60, nil)
				require.NoError(t, svc.Mutate(t.Context(), "n", m))
			}
		}
		requireSound(t, svc, "n")
	})
}

// FuzzRowCalls goes on past the decoder, to the store, which must blame the request.
func FuzzRowCalls(f *testing.F) {
	calls := []string{"get", "mutate", "apply"}
	recorder := remote.Over(func(_ context.Context, call string, request []byte) ([]byte, error) {
		f.Add(uint8(slices.Index(calls, call)), bytes.Clone(request))
		return nil, errors.ErrUnsupported
	}, "")
	ctx, row, q := f.Context(), []byte("r"), []byte("q")
	read := service.Read{Filter: "KeyOnlyFilter()", Selection: colstore.Selection{Versions: 2, Columns: []colstore.Columns{colstore.Column("f", q)}}}
	_, _ = recorder.Get(ctx, "t", read, row, q)
	_ = recorder.Mutate(ctx, "t", put("r", "w"), colstore.NewMutation(row).DeleteVersion("f", q, 1))
	_, _ = recorder.Apply(ctx, "t", &colstore.Check{Family: "f", Qualifier: q, Is: colstore.Present}, colstore.NewMutation(row).Increment("g", q, 1))

	f.Fuzz(func(t *testing.T, call uint8, request []byte) {
		svc := embed(t)
		require.NoError(t, svc.Mutate(t.Context(), "t", put("r", "v")))
		_, err := remote.Answers(svc)[calls[int(call)%len(calls)]](t.Context(), request)
		if err != nil && !errors.Is(err, colstore.ErrNoTable) && !errors.Is(err, service.ErrProtected) {
			require.ErrorIs(t, err, colstore.ErrInvalid)
		}
		requireSound(t, svc, "t")
	})
}
