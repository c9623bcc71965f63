package routed_test

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
	"github.com/halitedb/halite/colstore/visibility"
)

var seeds = flag.Uint64("seeds", 1, "how many random histories to run")

// An operation returns what its caller sees.
type operation func(context.Context, service.Service) (any, error)

func TestAClusterAnswersAsOneStore(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { compare(t, seed) })
	}
}

func compare(t *testing.T, seed uint64) {
	var clock atomic.Int64
	clock.Store(1000)
	options := colstore.Options{Now: func() time.Time { return time.UnixMilli(clock.Load()) }}
	w := newWorld(t, 3, clustertest.Options{Node: cluster.Options{Store: options}})
	model, live := service.Embed(servicetest.Store(t, options)), slices.Clone(w.Nodes)
	g := generator{rand.New(rand.NewPCG(seed, 0))}

	both := func(name string, op operation) {
		t.Helper()
		clock.Add(1000)
		want, wantErr := op(t.Context(), model)
		got, err := op(t.Context(), w.doors[live[g.IntN(len(live))].Index])
		require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err), name)
		require.Equal(t, errors.Is(wantErr, colstore.ErrInvalid), errors.Is(err, colstore.ErrInvalid), name)
		if err == nil {
			require.Equal(t, want, got, name)
		}
	}
	table := schema("t")
	table.Families = append(table.Families, colstore.FamilySchema{Name: "p", Packing: &colstore.Packing{RowKeyLen: 5, PeriodOffset: 1, Period: 100}})
	splits := [][]byte{[]byte("c"), []byte("e"), {'e', 0x80, 0, 0, 2}, []byte("g")}
	both("create", func(ctx context.Context, s service.Service) (any, error) {
		return nil, s.CreateTable(ctx, table, splits...)
	})
	w.Spread()

	for step := range 400 {
		switch i := g.IntN(len(live)); {
		case step%130 == 129:
			live[i].Kill()
			w.Settle()
			live[i] = w.Add()
		case step%8 == 0:
			w.Move("t", g.row(), live[i])
		}
		name, op := g.operation()
		both(fmt.Sprintf("step %d: %s", step, name), op)
	}
}

type generator struct{ *rand.Rand }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// row has the shape of a packed family's.
func (g generator) row() []byte { return []byte{byte('a' + g.IntN(8)), 0x80, 0, 0, byte(g.IntN(4))} }

func (g generator) qualifier() []byte { return []byte{byte('x' + g.IntN(3))} }

func (g generator) put() *colstore.Mutation {
	m := colstore.NewMutation(g.row())
	for range 1 + g.IntN(3) {
		m.PutAt(oneOf(g, "f", "g"), g.qualifier(), g.Int64N(5), fmt.Append(nil, g.IntN(4)))
	}
	m.Visibility = oneOf(g, "", "", "", "red", "red&blue")
	return m
}

func (g generator) mutation() *colstore.Mutation {
	m := colstore.NewMutation(g.row())
	switch g.IntN(40) {
	case 0:
		return m.Put("missing", nil, nil)
	case 1:
		return m.DeleteRow()
	case 2, 3:
		return m.DeleteNewest("f", g.qualifier())
	case 4, 5:
		return m.Increment("g", oneOf(g, []byte("n"), []byte("n"), g.qualifier()), g.Int64N(9))
	case 6, 7:
		return m.Append("f", g.qualifier(), []byte("+"))
	case 8, 9, 10:
		return m.Put("f", g.qualifier(), []byte("now"))
	case 11, 12, 13, 14, 15:
		return m.Put("p", binary.BigEndian.AppendUint32(nil, g.Uint32N(3)), binary.BigEndian.AppendUint64([]byte{0}, g.Uint64N(9)))
	}
	return g.put()
}

func (g generator) filter(depth int) string {
	switch n := g.IntN(12); {
	case depth > 0 && n < 5:
		return "(" + g.filter(depth-1) + oneOf(g, " AND ", " OR ") + g.filter(depth-1) + ")"
	case depth > 0 && n < 7:
		return oneOf(g, "WHILE ", "WHILE ", "SKIP ") + g.filter(depth-1)
	}
	return oneOf(g,
		fmt.Sprintf("PageFilter(%d)", g.IntN(24)), fmt.Sprintf("PageFilter(%d)", g.IntN(8)),
		fmt.Sprintf("ColumnCountGetFilter(%d)", 2+g.IntN(6)),
		fmt.Sprintf("RowFilter(%s, 'binaryprefix:%c')", oneOf(g, "<", "!=", ">="), g.row()[0]),
		fmt.Sprintf("InclusiveStopFilter('%c')", g.row()[0]),
		fmt.Sprintf("ValueFilter(!=, 'binary:%s')", oneOf(g, "0", "now", "1+")),
		"SingleColumnValueFilter('f', 'x', !=, 'binary:1')", "FirstKeyOnlyFilter()", "KeyOnlyFilter()")
}

func (g generator) read() (r service.Read) {
	r.Versions, r.Reversed = g.IntN(3), g.IntN(3) == 0
	r.Columns = oneOf(g, nil, nil, []colstore.Columns{{Family: "f"}}, []colstore.Columns{{Family: "p"}, colstore.Column("g", []byte("x"))})
	r.Authorizations = oneOf(g, visibility.Authorizations{}, visibility.Authorizations{All: true}, visibility.Authorizations{Labels: []string{"red"}})
	r.Filter = oneOf(g, "", g.filter(2), g.filter(2), g.filter(1))
	if g.IntN(40) == 0 {
		r.Filter = "Unknown()"
	}
	return r
}

func (g generator) scan() service.Scan {
	scan := service.Scan{Read: g.read(), Limit: oneOf(g, 0, 0, g.IntN(20))}
	var bounds [][]byte
	for range 2 * g.IntN(4) {
		bounds = append(bounds, g.row()[:oneOf(g, 1, 5)])
	}
	if g.IntN(20) > 0 {
		slices.SortFunc(bounds, slices.Compare)
	}
	if len(bounds) > 0 && g.IntN(3) == 0 {
		bounds[oneOf(g, 0, len(bounds)-1)] = nil
	}
	for pair := range slices.Chunk(bounds, 2) {
		scan.Ranges = append(scan.Ranges, colstore.KeyRange{Start: pair[0], End: pair[1]})
	}
	return scan
}

func several[T any](g generator, one func() T) (all []T) {
	for range g.IntN(10) {
		all = append(all, one())
	}
	return all
}

func showAll(rows ...[]colstore.Cell) (shown [][]string) {
	for _, cells := range rows {
		shown = append(shown, nil)
		for i := range cells {
			shown[len(shown)-1] = append(shown[len(shown)-1], show(&cells[i]))
		}
	}
	return shown
}

func (g generator) operation() (name string, _ operation) {
	type ctx = context.Context
	switch n := g.IntN(100); {
	case n < 25:
		mutations := several(g, g.mutation)
		return "mutate", func(c ctx, s service.Service) (any, error) { return nil, s.Mutate(c, "t", mutations...) }
	case n < 33:
		m := g.mutation()
		check := oneOf(g, nil, &colstore.Check{Family: "f", Qualifier: g.qualifier(), Is: oneOf(g, colstore.Absent, colstore.Present)})
		return "apply", func(c ctx, s service.Service) (any, error) {
			result, err := s.Apply(c, "t", check, m)
			return fmt.Sprint(result.Applied, showAll(result.Cells)), err
		}
	case n < 43:
		read, rows := g.read(), several(g, g.row)
		return fmt.Sprintf("get %+v", read), func(c ctx, s service.Service) (any, error) {
			found, err := s.Get(c, "t", read, rows...)
			return showAll(found...), err
		}
	case n < 88:
		scan := g.scan()
		return fmt.Sprintf("scan %+v", scan), func(c ctx, s service.Service) (any, error) {
			cells, err := s.Scan(c, "t", scan)
			if err != nil {
				return nil, err
			}
			return drain(cells, nil)
		}
	}
	return g.administration()
}

func (g generator) administration() (name string, _ operation) {
	type ctx = context.Context
	key, action, puts := g.row()[:1], oneOf(g, service.Flush, service.Compact), several(g, g.put)
	operations := map[string]operation{
		"split": func(c ctx, s service.Service) (any, error) { return nil, s.Split(c, "t", key) },
		"merge": func(c ctx, s service.Service) (any, error) { return nil, s.Merge(c, "t", key) },
		"do":    func(c ctx, s service.Service) (any, error) { return nil, s.Do(c, "t", action) },
		"load": func(c ctx, s service.Service) (any, error) {
			loader, err := s.Load(c, "t")
			if err != nil {
				return nil, err
			}
			defer loader.Close()
			for _, m := range puts {
				err = errors.Join(err, loader.Add(c, m))
			}
			return nil, errors.Join(err, loader.Commit(c))
		},
		"describe": func(c ctx, s service.Service) (any, error) {
			d, err := s.Describe(c, "t")
			var bounds []string
			for _, r := range d.Regions {
				bounds = append(bounds, fmt.Sprintf("%q-%q", r.Start, r.End))
			}
			return []any{d.Schema, d.Enabled, bounds}, err
		},
		"restore": func(c ctx, s service.Service) (any, error) {
			err := errors.Join(s.Snapshot(c, "t", "s"), s.Mutate(c, "t", puts...), s.Do(c, "t", service.Disable))
			_, refusal := s.Get(c, "t", service.Read{}, key)
			return fmt.Sprint(refusal), errors.Join(err, s.Restore(c, "s"), s.DeleteSnapshot(c, "s"), s.Do(c, "t", service.Enable))
		},
	}
	name = oneOf(g, "split", "merge", "do", "load", "describe", "restore")
	return name, operations[name]
}
