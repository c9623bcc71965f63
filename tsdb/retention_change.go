package tsdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/retention"
)

// LossError is Open's, or Start's, refusal of a change of retention that would remove data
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
	if err := db.fetchPolicy(ctx); err != nil {
		return err
	}
	change, stored := db.opts.Retention, db.Retention()
	if !db.opts.ConfirmRetention && stored.With(change).String() == stored.String() {
		return nil
	}
	loss, err := changePolicyAtHome.call(ctx, db, policyChange{change.Default, change.Rules, db.opts.ConfirmRetention})
	if err == nil && loss != nil {
		return loss
	}
	return err
}

// policyChange is a retention.Change, and whether it is confirmed.
type policyChange struct {
	Default   retention.Period `json:",omitzero"`
	Rules     []retention.Rule
	Confirmed bool
}

var changePolicyAtHome = homeMethod[policyChange, *LossError]{"tsdb.policy.change", func(db *DB, ctx context.Context, change policyChange) (*LossError, error) {
	err := db.withCleaner(func(c *cleaner) error {
		if err := db.changeRetention(ctx, &c.state, change); err != nil {
			c.loaded = false // it may or may not be stored
			return err
		}
		return announcePolicy.call(ctx, db, c.state)
	})
	if loss, ok := errors.AsType[*LossError](err); ok {
		return loss, nil
	}
	return nil, err
}}

func (db *DB) changeRetention(ctx context.Context, state *retentionState, change policyChange) error {
	now := db.opts.Now().UnixMilli()
	wanted := state.With(retention.Change{Default: change.Default, Rules: change.Rules})
	expires := expiryOf(state.Policy, now) != nil
	isVouchedFor := change.Confirmed && expires && state.isFarBehind(now)
	if change.Confirmed || !expires || !state.isFarBehind(now) {
		state.Clock = now
	}
	if wanted.String() == state.String() {
		if isVouchedFor {
			return db.storeRetention(ctx, *state)
		}
		return nil
	}
	if !change.Confirmed {
		if err := db.checkNoLoss(ctx, policyTrial{state.Policy, wanted, now}); err != nil {
			return err
		}
	}
	// What has expired is partly removed. Left so, a longer period would show the rest.
	if err := db.removeExpired(ctx, exactly); err != nil {
		return fmt.Errorf("remove what has expired under the former retention: %w", err)
	}
	state.Policy, state.Revision, state.Cleaned = wanted, state.Revision+1, nil
	return db.storeRetention(ctx, *state)
}

type policyTrial struct {
	From, To retention.Policy
	Now      int64
}

// checkNoLoss returns a *LossError if any sample that one policy keeps has
// expired under another.
func (db *DB) checkNoLoss(ctx context.Context, trial policyTrial) error {
	parts, err := countLossAtOwners.call(ctx, db, db.AllBuckets(), trial)
	if err != nil {
		return err
	}
	all := &LossError{From: trial.From, To: trial.To}
	for _, part := range parts {
		all.Series, all.Samples, all.Bytes = all.Series+part.Series, all.Samples+part.Samples, all.Bytes+part.Bytes
	}
	if all.Samples == 0 {
		return nil
	}
	return all
}

type lossCount struct{ Series, Samples, Bytes int64 }

var countLossAtOwners = ownerMethod[policyTrial, lossCount]{"tsdb.policy.try", (*DB).countLoss}

func (db *DB) countLoss(ctx context.Context, buckets BucketSet, trial policyTrial) (loss lossCount, _ error) {
	before, after := expiryOf(trial.From, trial.Now), expiryOf(trial.To, trial.Now)
	if after == nil {
		return loss, nil
	}
	span := column.Span{From: before.Earliest(), To: after.Latest() - 1}
	reader, err := db.newReader(span, nil)
	if err != nil {
		return loss, err
	}
	defer reader.Close()
	var samples Samples
	var inSpan int64
	err = db.index.Walk(ctx, buckets, span, nil, func(series []Series, _ column.Span) error {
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
		return loss, err
	}
	for _, family := range db.families() {
		loss.Bytes += int64(float64(family.BytesIn(span)) * float64(loss.Samples) / float64(inSpan))
	}
	return loss, nil
}
