package keys

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
)

func TestCompositeEncodingIsPinned(t *testing.T) {
	f := func(p Part, want string) {
		t.Helper()
		require.Equal(t, strings.ReplaceAll(want, " ", ""), hex.EncodeToString(Encode(p)))
	}
	f(String(""), "73 0001")
	f(String("a\x00b"), "73 61 00ff 62 0001")
	f(String("a").Desc(), "8c 9e fffe")
	f(Bytes([]byte{0xff}), "62 ff 0001")
	f(Int(-1), "69 7fffffffffffffff")
	f(Int(1).Desc(), "96 7ffffffffffffffe")
	f(Uint(258), "75 0000000000000102")
	f(Float(1), "66 bff0000000000000")
	f(Float(-1), "66 400fffffffffffff")
	f(Float(math.Copysign(0, -1)), "66 8000000000000000")
	f(Float(math.NaN()), "66 0000000000000000")
	f(Time(time.Unix(1, 2).In(time.FixedZone("east", 3600))), "74 8000000000000001 00000002")
}

// A field draws values of one type, crowded at its edges, and judges them as Go does.
type field struct {
	draw    func(*rand.Rand) any
	part    func(any) Part
	compare func(a, b any) int
	target  func() (pointer any, value func() any)
	desc    bool
}

func fieldOf[T any](part func(T) Part, compare func(a, b T) int, random func(*rand.Rand) T, edges ...T) field {
	return field{
		draw: func(rng *rand.Rand) any {
			if len(edges) > 0 && rng.IntN(2) == 0 {
				return edges[rng.IntN(len(edges))]
			}
			return random(rng)
		},
		part:    func(v any) Part { return part(v.(T)) },
		compare: func(a, b any) int { return compare(a.(T), b.(T)) },
		target:  func() (any, func() any) { v := new(T); return v, func() any { return *v } },
	}
}

func randomBytes(rng *rand.Rand) []byte {
	b := make([]byte, rng.IntN(4))
	for i := range b {
		b[i] = "\x00\x01a\xfe\xff"[rng.IntN(5)]
	}
	return b
}

var fields = []field{
	fieldOf(Bytes, bytes.Compare, randomBytes),
	fieldOf(String, strings.Compare, func(rng *rand.Rand) string { return string(randomBytes(rng)) }),
	fieldOf(Int, cmp.Compare, func(rng *rand.Rand) int64 { return int64(rng.Uint64()) }, math.MinInt64, -1, 0, 255, math.MaxInt64),
	fieldOf(Uint, cmp.Compare, (*rand.Rand).Uint64, 0, 255, 256, math.MaxUint64),
	fieldOf(Float, cmp.Compare, func(rng *rand.Rand) float64 { return math.Float64frombits(rng.Uint64()) },
		math.NaN(), math.Inf(-1), -5e-324, math.Copysign(0, -1), 0, 5e-324, math.Inf(1)),
	fieldOf(Time, time.Time.Compare, func(rng *rand.Rand) time.Time { return time.Unix(rng.Int64N(4)-2, rng.Int64N(1e9)) },
		time.Time{}, time.Unix(0, 0), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)),
}

func randomField(rng *rand.Rand) field {
	f := fields[rng.IntN(len(fields))]
	f.desc = rng.IntN(2) == 0
	return f
}

func (f field) directed(v any) Part {
	if f.desc {
		return f.part(v).Desc()
	}
	return f.part(v)
}

func TestKeysSortAsTheirPartsAndDecodeToThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 30_000 {
		var a, b []byte
		var order int
		var targets []any
		var checks []func() bool
		for range 1 + rng.IntN(3) {
			f := randomField(rng)
			x, y := f.draw(rng), f.draw(rng)
			if rng.IntN(3) == 0 {
				y = x
			}
			a, b = Append(a, f.directed(x)), Append(b, f.directed(y))
			if f.desc {
				order = cmp.Or(order, f.compare(y, x))
			} else {
				order = cmp.Or(order, f.compare(x, y))
			}
			pointer, value := f.target()
			targets, checks = append(targets, pointer), append(checks, func() bool { return f.compare(x, value()) == 0 })
		}
		require.Equal(t, order, bytes.Compare(a, b), "%q and %q", a, b)
		require.NoError(t, Decode(a, targets...))
		for i, same := range checks {
			require.True(t, same(), "part %d of %q", i, a)
		}
		require.ErrorIs(t, Decode(a[:rng.IntN(len(a))], targets...), colstore.ErrInvalid)
	}
}

func TestRangesHoldExactlyTheKeysMeant(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for range 30_000 {
		f, next := randomField(rng), randomField(rng)
		v, low, high := f.draw(rng), f.draw(rng), f.draw(rng)
		key := Encode(String("p"), f.directed(v))
		if rng.IntN(2) == 0 {
			key = Append(key, next.directed(next.draw(rng)))
		}
		between, err := Between(Encode(String("p")), f.directed(low), f.directed(high))
		require.NoError(t, err)
		require.Equal(t, f.compare(low, v) <= 0 && f.compare(v, high) < 0, between.Contains(key), "%q in %q", key, between)

		want := f.compare(low, v) == 0
		require.Equal(t, want, Prefix(String("p"), f.directed(low)).Contains(key), "%q", key)
		if f.part(v).isText() {
			want = strings.HasPrefix(f.part(v).text, f.part(low).text)
		}
		require.Equal(t, want, TextPrefix(String("p"), f.directed(low)).Contains(key), "%q", key)
	}
	_, err := Between(nil, Int(1).Desc(), Int(2))
	require.ErrorContains(t, err, "differ in type or direction")
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	var n int64
	key := Encode(String("a"), Int(7))
	require.ErrorContains(t, Decode(key, &n), "it needs a *string, not a *int64")
	require.ErrorContains(t, Decode(key, nil), "goes on after 1 parts")
	require.ErrorContains(t, Decode(key, nil, nil, &n), "part 3 of")
	require.ErrorContains(t, Decode([]byte("row1"), nil), "no type begins with byte 0x72")
	require.ErrorContains(t, Decode([]byte("s\x00\x02"), nil), "not escaped")

	rest, err := Cut(key, nil)
	require.NoError(t, err)
	require.Equal(t, Encode(Int(7)), rest)
}

func TestAppendDoesNotAllocate(t *testing.T) {
	dst, now := make([]byte, 0, 64), time.Now()
	require.Zero(t, testing.AllocsPerRun(10, func() { dst = Append(dst[:0], String("a\x00b"), Time(now).Desc(), Float(1)) }))
}

func FuzzCompositeKey(f *testing.F) {
	f.Add(Encode(String("a\x00"), Bytes(nil).Desc(), Int(-1), Uint(1).Desc(), Float(0.5), Time(time.Unix(1, 1)).Desc()))
	f.Fuzz(func(t *testing.T, key []byte) {
		for {
			part, rest, err := cutPart(key)
			if err != nil {
				return
			}
			// Whatever decodes is the one encoding of the value that comes out.
			var again []byte
			for _, f := range fields {
				if pointer, value := f.target(); part.store(pointer) == nil {
					f.desc = part.desc
					again = Append(again, f.directed(value()))
				}
			}
			require.Equal(t, key[:len(key)-len(rest)], again)
			key = rest
		}
	})
}
