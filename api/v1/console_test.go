package v1_test

import (
	"net/http"
	"testing"

	"unironic/api/apitest"
	"unironic/db/model"
)

func TestAReadOnlyUserIsNotToldTheConsolesURL(t *testing.T) {
	t.Parallel()
	s, _ := apitest.NewGuarded(t)
	for name, enabled := range map[string]bool{"on": true, "off": false} {
		s.StoreNodes(1, func(_ int, n *model.Node) {
			n.Name, n.ConsoleEnabled, n.Interfaces["console"] = &name, enabled, model.SocatInterface
		})
	}
	reader := apitest.As("viewer", "look")
	s.Expect(http.StatusOK, "GET", "/v1/nodes/off/states/console", nil, reader...)
	s.Expect(http.StatusForbidden, "GET", "/v1/nodes/on/states/console", nil, reader...)
	s.Expect(http.StatusForbidden, "GET", "/v1/nodes/states/console/on", nil, reader...)
}
