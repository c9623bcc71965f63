package filter

import "github.com/halitedb/halite/colstore"

// Reach is what a filter looks at besides the cells of the row before it. That
// decides whether it gives the same answer on a divided scan, or on salted keys.
type Reach uint8

// The reaches, which combine as a set.
const (
	RowKey Reach = 1 << iota
	EarlierRows

	cellsOnly Reach = 0
)

// Refuse returns colstore.ErrInvalid if a filter is malformed, or any part of it has
// a forbidden reach.
func Refuse(text string, forbidden Reach) error {
	p := parser{lexer: lexer{text: text}, forbidden: forbidden}
	_, err := p.parse()
	return err
}

// Tested returns the columns that a filter reads whether they are selected or not.
func Tested(text string) ([]colstore.Columns, error) {
	parsed, err := parse(text, false)
	return parsed.tested, err
}

func (p *parser) checkReach(name token, reach Reach) {
	switch reach &= p.forbidden; {
	case reach&RowKey != 0:
		p.fail(name, "%s would see the salt in each row key; use the scan's ranges", name.text)
	case reach&EarlierRows != 0:
		p.fail(name, "%s depends on earlier rows, and this scan is read in separate parts", name.text)
	}
}
