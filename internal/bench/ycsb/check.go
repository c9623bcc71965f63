package ycsb

import (
	"bytes"
	"fmt"
)

// A checker judges the cells of one read after another.
type checker struct {
	*model
	next int // the place of the filled row that must come next, unless an inserted one does
	rows int // seen in this read
	err  error

	// Of the present row:
	key    []byte
	id     rowID
	place  int
	column int
	client int // whose column this is, if below Clients
	// oldest holds the versions that were acknowledged before the read began.
	oldest rowVersions
}

// begin expects the rows from a place on. Only in the first may updates overlap the read.
func (c *checker) begin(place int) {
	*c = checker{model: c.model, next: place, key: c.key[:0], column: len(c.columns)}
	if place < len(c.filled) {
		c.oldest = c.versionsAt(place)
	}
}

func (c *checker) visit(row, column, value []byte) {
	if c.err == nil && c.column == len(c.columns) {
		c.err = c.startRow(row)
	}
	switch {
	case c.err != nil:
		return
	case !bytes.Equal(row, c.key) || !bytes.Equal(column, c.columns[c.column]):
		c.err = fmt.Errorf("read %q %q in place of %s %s", row, column, c.key, c.columns[c.column])
	case !c.isCurrent(value):
		c.err = fmt.Errorf("%s %s has a wrong or stale value", row, column)
	}
	c.column++
	if c.client++; c.client == len(c.columns) {
		c.client = 0
	}
}

func (c *checker) startRow(key []byte) error {
	id, ok := parseKey(key)
	if !ok || c.rows > 0 && id <= c.id {
		return fmt.Errorf("row %q was never written, or is out of order", key)
	}
	if more := c.next < len(c.filled); more && id > c.filled[c.next] {
		return fmt.Errorf("row %s is missing", c.filled[c.next].appendKey(nil))
	} else if !id.inserted() && (!more || id != c.filled[c.next]) {
		return fmt.Errorf("row %s was not asked for", key)
	}
	if !id.inserted() {
		c.place, c.next = c.next, c.next+1
		if c.rows > 0 {
			c.oldest = c.versionsAt(c.place)
		}
	}
	c.key, c.id, c.column, c.rows = append(c.key[:0], key...), id, 0, c.rows+1
	c.client = (len(c.columns) - c.columnOf(c.place, 0)) % len(c.columns)
	return nil
}

// isCurrent takes any version from the oldest allowed to one whose update is still under way.
func (c *checker) isCurrent(value []byte) bool {
	if c.id.inserted() || c.client >= Clients {
		return bytes.Equal(value, c.value(c.id, c.column, 0))
	}
	for v := c.oldest[c.client]; v <= c.versions[c.place][c.client].Load()+1; v++ {
		if bytes.Equal(value, c.value(c.id, c.column, v)) {
			return true
		}
	}
	return false
}

// end judges a read that asked for so many rows, and may have met the end of the table.
func (c *checker) end(rows int) error {
	switch {
	case c.err != nil:
		return c.err
	case c.column < len(c.columns):
		return fmt.Errorf("%s lacks %s", c.key, c.columns[c.column])
	case c.rows > rows || c.rows == 0 || c.rows < rows && c.next < len(c.filled):
		return fmt.Errorf("read %d rows in place of %d", c.rows, rows)
	}
	return nil
}
