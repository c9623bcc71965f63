package csvpoints

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// The date; hour, minute, second and fraction; AM or PM; the zone.
	clockForm  = regexp.MustCompile(`^(.*?)(?:^|T|[\p{Zs}_,:]+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\p{Zs}*(?:([AP])\.?M\.?)?\p{Zs}*(.*)$`)
	offsetForm = regexp.MustCompile(`^(?:UTC|GMT)?([-+])([01]?\d)(?::?([0-5]\d))?(?: \(?[A-Z ]+\)?)?$`)
	dateParts  = regexp.MustCompile(`\d+(?:ST|ND|RD|TH)?|\pL+`)
	yearLast   = regexp.MustCompile(`^([A-Z ]+\d\d?) (\d\d:.*) (\d{4})$`) // as date(1) prints it
	compact    = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)?(Z?))?$`)
)

// times reads the times of one file.
type times struct {
	zone    *time.Location // nil unless the user named one
	order   string         // as Options.DateOrder; empty until an option or a date settles it
	numbers numbers
	usedUTC bool // a time without a zone was met, and zone is nil

	zonePerRow bool
	rowZone    string
	known      map[string]*time.Location // by rowZone

	last       string // rows often share their time
	lastMillis int64
}

func (ts *times) parse(text string) (int64, error) {
	if text == "" {
		return 0, reason("the time is missing")
	}
	if text != ts.last {
		millis, err := ts.parseAny(strings.ToUpper(text))
		if err != nil {
			return 0, fmt.Errorf("the time %.40q %w", text, err)
		}
		ts.last, ts.lastMillis = text, millis
	}
	return ts.lastMillis, nil
}

type reason string

func (r reason) Error() string { return string(r) }

const errNoTime = reason("is not a date such as 2026-03-01 12:00:00, nor a Unix time")

func (ts *times) parseAny(text string) (int64, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.UnixMilli(), nil
	}
	if m := compact.FindStringSubmatch(text); m != nil {
		text = fmt.Sprintf("%s-%s-%s %s:%s:%s%s", m[1], m[2], m[3], cmp.Or(m[4], "00"), cmp.Or(m[5], "00"), cmp.Or(m[6], "00"), m[7])
	} else if plain, err := ts.numbers.plain(text); err == nil {
		return unixTime(plain)
	}
	m := clockForm.FindStringSubmatch(yearLast.ReplaceAllString(text, "$1 $3 $2"))
	if m == nil {
		m = []string{1: text, 7: ""}
	}
	year, month, day, err := ts.date(m[1])
	if err != nil {
		return 0, err
	}
	hour, minute, second, millis := atoi(m[2]), atoi(m[3]), atoi(m[4]), atoi((m[5] + "000")[:3])
	if hour > 23 || minute > 59 || second > 59 || m[6] != "" && hour > 12 {
		return 0, reason("has no such time of day")
	}
	if m[6] != "" {
		hour = hour%12 + 12*strings.Index("AP", m[6])
	}
	wall := time.Date(year, time.Month(month), day, hour, minute, second, millis*1e6, time.UTC)
	if wall.Day() != day || int(wall.Month()) != month {
		return 0, reason("has no such day; check it, and --date-order")
	}
	return ts.place(wall, m[7])
}

// unixTime tells seconds, milliseconds, microseconds and nanoseconds apart by size.
func unixTime(plain string) (int64, error) {
	whole, fraction, _ := strings.Cut(plain, ".")
	if mantissa, _, rounded := strings.Cut(plain, "E"); rounded {
		if len(mantissa) < len("1.234567890") {
			return 0, reason("has lost digits; save the column as a whole number")
		}
		f, _ := strconv.ParseFloat(plain, 64) // an overflow is refused below
		whole, fraction, _ = strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), ".")
	}
	n, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case err != nil:
		return 0, errNoTime
	case n < 1e8:
		return 0, reason("is too small for a Unix time; if it is a spreadsheet's day number, format the column as a date")
	case n < 1e11:
		return n*1000 + int64(atoi((fraction + "000")[:3])), nil
	case n < 1e14:
		return n, nil
	case n < 1e17:
		return n / 1e3, nil
	}
	return n / 1e6, nil
}

func (ts *times) date(text string) (year, month, day int, err error) {
	var parts []string
	for _, part := range dateParts.FindAllString(text, 8) {
		if part[0] <= '9' {
			parts = append(parts, strings.TrimRight(part, "STNDRH"))
		} else if n := nameIndex(part, "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"); n > 0 {
			month = n
		} else if part != "AT" && nameIndex(part, "MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY") == 0 {
			return 0, 0, 0, errNoTime
		}
	}
	var y string
	switch {
	case month > 0 && len(parts) == 2 && (len(parts[0]) == 4 || ts.order == "ymd"):
		y, day = parts[0], atoi(parts[1])
	case month > 0 && len(parts) == 2:
		y, day = parts[1], atoi(parts[0])
	case month > 0 || len(parts) != 3:
		return 0, 0, 0, errNoTime
	case len(parts[0]) == 4 || ts.order == "ymd":
		y, month, day = parts[0], atoi(parts[1]), atoi(parts[2])
	default:
		y, day, month = parts[2], atoi(parts[0]), atoi(parts[1])
		if err := ts.settleOrder(text, day, month, len(y)); err != nil {
			return 0, 0, 0, err
		}
		if ts.order == "mdy" {
			day, month = month, day
		}
	}
	switch year = atoi(y); len(y) {
	case 2:
		return 1969 + (year+31)%100, month, day, nil // 69 to 68, as in POSIX
	case 4:
		return year, month, day, nil
	}
	return 0, 0, 0, errNoTime
}

func (ts *times) settleOrder(date string, first, second, yearDigits int) error {
	switch {
	case ts.order != "":
	case yearDigits == 2 && strings.Contains(date, "-"):
		return ambiguity{reason("may begin or end with its year; say which with --date-order=ymd, dmy or mdy")}
	case first > 31 || second > 31 || min(first, second) > 12:
		return reason("has no such day")
	case first > 12, second <= 12 && strings.Contains(date, "."): // those who write dots put the day first
		ts.order = "dmy"
	case second > 12:
		ts.order = "mdy"
	case first != second:
		return ambiguity{reason("may begin with the day or the month; say which with --date-order=dmy or --date-order=mdy")}
	}
	return nil
}

// place returns the moment at which the clocks of a zone showed wall.
func (ts *times) place(wall time.Time, zone string) (int64, error) {
	if m := offsetForm.FindStringSubmatch(zone); m != nil {
		return wall.UnixMilli() - int64(atoi(m[1]+m[2])*60+atoi(m[1]+m[3]))*60_000, nil
	}
	if zone == "Z" || zone == "UTC" || zone == "GMT" {
		return wall.UnixMilli(), nil
	}
	where, zone, err := ts.locate(zone)
	switch {
	case err != nil:
		return 0, err
	case where == nil && zone != "":
		return 0, reason("has a zone that is no offset such as +01:00; name its place, as in --timezone=Europe/Berlin")
	case where == nil:
		ts.usedUTC = true
		return wall.UnixMilli(), nil
	}
	var found time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(where).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if name, actual := t.In(where).Zone(); actual != offset || zone != "" && zone != name {
			continue
		}
		if !found.IsZero() && !found.Equal(t) {
			return 0, fmt.Errorf("came twice in %s, as the clocks went back; add its offset, such as +01:00", where)
		}
		found = t
	}
	if found.IsZero() {
		return 0, fmt.Errorf("never came in %s; check --timezone", where)
	}
	return found.UnixMilli(), nil
}

// nameIndex counts from 1, and takes abbreviations.
func nameIndex(word, names string) int {
	for i, name := range strings.Fields(names) {
		if len(word) >= 3 && strings.HasPrefix(name, word) {
			return i + 1
		}
	}
	return 0
}

// atoi reads digits that a pattern has matched. None are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
