package tsdb

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/retention"
)

const retentionColumn = "retention"

// retentionState is the stored policy, and how far it has been carried out. Its
// times are in milliseconds.
type retentionState struct {
	retention.Policy
	// Clock is the latest reading of the clock that was believed.
	Clock int64 `json:"clock"`
	// Cleaned is the time of the last whole clean-up under this policy, if any.
	Cleaned *int64 `json:"cleaned,omitempty"`
}

// Retention returns the policy in force.
func (db *DB) Retention() retention.Policy { return db.policy }

// expiryOf applies a policy at a time. It returns nil if nothing ever expires.
func expiryOf(p retention.Policy, now int64) *index.Expiry {
	e := &index.Expiry{Cutoffs: make([]index.Cutoff, 0, len(p.Rules)+1)}
	for _, r := range p.Rules {
		e.Cutoffs = append(e.Cutoffs, index.Cutoff{Selector: r.Selector, KeepFrom: r.Period.KeepFrom(now)})
	}
	if e.Cutoffs = append(e.Cutoffs, index.Cutoff{KeepFrom: p.Default.KeepFrom(now)}); e.Latest() == math.MinInt64 {
		return nil
	}
	return e
}

// expiry returns what has expired by now, or nil if nothing ever does.
func (db *DB) expiry() *index.Expiry {
	if db.shortest == retention.Forever {
		return nil
	}
	return expiryOf(db.policy, db.opts.Now().UnixMilli())
}

// LossError is Open's refusal of a change of retention that would remove data
// and was not confirmed.
type LossError struct {
	From, To        retention.Policy
	Series, Samples int64
	Bytes           int64 // an estimate
}

func (e *LossError) Error() string {
	return fmt.Sprintf("changing retention from [%s] to [%s] would remove %s samples of %s series (about %s)",
		e.From, e.To, humanize.Comma(e.Samples), humanize.Comma(e.Series), humanize.IBytes(uint64(e.Bytes)))
}

// settleRetention puts in force the stored policy, with the change that the
// options ask for.
func (db *DB) settleRetention(ctx context.Context) error {
	state, err := db.loadRetention()
	if err != nil {
		return fmt.Errorf("read the retention policy: %w", err)
	}
	now := db.opts.Now().UnixMilli()
	if db.opts.ConfirmRetention || expiryOf(state.Policy, now) == nil {
		state.Clock = now
	}
	db.cleaner.state = state
	wanted := state.With(db.opts.Retention)
	if wanted.String() != state.String() {
		if err := db.changeRetention(ctx, wanted, now); err != nil {
			return err
		}
	}
	db.policy, db.shortest = wanted, wanted.Periods()[0]
	if db.shortest != retention.Forever {
		db.index.SetExpiry(db.expiry)
	}
	return nil
}

func (db *DB) changeRetention(ctx context.Context, wanted retention.Policy, now int64) error {
	state := &db.cleaner.state
	if !db.opts.ConfirmRetention {
		if err := db.checkNoLoss(ctx, state.Policy, wanted, now); err != nil {
			return err
		}
	}
	// What has expired is partly removed. Left so, a longer period would show the rest.
	if !state.isFarBehind(now) {
		state.Clock = now
	}
	if err := db.removeExpired(ctx, exactly); err != nil {
		return fmt.Errorf("remove what has expired under the former retention: %w", err)
	}
	state.Policy, state.Cleaned = wanted, nil
	return db.storeRetention(ctx)
}

// checkNoLoss returns a *LossError if any sample that one policy keeps has
// expired under another.
func (db *DB) checkNoLoss(ctx context.Context, from, to retention.Policy, now int64) error {
	before, after := expiryOf(from, now), expiryOf(to, now)
	if after == nil {
		return nil
	}
	span := column.Span{From: before.Earliest(), To: after.Latest() - 1}
	reader, err := db.newReader(span, nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	loss := &LossError{From: from, To: to}
	var samples Samples
	var inSpan int64
	err = db.index.Walk(ctx, span, nil, func(series []Series, _ column.Span) error {
		for i := range series {
			s := &series[i]
			if err := reader.Read(s, &samples); err != nil {
				return err
			}
			inSpan += int64(samples.Len())
			if keepFrom := after.KeepFrom(s.Labels); keepFrom > span.From {
				if first, end := samples.Search(column.Span{From: before.KeepFrom(s.Labels), To: keepFrom - 1}); first < end {
					loss.Series, loss.Samples = loss.Series+1, loss.Samples+int64(end-first)
				}
			}
		}
		return nil
	})
	if err != nil || loss.Samples == 0 {
		return err
	}
	for _, family := range db.families() {
		loss.Bytes += int64(float64(family.BytesIn(span)) * float64(loss.Samples) / float64(inSpan))
	}
	return loss
}

func (db *DB) loadRetention() (retentionState, error) {
	state := retentionState{Policy: retention.KeepAll()}
	cells, err := db.meta.Get([]byte(settingsRow), colstore.Selection{Columns: []colstore.Columns{colstore.Column(settingsFamily, []byte(retentionColumn))}})
	if err == nil && len(cells) > 0 {
		err = json.Unmarshal(cells[0].Value, &state)
	}
	return state, err
}

func (db *DB) storeRetention(ctx context.Context) error {
	encoded, err := json.Marshal(db.cleaner.state)
	if err == nil {
		// At a fixed timestamp write order decides, whatever the clock does.
		err = db.meta.Mutate(ctx, colstore.NewMutation([]byte(settingsRow)).PutAt(settingsFamily, []byte(retentionColumn), 0, encoded))
	}
	if err != nil {
		return fmt.Errorf("store the retention policy: %w", err)
	}
	return nil
}

// checkAge refuses a sample that has expired already.
func (a *Appender) checkAge(ref Ref, t, now int64) error {
	policy := a.db.policy
	if len(policy.Rules) > 0 && (a.aged.ref != ref || a.aged.period == 0) {
		series, err := a.labelsOf(ref)
		if err != nil || series.IsEmpty() {
			return nil //nolint:nilerr // a sample taken in doubt is hidden if it has expired, but one refused is lost
		}
		a.aged.ref, a.aged.period = ref, policy.PeriodOf(series)
	}
	period := policy.Default
	if len(policy.Rules) > 0 {
		period = a.aged.period
	}
	if t >= period.KeepFrom(now) {
		return nil
	}
	return refuse(ReasonExpired, "the timestamp %d ms (%s) is older than the series' retention of %s",
		t, time.UnixMilli(t).UTC().Format(time.RFC3339), period)
}
