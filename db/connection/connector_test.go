package connection

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
)

func TestAConnectionDoesNotSurviveAFatalErrorInAnyLanguage(t *testing.T) {
	t.Parallel()
	var c Connector
	assert.False(t, c.survivesError(nil, &pgconn.PgError{Severity: "ВАЖНО", SeverityUnlocalized: "FATAL"}))
	assert.True(t, c.survivesError(nil, &pgconn.PgError{Severity: "ОШИБКА", SeverityUnlocalized: "ERROR"}))
}
