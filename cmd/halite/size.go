package main

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is the value of a flag such as --memory 2GiB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 512MiB or 2GB", text)
	}
	*s = byteSize(n)
	return nil
}
