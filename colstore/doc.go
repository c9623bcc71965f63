// Package colstore is a wide-column store: a sorted, sparse map from (row,
// family, qualifier, timestamp) to bytes, kept in a log, memstores and
// immutable files, and divided into regions that split by themselves.
//
// A family may declare a [Packing]. Its rows of numeric cells are then stored as
// columns, written through a [Handle] and read through a [ColumnReader], while
// [Table.Get] and [Table.Scan] still show them as ordinary cells.
//
// Invariants:
//   - A write is acknowledged, and visible, only once its log record is synced.
//   - Write order alone decides precedence: a delete hides only what was written
//     before it. Flush, compaction, split and restart never change an answer.
//   - Each visibility expression, and the lack of one, has its own history in a
//     column: cells replace, push out and are deleted only within it. No read
//     shows a cell, or a value made from it, to a reader that it does not admit.
//   - A file is durable before the manifest names it. Named files never change,
//     and outlive every reader that uses them.
//   - One log holds exactly the writes of one memtable, which spans all tables.
//
// Locks are taken in this order: appendGate, row locks, logMu, editMu, mu;
// regionsMu before all but the first two; and compactMu or flushMu before editMu.
package colstore
