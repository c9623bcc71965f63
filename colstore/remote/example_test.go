package remote_test

import (
	"context"
	"fmt"
	"net"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit"
)

func Example() {
	address, stop := startServer() // stands for halite serve
	defer stop()
	ctx := context.Background()

	client, err := remote.Dial(address)
	check(err)
	defer client.Close()

	check(client.CreateTable(ctx, colstore.TableSchema{Name: "emp", Families: []colstore.FamilySchema{{Name: "personal"}}}))
	check(client.Mutate(ctx, "emp",
		colstore.NewMutation([]byte("1")).Put("personal", []byte("city"), []byte("Hyderabad")),
		colstore.NewMutation([]byte("2")).Put("personal", []byte("city"), []byte("Chennai")),
	))

	scanner, err := client.Scan(ctx, "emp", service.Scan{Read: service.Read{Filter: "ValueFilter(=, 'substring:chen')"}})
	check(err)
	defer scanner.Close()
	for scanner.Next() {
		c := scanner.Cell()
		fmt.Printf("%s %s:%s %s\n", c.Row, c.Family, c.Qualifier, c.Value)
	}
	check(scanner.Err())
	// Output: 2 personal:city Chennai
}

func startServer() (address string, stop func()) {
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	server := httpkit.NewServer(httpkit.NewRouter(remote.Routes(service.Embed(store))).Handler)
	go func() { check(server.Serve(listener)) }()
	return listener.Addr().String(), func() {
		check(server.Shutdown())
		check(store.Close())
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
