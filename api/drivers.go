package api

import (
	"net/http"
	"slices"

	"unironic/conductor/intake"
	"unironic/db"
	"unironic/db/model"
)

const fakeInterface = "fake"

// driver is a hardware type with the live conductors, all of which serve every type.
type driver struct {
	intake.HardwareType
	hosts []string
}

var shortDriver = []string{"name", "hosts", "type", "properties"}

var driverForm = form[driver]{fields: append([]field[driver]{
	{name: "name", is: computed(func(_ *call, d *driver) any { return d.Name })},
	{name: "hosts", is: computed(func(_ *call, d *driver) any { return anyList(d.hosts) })},
	{name: "type", since: 30, is: computed(func(*call, *driver) any { return "dynamic" })},
	{name: "links", is: computed(func(c *call, d *driver) any { return c.links("drivers/" + d.Name) })},
	{name: "properties", since: 14, is: computed(func(c *call, d *driver) any { return c.links("drivers/" + d.Name + "/properties") })},
}, driverInterfaceFields()...)}

func driverInterfaceFields() []field[driver] {
	var fields []field[driver]
	for _, iface := range interfacesSince {
		since := 30
		if iface.since > 31 {
			since = iface.since
		}
		fields = append(fields,
			field[driver]{
				name: "default_" + iface.kind + "_interface", since: since, early: http.StatusBadRequest,
				is: computed(func(_ *call, d *driver) any { return d.Interfaces[iface.kind][0] }),
			},
			field[driver]{
				name: "enabled_" + iface.kind + "_interfaces", since: since, early: http.StatusBadRequest,
				is: computed(func(_ *call, d *driver) any { return anyList(d.Interfaces[iface.kind]) }),
			})
	}
	return fields
}

func driverRoutes() []route {
	return []route{
		{
			method: http.MethodGet, pattern: "/v1/drivers", status: http.StatusOK, handle: listDrivers,
			takes: members{"type": anyText, "detail": looseBool, "fields": commaList},
		},
		{method: http.MethodGet, pattern: "/v1/drivers/{driver}", status: http.StatusOK, takes: fieldsArgument, handle: onDriver(showDriver)},
		{method: http.MethodGet, pattern: "/v1/drivers/{driver}/properties", status: http.StatusOK, handle: onDriver(showDriverProperties)},
	}
}

// liveDrivers is empty while no conductor runs, which is how clients tell that the service is not ready.
func (c *call) liveDrivers() ([]*driver, error) {
	alive, err := db.ConductorNames.List(c.ctx, c.store, db.Page{}, db.Equal("alive", true))
	if err != nil || len(alive) == 0 {
		return nil, err
	}
	var hosts []string
	for _, conductor := range alive {
		hosts = append(hosts, conductor.Name)
	}
	var drivers []*driver
	for _, hardware := range c.intake.HardwareTypes() {
		drivers = append(drivers, &driver{hardware, hosts})
	}
	return drivers, nil
}

// onDriver makes a handler that is given the driver in the path.
func onDriver(handle func(*call, *driver) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		drivers, err := c.liveDrivers()
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(drivers, func(d *driver) bool { return d.Name == c.param("driver") })
		if i < 0 {
			return nil, missing("No running conductor supports the driver %q.", brief(c.param("driver")))
		}
		return handle(c, drivers[i])
	}
}

func (c *call) requestedDriverFields() ([]string, error) {
	for name, since := range map[string]int{"type": 30, "detail": 30, "fields": 77} {
		if c.args.has(name) && c.version < since {
			return nil, c.needs(since, "The parameter "+name)
		}
	}
	return driverForm.requested(c)
}

func listDrivers(c *call) (any, error) {
	if err := c.checkDetailOrFields(); err != nil {
		return nil, err
	}
	names, err := c.requestedDriverFields()
	if err != nil {
		return nil, err
	}
	if names == nil && !c.args.flag("detail") {
		names = shortDriver
	}
	if _, err := orNothing(oneOf("classic", "dynamic"))("type", c.args["type"]); err != nil {
		return nil, err
	}
	drivers, err := c.liveDrivers()
	var shown []any
	if c.args.text("type") != "classic" {
		for _, d := range drivers {
			shown = append(shown, driverForm.render(c, d, names...))
		}
	}
	return model.Object{"drivers": shown}, err
}

func showDriver(c *call, d *driver) (any, error) {
	names, err := c.requestedDriverFields()
	return driverForm.render(c, d, names...), err
}

func showDriverProperties(c *call, d *driver) (any, error) {
	properties, err := c.intake.DriverProperties(d.Name)
	shown := model.Object{}
	for key, description := range properties {
		shown[key] = description
	}
	return shown, err
}
