// Package access decides who may do what to tables. A door finds out who is asking
// and puts that [Principal] in the request's context; a [Policy] holds the grants
// and labels; a [Guard] holds every call of a service.Service against the two.
//
// Invariants:
//   - A context without a principal is allowed nothing.
//   - Rights add up, and a grant covers every scope below its own. No right implies another.
//   - A change to the policy is durable and in force, on every node, when its call returns.
//   - A policy that may have missed a change gives no right until it has been read again.
//   - The policy's table cannot be read, listed or changed through a Guard.
package access
