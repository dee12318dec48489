package serve

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheSharesOfOpenFilesFitTheLimit(t *testing.T) {
	const database = 20
	all := Options{roles: Roles}
	assert.Equal(t, fileShares{limit: 256, outgoing: 91, api: 52, side: 6, boot: 21, tftp: 32}, all.shareFiles(256, database),
		"docs/operations.md gives these figures")

	busiest := Options{roles: Roles, mediaListen: ":1", inspectorListen: ":2", metricsListen: ":3"}
	for limit := 256; limit < 2*ampleFiles; limit += 97 {
		s := busiest.shareFiles(limit, database)
		assert.LessOrEqual(t, fixedFiles+database+s.outgoing+s.api+2*s.side+2*s.boot*filesPerBootClient, limit)
	}
	conductor := Options{roles: []string{roleConductor}}
	assert.Equal(t, 256-fixedFiles-database, conductor.shareFiles(256, database).outgoing)
}
