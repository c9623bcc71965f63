package remotewrite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/remotewrite/internal/election"
	"github.com/halitedb/halite/tsdb"
)

// An origin is the values of an entry's HA labels.
type origin struct {
	cluster, replica []byte
	repeated         bool // one of the labels came twice, for which tsdb refuses the series
}

func (o *origin) set(field *[]byte, value []byte) {
	if len(value) > 0 {
		o.repeated = o.repeated || *field != nil
		*field = value
	}
}

// A poll asks, once in a request for each HA replica that it has entries from,
// whether that replica is elected. A proxy may mix many in one request.
type poll struct {
	clusterLabel, replicaLabel string
	elections                  *election.Elections

	ballots map[string]map[string]*ballot // by cluster and replica
	last    *ballot
	lastOf  origin
	history *tsdb.History // nil until a leader sends something from before its term
	fault   error         // a reason to send the request again
}

// A ballot is the standing of one replica, and what the request has written for it.
type ballot struct {
	term    *election.Term // nil for a standby
	refusal error
	newest  int64
	heard   bool // the replica has sent something that was not refused
}

// ballotOf returns nil for an entry that is not from an HA pair.
func (p *poll) ballotOf(from origin) *ballot {
	if from.cluster == nil || from.replica == nil || from.repeated {
		return nil
	}
	if max(len(from.cluster), len(from.replica)) > election.MaxNameBytes {
		return &ballot{refusal: errLongOrigin}
	}
	if !bytes.Equal(from.replica, p.lastOf.replica) || !bytes.Equal(from.cluster, p.lastOf.cluster) {
		if p.last, p.lastOf = p.ballots[string(from.cluster)][string(from.replica)], from; p.last == nil {
			p.last = p.ask(string(from.cluster), string(from.replica))
		}
	}
	return p.last
}

var errLongOrigin = ingest.Refuse(tsdb.ReasonLabelTooLong, "the name of an HA cluster or replica may have at most %d bytes", election.MaxNameBytes)

func (p *poll) ask(cluster, replica string) *ballot {
	term, err := p.elections.Stand(cluster, replica)
	b := &ballot{term: term, newest: math.MinInt64}
	if errors.Is(err, election.ErrTooManyClusters) {
		b.refusal = ingest.Refuse("too_many_clusters", "%v; check that %q is the label that names an HA pair", err, p.clusterLabel)
	} else {
		p.fault = cmp.Or(p.fault, err)
	}
	if p.ballots == nil {
		p.ballots = map[string]map[string]*ballot{}
	}
	if p.ballots[cluster] == nil {
		p.ballots[cluster] = map[string]*ballot{}
	}
	p.ballots[cluster][replica] = b
	return b
}

// settle tells the elections what the leaders are about to store. Unless it
// returns nil, the request must not be committed, and may be sent again.
func (p *poll) settle(ctx context.Context) error {
	for _, replicas := range p.ballots {
		for _, b := range replicas {
			if b.heard {
				p.fault = cmp.Or(p.fault, b.term.Renew(ctx, b.newest))
			}
		}
	}
	return p.fault
}

// isIdle reports whether nothing from the replica will be stored, so that its
// series need not be looked up. b may be nil.
func (b *ballot) isIdle() bool { return b != nil && b.term == nil }

// admits reports whether e's sample, or exemplar, of time t is wanted. In the
// time of earlier leaders it is, unless its series already reaches that far.
func (p *poll) admits(appender *tsdb.Appender, e *entry, t int64, isExemplar bool) bool {
	b := e.ballot
	if b.term == nil || t > b.term.After {
		return b.term != nil
	}
	b.heard = true // a leader that is catching up is alive
	if p.fault != nil {
		return false
	}
	if p.history == nil {
		p.history = appender.History()
	}
	var covered bool
	covered, p.fault = p.history.Reaches(context.Background(), e.ref, t, isExemplar)
	return !covered
}

// close may be called on nil.
func (p *poll) close() {
	if p != nil && p.history != nil {
		p.history.Close()
	}
}

func (b *ballot) wrote(t int64) { b.heard, b.newest = true, max(b.newest, t) }
