package dashboards

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// The table is described in docs/formats/dashboards.md.
const (
	tableName = "hbase:dashboards" // that namespace is closed to clients

	// Each family has one column. They are apart so that the list reads only titles.
	titleFamily, versionFamily, layoutFamily = "title", "version", "layout"

	formatKey, formatVersion = "format", "1"
)

var (
	errNotFound = errors.New("there is no such dashboard")
	errBuiltin  = errors.New("a built-in dashboard cannot be changed; save a copy under another id")
	errTaken    = errors.New("there is a dashboard with this id already")
	errOutdated = errors.New("the dashboard has been changed or deleted since it was loaded")
	errTooMany  = fmt.Errorf("there are %d dashboards, which is the limit", maxDashboards)
)

// A Store keeps dashboards. It holds nothing in memory, so all nodes of a cluster agree.
type Store struct{ tables service.Service }

// NewStore returns the Store of the dashboards in tables, which must be unguarded.
func NewStore(tables service.Service) *Store { return &Store{tables} }

// checkTable returns errNotFound before the first save.
func (s *Store) checkTable(ctx context.Context) error {
	description, err := s.tables.Outline(ctx, tableName)
	if errors.Is(err, colstore.ErrNoTable) {
		return errNotFound
	}
	if version := description.Schema.Metadata[formatKey]; err == nil && version != formatVersion {
		return fmt.Errorf("the dashboards have format %q, and this program reads format %s", version, formatVersion)
	}
	return err
}

func (s *Store) createTable(ctx context.Context) error {
	err := s.tables.CreateTable(ctx, colstore.TableSchema{
		Name: tableName, Metadata: map[string]string{formatKey: formatVersion},
		Families: []colstore.FamilySchema{{Name: layoutFamily}, {Name: titleFamily}, {Name: versionFamily}},
	})
	if errors.Is(err, colstore.ErrTableExists) {
		return nil
	}
	return err
}

// list returns the built-in dashboards, and then the saved ones in order of id.
func (s *Store) list(ctx context.Context) (all []summary, _ error) {
	for _, d := range builtins() {
		all = append(all, d.summary)
	}
	if err := s.checkTable(ctx); errors.Is(err, errNotFound) {
		return all, nil
	} else if err != nil {
		return nil, err
	}
	var titles service.Scan
	titles.Columns = []colstore.Columns{{Family: titleFamily}}
	cells, err := s.tables.Scan(ctx, tableName, titles)
	if err != nil {
		return nil, err
	}
	defer cells.Close()
	for cells.Next() {
		all = append(all, summary{ID: string(cells.Cell().Row), Title: string(cells.Cell().Value)})
	}
	return all, cells.Err()
}

func (s *Store) load(ctx context.Context, id string) (*dashboard, error) {
	if d := builtin(id); d != nil {
		return d, nil
	}
	if !validID.MatchString(id) {
		return nil, errNotFound
	}
	if err := s.checkTable(ctx); err != nil {
		return nil, err
	}
	rows, err := s.tables.Get(ctx, tableName, service.Read{}, []byte(id))
	if err != nil {
		return nil, err
	}
	if len(rows[0]) == 0 {
		return nil, errNotFound
	}
	d := &dashboard{summary: summary{ID: id}}
	for _, cell := range rows[0] {
		switch cell.Family {
		case titleFamily:
			d.Title = string(cell.Value)
		case versionFamily:
			d.Version, err = strconv.ParseInt(string(cell.Value), 10, 64)
		case layoutFamily:
			err = json.Unmarshal(cell.Value, &d.layout)
		}
		if err != nil {
			return nil, fmt.Errorf("the %s of dashboard %q: %w", cell.Family, id, err)
		}
	}
	return d, nil
}

// save stores d if its version is still the stored one, and advances that. Every
// cell has the same timestamp, so that the last write wins whatever clocks say.
func (s *Store) save(ctx context.Context, d *dashboard) error {
	if builtin(d.ID) != nil {
		return errBuiltin
	}
	err := s.checkTable(ctx)
	if errors.Is(err, errNotFound) {
		err = s.createTable(ctx)
	}
	if err != nil {
		return err
	}
	next := d.Version + 1
	unchanged, conflict := &colstore.Check{Family: versionFamily, Is: colstore.Equal, Value: strconv.AppendInt(nil, d.Version, 10)}, errOutdated
	if d.Version == 0 {
		unchanged.Is, conflict = colstore.Absent, errTaken
		next = time.Now().UnixMicro() // unlike any version of a deleted dashboard with this id
		if all, err := s.list(ctx); err != nil {
			return err
		} else if len(all)-len(builtins()) >= maxDashboards {
			return errTooMany
		}
	}
	text, err := json.Marshal(d.layout)
	if err != nil {
		return err
	}
	result, err := s.tables.Apply(ctx, tableName, unchanged, colstore.NewMutation([]byte(d.ID)).
		PutAt(titleFamily, nil, 0, []byte(d.Title)).
		PutAt(versionFamily, nil, 0, strconv.AppendInt(nil, next, 10)).
		PutAt(layoutFamily, nil, 0, text))
	if err != nil {
		return err
	}
	if !result.Applied {
		return conflict
	}
	d.Version = next
	return nil
}

func (s *Store) delete(ctx context.Context, id string) error {
	d, err := s.load(ctx, id)
	if err != nil {
		return err
	}
	if d.Builtin {
		return errBuiltin
	}
	return s.tables.Mutate(ctx, tableName, colstore.NewMutation([]byte(id)).DeleteRow())
}
