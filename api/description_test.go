package api_test

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/ops"
	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/internal/access"
)

func TestDescriptionIsValidAndServed(t *testing.T) {
	t.Parallel()
	served, err := openapi3.NewLoader().LoadFromData([]byte(apitest.New(t).Get("/unironic/openapi.json").Raw))
	require.NoError(t, err)
	require.NoError(t, served.Validate(t.Context()))
	assert.Equal(t, rest.VersionText(rest.MaxVersion), served.Info.Version)
}

func TestDescriptionHasEveryRouteAndNoOther(t *testing.T) {
	t.Parallel()
	undone := map[string]*openapi3.Operation{}
	for path, item := range apitest.Description(t).Paths.Map() {
		for method, operation := range item.Operations() {
			undone[method+" "+path] = operation
		}
	}
	for _, route := range api.Routes() {
		name := route.Method + " " + route.Pattern
		operation := undone[name]
		delete(undone, name)
		if !assert.NotNil(t, operation, "%s is not described, or is routed twice", name) {
			continue
		}
		assert.Equal(t, route.Rule == access.Open, operation.Security != nil, "whether %s is open", name)
		assert.Equal(t, sinceText(route.Since), operation.Extensions["x-since"], "the version of %s", name)
		statuses := []string{"default", strconv.Itoa(route.Status)}
		switch {
		case route.Acts && strings.HasPrefix(route.Pattern, "/v1/drivers/"):
			statuses = statuses[:1] // drivers have no methods
		case route.Acts && route.Method == http.MethodPost:
			statuses = append(statuses, "202")
		}
		assert.ElementsMatch(t, statuses, operation.Responses.Keys(), "the status of %s", name)

		var arguments []string
		for _, parameter := range operation.Parameters {
			if parameter.Value.In == "query" {
				arguments = append(arguments, parameter.Value.Name)
			}
		}
		if operation.RequestBody != nil && !route.Document {
			arguments = slices.AppendSeq(arguments,
				maps.Keys(operation.RequestBody.Value.Content["application/json"].Schema.Value.Properties))
		}
		assert.ElementsMatch(t, slices.Collect(maps.Keys(route.Args)), arguments, "the arguments of %s", name)
	}
	assert.Empty(t, slices.Collect(maps.Keys(undone)), "described and not routed")
}

func sinceText(minor int) any {
	if minor <= rest.MinVersion {
		return nil
	}
	return rest.VersionText(minor)
}

func TestDescriptionHasEveryField(t *testing.T) {
	t.Parallel()
	describes(t, "Node", v1.NodeForm)
	describes(t, "Port", v1.PortForm)
	describes(t, "Portgroup", v1.PortgroupForm)
	describes(t, "Chassis", v1.ChassisForm)
	describes(t, "VolumeConnector", v1.VolumeConnectorForm)
	describes(t, "VolumeTarget", v1.VolumeTargetForm)
	describes(t, "Allocation", v1.AllocationForm)
	describes(t, "DeployTemplate", v1.DeployTemplateForm)
	describes(t, "Runbook", v1.RunbookForm)
	describes(t, "InspectionRule", v1.InspectionRuleForm)
	describes(t, "Conductor", v1.ConductorForm)
	describes(t, "Driver", v1.DriverForm)
	describes(t, "Event", v1.EventForm)
	describes(t, "FullEvent", ops.FullEventForm)
}

func describes[T any](t *testing.T, schema string, f rest.Form[T]) {
	schemas := apitest.Description(t).Components.Schemas
	var names []string
	for _, field := range f.Fields {
		names = append(names, field.Name)
		if property := schemas[schema].Value.Properties[field.Name]; property != nil && property.Ref == "" {
			assert.Equal(t, sinceText(field.Since), property.Value.Extensions["x-since"], "the version of %s.%s",
				schema, field.Name)
		}
		if creation := schemas["New"+schema]; creation != nil {
			assert.Equal(t, field.Set&rest.OnCreate != 0, creation.Value.Properties[field.Name] != nil, "New%s.%s",
				schema, field.Name)
		}
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(schemas[schema].Value.Properties)), "the fields of %s",
		schema)
}
