package tsdb

import (
	"context"
	"maps"
	"strings"

	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/cache"
)

var assignAtHome = homeMethod[uidRequest, map[string]uint32]{"tsdb.assign", func(db *DB, ctx context.Context, r uidRequest) (map[string]uint32, error) {
	return db.index.UIDs.Assign(ctx, r.Kind, r.Names)
}}

type uidRequest struct {
	Kind  NameKind
	Names []string
}

// assignUIDs returns the durable UID of each name, which must be valid.
func (db *DB) assignUIDs(ctx context.Context, kind NameKind, names []string) (map[string]uint32, error) {
	uids := map[string]uint32{}
	for part := range chunks(names, func(name string) int { return len(name) + 16 }) {
		assigned, err := assignAtHome.call(ctx, db, uidRequest{kind, part})
		if err != nil {
			return nil, err
		}
		maps.Copy(uids, assigned)
	}
	return uids, nil
}

// uidLookup asks the home about UIDs. Name is bytes since it need not be UTF-8.
type uidLookup struct {
	Kind  NameKind
	Name  []byte // or its prefix
	UID   UID
	Limit int
	// Memory, unless it is 0, is the bytes that a list may take: no allowance travels to the home.
	Memory int64
}

var (
	findUIDAtHome = homeMethod[uidLookup, UID]{"tsdb.findUID", func(db *DB, _ context.Context, l uidLookup) (UID, error) {
		uid, err := db.index.UIDs.Find(l.Kind, string(l.Name))
		return UID(uid), err
	}}
	findNameAtHome = homeMethod[uidLookup, string]{"tsdb.findName", func(db *DB, _ context.Context, l uidLookup) (string, error) {
		return db.index.UIDs.Name(l.Kind, uint32(l.UID))
	}}
	listUIDsAtHome = homeMethod[uidLookup, []string]{"tsdb.listUIDs", func(db *DB, ctx context.Context, l uidLookup) ([]string, error) {
		if l.Memory > 0 {
			ctx = allowance.With(ctx, allowance.New(l.Memory))
		}
		return db.index.UIDs.WithPrefix(ctx, l.Kind, string(l.Name), l.Limit)
	}}
)

const knownUIDBytes = 4 << 20

// knownUIDs spares queries a call to the home for each name. A UID never changes,
// so nothing in it goes stale.
type knownUIDs struct {
	byName *cache.Map[uidEntry, UID]    // keys have no uid
	byUID  *cache.Map[uidEntry, string] // keys have no name
}

type uidEntry struct {
	kind NameKind
	name string
	uid  UID
}

func newKnownUIDs() knownUIDs {
	budget := cache.NewBudget(knownUIDBytes)
	return knownUIDs{cache.NewMap[uidEntry, UID](budget), cache.NewMap[uidEntry, string](budget)}
}

// add ignores the answer that there is no such name or UID, which can change.
func (k knownUIDs) add(e uidEntry) {
	if e.name != "" && e.uid != 0 {
		kind, name := NameKind(strings.Clone(string(e.kind))), strings.Clone(e.name)
		k.byName.Put(uidEntry{kind: kind, name: name}, e.uid, len(name))
		k.byUID.Put(uidEntry{kind: kind, uid: e.uid}, name, len(name))
	}
}
