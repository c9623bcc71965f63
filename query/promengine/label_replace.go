package promengine

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// maxReplacedSize is the longest label that is made first and paid for after.
const maxReplacedSize = 1 << 20

// labelReplace changes only labels, so its result still streams.
func (ev *evaluation) labelReplace(call *parser.Call, in *vector) (*vector, error) {
	var args [4]string
	for i := range args {
		literal, ok := unwrap(call.Args[i+1]).(*parser.StringLiteral)
		if !ok {
			return nil, errDeclined
		}
		args[i] = literal.Val
	}
	target, replacement, source := args[0], args[1], args[2]
	pattern, err := ev.anchored(args[3])
	// Giving a series a name also decides, for that series alone, that it keeps it.
	if err != nil || !model.UTF8Validation.IsValidLabelName(target) || slices.Contains(nameLabels, target) {
		return nil, errDeclined
	}
	out := *in
	out.labels = slices.Clone(in.labels)
	b := labels.NewBuilder(labels.EmptyLabels())
	for i, ls := range in.labels {
		value := ls.Get(source)
		match := pattern.FindStringSubmatchIndex(value)
		if err := ev.ctx.Err(); err != nil {
			return nil, err
		}
		if match == nil {
			continue
		}
		if replacedSize(replacement, len(value)) > maxReplacedSize {
			return nil, ev.declineReplacing(len(in.labels) * replacedSize(replacement, len(value)))
		}
		b.Reset(ls)
		out.labels[i] = b.Set(target, string(pattern.ExpandString(nil, replacement, value, match))).Labels()
		if err := ev.memory.allowance.Spend(max(0, int(out.labels[i].ByteSize())-int(ls.ByteSize()))); err != nil {
			return nil, err
		}
	}
	if mayRepeat(out.labels) {
		return nil, errDeclined
	}
	return &out, nil
}

// declineReplacing leaves very long labels to the engine, if there is memory for them.
func (ev *evaluation) declineReplacing(bytes int) error {
	return cmp.Or(ev.memory.allowance.Spend(bytes), errDeclined)
}

// anchored compiles a pattern, which a query's terms often have in common.
func (ev *evaluation) anchored(pattern string) (_ *regexp.Regexp, err error) {
	if pattern = "^(?s:" + pattern + ")$"; ev.pattern == nil || ev.pattern.String() != pattern {
		ev.pattern, err = regexp.Compile(pattern)
	}
	return ev.pattern, err
}
