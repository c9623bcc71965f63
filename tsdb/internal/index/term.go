package index

import (
	"context"
	"slices"
	"unique"

	"github.com/prometheus/prometheus/model/labels"
)

// term is a matcher made ready for planning, with its state in the volume that
// is being searched.
type term struct {
	matcher *labels.Matcher
	// required tells that only a series with the label can match.
	required bool
	// literals are the values that match, if they are known and required.
	literals []string
	key      termKey // made when first needed

	// ctx, once it has ended, stops the trying of values: a large pattern can take
	// milliseconds for each. The term then matches too few.
	ctx context.Context

	label   *labelIndex
	listed  bool     // whether numbers is filled in
	numbers []uint16 // the values that match, ascending
}

// appendTerms adds the matchers that exclude anything, the cheapest first.
func appendTerms(terms []term, matchers []*labels.Matcher) []term {
	for _, m := range matchers {
		if matchesEverySeries(m) {
			continue
		}
		t := term{matcher: m, ctx: context.Background(), required: !m.Matches("")}
		switch {
		case t.required && m.Type == labels.MatchEqual:
			t.literals = []string{m.Value}
		case t.required && m.Type == labels.MatchRegexp:
			t.literals = m.SetMatches()
		}
		terms = append(terms, t)
	}
	slices.SortStableFunc(terms, func(a, b term) int { return a.rank() - b.rank() })
	return terms
}

func matchesEverySeries(m *labels.Matcher) bool {
	if m.Type == labels.MatchRegexp && m.Value == ".*" {
		return true
	}
	return m.Name == metricLabel &&
		(m.Type == labels.MatchNotEqual && m.Value == "" || m.Type == labels.MatchRegexp && m.Value == ".+")
}

// The ranks of terms.
const (
	literalTerm  = iota // names the values that it matches
	patternTerm         // has to try the values, but a search can start from it
	optionalTerm        // also matches series without the label, so it only filters
)

func (t *term) rank() int {
	switch {
	case len(t.literals) > 0:
		return literalTerm
	case t.required:
		return patternTerm
	}
	return optionalTerm
}

// bind gives the term its label's index in the volume.
func (t *term) bind(v volumeView) (err error) {
	switch {
	case t.label != nil:
	case t.matcher.Name == namesLabel:
		t.label = newLabelIndex() // no series has such a label
	default:
		t.label, err = v.label(t.matcher.Name)
	}
	return err
}

// verdict is what a matcher says of a value.
type verdict uint8

const (
	untried verdict = iota
	accepted
	rejected
)

// maxVerdicts is for how many matchers a label remembers its verdicts.
const maxVerdicts = 16

type termKey struct {
	kind  labels.MatchType
	value unique.Handle[string]
}

// verdicts returns, by value number, what the matcher has said so far in this
// search or earlier ones. It needs the label's lock.
func (t *term) verdicts() []verdict {
	if t.key == (termKey{}) {
		t.key = termKey{t.matcher.Type, unique.Make(t.matcher.Value)}
	}
	l := t.label
	verdicts, ok := l.verdicts[t.key]
	if len(verdicts) == len(l.values) {
		return verdicts
	}
	if l.verdicts == nil {
		l.verdicts = map[termKey][]verdict{}
	}
	if !ok && len(l.verdicts) == maxVerdicts {
		for arbitrary := range l.verdicts {
			delete(l.verdicts, arbitrary)
			break
		}
	}
	verdicts = extend(verdicts, len(l.values))
	l.verdicts[t.key] = verdicts
	return verdicts
}

func (t *term) accepts(verdicts []verdict, number uint16) bool {
	if verdicts[number] == untried {
		t.try(verdicts, number)
	}
	return verdicts[number] == accepted
}

func (t *term) try(verdicts []verdict, number uint16) {
	if t.ctx.Err() != nil {
		return
	}
	verdicts[number] = rejected
	if t.matcher.Matches(t.label.values[number]) {
		verdicts[number] = accepted
	}
}

// list finds the values that a required term matches and returns how many series
// have them. If that means trying more than limit values, it lists nothing.
func (t *term) list(limit int) (series int) {
	l := t.label
	l.mu.Lock()
	defer l.mu.Unlock()
	t.numbers = t.numbers[:0]
	switch n := len(t.literals); {
	case n > 0 && n <= len(l.order):
		for _, value := range t.literals {
			if at, found := l.search(value); found {
				t.numbers = append(t.numbers, l.order[at])
			}
		}
		slices.Sort(t.numbers)
		t.numbers = slices.Compact(t.numbers)
	case n > 0 || len(l.order) <= limit:
		verdicts := t.verdicts()
		for number := 1; number < len(verdicts); number++ {
			if t.accepts(verdicts, uint16(number)) {
				t.numbers = append(t.numbers, uint16(number))
			}
		}
	default:
		return 0
	}
	t.listed = true
	for _, number := range t.numbers {
		series += int(l.counts[number])
	}
	return series
}

// fewCandidates is up to how many series are tested one by one, since that is
// cheaper than fetching a matcher's verdicts.
const fewCandidates = 4

// filter keeps the slots whose series match.
func (t *term) filter(slots []uint16) []uint16 {
	l := t.label
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := slots[:0]
	switch {
	case t.listed && len(t.numbers) == 1:
		for _, slot := range slots {
			if l.numberAt(slot) == t.numbers[0] {
				kept = append(kept, slot)
			}
		}
	case t.listed && len(t.literals) > 0:
		for _, slot := range slots {
			if _, found := slices.BinarySearch(t.numbers, l.numberAt(slot)); found {
				kept = append(kept, slot)
			}
		}
	case len(slots) <= fewCandidates:
		for _, slot := range slots {
			if t.matcher.Matches(l.values[l.numberAt(slot)]) {
				kept = append(kept, slot)
			}
		}
	default:
		verdicts := t.verdicts()
		for _, slot := range slots {
			if t.accepts(verdicts, l.numberAt(slot)) {
				kept = append(kept, slot)
			}
		}
	}
	return kept
}
