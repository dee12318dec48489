package v1

import (
	"cmp"

	"unironic/api/rest"
	"unironic/db/catalog"
	"unironic/db/model"
)

type (
	list[T any]   = rest.List[T, catalog.Filter[T]]
	filter[T any] = rest.Filter[catalog.Filter[T]]
	// where turns an argument's checked value into a filter of the catalog.
	where[T any] = func(value any) (catalog.Filter[T], error)
)

// by makes a filter of an argument whose shape gives a V.
func by[T any, V string | bool](test func(V) catalog.Filter[T]) where[T] {
	return func(value any) (catalog.Filter[T], error) { return test(value.(V)), nil }
}

// byChoice checks the value here and not in the shape, because a version too old for the filter is refused first.
func byChoice[T any, V ~string](name string, attribute catalog.Text[T], choices ...V) where[T] {
	return func(value any) (catalog.Filter[T], error) {
		_, err := rest.OneOf(choices...)(name, value)
		return attribute.Is(value.(string)), err
	}
}

// byNodesIn keeps the items whose node has one of the listed values. An empty list keeps all.
func byNodesIn[T any](nodeOf catalog.NodeOf[T], attribute catalog.Text[node]) where[T] {
	return func(values any) (catalog.Filter[T], error) {
		if model.IsEmpty(values) {
			return nodeOf.IsSet(), nil
		}
		return nodeOf.Passes(attribute.OneOf(rest.ListOfType[string](values))), nil
	}
}

// narrower returns the filters that need a lookup, or that depend on the path or on several arguments.
type narrower[T any] func(*Handlers, *rest.Request) ([]catalog.Filter[T], error)

// ofNode narrows a list to the node that the path names, or else the first of the arguments that is given.
func ofNode[T any](nodeOf catalog.NodeOf[T], arguments ...string) narrower[T] {
	return func(h *Handlers, r *rest.Request) ([]catalog.Filter[T], error) {
		ident := r.Param("node")
		for _, name := range arguments {
			ident = cmp.Or(ident, r.Args.Text(name))
		}
		if ident == "" {
			return nil, nil
		}
		n, err := h.findNode(r, ident)
		if err != nil {
			return nil, err
		}
		return []catalog.Filter[T]{nodeOf.Is(n)}, nil
	}
}

// PageOf converts the page that a client asks for into the catalog's.
func PageOf(page rest.Page) catalog.Page {
	return catalog.Page{
		Limit: page.Limit, Marker: page.Marker, SortKey: catalog.SortKey(page.SortKey), Descending: page.Descending,
	}
}

// requireOwnProject refuses an argument that asks for another project's items.
func requireOwnProject(r *rest.Request, argument string) error {
	if project := r.Args.Text(argument); project != "" && r.Rights.System == 0 && r.Rights.In(project) == 0 {
		return model.Refuse(model.Forbidden, "User %s has no role in the project %q.", r.User, model.Brief(project))
	}
	return nil
}
