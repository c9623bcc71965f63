package promengine

import (
	"context"
	"math"
	"slices"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/wire"
)

// Language is what a node needs to run its part of the whole cluster's queries.
func Language() executor.Language {
	return executor.Language{Name: "promql/1", Errors: []error{errHistograms, errStarts, errDeclined, errTooManySamples}, Perform: perform}
}

// perform is, on an owner, the pass that a task's recipe tells of.
func perform(ctx context.Context, db *tsdb.DB, task *executor.Task) ([]byte, error) {
	p, err := decodePass(ctx, db, task)
	if err != nil {
		return nil, err
	}
	defer p.memory.release()
	switch p.purpose {
	case collecting:
		folds, err := p.rows()
		return executor.Reply(p, folds, err)
	case reducing:
		folds, err := p.cells(task.Groups)
		return executor.Reply(p, folds, err)
	}
	folds, err := p.histograms(task.Groups)
	return executor.Reply(p, folds, err)
}

func (p *pass) Language() executor.Language { return Language() }

func (p *pass) AppendRecipe(dst []byte, _ *executor.Part) []byte {
	dst = wire.AppendInt(dst, int(max(0, p.memory.left.Load())))
	dst = wire.AppendBool(p.in.stored.call.AppendTo(dst), p.in.stored.readsStarts)
	dst = wire.AppendList(dst, p.in.stages, func(dst []byte, s stage) []byte { return s.appendTo(dst) })
	dst = wire.AppendInt(p.in.grid.AppendTo(dst), int(p.purpose))
	if p.purpose == reducing {
		dst = appendOp(dst, p.op, aggregations)
	}
	return dst
}

func decodePass(ctx context.Context, db *tsdb.DB, task *executor.Task) (*pass, error) {
	d, ev := task.Recipe, &evaluation{ctx: ctx, db: db, memory: new(memory)}
	ev.memory.init(d.Int(math.MaxInt), allowance.Of(ctx))
	in := &vector{
		stored: &selection{series: task.Series, span: task.Span, call: window.DecodeCall(d), readsStarts: d.Bool()},
		stages: wire.List(d, func(d *wire.Decoder) stage { return decodeStage(d, len(task.Series)) }),
		grid:   window.DecodeGrid(d),
	}
	p := ev.newPass(in, purpose(d.Int(int(summingHistograms))))
	if p.purpose == reducing {
		p.op = decodeOp(d, aggregations)
	}
	return p, d.Finish()
}

// marks returns all that the pass notes about each series.
func (p *pass) marks() (marks [][]bool) {
	for _, s := range p.in.stages {
		if s, ok := s.(observation); ok {
			marks = append(marks, s.seen)
		}
	}
	if p.added != nil {
		marks = append(marks, p.added)
	}
	return marks
}

func (p *pass) AppendFindings(dst []byte) []byte {
	for _, marks := range p.marks() {
		dst = executor.AppendMarks(dst, marks)
	}
	return dst
}

func (p *pass) TakeFindings(d *wire.Decoder, part *executor.Part) {
	for _, marks := range p.marks() {
		for series := range part.Marked(d) {
			marks[series] = true
		}
	}
}

// An operator travels as its place in one of these lists, since the parser's own
// numbers change from one version to the next.
var (
	arithmeticAndComparisons = []parser.ItemType{
		parser.ADD, parser.SUB, parser.MUL, parser.DIV, parser.MOD, parser.POW, parser.ATAN2,
		parser.EQLC, parser.NEQ, parser.GTR, parser.LSS, parser.GTE, parser.LTE,
	}
	aggregations = []parser.ItemType{
		parser.SUM, parser.AVG, parser.COUNT, parser.GROUP, parser.MAX, parser.MIN, parser.STDVAR, parser.STDDEV,
	}
)

func appendOp(dst []byte, op parser.ItemType, among []parser.ItemType) []byte {
	return wire.AppendInt(dst, slices.Index(among, op))
}

func decodeOp(d *wire.Decoder, among []parser.ItemType) parser.ItemType {
	return among[d.Int(len(among)-1)]
}
