package auth

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"hash/maphash"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/time/rate"
)

const (
	// passwordIterations is OWASP's figure for PBKDF2 with SHA-256. Unlike Argon2, that
	// takes no memory, which a stranger could otherwise make the server spend.
	passwordIterations = 600_000
	saltSize           = 16

	minPasswordLength = 8   // characters
	maxPasswordSize   = 256 // bytes

	// maxLaneWait is how long a check waits for those of the same address.
	maxLaneWait = 10 * time.Second
	// After a wrong password, its address rests for restFactor times as long as the
	// hash took, and maxRest at most.
	restFactor = 3
	maxRest    = time.Second
	// An address that has given the right password may have so many wrong ones told by
	// the quick hash: at once, and each second. A guesser may share a proxy with the user.
	quickGuesses, quickGuessRate = 256, 10
)

var (
	errWrongPassword = errors.New("wrong user name or password")
	errBusy          = errors.New("too many passwords from this address are waiting to be checked; try again")
)

// passwordHash is a stored password, and what this process has learnt about it.
type passwordHash struct {
	Iterations int    `json:"iterations"`
	Salt       []byte `json:"salt"`
	Key        []byte `json:"key"`

	verified atomic.Pointer[[sha256.Size]byte] // a quick hash of the password, once it was given
	givenBy  sync.Map                          // of netip.Addr to the *rate.Limiter of its quick guesses
}

func hashPassword(password string, iterations int) (*passwordHash, error) {
	switch {
	case utf8.RuneCountInString(password) < minPasswordLength || len(password) > maxPasswordSize:
		return nil, invalid("a password must have at least %d characters, and at most %d bytes", minPasswordLength, maxPasswordSize)
	case strings.ContainsFunc(password, unicode.IsControl):
		return nil, invalid("a password cannot hold a line break or another control character")
	}
	h := &passwordHash{Iterations: iterations, Salt: make([]byte, saltSize)}
	_, _ = rand.Read(h.Salt) // it never fails
	var err error
	h.Key, err = h.slowHash(password)
	return h, err
}

func (h *passwordHash) slowHash(password string) ([]byte, error) {
	return pbkdf2.Key(sha256.New, password, h.Salt, h.Iterations, sha256.Size)
}

func (h *passwordHash) quickHash(password []byte) [sha256.Size]byte {
	var buf [saltSize + maxPasswordSize]byte
	return sha256.Sum256(append(append(buf[:0], h.Salt...), password...))
}

func (h *passwordHash) isVerified(password []byte) bool {
	given, verified := h.quickHash(password), h.verified.Load()
	return verified != nil && subtle.ConstantTimeCompare(given[:], verified[:]) == 1
}

// recognises reports whether an address gives the right password again. Were any
// address answered so quickly, it could guess at the speed of the quick hash.
func (h *passwordHash) recognises(password []byte, from netip.Addr) bool {
	found, _ := h.givenBy.Load(from)
	guesses, known := found.(*rate.Limiter)
	if !known || guesses.Tokens() < 1 {
		return false
	}
	right := h.isVerified(password)
	if !right {
		guesses.Reserve()
	}
	return right
}

// verifier checks passwords without letting wrong ones take much of the machine.
type verifier struct {
	// Each address has one check under way, so that it cannot crowd out the others.
	lanes [256]chan struct{}
	seed  maphash.Seed
	cores chan struct{}
	// decoy stands in for a user who has no password, so that the answer takes as long.
	decoy     *passwordHash
	guessRate rate.Limit
}

func newVerifier(iterations int) *verifier {
	v := &verifier{
		seed:      maphash.MakeSeed(),
		cores:     make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/4)),
		decoy:     &passwordHash{Iterations: iterations, Salt: make([]byte, saltSize)},
		guessRate: quickGuessRate,
	}
	for i := range v.lanes {
		v.lanes[i] = make(chan struct{}, 1)
	}
	return v
}

// verify returns nil, errWrongPassword or errBusy. Once it has begun it does not heed
// ctx, since a guesser would hang up on any answer that is not quick.
func (v *verifier) verify(ctx context.Context, h *passwordHash, password []byte, from netip.Addr) error {
	lane := v.lanes[maphash.Comparable(v.seed, from)%uint64(len(v.lanes))]
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-time.After(maxLaneWait):
		return errBusy
	case <-ctx.Done():
		return errBusy
	}
	if !h.isVerified(password) {
		v.cores <- struct{}{}
		began := time.Now()
		key, err := h.slowHash(string(password))
		<-v.cores
		if err != nil || subtle.ConstantTimeCompare(key, h.Key) != 1 {
			time.Sleep(min(restFactor*time.Since(began), maxRest))
			return errWrongPassword
		}
		h.verified.Store(new(h.quickHash(password)))
	}
	h.givenBy.LoadOrStore(from, rate.NewLimiter(v.guessRate, quickGuesses))
	return nil
}
