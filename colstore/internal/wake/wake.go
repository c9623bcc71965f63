// Package wake tells a background goroutine that it has work.
package wake

// Signal wakes the goroutine that receives from it. All that are raised before it
// next receives count as one.
type Signal chan struct{}

// New returns a Signal that has not been raised.
func New() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
