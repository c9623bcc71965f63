package intseq

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	maxStateBits = 11
	maxStates    = 1 << maxStateBits
	stateMask    = maxStates - 1
	// lanes is the number of states that take letters in turn, so that a
	// decoder's table look-ups overlap.
	lanes = 2
	// groupLen is the number of letters whose bits surely fit in one word.
	groupLen = 2 * lanes

	letterCount = 256
	// textLen is the number of bytes to which a letter decodes.
	textLen = 2
)

// coder is a tabled asymmetric numeral system (tANS) for one alphabet.
type coder struct {
	stateBits uint
	decoding  [maxStates]transition
	encoding  [letterCount]encodingRule
	states    [maxStates]uint16 // each letter's states in order, plus the number of all
}

// transition is what a state decodes to, and how the next state follows from the
// next bits. It is four 16-bit fields in one word, since Go compiles a struct to
// twice the instructions: from the lowest, width, text, mask and base.
type transition uint64

// follow writes the text to out, and takes the next state from word, the bits at
// position at. The state has other bits above its own.
func (t transition) follow(out []byte, word uint64, at uint) (state, rest uint64, restAt uint) {
	binary.LittleEndian.PutUint16(out, uint16(t>>16))
	return uint64(t>>48) + uint64(t>>32)&word, word >> (t & 63), at + uint(uint8(t))
}

// encodingRule finds the transition that leads to a state.
type encodingRule struct {
	widthBias uint32 // added to a state, it has the width in its top half
	offset    uint32 // into states, for a state without those bits
}

// newCoder gives each letter of any weight its share of the states, at least
// one, and spreads these evenly.
func newCoder(stateBits int, weights *[letterCount]uint64, text func(letter byte) uint16) *coder {
	c, states := &coder{stateBits: uint(stateBits)}, uint32(1)<<stateBits
	shares := shareStates(int(states), weights)
	places := make([]uint64, 0, states) // a fraction, fine enough to be exact, and a letter
	for letter, share := range shares {
		width := uint32(stateBits + 1 - bits.Len32(share))
		c.encoding[letter] = encodingRule{widthBias: width<<16 - share<<width, offset: uint32(len(places)) - share}
		for i := range uint64(share) {
			places = append(places, (2*i+1)<<32/uint64(share)<<8|uint64(letter))
		}
	}
	slices.Sort(places)
	for state, place := range places {
		letter := byte(place)
		x := shares[letter]
		shares[letter]++
		width := transition(stateBits + 1 - bits.Len32(x))
		base, mask := transition(x<<width-states), transition(1)<<width-1
		c.decoding[state] = base<<48 | mask<<32 | transition(text(letter))<<16 | width
		c.states[c.encoding[letter].offset+x] = uint16(states) + uint16(state)
	}
	return c
}

// shareStates rounds the weights at the largest scale at which the states suffice.
func shareStates(states int, weights *[letterCount]uint64) (shares [letterCount]uint32) {
	var total uint64
	for _, w := range weights {
		total += w
	}
	for scale := uint64(states); ; scale-- {
		left := states
		for letter, w := range weights {
			if w > 0 {
				shares[letter] = uint32(max(1, (w*scale+total/2)/total))
				left -= int(shares[letter])
			}
		}
		if left >= 0 {
			shares[slices.Index(weights[:], slices.Max(weights[:]))] += uint32(left)
			return shares
		}
	}
}

// encode writes the lanes' first states and then the bits of each transition.
// The letters are coded last to first, so the bits wait in fields, which has room
// for groupLen more than the letters. There must be a letter for each lane.
func (c *coder) encode(w *bitWriter, letters []byte, fields []uint32) {
	states := uint32(1) << c.stateBits
	first, second := states, states
	for i, fields := len(letters)-1, fields[:len(letters)]; i >= 0; i-- {
		rule := c.encoding[letters[i]]
		width := (second + rule.widthBias) >> 16 & 31
		kept := second >> width
		fields[i] = (second-kept<<width)<<8 | width
		first, second = uint32(c.states[(kept+rule.offset)&stateMask]), first
	}
	w.put(uint64(first-states), c.stateBits)
	w.put(uint64(second-states), c.stateBits)
	used := len(letters) - lanes // nothing follows a lane's last letter
	clear(fields[used:][:groupLen])
	for i := 0; i < used; i += groupLen {
		f := (*[groupLen]uint32)(fields[i:])
		low, high := f[0]>>8|f[1]>>8<<(f[0]&31), f[2]>>8|f[3]>>8<<(f[2]&31)
		w.put(uint64(low)|uint64(high)<<((f[0]+f[1])&63), uint(uint8(f[0]+f[1]+f[2]+f[3])))
	}
}

// decode fills dst, in whole groups, with the text of the letters at bit position at.
func (c *coder) decode(dst []byte, in bitStream, at uint) {
	start, mask := in.word(at), uint64(1)<<c.stateBits-1
	first, second := start&mask, start>>c.stateBits&mask
	at += lanes * c.stateBits
	table := &c.decoding
	for i := 0; i <= len(dst)-groupLen*textLen; i += groupLen * textLen {
		word, out := in.word(at), dst[i:i+8:i+8]
		first, word, at = table[first&stateMask].follow(out[0:], word, at)
		second, word, at = table[second&stateMask].follow(out[2:], word, at)
		first, word, at = table[first&stateMask].follow(out[4:], word, at)
		second, _, at = table[second&stateMask].follow(out[6:], word, at)
	}
}
