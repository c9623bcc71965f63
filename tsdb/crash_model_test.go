package tsdb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// fact names one stored thing. Metadata and notes have no series.
type fact struct {
	kind, series string
	time         int64
}

// The kinds of fact.
const (
	sampleFact   = "sample"
	exemplarFact = "exemplar"
	metadataFact = "metadata"
	noteFact     = "note"
)

const absent = ""

// facts is the content of a database, or a change to it.
type facts map[fact]string

// promises holds the values that each fact may have: one if its last change was
// acknowledged, and more while changes are under way or have failed.
type promises map[fact][]string

func (p promises) of(f fact) []string {
	if values := p[f]; values != nil {
		return values
	}
	return []string{absent}
}

func (p promises) begin(change facts) {
	for f, value := range change {
		p[f] = append(slices.Clip(p.of(f)), value)
	}
}

func (p promises) acknowledge(change facts) {
	for f, value := range change {
		p[f] = []string{value}
	}
}

// removal is the change that deletes the chosen samples and exemplars.
func (p promises) removal(chosen func(fact) bool) facts {
	change := facts{}
	for f := range p {
		if f.series != "" && chosen(f) {
			change[f] = absent
		}
	}
	return change
}

func (p promises) checkKeptBy(ctx context.Context, db *DB) error {
	found, err := readFacts(ctx, db)
	if err != nil {
		return err
	}
	for _, f := range slices.AppendSeq(slices.Collect(maps.Keys(p)), maps.Keys(found)) {
		if !slices.Contains(p.of(f), found[f]) {
			return fmt.Errorf("%w: %v is %q, and must be one of %q", errBrokenPromise, f, found[f], p.of(f))
		}
	}
	return nil
}

func readFacts(ctx context.Context, db *DB) (facts, error) {
	found := facts{}
	all, err := db.Select(ctx, column.AllTime())
	if err != nil {
		return nil, err
	}
	reader, err := db.NewReader(column.AllTime())
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for i := range all {
		own, err := readSeriesFacts(reader, &all[i])
		if err != nil {
			return nil, err
		}
		if err := checkIndexed(ctx, db, all[i], own); err != nil {
			return nil, err
		}
		maps.Copy(found, own)
	}
	metadata, err := db.Metadata(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, m := range metadata {
		found[fact{kind: metadataFact + m.Metric}] = m.Help
	}
	return found, db.EachNote(ctx, func(note Note) error {
		found[fact{kind: noteFact, time: note.(*Annotation).Start}] = note.(*Annotation).Description
		return nil
	})
}

func readSeriesFacts(reader *Reader, s *Series) (facts, error) {
	var samples Samples
	if err := reader.Read(s, &samples); err != nil {
		return nil, err
	}
	histograms, err := reader.Histograms(s, &samples)
	if err != nil {
		return nil, err
	}
	found, name := facts{}, s.Labels.String()
	for i, t := range samples.Times {
		value := fmt.Sprint(samples.At(i))
		if samples.At(i).Kind == column.Empty {
			value, histograms = histograms[0].Float.String(), histograms[1:]
		}
		found[fact{sampleFact, name, t}] = value
	}
	exemplars, err := reader.Exemplars(s)
	for _, e := range exemplars {
		found[fact{exemplarFact + e.Labels.Get("id"), name, e.Ts}] = strconv.Itoa(int(e.Value))
	}
	return found, err
}

// checkIndexed requires the series' labels to find it, and no other, at each time
// that it has something.
func checkIndexed(ctx context.Context, db *DB, s Series, own facts) error {
	var matchers []*labels.Matcher
	s.Labels.Range(func(l labels.Label) {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, l.Name, l.Value))
	})
	for f := range own {
		found, err := db.Select(ctx, column.Span{From: f.time, To: f.time}, matchers...)
		if err != nil {
			return err
		}
		if len(found) != 1 || found[0].Key != s.Key {
			return fmt.Errorf("%w: the index answers %v for %v", errBrokenPromise, found, f)
		}
	}
	return nil
}
