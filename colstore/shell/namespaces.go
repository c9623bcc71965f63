package shell

import (
	"context"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// named is a command that only hands one argument to the service.
func named(param string, do func(service.Service, context.Context, string) error) handler {
	return func(s *Shell, ctx context.Context, r *request) error { return do(s.svc, ctx, r.args[param]) }
}

func (s *Shell) describeNamespace(ctx context.Context, r *request) error {
	err := service.CheckNamespace(ctx, s.svc, r.args["NAMESPACE"])
	if err == nil {
		s.sayList("DESCRIPTION", []string{"{NAME => " + quote(r.args["NAMESPACE"]) + "}"})
	}
	return err
}

func (s *Shell) listNamespaces(ctx context.Context, r *request) error {
	matches, err := r.matcher()
	if err != nil {
		return err
	}
	all, err := s.svc.Namespaces(ctx)
	if err == nil {
		s.sayList("NAMESPACE", slices.DeleteFunc(all, func(name string) bool { return !matches(name) }))
	}
	return err
}

func (s *Shell) listNamespaceTables(ctx context.Context, r *request) error {
	namespace := r.args["NAMESPACE"]
	if err := service.CheckNamespace(ctx, s.svc, namespace); err != nil {
		return err
	}
	all, err := s.svc.Tables(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, table := range all {
		if colstore.NamespaceOf(table) == namespace {
			names = append(names, strings.TrimPrefix(table, namespace+":"))
		}
	}
	s.sayList("TABLE", names)
	return nil
}
