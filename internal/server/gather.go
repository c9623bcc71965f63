package server

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore/cluster"
)

// gatherPatience bounds the wait for other nodes, whose part a page can do without.
const gatherPatience = 3 * time.Second

// A gatherer returns what every node has in its memory, and the addresses of the nodes that did not answer.
type gatherer[Q, A any] func(context.Context, Q) (all []A, missing []string)

// newGatherer has this node answer the method with local.
func newGatherer[Q, A any](node *cluster.Node, method string, local func(Q) []A) gatherer[Q, A] {
	if node == nil {
		return func(_ context.Context, question Q) ([]A, []string) { return local(question), []string{} }
	}
	node.Handle(method, func(_ context.Context, request, _ []byte) ([]byte, error) {
		var question Q
		if err := json.Unmarshal(request, &question); err != nil {
			return nil, err
		}
		return json.Marshal(local(question))
	})
	return func(ctx context.Context, question Q) (all []A, missing []string) {
		ctx, cancel := context.WithTimeout(ctx, gatherPatience)
		defer cancel()
		runs := node.Store().Placement().Runs()
		answers, errs := make([][]A, len(runs)), make([]error, len(runs))
		var asking sync.WaitGroup
		for i, run := range runs {
			asking.Go(func() {
				text, err := json.Marshal(question)
				if err == nil {
					text, err = node.Call(ctx, run, method, text, nil)
				}
				if errs[i] = err; err == nil {
					errs[i] = json.Unmarshal(text, &answers[i])
				}
			})
		}
		asking.Wait()
		missing = []string{}
		for i, run := range runs {
			if errs[i] != nil {
				missing = append(missing, cluster.Address(run))
			}
		}
		return slices.Concat(answers...), missing
	}
}
