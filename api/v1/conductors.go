package v1

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"unironic/api/rest"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/access"
)

var ConductorForm = rest.Form[model.Conductor]{Fields: []rest.Field[model.Conductor]{
	{Name: "hostname", Value: rest.Plain(nil, func(c *model.Conductor) *string { return &c.Name })},
	{Name: "conductor_group", Value: rest.Plain(nil, func(c *model.Conductor) *string { return &c.Group })},
	{Name: "alive", Value: rest.Computed(func(_ *rest.Request, c *model.Conductor) any { return c.Alive })},
	{Name: "created_at", Value: rest.Timestamp(func(c *model.Conductor) *time.Time { return &c.CreatedAt })},
	{Name: "updated_at", Value: rest.Timestamp(func(c *model.Conductor) *time.Time { return &c.UpdatedAt })},
	{Name: "drivers", Value: rest.Computed(func(*rest.Request, *model.Conductor) any {
		var names []any
		for _, hardware := range registry.HardwareTypes() {
			names = append(names, hardware.Name)
		}
		return names
	})},
	{Name: "links", Value: rest.Computed(func(r *rest.Request, of *model.Conductor) any {
		return r.Links("conductors/" + url.PathEscape(of.Name))
	})},
}}

var conductors = resource[model.Conductor]{
	list: list[model.Conductor]{
		Form: &ConductorForm, Path: "conductors", Marker: "hostname",
		Short: []string{"hostname", "conductor_group", "alive"},
	},
	kind: catalog.Conductors, access: ofSystem,
}

func (h *Handlers) conductorRoutes() []rest.Route {
	return rest.Since(49, conductors.listRoute(h, ""),
		rest.Route{
			Method: http.MethodGet, Pattern: "/v1/conductors/{id}", Rule: access.ReadSystem,
			Status: http.StatusOK, Args: rest.FieldsArgument, Handle: h.showConductor,
		})
}

func (h *Handlers) showConductor(r *rest.Request) (any, error) {
	if _, err := rest.ShortText("The host name", r.Param("id")); err != nil {
		return nil, err
	}
	found, err := catalog.Conductors.Find(r.Ctx, h.scope(r), catalog.ByName(r.Param("id")))
	if err != nil {
		return nil, err
	}
	return conductors.RenderRequested(r, found)
}

type conductorsKey struct{}

// loadConductors puts the live conductor of each group in the request's context, for a node's fields to show. They
// cannot read it themselves, because a list holds a database connection while it renders. A failed read counts as
// no conductor: it must not cost the answer to a change that is already committed.
func (h *Handlers) loadConductors(r *rest.Request) {
	serving, _ := h.scope(r).ServingConductors(r.Ctx)
	r.Ctx = context.WithValue(r.Ctx, conductorsKey{}, serving)
}

// conductorOf names a live conductor of the node's group, or is "". It needs loadConductors.
func conductorOf(r *rest.Request, n *node) string {
	serving, _ := r.Ctx.Value(conductorsKey{}).(map[string]string)
	return serving[n.ConductorGroup]
}
