package api

import "unironic/api/rest"

// Routes lists every route of the API. Their handlers cannot be called.
func Routes() []rest.Route { return apiRoutes(Config{}, nil) }
