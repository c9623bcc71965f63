package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
)

const (
	// timeChunkLen is the most irregular times that a chunk gets.
	timeChunkLen = 512
	// minPlainLen is the fewest times for which a plain chunk is cut short.
	minPlainLen = 32
)

// The layouts of a chunk of times.
const (
	regular = iota // no scrape is missed, and there is no jitter
	plain          // no scrape is missed, and each time's jitter is a byte
	coded          // missed scrapes and jitter are sequences

	layoutBits = 2
)

// timeChunk holds times that lie near a grid. Time i is
// first + step*(i + missed[i]) + jitter[i] - jitter[0].
type timeChunk struct {
	layout, count  int
	first, last    int64
	step           uint64
	missed, jitter []byte
}

// Goal is what a column of times is made for.
type Goal bool

// The goals. Fast takes up to a byte for each time, and reads several times faster.
const (
	Small Goal = false
	Fast  Goal = true
)

// AppendTimes adds the column for times, which ascend strictly, to dst. It is
// smallest if they begin near base.
func (e *Encoder) AppendTimes(dst []byte, times []int64, base int64, goal Goal) []byte {
	for len(times) > 0 {
		c := e.cutChunk(times, goal)
		dst = binary.AppendUvarint(dst, uint64((c.count-1)<<layoutBits|c.layout))
		if dst = binary.AppendVarint(dst, times[0]-base); c.count > 1 {
			dst = binary.AppendUvarint(dst, c.step)
		}
		base = times[c.count-1]
		switch missed, jitter := e.main, e.extra; c.layout {
		case plain:
			lowest := slices.Min(jitter)
			for _, j := range jitter {
				dst = append(dst, byte(j-lowest))
			}
		case coded:
			dst = binary.AppendUvarint(dst, uint64(base-times[0]))
			dst = e.sequences.AppendSized(e.sequences.AppendSized(dst, missed), jitter)
		}
		times = times[c.count:]
	}
	return dst
}

// cutChunk chooses the layout, count and step of the first chunk of times. Unless
// it is regular, missed is left in e.main and jitter in e.extra.
func (e *Encoder) cutChunk(times []int64, goal Goal) timeChunk {
	n := min(len(times), timeChunkLen)
	if even := regularPrefix(times[:min(len(times), maxChunk)]); even >= n {
		return timeChunk{layout: regular, count: even, step: uint64(times[min(1, even-1)] - times[0])}
	}
	e.main = countMissed(intseq.Resize(e.main, n), times[:n])
	if goal == Fast {
		unbroken := slices.IndexFunc(e.main, func(missed int64) bool { return missed != 0 })
		if unbroken < 0 {
			unbroken = n
		}
		if unbroken >= min(n, minPlainLen) {
			step := e.measureJitter(times[:unbroken])
			if uint64(slices.Max(e.extra)-slices.Min(e.extra)) <= math.MaxUint8 {
				return timeChunk{layout: plain, count: unbroken, step: step}
			}
		}
	}
	return timeChunk{layout: coded, count: n, step: e.measureJitter(times[:n])}
}

// IsRegular reports whether times are evenly spaced.
func IsRegular(times []int64) bool { return regularPrefix(times) == len(times) }

func regularPrefix(times []int64) int {
	for i := 2; i < len(times); i++ {
		if times[i]-times[i-1] != times[1]-times[0] {
			return i
		}
	}
	return len(times)
}

// countMissed fills dst with the number of scrapes missed up to each time.
func countMissed(dst, times []int64) []int64 {
	usual := usualGap(times)
	dst[0] = 0
	for i := 1; i < len(times); i++ {
		dst[i] = dst[i-1]
		if gap := uint64(times[i] - times[i-1]); gap > usual && gap-usual > usual/2 {
			dst[i] += int64((gap - usual + usual/2) / usual)
		}
	}
	return dst
}

// measureJitter leaves in e.extra how far each time is from the grid, given the
// missed scrapes in e.main. It returns the grid's step: the mean, which is finer
// than any one gap, so that jitter does not drift.
func (e *Encoder) measureJitter(times []int64) (step uint64) {
	last, missed := len(times)-1, e.main[:len(times)]
	steps := max(uint64(last)+uint64(missed[last]), 1)
	step = max((uint64(times[last]-times[0])+steps/2)/steps, 1)
	e.extra = intseq.Resize(e.extra, len(times))
	for i, t := range times {
		e.extra[i] = t - times[0] - int64(step)*(int64(i)+missed[i])
	}
	return step
}

// usualGap returns the median of a few gaps between times.
func usualGap(times []int64) uint64 {
	var gaps [7]uint64
	for i := range gaps {
		at := i * (len(times) - 1) / len(gaps)
		gaps[i] = uint64(times[at+1] - times[at])
	}
	slices.Sort(gaps[:])
	return gaps[len(gaps)/2]
}
