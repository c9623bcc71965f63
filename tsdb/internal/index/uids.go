package index

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/cache"
)

// maxAssignBatch bounds the names in one commit, which keeps the longest names
// within the size of a batch.
const maxAssignBatch = 8192

// UIDs gives numbers to names. Adding a series assigns only its metric's; all
// others are assigned when asked for. A UID that was returned is durable, and
// never changes.
type UIDs struct {
	store   *colstore.Store
	table   uidTable
	metrics *metricUIDs
	durable *cache.Map[kindAndName, uint32]
	// assigning is held from finding that a name has no UID to storing one.
	assigning sync.Mutex
}

type kindAndName struct {
	kind Kind
	name string
}

func openUIDs(store *colstore.Store, budget *cache.Budget) (*UIDs, error) {
	table, err := openUIDTable(store)
	if err != nil {
		return nil, err
	}
	return &UIDs{
		store: store, table: table, metrics: newMetricUIDs(table, budget), durable: cache.NewMap[kindAndName, uint32](budget),
	}, nil
}

// Find returns the UID of a name, or 0 if it has none.
func (u *UIDs) Find(kind Kind, name string) (uint32, error) {
	if uid, ok := u.durable.Get(kindAndName{kind, name}); ok {
		return uid, nil
	}
	uid, err := u.table.find(kind, name)
	if uid != 0 {
		u.durable.Put(kindAndName{kind, strings.Clone(name)}, uid, len(name))
	}
	return uid, err
}

// Release forgets the UIDs that are reserved or not durable, before another store
// takes over their table. No name may be assigned meanwhile.
func (u *UIDs) Release() {
	m := u.metrics
	m.mu.Lock()
	defer m.mu.Unlock()
	m.known.DeleteFunc(func(string) bool { return true })
	m.next, m.end = 0, 0
	clear(m.unwritten)
}

// Name returns the name that has a UID, or "" if none has.
func (u *UIDs) Name(kind Kind, uid uint32) (string, error) { return u.table.name(kind, uid) }

// Assign returns the UID of each name. Those that had none get theirs in the
// order given, in a few commits for all.
func (u *UIDs) Assign(ctx context.Context, kind Kind, names []string) (map[string]uint32, error) {
	uids := map[string]uint32{}
	missing, err := u.findAll(ctx, kind, names, uids)
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(missing, maxAssignBatch) {
		if err := u.assignMissing(ctx, kind, chunk, uids); err != nil {
			return nil, err
		}
	}
	return uids, nil
}

// findAll adds the names to uids, and returns those that have no UID, each once.
func (u *UIDs) findAll(ctx context.Context, kind Kind, names []string, uids map[string]uint32) (missing []string, err error) {
	for _, name := range names {
		if _, seen := uids[name]; seen {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if uids[name], err = u.Find(kind, name); err != nil {
			return nil, err
		}
		if uids[name] == 0 {
			missing = append(missing, name)
		}
	}
	return missing, nil
}

func (u *UIDs) assignMissing(ctx context.Context, kind Kind, names []string, uids map[string]uint32) error {
	if kind == Metric {
		return u.assignMetrics(ctx, names, uids)
	}
	u.assigning.Lock()
	defer u.assigning.Unlock()
	for _, name := range names {
		delete(uids, name) // another caller may have assigned it meanwhile
	}
	names, err := u.findAll(ctx, kind, names, uids)
	if err != nil || len(names) == 0 {
		return err
	}
	first, err := u.table.reserve(ctx, kind, int64(len(names)))
	if err != nil {
		return err
	}
	b := batch{cells: u.store.NewBatch()}
	for i, name := range names {
		uids[name] = uint32(first) + uint32(i)
		u.table.write(&b, kind, name, uids[name])
	}
	return b.cells.Commit(ctx)
}

// assignMetrics takes UIDs where new series take theirs, so that the two agree.
func (u *UIDs) assignMetrics(ctx context.Context, names []string, uids map[string]uint32) (err error) {
	b := batch{cells: u.store.NewBatch()}
	for _, name := range names {
		if uids[name], err = u.metrics.uidOf(ctx, strings.Clone(name)); err != nil {
			return err
		}
		u.metrics.write(&b, name)
	}
	if err := b.cells.Commit(ctx); err != nil {
		return err
	}
	u.metrics.written(names)
	return nil
}

// WithPrefix returns the first names, at most limit, that have a UID and begin
// with prefix.
func (u *UIDs) WithPrefix(ctx context.Context, kind Kind, prefix string, limit int) (names []string, err error) {
	scanner, err := u.table.table.Scan(colstore.Selection{Columns: []colstore.Columns{{Family: string(kind)}}}, colstore.Prefix([]byte(prefix)))
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	for len(names) < limit && scanner.Next() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := allowance.Of(ctx).Spend(suggestedBytes(len(scanner.Cell().Row))); err != nil {
			return nil, err
		}
		names = append(names, string(scanner.Cell().Row))
	}
	return names, scanner.Err()
}
