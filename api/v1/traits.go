package v1

import (
	"errors"
	"net/http"
	"regexp"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/model"
	"unironic/internal/access"
)

// TraitName takes any name in the namespaces of OpenStack's standard traits, whose list grows with
// every release.
var TraitName = rest.Matching(
	regexp.MustCompile(`^(CUSTOM|COMPUTE|HW_(ARCH|CPU|GPU|NIC|NUMA|PCI)|MISC|OWNER|STORAGE)_[A-Z0-9_]+$`),
	"a standard trait, or CUSTOM_ followed by capitals, digits and underscores",
).And(func(name string, value any) error {
	_, err := rest.ShortText(name, value)
	return err
})

// traitHolder is the traits of a node or a runbook.
type traitHolder struct {
	// parent is the holder's path under /v1, and param its parameter in that.
	parent, param string
	// rule is for changing them.
	rule *access.Rule
	read func(*rest.Request) ([]string, error)
	edit func(*rest.Request, intake.TraitEdit) error
}

func (t traitHolder) routes() []rest.Route {
	path := "/v1/" + t.parent + "/{" + t.param + "}/traits"
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: path, Rule: access.Browse,
			Status: http.StatusOK, Handle: t.list,
		},
		{
			Method: http.MethodPut, Pattern: path, Rule: t.rule,
			Status: http.StatusNoContent, Args: rest.Members{"traits": rest.ListOf(0, TraitName)},
			Required: []string{"traits"}, Handle: t.replace,
		},
		// With no traits given, replacing them removes them all.
		{
			Method: http.MethodDelete, Pattern: path, Rule: t.rule,
			Status: http.StatusNoContent, Handle: t.replace,
		},
		{
			Method: http.MethodPut, Pattern: path + "/{trait}", Rule: t.rule,
			Status: http.StatusNoContent, Handle: t.add,
		},
		{
			Method: http.MethodDelete, Pattern: path + "/{trait}", Rule: t.rule,
			Status: http.StatusNoContent, Handle: t.remove,
		},
	}
}

func (t traitHolder) list(r *rest.Request) (any, error) {
	traits, err := t.read(r)
	return model.Object{"traits": rest.AnyList(traits)}, err
}

func (t traitHolder) replace(r *rest.Request) (any, error) {
	return nil, t.edit(r, intake.TraitEdit{Clear: true, Add: r.Args.Texts("traits")})
}

func (t traitHolder) add(r *rest.Request) (any, error) {
	trait := r.Param("trait")
	if _, err := TraitName("The trait", trait); err != nil {
		return nil, err
	}
	err := t.edit(r, intake.TraitEdit{Add: []string{trait}})
	if err == nil {
		r.Locate(t.parent + "/" + r.Param(t.param) + "/traits/" + trait)
	}
	return nil, err
}

func (t traitHolder) remove(r *rest.Request) (any, error) {
	trait := r.Param("trait")
	err := t.edit(r, intake.TraitEdit{Remove: []string{trait}})
	if errors.Is(err, intake.ErrNoSuchTrait) {
		return nil, rest.NotFound("%s does not have the trait %q.", r.Param(t.param), model.Brief(trait))
	}
	return nil, err
}

func (h *Handlers) traitRoutes() []rest.Route {
	routes := rest.Since(37, traitHolder{
		parent: "nodes", param: "node", rule: access.Manage,
		read: func(r *rest.Request) ([]string, error) {
			n, err := h.findNode(r, r.Param("node"))
			if err != nil {
				return nil, err
			}
			return n.Traits, nil
		},
		edit: func(r *rest.Request, edit intake.TraitEdit) error {
			n, err := h.permittedNode(r, r.Param("node"))
			if err != nil {
				return err
			}
			return h.intake.EditNodeTraits(r.Ctx, n.ID, edit, r.Caller())
		},
	}.routes()...)
	earlyStatus := map[string]int{http.MethodGet: http.StatusNotAcceptable, http.MethodPut: http.StatusMethodNotAllowed}
	for i := range routes {
		routes[i].EarlyStatus = earlyStatus[routes[i].Method]
	}
	return routes
}
