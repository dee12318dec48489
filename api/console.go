package api

import (
	"net/http"

	"unironic/db/model"
)

// consoleRoutes serve the one console that there is: fake, which leads nowhere.
func consoleRoutes() []route {
	const path = "/v1/nodes/{node}/states/console"
	return []route{
		{method: http.MethodGet, pattern: path, status: http.StatusOK, handle: onNode(showConsole)},
		// Ironic's router happens to take the node here too, and its test suite relies on that.
		{method: http.MethodGet, pattern: "/v1/nodes/states/console/{node}", status: http.StatusOK, handle: onNode(showConsole)},
		{
			method: http.MethodPut, pattern: path, status: http.StatusAccepted, handle: onNode(switchConsole),
			takes: members{"enabled": looseBool}, needs: []string{"enabled"},
		},
	}
}

func requireConsole(n *node) error {
	if n.Interface("console") != fakeInterface {
		return unsupported(n, "console", "a console")
	}
	return nil
}

func showConsole(_ *call, n *node) (any, error) {
	if !n.ConsoleEnabled {
		return model.Object{"console_enabled": false, "console_info": nil}, nil
	}
	return model.Object{"console_enabled": true, "console_info": model.Object{}}, requireConsole(n)
}

func switchConsole(c *call, n *node) (any, error) {
	enable := c.args.flag("enabled")
	err := c.editNode(n, func(locked *node) error {
		// A flag left from an earlier interface can always be cleared: it blocks a change of driver.
		if err := requireConsole(locked); err != nil && (enable || !locked.ConsoleEnabled) {
			return err
		}
		locked.ConsoleEnabled = enable
		return nil
	})
	if err == nil {
		c.locate("nodes/" + c.param("node") + "/states/console")
	}
	return nil, err
}
