package api

import (
	"net/http"
	"regexp"
	"slices"

	"unironic/db/model"
)

const maxTraits = 50

// traitName takes any name in the namespaces of OpenStack's standard traits, whose list grows with
// every release.
var traitName = matching(
	regexp.MustCompile(`^(CUSTOM|COMPUTE|HW_(ARCH|CPU|GPU|NIC|NUMA|PCI)|MISC|OWNER|STORAGE)_[A-Z0-9_]+$`),
	"a standard trait, or CUSTOM_ followed by capitals, digits and underscores",
).and(func(name string, value any) error {
	_, err := label(name, value)
	return err
})

// traitHolder is the traits of a node or a runbook.
type traitHolder struct {
	// parent is the holder's path under /v1, and param its parameter in that.
	parent, param string
	read          func(*call) ([]string, error)
	// edit replaces the traits, under the holder's lock.
	edit func(c *call, change func([]string) ([]string, error)) error
	// forgiving holders let a client remove a trait that is not there.
	forgiving bool
}

func (h traitHolder) routes() []route {
	path := "/v1/" + h.parent + "/{" + h.param + "}/traits"
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, handle: h.list},
		{
			method: http.MethodPut, pattern: path, status: http.StatusNoContent, handle: h.replace,
			takes: members{"traits": listOf(0, traitName)}, needs: []string{"traits"},
		},
		// With no traits given, replacing them removes them all.
		{method: http.MethodDelete, pattern: path, status: http.StatusNoContent, handle: h.replace},
		{method: http.MethodPut, pattern: path + "/{trait}", status: http.StatusNoContent, handle: h.add},
		{method: http.MethodDelete, pattern: path + "/{trait}", status: http.StatusNoContent, handle: h.remove},
	}
}

func (h traitHolder) list(c *call) (any, error) {
	traits, err := h.read(c)
	return model.Object{"traits": anyList(traits)}, err
}

func (h traitHolder) replace(c *call) (any, error) {
	return nil, h.edit(c, func([]string) ([]string, error) { return traitSet(c.args.texts("traits")) })
}

func (h traitHolder) add(c *call) (any, error) {
	trait := c.param("trait")
	if _, err := traitName("The trait", trait); err != nil {
		return nil, err
	}
	err := h.edit(c, func(traits []string) ([]string, error) { return traitSet(append(slices.Clip(traits), trait)) })
	if err == nil {
		c.locate(h.parent + "/" + c.param(h.param) + "/traits/" + trait)
	}
	return nil, err
}

func (h traitHolder) remove(c *call) (any, error) {
	trait := c.param("trait")
	return nil, h.edit(c, func(traits []string) ([]string, error) {
		if !h.forgiving && !slices.Contains(traits, trait) {
			return nil, missing("%s does not have the trait %q.", c.param(h.param), brief(trait))
		}
		return slices.DeleteFunc(slices.Clone(traits), func(other string) bool { return other == trait }), nil
	})
}

func traitSet(traits []string) ([]string, error) {
	slices.Sort(traits)
	if traits = slices.Compact(traits); len(traits) > maxTraits {
		return nil, invalid("That would make %d traits; the most is %d.", len(traits), maxTraits)
	}
	return traits, nil
}

func traitRoutes() []route {
	routes := since(37, traitHolder{
		parent: "nodes", param: "node",
		read: func(c *call) ([]string, error) {
			n, err := c.findNode(c.store, c.param("node"))
			if err != nil {
				return nil, err
			}
			return n.Traits, nil
		},
		edit: func(c *call, change func([]string) ([]string, error)) error {
			n, err := c.findNode(c.store, c.param("node"))
			if err != nil {
				return err
			}
			return c.editNode(n, func(locked *node) (err error) {
				locked.Traits, err = change(locked.Traits)
				return err
			})
		},
	}.routes()...)
	for i := range routes {
		routes[i].early = map[string]int{http.MethodGet: http.StatusNotAcceptable, http.MethodPut: http.StatusMethodNotAllowed}[routes[i].method]
	}
	return routes
}
