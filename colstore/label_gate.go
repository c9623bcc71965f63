package colstore

import (
	"fmt"

	"github.com/halitedb/halite/colstore/visibility"
)

// maxVerdicts bounds the expressions that one family's scan remembers.
const maxVerdicts = 1024

// labelGate decides which cells a reader sees, evaluating each expression once.
type labelGate struct {
	reader   visibility.Authorizations
	only     *string // if set, the one expression that passes, whoever reads
	verdicts map[string]labelVerdict
}

type labelVerdict struct {
	expression string
	admitted   bool
}

// admit reports whether a cell with the stored expression passes, and returns that as a string.
func (g *labelGate) admit(stored []byte) (expression string, admitted bool) {
	if len(stored) == 0 && g.only == nil {
		return "", true
	}
	return g.judge(stored)
}

func (g *labelGate) judge(stored []byte) (expression string, admitted bool) {
	if g.only != nil {
		return *g.only, *g.only == string(stored)
	}
	verdict, known := g.verdicts[string(stored)]
	if !known {
		if g.verdicts == nil || len(g.verdicts) == maxVerdicts {
			g.verdicts = map[string]labelVerdict{}
		}
		verdict.expression = string(stored)
		verdict.admitted = admits(verdict.expression, g.reader)
		g.verdicts[verdict.expression] = verdict
	}
	return verdict.expression, verdict.admitted
}

func admits(expression string, reader visibility.Authorizations) bool {
	if reader.All {
		return true
	}
	parsed, err := visibility.Parse(expression)
	return err == nil && parsed.Admits(reader)
}

// expression returns the mutation's Visibility in the form that is stored.
func (m *Mutation) expression() (string, error) {
	if m.Visibility == "" {
		return "", nil
	}
	parsed, err := visibility.Parse(m.Visibility)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return parsed.String(), nil
}
