// Package tsdb keeps time series in a colstore.
//
// A series is a set of labels. Its samples are cells of the table "tsdb", in rows
// keyed by salt, metric, hour and series ID; docs/formats/tsdb.md gives the bytes.
// Write through an [Appender], find series with [DB.Select], and read their
// samples through a [Reader].
//
// Invariants:
//   - A series' labels, and the fact that it has samples about that time, are
//     durable before a sample that needs them is written.
//   - A sample is durable, and queries find it, when its Commit returns.
//   - A series has one sample per millisecond. The last write wins, except that
//     a stale marker never replaces a real value. Any time order is accepted.
//   - Values come back bit for bit.
//   - A sample that has expired is never read or counted, removed yet or not.
//   - Memory follows the series that are in use, not all that were ever seen.
//   - A series that is stored is never refused for the number of series.
//   - In a cluster, only a bucket's owner writes its samples and its index, and only
//     the home assigns UIDs. A write never takes effect after its success was reported.
//
// Where to start reading:
//   - Writing: appender.go, which finds known series in active.go and new ones in
//     internal/index. Histograms, exemplars and start timestamps are attachments.go.
//   - Reading: select.go, then reader.go.
//   - Removing: delete.go and cleanup.go, which both end in removal.go.
//   - A cluster: tenure.go says when a bucket is this node's. Samples go from forward.go
//     to receive.go, reads through scatter.go and fetcher.go, and the rest through remote.go.
package tsdb
