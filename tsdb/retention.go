package tsdb

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/retention"
)

const retentionColumn = "retention"

// retentionState is the stored policy, and how far it has been carried out. Its
// times are in milliseconds.
type retentionState struct {
	retention.Policy
	// Revision counts the changes of policy.
	Revision int `json:"revision"`
	// Clock is the latest reading of the clock that was believed.
	Clock int64 `json:"clock"`
	// Cleaned is the time of the last whole clean-up under this policy, if any.
	Cleaned *int64 `json:"cleaned,omitempty"`
}

// policyInForce is the newest policy that this node knows of.
type policyInForce struct {
	retention.Policy
	revision int              // -1 until it has been read
	shortest retention.Period // of the policy's
}

// Retention returns the policy in force.
func (db *DB) Retention() retention.Policy { return db.policy.Load().Policy }

// adopt puts a stored policy in force, unless a newer one is.
func (db *DB) adopt(state retentionState) {
	next := &policyInForce{state.Policy, state.Revision, state.Periods()[0]}
	if next.shortest != retention.Forever {
		db.index.SetExpiry(db.expiry)
	}
	for old := db.policy.Load(); old.revision < next.revision && !db.policy.CompareAndSwap(old, next); {
		old = db.policy.Load()
	}
}

var announcePolicy = announcement[retentionState]{"tsdb.policy.changed", func(db *DB, _ context.Context, state retentionState) error {
	db.adopt(state)
	return nil
}}

var readPolicyAtHome = homeMethod[nothing, retentionState]{"tsdb.policy", func(db *DB, _ context.Context, _ nothing) (retentionState, error) {
	return db.loadRetention()
}}

// fetchPolicy puts the stored policy in force.
func (db *DB) fetchPolicy(ctx context.Context) error {
	state, err := readPolicyAtHome.call(ctx, db, nothing{})
	if err == nil {
		db.adopt(state)
	}
	return err
}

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
	p := db.policy.Load()
	if p.shortest == retention.Forever {
		return nil
	}
	return expiryOf(p.Policy, db.opts.Now().UnixMilli())
}

func (db *DB) loadRetention() (retentionState, error) {
	state := retentionState{Policy: retention.KeepAll()}
	cells, err := db.meta.Get([]byte(settingsRow), colstore.Selection{Columns: []colstore.Columns{colstore.Column(settingsFamily, []byte(retentionColumn))}})
	if err == nil && len(cells) > 0 {
		err = json.Unmarshal(cells[0].Value, &state)
	}
	if err != nil {
		return state, fmt.Errorf("read the retention policy: %w", err)
	}
	return state, nil
}

func (db *DB) storeRetention(ctx context.Context, state retentionState) error {
	encoded, err := json.Marshal(state)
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
	policy := a.db.policy.Load()
	if len(policy.Rules) > 0 && (a.aged.ref != ref || a.aged.period == 0) {
		if a.inDoubt {
			return nil
		}
		series, err := a.labelsOf(ref)
		if a.inDoubt = err != nil; a.inDoubt || series.IsEmpty() {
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
