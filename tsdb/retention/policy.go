// Package retention says for how long samples are kept.
//
// Invariants:
//   - Where several rules match a series the longest wins, so their order has no
//     meaning. A series that matches none gets the default.
//   - Whatever prints here parses back to the same thing.
package retention

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// Period is the age up to which a sample is kept.
type Period time.Duration

// Forever keeps every sample.
const Forever Period = math.MaxInt64

const foreverText = "forever"

// KeepFrom returns the time of the oldest sample that is kept at the time now.
// Both are in milliseconds.
func (p Period) KeepFrom(now int64) int64 {
	if p == Forever {
		return math.MinInt64
	}
	return now - time.Duration(p).Milliseconds()
}

func (p Period) String() string {
	if p == Forever {
		return foreverText
	}
	return model.Duration(p).String()
}

// MarshalText gives what String does.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads "forever", or a duration as PromQL writes it.
func (p *Period) UnmarshalText(text []byte) error {
	trimmed := strings.TrimSpace(string(text))
	if strings.EqualFold(trimmed, foreverText) {
		*p = Forever
		return nil
	}
	d, err := model.ParseDuration(trimmed)
	if err != nil || d <= 0 {
		return fmt.Errorf("%q is not a retention period: give a positive whole number and a unit, such as 36h, 90d, 8w or 2y, or %s", text, foreverText)
	}
	*p = Period(d)
	return nil
}

// Selector matches series as a PromQL selector does.
type Selector []*labels.Matcher

// Matches reports whether a series satisfies all the matchers.
func (s Selector) Matches(series labels.Labels) bool {
	return !slices.ContainsFunc(s, func(m *labels.Matcher) bool { return !m.Matches(series.Get(m.Name)) })
}

func (s Selector) String() string {
	texts := make([]string, len(s))
	for i, m := range s {
		texts[i] = m.String()
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// MarshalText gives what String does.
func (s Selector) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a selector that has at least one matcher.
func (s *Selector) UnmarshalText(text []byte) error {
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(string(text))
	switch {
	case err != nil:
		return fmt.Errorf("the selector %s: %w", text, err)
	case len(matchers) == 0:
		return fmt.Errorf("the selector %s has no matcher; set the default period instead", text)
	}
	*s = matchers
	return nil
}

// Rule gives the series that a selector matches a period of their own.
type Rule struct {
	Selector Selector `json:"selector"`
	Period   Period   `json:"period"`
}

func (r Rule) String() string { return r.Selector.String() + "=" + r.Period.String() }

// rulePattern finds where a rule ends. Quoted text may hold any punctuation.
var rulePattern = regexp.MustCompile(`(?s)^([^{=]*(?:\{(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`|[^}\"'`]" + `)*\})?)\s*=\s*([^\s,;]+)[\s,;]*`)

// ParseRules reads one or more of SELECTOR=PERIOD, parted by spaces, commas or
// semicolons.
func ParseRules(text string) (rules []Rule, err error) {
	for rest := strings.TrimSpace(text); rest != "" || rules == nil; {
		parts := rulePattern.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`%q is not a retention rule: write SELECTOR=PERIOD, such as {env="dev"}=7d`, rest)
		}
		var r Rule
		if err := cmp.Or(r.Selector.UnmarshalText([]byte(parts[1])), r.Period.UnmarshalText([]byte(parts[2]))); err != nil {
			return nil, err
		}
		rules, rest = append(rules, r), rest[len(parts[0]):]
	}
	return rules, nil
}

// Policy gives every series its period.
type Policy struct {
	Default Period `json:"default"`
	// Rules are in order of falling period, so the first that matches wins.
	Rules []Rule `json:"rules"`
}

// KeepAll returns the policy of a new database.
func KeepAll() Policy { return Policy{Forever, []Rule{}} }

// PeriodOf returns the period of a series.
func (p Policy) PeriodOf(series labels.Labels) Period {
	for _, r := range p.Rules {
		if r.Selector.Matches(series) {
			return r.Period
		}
	}
	return p.Default
}

// Periods returns the default and those of the rules, the shortest first.
func (p Policy) Periods() []Period {
	periods := []Period{p.Default}
	for _, r := range p.Rules {
		periods = append(periods, r.Period)
	}
	slices.Sort(periods)
	return slices.Compact(periods)
}

func (p Policy) String() string {
	text := p.Default.String()
	for _, r := range p.Rules {
		text += ", " + r.String()
	}
	return text
}

// Change alters a policy. The zero value alters nothing.
type Change struct {
	// Default replaces the default, unless it is zero.
	Default Period
	// Rules replace all the rules, unless they are nil.
	Rules []Rule
}

// Check refuses what could not be parsed, and so could not be read back once stored.
func (c Change) Check() error {
	for _, period := range (Policy{cmp.Or(c.Default, Forever), c.Rules}).Periods() {
		if d := time.Duration(period); d < time.Millisecond {
			return fmt.Errorf("%s is not a retention period: the shortest is 1ms", d)
		}
	}
	for _, r := range c.Rules {
		if err := new(Selector).UnmarshalText([]byte(r.Selector.String())); err != nil {
			return err
		}
	}
	return nil
}

// With returns the policy after a change.
func (p Policy) With(c Change) Policy {
	p.Default = cmp.Or(c.Default, p.Default)
	if c.Rules != nil {
		p.Rules = slices.Clone(c.Rules)
		slices.SortFunc(p.Rules, func(a, b Rule) int {
			return cmp.Or(cmp.Compare(b.Period, a.Period), strings.Compare(a.String(), b.String()))
		})
	}
	return p
}
