package rest

import (
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

type namespaceModel struct {
	Properties map[string]scalar `json:"properties"`
}

func (g *Gateway) listNamespaces(r *request) error {
	names, err := g.svc.Namespaces(r.ctx)
	if err != nil {
		return err
	}
	return r.respond(object{"Namespace": names})
}

func (g *Gateway) showNamespace(r *request) error {
	if err := service.CheckNamespace(r.ctx, g.svc, r.namespace); err != nil {
		return err
	}
	return r.respond(namespaceModel{Properties: map[string]scalar{}})
}

func (r *request) refuseProperties() error {
	var model namespaceModel
	err := r.readModel("namespace", &model)
	if err == nil && len(model.Properties) > 0 {
		return malformed("properties: Halite's namespaces have none")
	}
	return err
}

func (g *Gateway) createNamespace(r *request) error {
	if err := r.refuseProperties(); err != nil {
		return err
	}
	r.rc.SetStatusCode(fasthttp.StatusCreated)
	return g.svc.CreateNamespace(r.ctx, r.namespace)
}

// alterNamespace replaces the properties, which can only be empty.
func (g *Gateway) alterNamespace(r *request) error {
	if err := r.refuseProperties(); err != nil {
		return err
	}
	return service.CheckNamespace(r.ctx, g.svc, r.namespace)
}

func (g *Gateway) dropNamespace(r *request) error { return g.svc.DropNamespace(r.ctx, r.namespace) }

func (g *Gateway) listNamespaceTables(r *request) error {
	if err := service.CheckNamespace(r.ctx, g.svc, r.namespace); err != nil {
		return err
	}
	return g.listTables(r)
}

// listTables lists every table or, without their prefix, those of the path's namespace.
func (g *Gateway) listTables(r *request) error {
	names, err := g.svc.Tables(r.ctx)
	if err != nil {
		return err
	}
	tables := []object{}
	for _, name := range names {
		if r.namespace == "" || r.namespace == colstore.NamespaceOf(name) {
			tables = append(tables, object{"name": strings.TrimPrefix(name, r.namespace+":")})
		}
	}
	return r.respond(object{"table": tables})
}
