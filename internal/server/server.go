package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/internal/activity"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/tsdb"
)

// server is one opening of the database, with its doors. In a cluster it lasts for one run.
type server struct {
	*process
	// dismissClients ends serveClients, and waits for the requests in flight.
	dismissClients func()

	opened  chan struct{} // closed once the fields below are set
	node    *cluster.Node // nil outside a cluster
	store   *colstore.Store
	db      *tsdb.DB
	users   *auth.Users
	gate    *auth.Gate
	queries []httpkit.Route
	doors   doors
	stack   tableStack

	history        *activity.History
	churn          activity.Churn
	indexShed      time.Time // when shedCaches last dropped the index's
	stopBackground func()
}

func (p *process) newServer() *server { return &server{process: p, opened: make(chan struct{})} }

func (s *server) isOpen() bool {
	select {
	case <-s.opened:
		return true
	default:
		return false
	}
}

// open leaves nothing open if it fails, and may then be called again.
func (s *server) open(ctx context.Context, files storage.Storage) error {
	s.node, s.store, s.db, s.stack = nil, nil, nil, tableStack{}
	if err := s.openStore(ctx, files); err != nil {
		return err
	}
	err := s.openDatabase(ctx)
	if _, isLoss := errors.AsType[*tsdb.LossError](err); isLoss {
		err = fmt.Errorf("%w; nothing was changed; to go ahead, start once with --confirm-retention", err)
	}
	if err != nil {
		return errors.Join(err, s.closeDatabase())
	}
	s.opts.Logger.Info("retention", "policy", s.db.Retention())
	s.history = activity.NewHistory()
	s.doors = s.newDoors()
	s.stopBackground = s.startBackground()
	close(s.opened)
	return nil
}

func (s *server) openStore(ctx context.Context, files storage.Storage) (err error) {
	options := colstore.Options{
		Storage:         files,
		Memory:          s.opts.Memory / 100 * storePercent,
		RegionSplitSize: s.opts.RegionSplitSize,
		Logger:          s.opts.Logger,
	}
	if s.cluster != nil {
		return s.join(ctx, options)
	}
	s.store, err = colstore.Open(options)
	return err
}

func (s *server) openDatabase(ctx context.Context) (err error) {
	options := tsdb.Options{
		Node:            s.node,
		SaltBuckets:     s.opts.SaltBuckets,
		Memory:          s.opts.Memory / 100 * tsdbPercent,
		MaxFuture:       s.opts.MaxFuture,
		MaxActiveSeries: s.opts.Limits.MaxActiveSeries,
		Logger:          s.opts.Logger,
	}
	if s.openings.Load() == 0 { // later, it would undo what another node has changed since
		options.Retention, options.ConfirmRetention = s.opts.Retention, s.opts.ConfirmRetention
	}
	if s.db, err = tsdb.Open(s.store, options); err != nil {
		return err
	}
	s.queries = s.queryRoutes() // which also serves the tasks of other nodes, as any owner must
	if s.node != nil {
		s.node.Start()
	}
	if err := s.openGate(ctx); err != nil {
		return err
	}
	if err := s.db.Start(ctx); err != nil {
		return err
	}
	s.flushRetention(ctx)
	return nil
}

// flushRetention takes a new policy out of the log, where a repair could undo it and so
// bring back a shorter one. A failure must not stop a start that is to free a full disk.
func (s *server) flushRetention(ctx context.Context) {
	if change := s.opts.Retention; s.node != nil || change.Default == 0 && change.Rules == nil {
		return
	}
	if err := s.store.Flush(ctx); err != nil {
		s.opts.Logger.Warn("the retention policy is only in the log so far", "err", err)
	}
}

// close is for an open server that has no clients.
func (s *server) close() error {
	s.stopBackground()
	s.doors.rest.Close()
	return s.closeDatabase()
}

func (s *server) closeDatabase() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), leavePatience)
	defer cancel()
	if s.node != nil {
		_ = s.node.Drain(ctx) // Leave tries again, and tells
	}
	s.stack.close()
	if s.db != nil {
		err = s.db.Close()
	}
	if s.node != nil {
		return errors.Join(err, s.node.Leave(ctx))
	}
	return errors.Join(err, s.store.Close())
}
