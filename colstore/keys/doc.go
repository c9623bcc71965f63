// Package keys builds row keys and qualifiers that sort, and spread, as a table's
// reads and writes need: composite keys, hash prefixes, reversed domains and
// timestamps, and super columns.
//
// Invariants:
//   - The same input gives the same bytes in every process and release. Nothing
//     here is seeded, and golden tests pin each encoding.
//   - Composite keys with the same types and directions compare, as bytes, as their
//     parts do from left to right. A key sorts before those that extend it.
//   - A composite key has one encoding, and the decoder accepts no other.
//
// A malformed key or argument gives colstore.ErrInvalid.
package keys

import (
	"fmt"

	"github.com/halitedb/halite/colstore"
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", colstore.ErrInvalid, fmt.Sprintf(format, args...))
}
