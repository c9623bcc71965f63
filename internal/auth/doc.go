// Package auth finds out who is calling. [Users] keeps the accounts, and a [Gate]
// turns a password, a token, a client certificate or an address into a caller whose
// rights package access decides.
//
// Invariants:
//   - Only hashes of passwords and tokens are stored, and no error repeats either.
//   - A change is durable and in force, on every node and on open connections too, when its call returns.
//   - While there are users, one is an admin with a password or a token.
//   - A caller who has been let in before waits for no slow hash, its own or another's,
//     unless its own address keeps guessing its password.
package auth
