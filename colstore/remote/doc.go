// Package remote carries a [service.Service] over HTTP: [Routes] serves one, and
// [Dial] returns a client that is one.
//
// Every call is a POST to a path under /api/colstore/v1/. Rows travel in a compact
// binary form, and administration in JSON. The protocol is private to this package,
// which lends it to other transports through [Answers] and [Over].
//
// Invariants:
//   - Arguments and results arrive as they were sent, and errors match the same sentinels.
//   - A scan ends with a frame that says so. Without that frame it has failed.
//   - A scan or a bulk load lasts no longer than the connection that opened it.
//   - The client never repeats a request that the server may have acted on.
package remote
