// Package colstore is a wide-column store: a sorted, sparse map from (row,
// family, qualifier, timestamp) to bytes, kept in a log, memstores and
// immutable files, and divided into regions that split by themselves.
//
// A family may declare a [Packing]. Its rows of numeric cells are then stored as
// columns, written through a [Handle] and read through a [ColumnReader], while
// [Table.Get] and [Table.Scan] still show them as ordinary cells.
//
// A write goes from a [Batch] through commit.go into the log and the memtable. flush.go
// and compaction.go make files of it, and each ends in an edit: a new layout, stored as
// the next manifest. A read takes a view, which is one layout and the memtables above it.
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
// With [Sharing], several stores use one Storage and one chain of manifests. Each is a
// [Run] that serves the regions it owns. The methods that concern runs, such as
// [Store.HandOver] and [Store.CollectFiles], are only for such a store. Then also:
//   - Every change is one put of the next manifest, which fails if another run has made
//     it. The loser reads that one, and makes its change again or drops it.
//   - A memtable and its log have only keys that their run owns. So a hand-over refuses
//     writes and flushes before its edit, and a recovery flushes the logs before its own.
//   - No piece lies in regions of two owners, and a run opens only its own pieces' files.
//   - Pieces rank by the manifest's count of flushes and loads, and a memtable above all.
//   - Writes are fenced by sealing logs and edits by the manifest. The lease, through
//     Sharing.Alive, keeps reads fresh. Edits and the collection of files rest on it only
//     if one paused run puts a deleted manifest again, and a second builds on that.
//   - A manifest whose put failed may still land, so the keys that it would move stay
//     refused, and the files that it names are kept, until its number is taken.
//
// Locks are taken in this order: appendGate, row locks, logMu, editMu, mu;
// regionsMu before all but the first two; compactMu or flushMu before editMu; and
// handOverMu or recoverMu before any. None is held while another run is asked.
package colstore
