package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/tsdb"
)

// server is one opening of the database, with its doors.
type server struct {
	*process
	// dismissClients ends serveClients, and waits for the requests in flight.
	dismissClients func()

	opened chan struct{} // closed once the fields below are set
	store  *colstore.Store
	db     *tsdb.DB
	tables service.Service
	users  *auth.Users
	gate   *auth.Gate
	doors  doors
	stack  tableStack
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

func (s *server) open(files storage.Storage) (err error) {
	s.store, err = colstore.Open(colstore.Options{
		Storage:         files,
		Memory:          s.opts.Memory / 100 * storePercent,
		RegionSplitSize: s.opts.RegionSplitSize,
		Logger:          s.opts.Logger,
	})
	if err != nil {
		return err
	}
	if err := s.openGate(context.Background()); err != nil {
		return errors.Join(err, s.store.Close())
	}
	s.db, err = tsdb.Open(s.store, tsdb.Options{
		SaltBuckets:     s.opts.SaltBuckets,
		Memory:          s.opts.Memory / 100 * tsdbPercent,
		MaxFuture:       s.opts.MaxFuture,
		MaxActiveSeries: s.opts.Limits.MaxActiveSeries,
		Logger:          s.opts.Logger,

		Retention:        s.opts.Retention,
		ConfirmRetention: s.opts.ConfirmRetention,
	})
	if _, isLoss := errors.AsType[*tsdb.LossError](err); isLoss {
		err = fmt.Errorf("%w; nothing was changed; to go ahead, start once with --confirm-retention", err)
	}
	if err != nil {
		return errors.Join(err, s.store.Close())
	}
	s.opts.Logger.Info("retention", "policy", s.db.Retention())
	s.doors = s.newDoors()
	close(s.opened)
	return nil
}

// close is for an open server that has no clients.
func (s *server) close() error {
	s.doors.rest.Close()
	return errors.Join(s.db.Close(), s.store.Close())
}
