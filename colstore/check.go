package colstore

import "bytes"

// Check is a condition on the newest version of one column.
type Check struct {
	Family    string
	Qualifier []byte
	// Is compares the stored value with Value, as bytes: stored Is Value.
	Is    Comparison
	Value []byte
}

// Comparison is the test that a Check makes.
type Comparison uint8

// The tests. All but Absent fail if the column has no value.
const (
	Equal Comparison = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Absent
	Present
)

func (c *Check) holdsFor(cells []Cell) bool {
	if len(cells) == 0 {
		return c.Is == Absent
	}
	order := bytes.Compare(cells[0].Value, c.Value)
	return [...]bool{
		Equal: order == 0, NotEqual: order != 0, Less: order < 0, LessOrEqual: order <= 0,
		Greater: order > 0, GreaterOrEqual: order >= 0, Absent: false, Present: true,
	}[c.Is]
}
