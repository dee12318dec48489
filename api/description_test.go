package api

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/openapi"
)

var loadDescription = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi.JSON()
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(document)
})

func description(t testing.TB) *openapi3.T {
	described, err := loadDescription()
	require.NoError(t, err)
	return described
}

// heldToDescription fails the test on an answer that the OpenAPI description does not allow.
func heldToDescription(t testing.TB, handler http.Handler) http.Handler {
	described := description(t)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == streamRoute().pattern { // it has no end to record; its tests check each event
			handler.ServeHTTP(w, r)
			return
		}
		r.Header.Del("Accept-Encoding")
		recorded := httptest.NewRecorder()
		handler.ServeHTTP(recorded, r)
		if c := (&call{server: handler.(*server), w: httptest.NewRecorder(), request: r}); c.findRoute() == nil {
			input := &openapi3filter.ResponseValidationInput{
				RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: &routers.Route{
					Spec: described, Operation: described.Paths.Value(c.route.pattern).GetOperation(r.Method),
				}},
				Status: recorded.Code, Header: recorded.Header(), Options: &openapi3filter.Options{IncludeResponseStatus: true},
			}
			assert.NoError(t, openapi3filter.ValidateResponse(r.Context(), input.SetBodyBytes(recorded.Body.Bytes())), "%s %s", r.Method, r.URL.Path)
		}
		maps.Copy(w.Header(), recorded.Header())
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(recorded.Body.Bytes())
	})
}

func TestDescriptionIsValidAndServed(t *testing.T) {
	t.Parallel()
	served, err := openapi3.NewLoader().LoadFromData([]byte(newSite(t).get("/unironic/openapi.json").raw))
	require.NoError(t, err)
	require.NoError(t, served.Validate(t.Context()))
	assert.Equal(t, versionText(maxVersion), served.Info.Version)
}

func TestDescriptionHasEveryRouteAndNoOther(t *testing.T) {
	t.Parallel()
	undone := map[string]*openapi3.Operation{}
	for path, item := range description(t).Paths.Map() {
		for method, operation := range item.Operations() {
			undone[method+" "+path] = operation
		}
	}
	for _, route := range slices.Concat(allRoutes(), liveRoutes()) {
		name := route.method + " " + route.pattern
		operation := undone[name]
		delete(undone, name)
		if !assert.NotNil(t, operation, "%s is not described, or is routed twice", name) {
			continue
		}
		assert.Equal(t, route.open, operation.Security != nil, "whether %s is open", name)
		assert.Equal(t, sinceText(route.since), operation.Extensions["x-since"], "the version of %s", name)
		statuses := []string{"default", strconv.Itoa(route.status)}
		switch {
		case route.acts && strings.HasPrefix(route.pattern, "/v1/drivers/"):
			statuses = statuses[:1] // drivers have no methods
		case route.acts && route.method == http.MethodPost:
			statuses = append(statuses, "202")
		}
		assert.ElementsMatch(t, statuses, operation.Responses.Keys(), "the status of %s", name)

		var arguments []string
		for _, parameter := range operation.Parameters {
			if parameter.Value.In == "query" {
				arguments = append(arguments, parameter.Value.Name)
			}
		}
		if operation.RequestBody != nil && !route.document {
			arguments = slices.AppendSeq(arguments, maps.Keys(operation.RequestBody.Value.Content["application/json"].Schema.Value.Properties))
		}
		assert.ElementsMatch(t, slices.Collect(maps.Keys(route.takes)), arguments, "the arguments of %s", name)
	}
	assert.Empty(t, slices.Collect(maps.Keys(undone)), "described and not routed")
}

func sinceText(minor int) any {
	if minor <= minVersion {
		return nil
	}
	return versionText(minor)
}

func TestDescriptionHasEveryField(t *testing.T) {
	t.Parallel()
	describes(t, "Node", nodeForm)
	describes(t, "Port", portForm)
	describes(t, "Portgroup", portgroupForm)
	describes(t, "Chassis", chassis.form)
	describes(t, "VolumeConnector", connectors.form)
	describes(t, "VolumeTarget", targets.form)
	describes(t, "Allocation", allocationForm)
	describes(t, "DeployTemplate", deployTemplates.form)
	describes(t, "Runbook", runbookForm)
	describes(t, "InspectionRule", ruleForm)
	describes(t, "Conductor", conductors.form)
	describes(t, "Driver", driverForm)
	describes(t, "Event", nodeHistory.form)
	describes(t, "FullEvent", fullHistory.form)
}

func describes[T any](t *testing.T, schema string, f form[T]) {
	schemas := description(t).Components.Schemas
	var names []string
	for _, field := range f.fields {
		names = append(names, field.name)
		if property := schemas[schema].Value.Properties[field.name]; property != nil && property.Ref == "" {
			assert.Equal(t, sinceText(field.since), property.Value.Extensions["x-since"], "the version of %s.%s", schema, field.name)
		}
		if creation := schemas["New"+schema]; creation != nil {
			assert.Equal(t, field.set&onCreate != 0, creation.Value.Properties[field.name] != nil, "New%s.%s", schema, field.name)
		}
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(schemas[schema].Value.Properties)), "the fields of %s", schema)
}
