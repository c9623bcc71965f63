// Package cluster joins stores that share one storage into a cluster. It keeps each
// node's lease, carries calls between nodes, and does the master's work on the oldest.
// The storage's manifest alone says who owns what; a [Coordinator] only says who lives.
//
// Invariants:
//   - A node is listed by the coordinator before its run is in the manifest, and once
//     its entry is gone it never comes back.
//   - A node serves only for part of a lease from before it last saw its own entry, and a
//     run is recovered only after a whole lease from when its entry was seen to be missing,
//     unless it has said that it has stopped serving for good.
//   - Each of those times is measured by one machine's monotonic clock, so no two clocks need
//     agree. The wall clock, which goes on while a machine sleeps, can only make a node stop sooner.
//   - All that the master does is a conditional edit of the manifest, or a request for one,
//     so two masters at once can waste work but do no harm.
//   - A call reaches only the run that it names, and only once that run knows every
//     manifest that the caller knew.
package cluster
