package eval

import (
	"cmp"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

// results describes each group that has a member.
func (e *evaluation) results(folds []*fold) []Result {
	results := make([]Result, len(folds))
	for i, group := range e.groups.Of {
		if e.member[i] && folds[group] != nil {
			results[group].Series = append(results[group].Series, &e.series[i])
			results[group].Points = folds[group].points
		}
	}
	results = slices.DeleteFunc(results, func(r Result) bool { return len(r.Series) == 0 })
	var tags []groupTag
	for i := range results {
		tags = results[i].setTags(tags[:0])
	}
	slices.SortFunc(results, func(a, b Result) int {
		return slices.CompareFunc(a.Tags, b.Tags, func(x, y labels.Label) int {
			return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Value, y.Value))
		})
	})
	return results
}

type groupTag struct {
	labels.Label
	varies bool
}

// setTags works out the tags from the series, and returns its scratch for reuse.
func (r *Result) setTags(tags []groupTag) []groupTag {
	for _, s := range r.Series {
		i := 0 // labels come in the order that tags are kept in
		s.Labels.Range(func(l labels.Label) {
			for i < len(tags) && tags[i].Name != l.Name && tags[i].Name < l.Name {
				i++
			}
			if i == len(tags) || tags[i].Name != l.Name {
				tags = slices.Insert(tags, i, groupTag{Label: l})
			} else if !tags[i].varies {
				tags[i].varies = tags[i].Value != l.Value
			}
			i++
		})
	}
	r.Tags = make([]labels.Label, 0, len(tags))
	for _, tag := range tags {
		if tag.varies {
			r.AggregateTags = append(r.AggregateTags, tag.Name)
		} else if tag.Name != model.MetricNameLabel {
			r.Tags = append(r.Tags, tag.Label)
		}
	}
	return tags
}
