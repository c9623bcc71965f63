package telnet

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// FuzzLineReader checks that the lines do not depend on how the stream is cut
// into reads. Each "~" of the input stands for a long run, to reach the limits.
func FuzzLineReader(f *testing.F) {
	f.Add("a\n\nb\r\nc", uint64(0))
	f.Add("~\n~~~~\nx\n~~~~~~~~~y\nz\n~~~\n", uint64(1))
	f.Fuzz(func(t *testing.T, input string, seed uint64) {
		input = strings.Replace(input, "~", strings.Repeat("x", maxLine/4), 20)
		want := strings.Split(input, "\n")
		if last := len(want) - 1; len(want[last]) < maxLine {
			want = want[:last]
		}
		for i, line := range want {
			want[i] = line[:min(len(line), maxLine)]
		}

		var got []string
		r := lineReader{largeInUse: new(atomic.Int64)}
		rng, src := rand.New(rand.NewPCG(seed, 0)), bytes.NewReader([]byte(input))
		for src.Len() > 0 {
			if n, err := r.fill(io.LimitReader(src, 1+rng.Int64N(1<<rng.IntN(20)))); n == 0 {
				t.Fatalf("no progress: %v", err)
			}
			for line, overlong := r.next(); line != nil; line, overlong = r.next() {
				if overlong != (len(line) == maxLine) {
					t.Fatalf("a line of %d bytes has overlong = %t", len(line), overlong)
				}
				got = append(got, string(line))
			}
			if rng.IntN(3) == 0 {
				r.shrink()
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %.20q, want %.20q", got, want)
		}
	})
}
