// Package trackfile is the immutable file format for packed tracks: keys, each
// with a column of times, a column of values and some deleted spans. It is built
// on blockfile. See docs/formats/track-file.md.
//
// Invariants:
//   - Keys ascend strictly and have one length. A track lies in one data block.
//   - A column that many tracks have is stored once, in one of the file's two
//     dictionaries. Hashes only propose a match; the writer compares contents.
//   - The dictionaries, and so a writer's memory, are bounded. A column that
//     finds no room stays with its track.
//   - No contents make a reader panic.
package trackfile
