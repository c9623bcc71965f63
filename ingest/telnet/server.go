// Package telnet serves OpenTSDB's line protocol.
//
// A put has no acknowledgement, so the connection itself says what is durable.
//
// Invariants:
//   - A point's commit starts within milliseconds of its being read.
//   - Nothing is written to a connection, and it is not closed in good order,
//     before all that was read from it is durable. Any other end, a crash of
//     the process included, resets it.
//   - Reading never waits for the client to read.
//   - An HTTP request, which a web page can have a browser send, stores nothing.
package telnet

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// Options says what a Server tells about the program that it is part of.
type Options struct {
	// Version is the reply to the version command, a line each.
	Version []string
	// Stats returns the reply to the stats command, a line each, in the form
	// "tsd.NAME SECONDS VALUE KEY=VALUE ...". Nil leaves the reply empty.
	Stats func() []string
	// DropCaches carries out the dropcaches command. Nil means that there are none.
	DropCaches func()
	// Permit says why the client of a connection may not use a command. Nil permits all.
	Permit func(conn net.Conn, need httpkit.Access) error
	// Budget bounds the memory of the points that await their commit.
	Budget *httpkit.Budget
}

// A Server stores the points that telnet connections send.
type Server struct {
	db       *tsdb.DB
	refusals *ingest.Refusals
	options  Options

	// What the sessions hold together.
	largeBuffers, replyBytes atomic.Int64
}

// New returns a Server that writes to db.
func New(db *tsdb.DB, refusals *ingest.Refusals, options Options) *Server {
	return &Server{db: db, refusals: refusals, options: options}
}

// ServeConn serves conn, from which head has already been read, and closes it.
// Once ctx is done it reads on only until the client pauses, for a second at
// most. It returns after storing what it has read.
func (s *Server) ServeConn(ctx context.Context, conn net.Conn, head []byte) {
	newSession(s, conn).serve(ctx, head)
}
