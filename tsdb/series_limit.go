package tsdb

import "github.com/halitedb/halite/tsdb/internal/index"

// memoryPerSeries is the share of Options.Memory for each series of the default
// limit. It leaves room to keep twice the limit in memory.
const memoryPerSeries = 256

// minActiveSeries is the lowest default limit.
const minActiveSeries = 1 << 16

func seriesLimitRefusal(limit int64) error {
	return refuse(ReasonSeriesLimit, "the series is new, and the limit of %d active series is reached; "+
		"look for a label with ever new values, or raise --max-active-series or --memory", limit)
}

// seriesQuota is an Appender's account of the series that its next Commit makes
// active. Appenders do not see each other's, so together they can pass the limit.
type seriesQuota struct {
	exempt bool
	// distinct holds the keys of the unknown series, in which one may be repeated
	// for each of its samples. It is nil until the limit comes near.
	distinct map[Fingerprint]struct{}
}

// Backfill exempts the next Commit from the limit on active series, and keeps it from
// using that limit up. It is for history, which has more series than were ever active at once.
func (a *Appender) Backfill() { a.quota.exempt = true }

// admit refuses a series that is neither stored nor within the limit. The index
// says what is stored, so a restart or an idle spell makes no series new.
func (a *Appender) admit(key Fingerprint, set index.LabelSet) error {
	q, pending := &a.quota, a.unknown.fingerprints
	room := a.db.opts.MaxActiveSeries - a.db.active.count.Load()
	if q.exempt || q.distinct == nil && int64(len(pending)) < room {
		return nil
	}
	if q.distinct == nil {
		q.distinct = map[Fingerprint]struct{}{}
		for _, key := range pending {
			q.distinct[key] = struct{}{}
		}
	}
	if _, admitted := q.distinct[key]; !admitted && int64(len(q.distinct)) >= room {
		// A failed read is no reason to drop data. Commit meets it again, and reports it as a fault.
		if stored, err := a.db.index.Has(set); err == nil && !stored {
			return a.db.errSeriesLimit
		}
	}
	q.distinct[key] = struct{}{}
	return nil
}

// activeCapacity is the number of active series beyond which a Commit adds none
// to memory. Those left out are looked up in the index each time.
func (a *Appender) activeCapacity() int64 {
	limit := a.db.opts.MaxActiveSeries
	if a.quota.exempt {
		return limit / 2
	}
	return max(2*limit, limit) // the product may overflow
}
