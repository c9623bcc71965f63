package remote_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// BenchmarkCalls shows what the network adds, on a store in memory.
func BenchmarkCalls(b *testing.B) {
	ctx, embedded := b.Context(), embed(b)
	mutations := make([]*colstore.Mutation, 100_000)
	for i := range mutations {
		mutations[i] = put(fmt.Sprintf("row%07d", i), strings.Repeat("v", 100))
	}
	require.NoError(b, embedded.Mutate(ctx, "t", mutations...))
	require.NoError(b, embedded.CreateTable(ctx, schema("written")))
	scan := func(svc service.Service, rows int) error {
		scanner, err := svc.Scan(ctx, "t", service.Scan{Limit: rows})
		if err != nil {
			return err
		}
		defer scanner.Close()
		count(scanner)
		return scanner.Err()
	}
	for name, svc := range map[string]service.Service{"embedded": embedded, "client": serve(b, embedded)} {
		run := func(what string, call func() error) {
			b.Run(name+"/"+what, func(b *testing.B) {
				for b.Loop() {
					if err := call(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("get", func() error { return errorOf(svc.Get(ctx, "t", service.Read{}, mutations[7].Row)) })
		run("put1000", func() error { return svc.Mutate(ctx, "written", mutations[:1000]...) })
		run("scan50", func() error { return scan(svc, 50) })
		run("scan100000", func() error { return scan(svc, 0) })
	}
}
