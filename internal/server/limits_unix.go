//go:build unix

package server

import (
	"math"
	"syscall"
)

// openFileLimit returns how many descriptors the process may have. Go has raised that as far as it can.
func openFileLimit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
