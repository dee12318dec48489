package v1

import (
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/conductor/plan"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/access"
)

// driver is a hardware type with the live conductors, all of which serve every type.
type driver struct {
	registry.HardwareType
	hosts []string
}

var shortDriver = []string{"name", "hosts", "type", "properties"}

var DriverForm = rest.Form[driver]{Fields: append([]rest.Field[driver]{
	{Name: "name", Value: rest.Computed(func(_ *rest.Request, d *driver) any { return d.Name })},
	{Name: "hosts", Value: rest.Computed(func(_ *rest.Request, d *driver) any { return rest.AnyList(d.hosts) })},
	{Name: "type", Since: 30, Value: rest.Computed(func(*rest.Request, *driver) any { return "dynamic" })},
	{Name: "links", Value: rest.Computed(func(r *rest.Request, d *driver) any { return r.Links("drivers/" + d.Name) })},
	{Name: "properties", Since: 14, Value: rest.Computed(func(r *rest.Request, d *driver) any { return r.Links("drivers/" + d.Name + "/properties") })},
}, driverInterfaceFields()...)}

func driverInterfaceFields() []rest.Field[driver] {
	var fields []rest.Field[driver]
	for _, iface := range interfacesSince {
		since := 30
		if iface.since > 31 {
			since = iface.since
		}
		fields = append(fields,
			rest.Field[driver]{
				Name: "default_" + iface.kind + "_interface", Since: since, EarlyStatus: http.StatusBadRequest,
				Value: rest.Computed(func(_ *rest.Request, d *driver) any { return d.Interfaces[iface.kind][0] }),
			},
			rest.Field[driver]{
				Name: "enabled_" + iface.kind + "_interfaces", Since: since, EarlyStatus: http.StatusBadRequest,
				Value: rest.Computed(func(_ *rest.Request, d *driver) any { return rest.AnyList(d.Interfaces[iface.kind]) }),
			})
	}
	return fields
}

func (h *Handlers) driverRoutes() []rest.Route {
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: "/v1/drivers", Rule: access.ReadSystem,
			Status: http.StatusOK,
			Args:   rest.Members{"type": rest.AnyText, "detail": rest.LooseBool, "fields": rest.CommaList},
			Handle: h.listDrivers,
		},
		{
			Method: http.MethodGet, Pattern: "/v1/drivers/{driver}", Rule: access.ReadSystem,
			Status: http.StatusOK, Args: rest.FieldsArgument, Handle: h.onDriver(showDriver),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/drivers/{driver}/properties", Rule: access.ReadSystem,
			Status: http.StatusOK, Handle: h.onDriver(showDriverProperties),
		},
	}
}

// liveDrivers is empty while no conductor runs, which is how clients tell that the service is not ready.
func (h *Handlers) liveDrivers(r *rest.Request) ([]*driver, error) {
	alive, err := catalog.Conductors.All(r.Ctx, h.scope(r), catalog.ConductorAlive.Is(true))
	if err != nil || len(alive) == 0 {
		return nil, err
	}
	var hosts, groups []string
	for _, conductor := range alive {
		hosts, groups = append(hosts, conductor.Name), append(groups, conductor.Group)
	}
	// The first in order is the default group, if that has a conductor.
	defaults, err := h.intake.DefaultInterfaces(r.Ctx, slices.Min(groups))
	if err != nil {
		return nil, err
	}
	var drivers []*driver
	for _, hardware := range registry.HardwareTypes() {
		drivers = append(drivers, &driver{hardware.Preferring(defaults), hosts})
	}
	return drivers, nil
}

// onDriver makes a handler that is given the driver in the path.
func (h *Handlers) onDriver(handle func(*rest.Request, *driver) (any, error)) rest.Handler {
	return func(r *rest.Request) (any, error) {
		drivers, err := h.liveDrivers(r)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(drivers, func(d *driver) bool { return d.Name == r.Param("driver") })
		if i < 0 {
			return nil, rest.NotFound("No running conductor supports the driver %q.", model.Brief(r.Param("driver")))
		}
		return handle(r, drivers[i])
	}
}

func requestedDriverFields(r *rest.Request) ([]string, error) {
	for name, since := range map[string]int{"type": 30, "detail": 30, "fields": 77} {
		if r.Args.Has(name) && r.Version < since {
			return nil, r.RequireVersion(since, "The parameter "+name)
		}
	}
	return DriverForm.Requested(r)
}

func (h *Handlers) listDrivers(r *rest.Request) (any, error) {
	if err := rest.CheckDetailOrFields(r); err != nil {
		return nil, err
	}
	names, err := requestedDriverFields(r)
	if err != nil {
		return nil, err
	}
	if names == nil && !r.Args.Flag("detail") {
		names = shortDriver
	}
	if _, err := rest.Nullable(rest.OneOf("classic", "dynamic"))("type", r.Args["type"]); err != nil {
		return nil, err
	}
	drivers, err := h.liveDrivers(r)
	var shown []any
	if r.Args.Text("type") != "classic" {
		for _, d := range drivers {
			shown = append(shown, DriverForm.Render(r, d, names...))
		}
	}
	return model.Object{"drivers": shown}, err
}

func showDriver(r *rest.Request, d *driver) (any, error) {
	names, err := requestedDriverFields(r)
	return DriverForm.Render(r, d, names...), err
}

func showDriverProperties(_ *rest.Request, d *driver) (any, error) {
	shown := model.Object{}
	for key, description := range plan.Properties(d.HardwareType) {
		shown[key] = description
	}
	return rest.RawJSON(rest.AppendJSON(nil, shown)), nil // Encoded, or a password's description would be masked.
}
