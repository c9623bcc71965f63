package ycsb

import (
	"math"
	"math/rand/v2"
)

// As in YCSB, ranks are drawn from ten billion and then hashed onto the rows.
const (
	ranks = 1e10
	theta = 0.99
	// zeta is the sum of 1/k^theta over all ranks.
	zeta = 26.46902820178302
)

var (
	zetaOfTwo = 1 + math.Pow(0.5, theta)
	eta       = (1 - math.Pow(2/ranks, 1-theta)) / (1 - zetaOfTwo/zeta)
)

// zipfianRank is the method of Gray et al. The standard library's Zipf needs an exponent above 1.
func zipfianRank(rng *rand.Rand) uint64 {
	u := rng.Float64()
	switch {
	case u*zeta < 1:
		return 0
	case u*zeta < zetaOfTwo:
		return 1
	}
	return uint64(ranks * math.Pow(eta*u-eta+1, 1/(1-theta)))
}

// scramble is the output function of SplitMix64, a bijection.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
