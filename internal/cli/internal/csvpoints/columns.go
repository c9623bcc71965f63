package csvpoints

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/halitedb/halite/internal/textfile"
)

// A role is what a column holds.
type role uint8

const (
	undecided role = iota
	skipped
	unnamed
	timeRole // two of them are a date and a time of day
	zoneRole
	metricRole
	valueRole
	tagRole
	pairsRole
)

var (
	timeName   = regexp.MustCompile(`^(?:(?:unix|epoch|utc)?(?:timestamp|datetime|dateandtime|time|date)|ts|epoch|unix|day|datum|zeit|(?:created|recorded|measured)at)(?:utc|gmt|s|sec|seconds|ms|millis|us|ns)?$`)
	timeWord   = regexp.MustCompile(`^(?:date|time)|(?:time|timestamp|date|edat)(?:utc|gmt|local|s|ms|us|ns)?$`)
	zoneName   = regexp.MustCompile(`^(?:(?:timezone|tz)(?:name|id|offset)?|(?:utc|gmt)offset)$`)
	inUTC      = regexp.MustCompile(`(?i)^utc|(?:utc|gmt)[)\]]?$`)
	remark     = regexp.MustCompile(`\s*[(\[](.*)[)\]]$`)
	zoneRemark = regexp.MustCompile(`^(?:[A-Z]{1,3}[DSE]T|(?:UTC|GMT) ?[-+].*|(?i:local).*|[A-Z][a-z]+/[A-Z].*)$`)
	capitals   = regexp.MustCompile(`^\P{L}*\p{Lu}`)
	camelCase  = regexp.MustCompile(`\p{Ll}\p{Lu}`)
	clockOnly  = regexp.MustCompile(`^\d\d?:\d\d`)
	dateLike   = regexp.MustCompile(`^\d{1,4}[-/.]\d\d?[-/.]\d+(?:[ T]|$)`)
	joiners    = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "", ".", "", "/", "", "@", "", ":", "")
)

// key is what all spellings of a column's name have in common.
func key(name string) string {
	return joiners.Replace(strings.ToLower(remark.ReplaceAllString(name, "")))
}

func named(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return key(n) == key(name) })
}

func (o Options) isTime(name string) bool {
	if o.TimeColumn != "" {
		return key(name) == key(o.TimeColumn)
	}
	return timeName.MatchString(key(name))
}

// resemblesTime is true of "Start Time", but also of "response_time", so only the cells can tell.
func resemblesTime(name string) bool { return timeWord.MatchString(key(name)) }

// FindTable moves past a header that names a time column and another. If there is
// none, it returns nil and consumes nothing.
func (o Options) FindTable(lines *textfile.Lines) *textfile.Table {
	table := textfile.FindTable(lines, func(cells []string) bool {
		others := func(cell string) bool { return cell != "" && !o.isTime(cell) }
		return slices.ContainsFunc(cells, o.isTime) && slices.ContainsFunc(cells, others) && !slices.ContainsFunc(cells, dateLike.MatchString)
	})
	if table != nil || o.TimeColumn != "" {
		return table
	}
	return textfile.FindTable(lines, func(cells []string) bool {
		isData := func(cell string) bool { return dateLike.MatchString(cell) || numberLike.MatchString(cell) }
		return len(cells) > 1 && slices.ContainsFunc(cells, resemblesTime) && !slices.ContainsFunc(cells, isData)
	})
}

// label turns a heading into the name of a tag or metric: "Host Name" and
// "HOST NAME" are host_name, while hostName is as it was meant.
func (o Options) label(heading string) string {
	if !o.KeepCase && capitals.MatchString(heading) && !camelCase.MatchString(heading) {
		heading = strings.ToLower(heading)
	}
	return strings.Join(strings.Fields(heading), "_")
}

func (o Options) roleByName(name string) role {
	switch k := key(name); {
	case name == "":
		return unnamed
	case named(o.SkipColumns, name):
		return skipped
	case named(o.TagColumns, name):
		return tagRole
	case o.isTime(name):
		return timeRole
	case zoneName.MatchString(k):
		return zoneRole
	case k == "metric", k == "metricname", name == "__name__", k == "measurement":
		return metricRole
	case k == "value", k == "val", k == "metricvalue":
		return valueRole
	case k == "tags", k == "labels":
		return pairsRole
	}
	return undecided
}

// assignRoles goes by the header, and then by the rows of sample.
func (r *Reader) assignRoles(sample []textfile.Row) error {
	header := r.table.Header.Cells
	for _, name := range slices.Concat(r.TagColumns, r.SkipColumns) {
		if name != "" && !named(header, name) {
			return fmt.Errorf("there is no column %q", name)
		}
	}
	seen := map[string]bool{}
	for _, name := range header {
		role, label := r.roleByName(name), r.label(name)
		if seen[label] && role != unnamed && role != skipped {
			return fmt.Errorf("two columns are named %q; rename one", name)
		}
		seen[label] = true
		r.roles, r.names = append(r.roles, role), append(r.names, label)
	}
	if r.roles[0] == unnamed {
		r.roles[0] = skipped // pandas and R put row numbers there
	}
	if !slices.Contains(r.roles, timeRole) {
		for _, i := range r.columns(undecided) {
			if resemblesTime(header[i]) && holdsTimes(sample, i, true) {
				r.roles[i] = timeRole
			}
		}
	}
	hasValue := slices.Contains(r.roles, valueRole)
	if i := slices.IndexFunc(header, func(name string) bool { return key(name) == "name" }); i >= 0 &&
		r.roles[i] == undecided && hasValue && r.Metric == "" && !slices.Contains(r.roles, metricRole) {
		r.roles[i] = metricRole
	}
	r.long = hasValue && slices.Contains(r.roles, metricRole)
	for i, role := range r.roles {
		switch {
		case role == valueRole:
			r.names[i] = "" // the metric's name is enough
		case role != undecided:
		case !r.long && holdsNumbers(sample, i):
			r.roles[i] = valueRole
		case slices.Contains(r.roles, timeRole) && len(sample) > 0 && holdsTimes(sample, i, resemblesTime(header[i])):
			return fmt.Errorf("the column %q holds times too, and as a tag would make a series of each; "+
				"pass it to --skip-column, or to --tag-column if that is meant", header[i])
		default:
			r.roles[i] = tagRole
		}
	}
	r.values = r.columns(valueRole)
	switch metrics := r.columns(metricRole); {
	case len(r.values) == 0:
		return errors.New(`no column holds numbers; name the one with the values "value"`)
	case len(metrics) > 1, r.long && len(r.values) > 1:
		return errors.New("two columns name the metric, or two the value; pass one to --tag-column or --skip-column")
	case hasValue && len(metrics) == 0 && r.Metric == "":
		return errors.New(`no column names the metric; add a column "metric", or use --metric`)
	}
	return r.findTime(sample)
}

func (r *Reader) findTime(sample []textfile.Row) error {
	header := r.table.Header.Cells
	r.when = r.columns(timeRole)
	isClock := func(i int) bool {
		return len(sample) == 0 || slices.ContainsFunc(sample, func(row textfile.Row) bool { return clockOnly.MatchString(row.Cells[i]) })
	}
	switch {
	case len(r.when) == 0:
		return errors.New("no column is left for the time; name it with --time-column")
	case len(r.when) == 2 && isClock(r.when[0]):
		slices.Reverse(r.when)
	case len(r.when) > 2, len(r.when) == 2 && !isClock(r.when[1]):
		return fmt.Errorf("%q or %q may hold the time; pass the other to --skip-column", header[r.when[0]], header[r.when[1]])
	}
	if slices.ContainsFunc(r.when, func(i int) bool { return inUTC.MatchString(header[i]) }) {
		for _, i := range r.columns(zoneRole) {
			r.roles[i] = tagRole // it says where the row is from, not how to read its time
		}
	}
	if r.zones = r.columns(zoneRole); len(r.zones) > 1 {
		return fmt.Errorf("%q or %q may hold the zone; pass the other to --skip-column", header[r.zones[0]], header[r.zones[1]])
	}
	for _, i := range r.when {
		if m := remark.FindStringSubmatch(header[i]); m != nil && m[1] != "GMT" && zoneRemark.MatchString(m[1]) && r.Zone == nil && len(r.zones) == 0 {
			return fmt.Errorf("the column %q is not in UTC; name its place, as in --timezone=Europe/Berlin", header[i])
		}
	}
	return nil
}

func (r *Reader) columns(wanted role) (found []int) {
	for i, role := range r.roles {
		if role == wanted {
			found = append(found, i)
		}
	}
	return found
}

// holdsNumbers leans to yes: a word among values is reported, but a value among tags would not be.
func holdsNumbers(sample []textfile.Row, column int) bool {
	numbers, words := 0, 0
	for _, row := range sample {
		switch cell := row.Cells[column]; {
		case isMissing(cell):
		case infinitySign(cell) != 0, numberLike.MatchString(cell) && !dottedName.MatchString(cell):
			numbers++
		default:
			words++
		}
		if numbers+words == 1000 {
			break
		}
	}
	return 4*numbers >= words
}

// holdsTimes goes by most of the first cells. Numbers and times of day may as well
// be IDs and durations, so they count only under a heading that speaks of time.
func holdsTimes(sample []textfile.Row, column int, byHeading bool) bool {
	found, others := 0, 0
	for _, row := range sample {
		switch cell := row.Cells[column]; {
		case isMissing(cell):
		case byHeading && clockOnly.MatchString(cell), (byHeading || !numberLike.MatchString(cell) || dateLike.MatchString(cell)) && readsAsTime(cell):
			found++
		default:
			others++
		}
		if found+others == 100 {
			break
		}
	}
	return found > others || len(sample) == 0
}

func readsAsTime(cell string) bool {
	if dottedName.MatchString(cell) && len(cell) < len("01.02.26") {
		return false // a version
	}
	return dateLike.MatchString(cell) && strings.Contains(cell, ":") || slices.ContainsFunc([]string{"dmy", "mdy"}, func(order string) bool {
		_, err := (&times{order: order}).parse(cell)
		return err == nil
	})
}

// Layout says how the columns are read, unless their names leave no doubt.
func (r *Reader) Layout() string {
	if r.long && !slices.Contains(r.roles, skipped) && !slices.Contains(r.roles, tagRole) && len(r.zones) == 0 {
		return ""
	}
	var parts []string
	for _, kind := range []struct {
		title string
		role  role
	}{{"values", valueRole}, {"tags", tagRole}, {"time zone", zoneRole}, {"skipped", skipped}} {
		var names []string
		for _, i := range r.columns(kind.role) {
			names = append(names, fmt.Sprintf("%q", r.table.Header.Cells[i]))
		}
		if len(names) > 5 {
			names = append(names[:4], fmt.Sprintf("%d more", len(names)-4))
		}
		if len(names) > 0 {
			parts = append(parts, kind.title+": "+strings.Join(names, ", "))
		}
	}
	return strings.Join(parts, "; ")
}
