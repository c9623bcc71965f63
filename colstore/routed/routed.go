package routed

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
)

// The methods between nodes. Those of remote.Answers come after the prefix.
const (
	methodPrefix   = "tables."
	methodGet      = methodPrefix + "get"
	methodScan     = methodPrefix + "scan"
	methodAnnounce = methodPrefix + "announce"
)

// pieceSize is the size in which an answer that has no bound travels.
const pieceSize = 1 << 20

// Service is the tables of a cluster, as one of its nodes serves them.
type Service struct {
	service.Service // the node's own store

	node     *cluster.Node
	listener atomic.Pointer[func()]
}

// New returns the node's Service, and has the node answer those of the others. It is
// called once for a node, which others cannot use until then.
func New(node *cluster.Node) *Service {
	s := &Service{Service: service.Embed(node.Store()), node: node}
	for call, answer := range remote.Answers(s.Service) {
		s.serve(methodPrefix+call, answer)
	}
	node.HandleStream(methodScan, s.serveScan)
	node.Handle(methodAnnounce, s.hear)
	return s
}

func (s *Service) serve(method string, answer remote.Answer) {
	if method != methodGet {
		s.node.Handle(method, func(ctx context.Context, request, _ []byte) ([]byte, error) { return answer(ctx, request) })
		return
	}
	s.node.HandleStream(method, func(ctx context.Context, request []byte, send func([]byte) error) error {
		whole, err := answer(ctx, request)
		for piece := range slices.Chunk(whole, pieceSize) {
			if err := send(piece); err != nil {
				return err
			}
		}
		return err
	})
}

// at returns the store of a run, without its Scan and Load.
func (s *Service) at(run colstore.Run) service.Service {
	if run == s.node.Run() {
		return s.Service
	}
	return remote.Over(func(ctx context.Context, call string, request []byte) ([]byte, error) {
		return s.node.Call(ctx, run, methodPrefix+call, request, nil)
	}, cluster.Address(run))
}

// table fails on a node that may have missed a change to the tables.
func (s *Service) table(name string) (*colstore.Table, error) {
	if err := s.node.Alive(); err != nil {
		return nil, err
	}
	return s.node.Store().Table(name)
}

// retrier is the node's Retry or RetryIdempotent.
type retrier func(context.Context, func(*colstore.Placement) error) error

// retry makes attempts for as long as the table exists.
func (s *Service) retry(ctx context.Context, retry retrier, table string, attempt func(*colstore.Placement) error) error {
	return retry(ctx, func(p *colstore.Placement) error {
		if _, err := s.table(table); err != nil {
			return err
		}
		if len(p.Regions(table)) == 0 { // it was made just now
			return colstore.ErrNotOwner
		}
		return attempt(p)
	})
}

// together runs n jobs at once, and returns the error that is least fit for a retry.
func together(n int, job func(i int) error) error {
	if n == 1 {
		return job(0)
	}
	errs := make([]error, n)
	var jobs sync.WaitGroup
	for i := range n {
		jobs.Go(func() { errs[i] = job(i) })
	}
	jobs.Wait()
	var worst error
	for _, err := range errs {
		if gravity(err) > gravity(worst) {
			worst = err
		}
	}
	return worst
}

func gravity(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, colstore.ErrNotOwner), errors.Is(err, cluster.ErrUnreachable):
		return 1
	case errors.Is(err, colstore.ErrUnavailable):
		return 2
	}
	return 3
}
