// Package v1 serves Ironic's resources, and answers as Ironic does.
//
// Handlers parse and render, and hold all knowledge of API versions. They read through a catalog scope and write
// through intake, both in the caller's name. A rule that depends on what is stored belongs to intake.
//
// Terms: a resource joins a form and a list of package rest to a kind of the catalog and, if clients may write it,
// to its rules in intake. An identifier is a UUID or a name, as the client spelled it.
package v1

import (
	"slices"

	"unironic/api/rest"
	"unironic/conductor/intake"
	"unironic/db/catalog"
)

// Handlers serves Ironic's routes.
type Handlers struct {
	catalog *catalog.Catalog
	intake  *intake.Intake
}

func New(stored *catalog.Catalog, in *intake.Intake) *Handlers {
	return &Handlers{catalog: stored, intake: in}
}

// Routes lists those of Ironic's API.
func (h *Handlers) Routes() []rest.Route {
	return slices.Concat(
		discoveryRoutes(), h.agentRoutes(), h.driverRoutes(), h.conductorRoutes(), h.nodeRoutes(), h.stateRoutes(),
		h.provisionRoutes(), h.bootDeviceRoutes(), h.bootModeRoutes(), h.historyRoutes(), h.traitRoutes(),
		h.vifRoutes(), h.consoleRoutes(), h.raidRoutes(), h.biosRoutes(), h.firmwareRoutes(), h.inspectionRoutes(),
		h.virtualMediaRoutes(), h.vendorRoutes(), h.indicatorRoutes(), h.nmiRoutes(), h.portRoutes(),
		h.portgroupRoutes(), h.chassisRoutes(), h.volumeRoutes(), h.allocationRoutes(), h.deployTemplateRoutes(),
		h.runbookRoutes(), h.inspectionRuleRoutes(),
		eventRoutes(),
	)
}

// scope is what the request's caller may read.
func (h *Handlers) scope(r *rest.Request) catalog.Scope { return h.catalog.For(r.Caller()) }
