package opentsdb

import (
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines without a zone database

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// maxSecondsDigits is the length up to which a bare number counts seconds.
const maxSecondsDigits = 10

// dateLayouts is indexed by the number of colons.
var dateLayouts = [...]string{"2006/1/2", "2006/1/2 15:04", "2006/1/2 15:04:05"}

// parseTime reads any of OpenTSDB's ways to give a time, and returns it in ms.
// A date is in the zone of now.
func parseTime(text string, now time.Time) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if lower == "now" {
		return now.UnixMilli(), nil
	}
	if duration, ok := strings.CutSuffix(lower, "-ago"); ok {
		d, err := eval.ParseDuration(duration)
		return now.UnixMilli() - d.Millis(), err
	}
	if strings.Contains(lower, "/") {
		layout := dateLayouts[min(strings.Count(lower, ":"), len(dateLayouts)-1)]
		t, err := time.ParseInLocation(layout, strings.Replace(lower, "-", " ", 1), now.Location())
		if err != nil || t.UnixMilli() > eval.MaxTime {
			return 0, eval.Invalidf("Invalid date: %s. Expected a real date as yyyy/MM/dd, perhaps followed by -HH:mm or -HH:mm:ss", text)
		}
		return t.UnixMilli(), nil
	}
	ms, ok := parseTimestamp(lower)
	if !ok {
		return 0, eval.Invalidf("Invalid time: %s. Expected seconds, milliseconds, SECONDS.mmm, now, 1h-ago or yyyy/MM/dd-HH:mm:ss, from 1970 to 9999", text)
	}
	return ms, nil
}

func parseTimestamp(text string) (ms int64, ok bool) {
	digits, isMillis := strings.CutSuffix(text, "ms")
	if !isMillis {
		seconds, fraction, dotted := strings.Cut(text, ".")
		switch {
		case seconds == "", dotted && (fraction == "" || len(fraction) > 3):
			return 0, false
		case len(seconds) <= maxSecondsDigits:
			digits = seconds + (fraction + "000")[:3]
		}
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	return int64(n), err == nil && n <= eval.MaxTime
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, eval.Invalidf("Invalid timezone name: %s. Expected a name such as UTC or America/Denver", name)
	}
	return zone, nil
}
