package access

import (
	"fmt"
	"strings"

	"github.com/halitedb/halite/colstore"
)

// Rights is a set of rights.
type Rights uint8

// The rights, in the order of their letters.
const (
	Read Rights = 1 << iota
	Write
	Create
	Admin

	All = Read | Write | Create | Admin
)

const letters = "RWCA"

// ParseRights reads letters such as "RW", in any case and order. It passes over
// HBase's X, since there are no extensions to execute.
func ParseRights(text string) (rights Rights, _ error) {
	for _, letter := range strings.ToUpper(strings.TrimSpace(text)) {
		if i := strings.IndexRune(letters, letter); i >= 0 {
			rights |= 1 << i
		} else if letter != 'X' {
			return 0, invalid("rights %q: use the letters R (read), W (write), C (create) and A (admin)", text)
		}
	}
	return rights, nil
}

func (r Rights) String() string {
	var text []byte
	for i := range len(letters) {
		if r&(1<<i) != 0 {
			text = append(text, letters[i])
		}
	}
	return string(text)
}

// MarshalText gives the letters.
func (r Rights) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is [ParseRights].
func (r *Rights) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRights(string(text))
	return err
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", colstore.ErrInvalid, fmt.Sprintf(format, args...))
}
