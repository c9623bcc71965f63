package filter

import "github.com/halitedb/halite/colstore"

// Tested returns the columns that a filter reads whether they are selected or not.
func Tested(text string) ([]colstore.Columns, error) {
	parsed, err := parse(text, false)
	return parsed.tested, err
}
