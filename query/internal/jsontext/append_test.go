package jsontext

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// checkFloat holds AppendFloat to the rule of Prometheus's jsonutil.MarshalFloat.
func checkFloat(t *testing.T, v float64) {
	format := byte('f')
	if abs := math.Abs(v); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		format = 'e'
	}
	if got, want := string(AppendFloat(nil, v)), strconv.FormatFloat(v, format, -1, 64); got != want {
		t.Fatalf("%#x: got %s, want %s", math.Float64bits(v), got, want)
	}
}

func FuzzAppendFloat(f *testing.F) {
	for _, v := range []float64{
		0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, 1e-6, 9.99e-7, -0.000001, 0.1 + 0.2,
		999999999.999999, 1e9 + 0.5, 1e15, 1 << 53, 1 << 62, math.MinInt64, 1e21, 9.99e20, math.MaxFloat64,
	} {
		f.Add(v)
	}
	f.Fuzz(checkFloat)
}

func TestAppendFloatNearDecimals(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 200_000 {
		v := float64(rng.Int64()>>rng.IntN(63)) / math.Pow10(rng.IntN(10))
		for _, near := range []float64{v, -v, math.Nextafter(v, 0), math.Nextafter(v, math.Inf(1))} {
			checkFloat(t, near)
		}
	}
}

func FuzzAppendString(f *testing.F) {
	f.Add("plain <text>")
	f.Add("\"\\\n\x00é\u2028\xff")
	f.Fuzz(func(t *testing.T, s string) {
		var got string
		require.NoError(t, json.Unmarshal(AppendString(nil, s), &got))
		require.Equal(t, string([]rune(s)), got)
	})
}
