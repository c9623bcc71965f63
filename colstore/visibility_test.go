package colstore_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/visibility"
)

func holding(labels ...string) visibility.Authorizations {
	return visibility.Authorizations{Labels: labels}
}

// labelled starts a mutation of the row "r", by a writer that holds the given labels.
func labelled(expression string, labels ...string) *colstore.Mutation {
	return &colstore.Mutation{Row: []byte("r"), Visibility: expression, Authorizations: holding(labels...)}
}

func valuesOf(cells []colstore.Cell) string {
	var values []string
	for _, c := range cells {
		values = append(values, fmt.Sprintf("%s[%s]", c.Value, c.Visibility))
	}
	return strings.Join(values, " ")
}

func wantVisible(t *testing.T, table *colstore.Table, want string, labels ...string) {
	t.Helper()
	if got := valuesOf(must(table.Get([]byte("r"), colstore.Selection{Versions: math.MaxInt, Authorizations: holding(labels...)}))); got != want {
		t.Errorf("holding %q: got %s, want %s", labels, got, want)
	}
}

func ExampleMutation_visibility() {
	store := must(colstore.Open(colstore.Options{Storage: storage.NewMemory()}))
	defer store.Close()
	staff := must(store.CreateTable(colstore.TableSchema{Name: "staff", Families: []colstore.FamilySchema{{Name: "f"}}}))

	m := colstore.NewMutation([]byte("e17")).Put("f", []byte("salary"), []byte("50000"))
	m.Visibility = "(hr|audit) & !intern"
	check(staff.Mutate(context.Background(), m))

	for _, labels := range [][]string{nil, {"hr"}, {"hr", "intern"}} {
		cells := must(staff.Get(m.Row, colstore.Selection{Authorizations: visibility.Authorizations{Labels: labels}}))
		fmt.Println(labels, len(cells))
	}
	// Output:
	// [] 0
	// [hr] 1
	// [hr intern] 0
}

func TestEachExpressionHasItsOwnHistory(t *testing.T) {
	store, table := open(t, colstore.Options{})
	for _, m := range []*colstore.Mutation{
		labelled("b|a").PutAt("f", nil, 1, []byte("pushed out")),
		labelled("c").PutAt("f", nil, 5, []byte("first")),
		labelled("").PutAt("f", nil, 5, []byte("second")),
		labelled("a | b").PutAt("f", nil, 5, []byte("third")),
	} {
		check(table.Mutate(t.Context(), m))
	}
	for range 2 {
		wantVisible(t, table, "second[]")
		wantVisible(t, table, "third[a|b] second[] first[c]", "a", "c")
		check(store.Compact(t.Context()))
		check(store.Flush(t.Context()))
	}
	check(table.Mutate(t.Context(), labelled("").DeleteRow()))
	wantVisible(t, table, "third[a|b] first[c]", "a", "c")
	check(table.Mutate(t.Context(), labelled(`("b")|a`).DeleteNewest("f", nil)))
	wantVisible(t, table, "first[c]", "a", "c")
}

func TestAppendsAndChecksRevealNothingHidden(t *testing.T) {
	_, table := open(t, colstore.Options{Now: func() time.Time { return time.UnixMilli(7) }})
	appendAs := func(m *colstore.Mutation, suffix, want string) {
		t.Helper()
		if got := valuesOf(must(table.Apply(t.Context(), nil, m.Append("f", nil, []byte(suffix)))).Cells); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check(table.Mutate(t.Context(), labelled("a").Put("f", nil, []byte("secret"))))
	if must(table.CheckAndMutate(t.Context(), colstore.Check{Family: "f", Is: colstore.Present}, labelled("a").DeleteRow())) {
		t.Error("a check saw a hidden cell")
	}
	if _, err := table.Apply(t.Context(), nil, labelled("a").Append("f", nil, nil)); !errors.Is(err, colstore.ErrInvalid) {
		t.Errorf("an append to a hidden cell gave %v", err)
	}
	appendAs(labelled("", "a"), "1", "secret1[a]")
	appendAs(labelled("b", "a", "b"), "2", "2[b]")
	appendAs(labelled(""), "3", "3[]")
	appendAs(labelled("c", "c"), "4", "34[c]")
	wantVisible(t, table, "3[]")
	wantVisible(t, table, "3[] secret1[a]", "a")
}

func TestFiltersSeeOnlyVisibleCells(t *testing.T) {
	_, table := open(t, colstore.Options{})
	check(table.Mutate(t.Context(), labelled("a").Put("f", []byte("p"), []byte("secret"))))
	check(table.Mutate(t.Context(), labelled("").Put("f", []byte("q"), []byte("open"))))
	for text, want := range map[string][2]string{
		"FirstKeyOnlyFilter()":                                              {"open[]", "secret[a]"},
		"SKIP ValueFilter(!=, 'binary:secret')":                             {"open[]", ""},
		"SKIP ValueFilter(!=, 'binary:anything')":                           {"open[]", "secret[a] open[]"},
		"SingleColumnValueFilter('f', 'p', =, 'binary:secret', true, true)": {"", "secret[a] open[]"},
	} {
		for i, reader := range []visibility.Authorizations{holding(), holding("a")} {
			cells := must(must(filter.NewReader(table, colstore.Selection{Authorizations: reader}, text)).Get(t.Context(), []byte("r")))
			if got := valuesOf(cells); got != want[i] {
				t.Errorf("%s, holding %q: got %s, want %s", text, reader.Labels, got, want[i])
			}
		}
	}
}

func TestColumnReadsShowOnlyUnlabelledCells(t *testing.T) {
	_, table := open(t, colstore.Options{})
	key, p := trackKey(0, 1), samples.Packing
	put := func(expression string, at, value int64) {
		m := &colstore.Mutation{Row: p.AppendRowKey(nil, key, at), Visibility: expression}
		check(table.Mutate(t.Context(), m.Put("s", p.AppendQualifier(nil, at), colstore.AppendNumber(nil, column.IntNumber(value)))))
	}
	put("", 1, 10)
	put("a", 1, 11)
	put("a", 2, 12)
	reader := must(must(table.Family("s")).NewColumnReader(column.AllTime()))
	defer reader.Close()
	var run column.Run
	if check(reader.Read(key, &run)); !slices.Equal(run.Times, []int64{1}) || run.At(0) != column.IntNumber(10) {
		t.Errorf("got %+v", run)
	}
	cells := must(table.Get(p.AppendRowKey(nil, key, 1), colstore.Selection{Authorizations: holding("a")}))
	if len(cells) != 2 || cells[0].Visibility != "a" || cells[1].Visibility != "a" {
		t.Errorf("got %+v", cells)
	}
}

func TestABadExpressionWritesNothing(t *testing.T) {
	_, table := open(t, colstore.Options{})
	loader := must(table.NewLoader())
	defer loader.Close()
	for _, expression := range []string{" ", "a|b&c"} {
		put := labelled(expression).Put("f", nil, nil)
		for _, err := range []error{
			table.Mutate(t.Context(), put), loader.Add(t.Context(), put), table.Mutate(t.Context(), labelled(expression).Append("f", nil, nil)),
		} {
			if !errors.Is(err, colstore.ErrInvalid) {
				t.Errorf("%q: got %v", expression, err)
			}
		}
	}
	check(loader.Commit(t.Context()))
	wantVisible(t, table, "", "a", "b", "c")
}

func TestAScanIgnoresLabelledCellsWrittenAfterItOpened(t *testing.T) {
	_, table := open(t, colstore.Options{})
	check(table.Mutate(t.Context(), labelled("b").PutAt("f", nil, 1, []byte("old"))))
	scanner := must(table.Scan(colstore.Selection{Columns: []colstore.Columns{{Family: "f"}}, Versions: math.MaxInt, Authorizations: holding("a", "b")}))
	defer scanner.Close()
	check(table.Mutate(t.Context(), labelled("a").PutAt("f", nil, 2, []byte("new"))))
	check(table.Mutate(t.Context(), labelled("b").PutAt("f", nil, 2, []byte("new"))))
	if !scanner.Next() || string(scanner.Cell().Value) != "old" || scanner.Next() {
		t.Errorf("got %+v, %v", scanner.Cell(), scanner.Err())
	}
}

// BenchmarkLabelledIncrement keeps two counters in one column. Their dead versions
// pile up, and must not slow it.
func BenchmarkLabelledIncrement(b *testing.B) {
	_, table := open(b, colstore.Options{})
	counters := []*colstore.Mutation{labelled("a", "a").Increment("f", nil, 1), labelled("b", "b").Increment("f", nil, 1)}
	for i := 0; b.Loop(); i++ {
		check(table.Mutate(b.Context(), counters[i%2]))
	}
}
