package executor

import (
	"cmp"
	"context"
	"iter"
	"math"
	"runtime/debug"

	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/wire"
)

// Recipe tells other nodes how to make a plan's kernels and folds, and brings
// back what those note on the side.
type Recipe interface {
	Language() Language
	// AppendRecipe adds what the owner of a part gets as Task.Recipe. It may be
	// called concurrently.
	AppendRecipe(dst []byte, part *Part) []byte
	// AppendFindings adds, on an owner, what its run found besides the folds.
	AppendFindings(dst []byte) []byte
	// TakeFindings undoes AppendFindings on the node that asked.
	TakeFindings(d *wire.Decoder, part *Part)
}

// WireFold is a Fold that can be sent from one node to another.
type WireFold interface {
	// AppendTo adds the fold's wire form.
	AppendTo(dst []byte) []byte
	// Decode undoes AppendTo, in a new fold. It fails d if that is malformed.
	Decode(d *wire.Decoder) error
}

// Part is the share of a plan that one owner runs. The owner numbers its series
// and groups from 0; a Part has the plan's number for each.
type Part struct {
	Series, Groups []int32

	groups *Groups // in the owner's numbers; nil if the plan has no groups
}

// AppendMarks adds a flag for each of an owner's series.
func AppendMarks(dst []byte, marks []bool) []byte {
	at := len(dst)
	dst = append(dst, make([]byte, (len(marks)+7)/8)...)
	for i, marked := range marks {
		if marked {
			dst[at+i/8] |= 1 << (i % 8)
		}
	}
	return dst
}

// Marked undoes AppendMarks: it yields the plan's number of each flagged series.
func (p *Part) Marked(d *wire.Decoder) iter.Seq[int] {
	bits := d.Take((len(p.Series) + 7) / 8)
	return func(yield func(int) bool) {
		for i := 0; i < len(p.Series) && bits != nil; i++ {
			if bits[i/8]&(1<<(i%8)) != 0 && !yield(int(p.Series[i])) {
				return
			}
		}
	}
}

// scattering is a plan that runs on the owners of its series.
type scattering[V any, F Fold[V, F]] struct {
	Plan[V, F]
	db       *tsdb.DB
	byBucket [math.MaxUint8 + 1][]stretch
}

// stretch is consecutive series of a plan. In storage order a bucket has only one.
type stretch struct{ first, end int }

// runOnOwners is Run in a cluster. This node's share is a task like any other, so
// that an answer which is dropped for a retry has left no trace.
func runOnOwners[V any, F Fold[V, F]](ctx context.Context, db *tsdb.DB, p Plan[V, F]) ([]F, error) {
	s, language, memory := &scattering[V, F]{Plan: p, db: db}, p.Recipe.Language(), allowance.Of(ctx)
	for first, end := 0, 0; first < len(p.Series); first = end {
		bucket := p.Series[first].Bucket()
		for end < len(p.Series) && p.Series[end].Bucket() == bucket {
			end++
		}
		s.byBucket[bucket] = append(s.byBucket[bucket], stretch{first, end})
	}
	answers, err := tsdb.Scatter(ctx, db, tsdb.BucketsOf(p.Series), tsdb.Question[[]byte]{
		Method:  language.method(),
		Request: s.request,
		Decode:  func(_ tsdb.BucketSet, reply []byte) ([]byte, error) { return reply, language.failureIn(reply) },
		Local: func(ctx context.Context, share tsdb.Share) ([]byte, error) {
			reply, err := language.perform(withCopyOf(ctx, memory), share.DB, s.task(share.Buckets))
			if err == nil {
				err = memory.Spend(len(reply))
			}
			return reply, err
		},
	})
	defer func() {
		for _, answer := range answers {
			memory.Refund(len(answer.Value))
		}
	}()
	result := make([]F, p.Groups.count(len(p.Series)))
	for i := 0; i < len(answers) && err == nil; i++ {
		err = s.mergeReply(ctx, result, s.part(answers[i].Buckets), answers[i].Value)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// part returns the share of some buckets, which is the same each time.
func (s *scattering[V, F]) part(buckets tsdb.BucketSet) *Part {
	var stretches []stretch
	for bucket := range buckets.All() {
		stretches = append(stretches, s.byBucket[bucket]...)
	}
	count := 0
	for _, in := range stretches {
		count += in.end - in.first
	}
	part := &Part{Series: make([]int32, 0, count)}
	for _, in := range stretches {
		for series := in.first; series < in.end; series++ {
			part.Series = append(part.Series, int32(series))
		}
	}
	if s.Groups == nil {
		part.Groups = part.Series
		return part
	}
	part.groups = &Groups{Of: make([]int32, len(part.Series))}
	ordinals := make([]int32, len(s.Groups.First)) // from 1; 0 is not in the part
	for i, series := range part.Series {
		group := s.Groups.Of[series]
		if ordinals[group] == 0 {
			part.Groups, part.groups.First = append(part.Groups, group), append(part.groups.First, int32(i))
			ordinals[group] = int32(len(part.Groups))
		}
		part.groups.Of[i] = ordinals[group] - 1
	}
	return part
}

func (s *scattering[V, F]) seriesOf(part *Part) []tsdb.Series {
	series := make([]tsdb.Series, len(part.Series))
	for i, at := range part.Series {
		series[i] = s.Series[at]
	}
	return series
}

// task is what decodeTask would make of the request.
func (s *scattering[V, F]) task(buckets tsdb.BucketSet) *Task {
	part := s.part(buckets)
	return &Task{Series: s.seriesOf(part), Span: s.Span, Groups: part.groups, Recipe: wire.NewDecoder(s.Recipe.AppendRecipe(nil, part))}
}

// request encodes what decodeTask reads.
func (s *scattering[V, F]) request(buckets tsdb.BucketSet) []byte {
	const typicalSeriesBytes, typicalRecipeBytes = 10, 128
	part := s.part(buckets)
	dst := wire.AppendSpan(make([]byte, 0, len(part.Series)*typicalSeriesBytes+typicalRecipeBytes), s.Span)
	dst = wire.AppendBool(s.db.AppendKeys(dst, s.seriesOf(part)), s.Groups != nil)
	if part.groups != nil {
		for _, group := range part.groups.Of {
			dst = wire.AppendInt(dst, int(group))
		}
	}
	return s.Recipe.AppendRecipe(dst, part)
}

// mergeReply merges what Reply encoded into the result, one group at a time.
func (p *Plan[V, F]) mergeReply(ctx context.Context, result []F, part *Part, reply []byte) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &PanicError{Value: v, Stack: debug.Stack()}
		}
	}()
	d := wire.NewDecoder(reply)
	d.Int(succeeded)
	p.Recipe.TakeFindings(d, part)
	for _, group := range part.Groups {
		if !d.Bool() {
			continue
		}
		fold := p.NewFold(int(group))
		if err := cmp.Or(any(fold).(WireFold).Decode(d), d.Err(), ctx.Err()); err != nil {
			return err
		}
		if err := mergeFold[V](&result[group], fold); err != nil {
			return err
		}
	}
	return d.Finish()
}
