package tsdb

import (
	"cmp"
	"context"
	"math"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/wire"
)

const censusMethod = "tsdb.census"

// census is an index.Census of all buckets.
type census struct {
	series    int
	span      column.Span
	eachLabel func(ctx context.Context, visit func(name string, seriesByValue map[string]int)) error
}

func (db *DB) census(ctx context.Context, span column.Span) (census, error) {
	if !db.Clustered() {
		c, err := db.index.Census(ctx, db.AllBuckets(), span)
		if err != nil {
			return census{}, err
		}
		return census{c.Series, c.Span, c.EachLabel}, nil
	}
	// A pair that is among no node's largest may be the largest of all, so every count travels.
	request := wire.AppendSpan(nil, span)
	answers, err := Scatter(ctx, db, db.AllBuckets(), rawQuestion(censusMethod, answerCensus, func(BucketSet) []byte { return request }))
	if err != nil {
		return census{}, err
	}
	return mergeCensuses(answers)
}

// answerCensus gives the number of series, their span, and each label's name and counts.
func answerCensus(ctx context.Context, share Share, request []byte) ([]byte, error) {
	d := wire.NewDecoder(request)
	span := d.Span()
	if err := d.Finish(); err != nil {
		return nil, err
	}
	c, err := share.DB.index.Census(ctx, share.Buckets, span)
	if err != nil {
		return nil, err
	}
	reply := wire.AppendSpan(wire.AppendInt(nil, c.Series), c.Span)
	var counts []byte
	err = c.EachLabel(ctx, func(name string, seriesByValue map[string]int) {
		counts = counts[:0]
		for value, series := range seriesByValue {
			counts = wire.AppendInt(wire.AppendText(counts, value), series)
		}
		reply = wire.AppendText(wire.AppendText(reply, name), counts)
	})
	return reply, err
}

// mergeCensuses leaves the counts encoded, and adds up one label's at a time.
func mergeCensuses(answers []Answer[[]byte]) (census, error) {
	c, countsByName := census{span: column.NoTime()}, map[string][][]byte{}
	for _, answer := range answers {
		d := wire.NewDecoder(answer.Value)
		c.series += d.Int(math.MaxInt)
		c.span = c.span.Hull(d.Span())
		for d.More() {
			name := d.Text()
			countsByName[name] = append(countsByName[name], d.Bytes())
		}
		if err := d.Finish(); err != nil {
			return census{}, err
		}
	}
	c.eachLabel = func(ctx context.Context, visit func(string, map[string]int)) error {
		for name, shares := range countsByName {
			seriesByValue := map[string]int{}
			for _, counts := range shares {
				d := wire.NewDecoder(counts)
				for d.More() {
					value := d.Text()
					seriesByValue[value] += d.Int(math.MaxInt)
				}
				if err := cmp.Or(d.Finish(), ctx.Err()); err != nil {
					return err
				}
			}
			visit(name, seriesByValue)
		}
		return nil
	}
	return c, nil
}
