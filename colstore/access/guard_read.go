package access

import (
	"context"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/service"
)

// Get implements [service.Data].
func (g *Guard) Get(ctx context.Context, table string, read service.Read, rows ...[]byte) ([][]colstore.Cell, error) {
	read, err := g.caller(ctx).narrow(table, read)
	if err != nil {
		return nil, err
	}
	return g.tables.Get(ctx, table, read, rows...)
}

// narrow returns as much of a read as the caller may see.
func (c caller) narrow(table string, read service.Read) (service.Read, error) {
	if c.rights(Table(table))&Read == 0 {
		var err error
		if read.Columns, err = c.readable(table, read.Columns); err != nil {
			return read, err
		}
		if err := c.mayFilter(table, read.Filter); err != nil {
			return read, err
		}
	}
	read.Authorizations = c.authorizations(read.Authorizations)
	return read, nil
}

// readable returns those of the columns, or with none those of the table, that lie in
// families which the caller may read. It never returns none, which would mean all.
func (c caller) readable(table string, asked []colstore.Columns) ([]colstore.Columns, error) {
	columns, lacking := slices.Clone(asked), Table(table)
	if len(asked) > 0 {
		lacking.Family = asked[0].Family
	} else {
		for _, family := range c.grantedFamilies(Table(table)) {
			columns = append(columns, colstore.Columns{Family: family})
		}
	}
	columns = slices.DeleteFunc(columns, func(of colstore.Columns) bool { return c.rights(Family(table, of.Family))&Read == 0 })
	if len(columns) == 0 {
		return nil, c.lacks("R", lacking)
	}
	return columns, nil
}

// grantedFamilies returns, in order, those that a grant to the caller names.
func (c caller) grantedFamilies(table Scope) (families []string) {
	for h := range c.policy.holdings(c.who) {
		families = append(families, h.families[table]...)
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// mayFilter refuses a filter that would tell of a family which the caller may not read.
func (c caller) mayFilter(table, text string) error {
	if text == "" {
		return nil
	}
	tested, err := filter.Tested(text)
	for i := 0; i < len(tested) && err == nil; i++ {
		err = c.need(Read, Family(table, tested[i].Family))
	}
	return err
}
