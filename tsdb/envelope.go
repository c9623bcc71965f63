package tsdb

import (
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/wire"
)

// envelope precedes the request of a Question: whom it is for, and under what limits.
type envelope struct {
	buckets      BucketSet
	timeout      time.Duration // 0 if there is none
	limit, spent int64         // of the allowance
}

func envelopeOf(ctx context.Context, buckets BucketSet) envelope {
	memory := allowance.Of(ctx)
	e := envelope{buckets: buckets, limit: memory.Limit(), spent: memory.Spent()}
	if deadline, ok := ctx.Deadline(); ok {
		e.timeout = max(1, time.Until(deadline))
	}
	return e
}

func (e envelope) append(dst []byte) []byte {
	for _, word := range e.buckets {
		dst = binary.AppendUvarint(dst, word)
	}
	return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, int64(e.timeout)), e.limit), e.spent)
}

func decodeEnvelope(d *wire.Decoder) (e envelope) {
	for i := range e.buckets {
		e.buckets[i] = d.Uvarint()
	}
	e.timeout, e.limit, e.spent = time.Duration(d.Varint()), d.Varint(), d.Varint()
	return e
}

// context puts the asker's limits on ctx.
func (e envelope) context(ctx context.Context) (context.Context, context.CancelFunc) {
	if e.limit != math.MaxInt64 {
		memory := allowance.New(e.limit)
		_ = memory.Spend(int(e.spent)) // if that is too much, so is whatever comes next
		ctx = allowance.With(ctx, memory)
	}
	if e.timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, e.timeout)
}
