package shell

import (
	"context"
	"time"
)

func (s *Shell) snapshot(ctx context.Context, r *request) error {
	if err := (options{"SKIP_FLUSH": onlyFalse("a snapshot always holds every acknowledged write")}).read(r.rest...); err != nil {
		return err
	}
	return s.svc.Snapshot(ctx, r.table, r.args["SNAPSHOT"])
}

func (s *Shell) cloneSnapshot(ctx context.Context, r *request) error {
	return s.svc.Clone(ctx, r.args["SNAPSHOT"], r.table)
}

func (s *Shell) restoreSnapshot(ctx context.Context, r *request) error {
	all, err := s.svc.Snapshots(ctx)
	if err != nil {
		return err
	}
	for _, snapshot := range all {
		if snapshot.Name == r.args["SNAPSHOT"] {
			r.table = snapshot.Table
		}
	}
	return s.svc.Restore(ctx, r.args["SNAPSHOT"])
}

func (s *Shell) listSnapshots(ctx context.Context, r *request) error {
	matches, err := r.matcher()
	if err != nil {
		return err
	}
	all, err := s.svc.Snapshots(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"SNAPSHOT", "TABLE + CREATION TIME"}}
	for _, snapshot := range all {
		if matches(snapshot.Name) {
			rows = append(rows, []string{snapshot.Name, snapshot.Table + " (" + snapshot.Taken.UTC().Format(time.RFC3339) + ")"})
		}
	}
	s.sayTable(rows)
	return nil
}
