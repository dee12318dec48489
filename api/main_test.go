package api_test

import (
	"os"
	"slices"
	"testing"

	"unironic/api"
	"unironic/api/rest"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

type obj = model.Object

// answeringRoutes leaves out the event stream, which has no end, and the dashboard's files and the sensors,
// which are not JSON.
func answeringRoutes() []rest.Route {
	return slices.DeleteFunc(api.Routes(), func(route rest.Route) bool {
		return slices.Contains([]string{"/unironic/events", "/unironic", "/unironic/ui/{file}", "/unironic/sensors"},
			route.Pattern)
	})
}
