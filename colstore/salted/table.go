// Package salted spreads keys that arrive in order, such as times, over all of a
// table's regions, while its callers go on using the plain keys.
//
// Invariants:
//   - A row is stored under one byte, keys.Bucket of its plain key, and that key.
//   - The number of buckets and the hash's name are in the table's metadata, and
//     never change.
//   - A read gives the answer that an unsalted table would, or is refused. But a
//     scan sees each bucket as of its own moment.
package salted

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/keys"
	"github.com/halitedb/halite/colstore/service"
)

const (
	// MaxBuckets is as many as one byte can tell apart.
	MaxBuckets = 256
	// MaxRowKeySize leaves room for the salt.
	MaxRowKeySize = colstore.MaxRowKeySize - 1

	bucketsMetadata = "salt.buckets"
	hashMetadata    = "salt.hash"
)

// Table is a salted table. Its methods are those of [service.Data], with plain
// keys, and are safe for concurrent use.
type Table struct {
	svc     service.Service
	name    string
	buckets int
}

// Create makes a salted table, with a region for each bucket. The schema's
// SplitPrefix counts bytes of the plain key.
func Create(ctx context.Context, svc service.Service, schema colstore.TableSchema, buckets int) (*Table, error) {
	if buckets < 1 || buckets > MaxBuckets {
		return nil, invalid("%d salt buckets: there must be 1 to %d", buckets, MaxBuckets)
	}
	for _, family := range schema.Families {
		if family.Packing != nil {
			return nil, invalid("family %q is packed, which fixes the layout of its row keys", family.Name)
		}
	}
	metadata := map[string]string{}
	maps.Copy(metadata, schema.Metadata)
	metadata[bucketsMetadata], metadata[hashMetadata] = strconv.Itoa(buckets), keys.HashName
	schema.Metadata = metadata
	if schema.SplitPrefix >= 0 { // the store refuses the others
		schema.SplitPrefix++
	}
	var splits [][]byte
	for bucket := 1; bucket < buckets; bucket++ {
		splits = append(splits, []byte{byte(bucket)})
	}
	if err := svc.CreateTable(ctx, schema, splits...); err != nil {
		return nil, err
	}
	return &Table{svc, schema.Name, buckets}, nil
}

// Open returns a table that [Create] made, or a clone of one.
func Open(ctx context.Context, svc service.Service, name string) (*Table, error) {
	description, err := svc.Outline(ctx, name)
	if err != nil {
		return nil, err
	}
	metadata := description.Schema.Metadata
	buckets, err := strconv.Atoi(metadata[bucketsMetadata])
	if err != nil || buckets < 1 || buckets > MaxBuckets {
		return nil, invalid("table %s is not salted: its metadata has no %s from 1 to %d", name, bucketsMetadata, MaxBuckets)
	}
	if hash := metadata[hashMetadata]; hash != keys.HashName {
		return nil, invalid("table %s is salted with the unknown hash %q", name, hash)
	}
	return &Table{svc, name, buckets}, nil
}

// StoredKey returns the key under which the shell and the gateways see a row.
func (t *Table) StoredKey(row []byte) []byte { return inBucket(t.bucketOf(row), row) }

func (t *Table) bucketOf(row []byte) byte { return byte(keys.Bucket(row, t.buckets)) }

func inBucket(bucket byte, key []byte) []byte {
	return append(append(make([]byte, 0, 1+len(key)), bucket), key...)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", colstore.ErrInvalid, fmt.Sprintf(format, args...))
}
