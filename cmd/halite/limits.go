package main

import "github.com/halitedb/halite/internal/server"

// limitFlags are the flags of serve that override limits which follow from --memory.
type limitFlags struct {
	MaxConnections  uint32 `placeholder:"N" help:"Connections that may be open, on all ports together (default: one for each MiB of --memory, and at least 256)."`
	MaxActiveSeries uint32 `placeholder:"N" help:"Refuse new series while this many are being written (default: one for each KiB of --memory)."`
}

func (f limitFlags) limits() server.Limits {
	return server.Limits{MaxConnections: int(f.MaxConnections), MaxActiveSeries: int64(f.MaxActiveSeries)}
}
