package servicetest

import (
	"context"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// BudgetWatcher notes what a door has reserved by the time that a write reaches the store.
type BudgetWatcher struct {
	service.Service
	Budget *httpkit.Budget
	Used   atomic.Int64
}

// Mutate writes nothing.
func (w *BudgetWatcher) Mutate(context.Context, string, ...*colstore.Mutation) error {
	w.Used.Store(w.Budget.Used())
	return nil
}

// Apply goes on to the Service, whose result may need more memory.
func (w *BudgetWatcher) Apply(ctx context.Context, table string, check *colstore.Check, m *colstore.Mutation) (colstore.Result, error) {
	w.Used.Store(w.Budget.Used())
	return w.Service.Apply(ctx, table, check, m)
}
