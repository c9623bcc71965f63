package eval

import (
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/wire"
)

// Language is what a node needs to run its part of the whole cluster's queries.
func Language() executor.Language {
	return executor.Language{Name: "opentsdb/1", Errors: []error{ErrInvalid, ErrLimit}, Perform: perform}
}

// perform is, on an owner, the pass that a task's recipe tells of.
func perform(ctx context.Context, db *tsdb.DB, task *executor.Task) ([]byte, error) {
	p, err := decodePass(db, task)
	if err != nil {
		return nil, err
	}
	folds, err := p.run(ctx)
	return executor.Reply(p, folds, err)
}

// travels reports whether the query means the same on every node.
func (q *Query) travels() bool { return q.Downsample == nil || q.Downsample.Zone != time.Local }

func (p *pass) Language() executor.Language { return Language() }

// AppendRecipe gives an owner all that it cannot tell from its own series: the
// size of each whole group, its times if they are known, and each series' rank.
func (p *pass) AppendRecipe(dst []byte, part *executor.Part) []byte {
	dst = p.budget.appendTo(p.query.appendTo(dst))
	for _, group := range part.Groups {
		dst = wire.AppendInt(dst, p.sizes[group])
	}
	if dst = wire.AppendBool(dst, p.times != nil); p.times != nil {
		for _, group := range part.Groups {
			dst = wire.AppendTimes(dst, p.times[group])
		}
	}
	if p.ranks != nil {
		for _, series := range part.Series {
			dst = wire.AppendInt(dst, int(p.ranks[p.subset[series]]))
		}
	}
	return dst
}

func decodePass(db *tsdb.DB, task *executor.Task) (*pass, error) {
	d := task.Recipe
	q, budget := decodeQuery(d), decodeBudget(d)
	if task.Groups == nil || d.Err() != nil {
		return nil, wire.ErrMalformed
	}
	w, err := newWindow(q)
	if err != nil {
		return nil, err
	}
	e := newEvaluation(db, q, budget, w, task.Series)
	p := &pass{evaluation: e, span: task.Span, subset: e.where(everySeries)}
	e.groups, e.sizes = task.Groups, make([]int, len(task.Groups.First))
	for group := range e.sizes {
		e.sizes[group] = d.Int(math.MaxInt32)
	}
	if d.Bool() {
		p.times = make([]axis, len(e.sizes))
		for group := range p.times {
			p.times[group] = decodeAxis(d)
		}
	}
	if q.Aggregator.ordered {
		e.ranks = make([]int32, len(e.series))
		for series := range e.ranks {
			e.ranks[series] = int32(d.Int(math.MaxInt32))
		}
	}
	return p, d.Finish()
}

func (p *pass) AppendFindings(dst []byte) []byte {
	return executor.AppendMarks(wire.AppendInt(dst, int(p.samplesRead.Load())), p.member)
}

func (p *pass) TakeFindings(d *wire.Decoder, part *executor.Part) {
	p.samplesRead.Add(int64(d.Int(math.MaxInt)))
	for series := range part.Marked(d) {
		p.member[p.subset[series]] = true
	}
}

// appendTo leaves out what only selects and groups the series.
func (q *Query) appendTo(dst []byte) []byte {
	dst = wire.AppendBool(wire.AppendText(wire.AppendSpan(dst, q.Range), q.Aggregator.name), q.Milliseconds)
	if dst = wire.AppendBool(dst, q.Downsample != nil); q.Downsample != nil {
		s := q.Downsample
		dst = wire.AppendInt(wire.AppendInt(dst, int(s.Interval.Count)), int(s.Interval.Unit))
		dst = wire.AppendInt(wire.AppendText(dst, s.Function.name), int(s.Fill))
		dst = wire.AppendText(wire.AppendBool(dst, s.Calendar), s.Zone.String())
	}
	if dst = wire.AppendBool(dst, q.Rate != nil); q.Rate != nil {
		dst = wire.AppendBool(wire.AppendBool(dst, q.Rate.Counter), q.Rate.DropResets)
		dst = appendNumber(appendNumber(dst, q.Rate.CounterMax), q.Rate.ResetValue)
	}
	return dst
}

func decodeQuery(d *wire.Decoder) *Query {
	q := &Query{Range: d.Span(), Aggregator: decodeAggregator(d), Milliseconds: d.Bool()}
	if q.Range.From < -MaxTime || q.Range.To > MaxTime || q.Range.IsEmpty() {
		d.Fail()
	}
	if d.Bool() {
		q.Downsample = decodeDownsample(d)
	}
	if d.Bool() {
		q.Rate = &Rate{Counter: d.Bool(), DropResets: d.Bool(), CounterMax: decodeNumber(d), ResetValue: decodeNumber(d)}
	}
	return q
}

func decodeDownsample(d *wire.Decoder) *Downsample {
	s := &Downsample{
		Interval: Duration{int64(d.Int(MaxTime)), Unit(d.Int(int(year)))},
		Function: decodeAggregator(d), Fill: Fill(d.Int(int(FillNull))), Calendar: d.Bool(),
	}
	var err error
	if s.Zone, err = time.LoadLocation(d.Text()); err != nil || !s.wholeRange() && !s.Interval.isValid() {
		d.Fail()
	}
	return s
}

func decodeAggregator(d *wire.Decoder) *Aggregator {
	a := aggregators[d.Text()]
	if a == nil {
		d.Fail()
	}
	return a
}

func appendNumber(dst []byte, n column.Number) []byte {
	if dst = wire.AppendBool(dst, n.Kind == column.Int); n.Kind == column.Int {
		return binary.AppendVarint(dst, int64(n.Bits))
	}
	return wire.AppendFloat(dst, n.Float())
}

func decodeNumber(d *wire.Decoder) column.Number {
	if d.Bool() {
		return column.IntNumber(d.Varint())
	}
	return column.FloatNumber(d.Float())
}

func decodeAxis(d *wire.Decoder) axis {
	times := d.Times(nil)
	for i := 1; i < len(times); i++ {
		if times[i] <= times[i-1] {
			d.Fail()
		}
	}
	return times
}
