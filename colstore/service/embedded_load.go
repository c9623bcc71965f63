package service

import (
	"context"
	"sync"

	"github.com/halitedb/halite/colstore"
)

func (e *embedded) Load(ctx context.Context, name string) (Loader, error) {
	l := new(boundLoader)
	err := e.onTable(name, func(table *colstore.Table) (err error) {
		l.loader, err = table.NewLoader()
		return err
	})
	if err != nil {
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancel(ctx)
	context.AfterFunc(l.ctx, l.Close)
	return l, nil
}

// boundLoader ends a load, and frees its files, with its context.
type boundLoader struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	loader *colstore.Loader
}

func (l *boundLoader) Add(ctx context.Context, m *colstore.Mutation) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.ctx.Err(); err != nil {
		return err
	}
	return l.loader.Add(ctx, m)
}

func (l *boundLoader) Commit(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	return l.loader.Commit(ctx)
}

func (l *boundLoader) Close() {
	l.cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loader != nil {
		l.loader.Close()
		l.loader = nil
	}
}
