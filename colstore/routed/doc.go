// Package routed is the [service.Service] of a cluster. Any node takes any call, and
// passes what concerns rows to the nodes that own them. Other administration is an edit
// of the shared manifest, which the node makes itself.
//
// Invariants:
//   - A write is sent again only if it surely was not applied. If that is not known, it
//     fails with colstore.ErrInDoubt.
//   - A scan returns each row at most once, as it was at one moment no earlier than the
//     scan's opening. It ends without an error only if it has left nothing out.
//   - A node that is not sure of its lease answers nothing.
package routed
